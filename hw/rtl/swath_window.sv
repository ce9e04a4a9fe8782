// Cuts a frame into the KERNEL x KERNEL windows of two neighbouring output pixels at once, padded by
// KERNEL / 2 with `pad_code`. In an output row of odd length, the last pair's second window is a dummy.
//
// In:      LANES channels a beat, channel 0 in the low bits, pixels in raster order.
// Out:     for each pair, a beat for each group of LANES channels, ordered (pixel, row, column, lane)
//          with the lane in the low bits.
// Rate:    one input beat a clock; one output beat in KERNEL + STRIDE clocks, the columns that a pair spans.
// Memory:  KERNEL + STRIDE rows in a ring, so the next rows, or the next frame's, arrive meanwhile.
module swath_window #(
    parameter int HEIGHT   = 8,
    parameter int WIDTH    = 8,
    parameter int CHANNELS = 4,
    parameter int BITS     = 4,
    parameter int LANES    = 2,  // must divide CHANNELS
    parameter int KERNEL   = 3,  // 1, 3 or 5
    parameter int STRIDE   = 2,  // 1 or 2
    parameter int ROW_KIND = swath_pkg::LUTRAM
) (
    input  logic                                  clk,
    input  logic                                  rst,
    input  logic [                      BITS-1:0] pad_code,
    input  logic [                LANES*BITS-1:0] s_axis_tdata,
    input  logic                                  s_axis_tvalid,
    output logic                                  s_axis_tready,
    output logic [2*KERNEL*KERNEL*LANES*BITS-1:0] m_axis_tdata,
    output logic                                  m_axis_tvalid,
    input  logic                                  m_axis_tready
);
  if (CHANNELS % LANES != 0) begin : g_bad_lanes
    $error("swath_window: LANES must divide CHANNELS");
  end
  if ((KERNEL != 1 && KERNEL != 3 && KERNEL != 5) || (STRIDE != 1 && STRIDE != 2)) begin : g_bad_shape
    $error("swath_window: KERNEL must be 1, 3 or 5, and STRIDE 1 or 2");
  end

  localparam int WORD = LANES * BITS;
  localparam int GROUPS = CHANNELS / LANES;
  localparam int PAD = KERNEL / 2;
  localparam int SPAN = KERNEL + STRIDE;
  localparam int BANKS = KERNEL + STRIDE;
  localparam int OUT_HEIGHT = (HEIGHT + STRIDE - 1) / STRIDE;
  localparam int PAIRS = (WIDTH + 2 * STRIDE - 1) / (2 * STRIDE);
  localparam int ROW_WORDS = WIDTH * GROUPS;
  localparam int ADDRESS_BITS = ROW_WORDS > 1 ? $clog2(ROW_WORDS) : 1;
  localparam int BANK_BITS = $clog2(BANKS);
  localparam int ROW_BITS = $clog2(BANKS + 1);
  // The last pair's first column; those below 0 are padding.
  localparam int LAST_LEFT = (PAIRS - 1) * 2 * STRIDE - PAD;

  // ---- Writing rows ----

  logic [ADDRESS_BITS-1:0] write_address;
  logic [BANK_BITS-1:0] write_bank;
  logic write_row_ends;

  wire write = s_axis_tvalid && s_axis_tready;
  wire row_written = write && write_row_ends;

  swath_counter #(.LIMIT(ROW_WORDS)) u_write_address (
      .clk, .rst, .step(write), .value(write_address), .last(write_row_ends)
  );
  swath_counter #(.LIMIT(BANKS)) u_write_bank (.clk, .rst, .step(row_written), .value(write_bank), .last());

  // ---- Walking the windows: column of the span, then group, then pair, then output row ----

  logic [$clog2(SPAN)-1:0] column;
  logic [(PAIRS > 1 ? $clog2(PAIRS) : 1)-1:0] pair;
  logic [(OUT_HEIGHT > 1 ? $clog2(OUT_HEIGHT) : 1)-1:0] out_row;
  logic last_column, last_group, last_pair, last_row, first_pair, row_ready, room;

  wire read = row_ready && (room || !last_column);
  wire beat_done = read && last_column;
  wire pair_done = beat_done && last_group;
  wire row_done = pair_done && last_pair;

  swath_counter #(.LIMIT(SPAN)) u_column (.clk, .rst, .step(read), .value(column), .last(last_column));
  swath_counter #(.LIMIT(GROUPS)) u_group (.clk, .rst, .step(beat_done), .value(), .last(last_group));
  swath_counter #(.LIMIT(PAIRS)) u_pair (.clk, .rst, .step(pair_done), .value(pair), .last(last_pair));
  swath_counter #(.LIMIT(OUT_HEIGHT)) u_row (.clk, .rst, .step(row_done), .value(out_row), .last(last_row));

  // In the padding it points outside the row; what is read there is replaced.
  logic [ADDRESS_BITS-1:0] read_address;

  always_ff @(posedge clk) begin
    if (rst || row_done) read_address <= ADDRESS_BITS'(-PAD * GROUPS);
    else if (pair_done) read_address <= read_address + ADDRESS_BITS'(1 + (2 * STRIDE - SPAN) * GROUPS);
    else if (beat_done) read_address <= read_address + ADDRESS_BITS'(1 - (SPAN - 1) * GROUPS);
    else if (read) read_address <= read_address + ADDRESS_BITS'(GROUPS);

    if (pair_done) first_pair <= last_pair;
    if (rst) first_pair <= 1'b1;
  end

  // ---- Sharing the ring ----

  logic [ROW_BITS-1:0] rows_held, rows_needed, rows_freed, next_held;
  logic [BANK_BITS-1:0] top_bank;  // of the windows' first row, as if padding were stored too

  function automatic logic [BANK_BITS-1:0] bank_after(input logic [BANK_BITS-1:0] bank, input int rows);
    bank_after = '0;
    for (int b = 0; b < BANKS; b++) if (bank == BANK_BITS'(b)) bank_after = BANK_BITS'((b + rows) % BANKS);
  endfunction

  // The oldest row of the frame that an output row still needs; past the last, the next frame's first.
  function automatic int oldest(input int at);
    oldest = at >= OUT_HEIGHT ? HEIGHT : at * STRIDE > PAD ? at * STRIDE - PAD : 0;
  endfunction

  // An output row waits for the rows that it covers or passes over. The last one takes all that are left.
  function automatic int needed(input int at);
    needed = at * STRIDE - PAD + (KERNEL > STRIDE ? KERNEL : STRIDE);
    needed = (needed > HEIGHT || at == OUT_HEIGHT - 1 ? HEIGHT : needed) - oldest(at);
  endfunction

  // Only the first two output rows and the last two can differ from the rest.
  always_comb begin
    rows_needed = ROW_BITS'(KERNEL > STRIDE ? KERNEL : STRIDE);
    for (int n = -2; n < 2; n++)
      if (int'(out_row) == (n < 0 ? OUT_HEIGHT + n : n)) rows_needed = ROW_BITS'(needed(n < 0 ? OUT_HEIGHT + n : n));
  end

  assign next_held = rows_held + ROW_BITS'(row_written) - (row_done ? rows_freed : '0);

  always_ff @(posedge clk) begin
    rows_freed <= ROW_BITS'(STRIDE);
    for (int at = 0; at < 2; at++) if (int'(out_row) == at) rows_freed <= ROW_BITS'(oldest(at + 1) - oldest(at));
    if (last_row) rows_freed <= ROW_BITS'(HEIGHT - oldest(OUT_HEIGHT - 1));

    rows_held <= next_held;
    s_axis_tready <= next_held != ROW_BITS'(BANKS);
    row_ready <= !row_done && rows_held >= rows_needed;
    if (row_done && last_row) top_bank <= bank_after(top_bank, HEIGHT - (OUT_HEIGHT - 1) * STRIDE);
    else if (row_done) top_bank <= bank_after(top_bank, STRIDE);

    if (rst) begin
      rows_held <= '0;
      s_axis_tready <= 1'b1;
      row_ready <= 1'b0;
      top_bank <= BANK_BITS'((BANKS - PAD) % BANKS);
    end
  end

  // ---- Reading: two clocks in the memories, then a column shifts into the patch ----

  logic [BANKS*WORD-1:0] bank_words;

  for (genvar b = 0; b < BANKS; b++) begin : g_bank
    logic [WORD-1:0] fetched;

    swath_ram #(.WIDTH(WORD), .DEPTH(ROW_WORDS), .KIND(ROW_KIND)) u_ram (
        .clk, .write(write && write_bank == BANK_BITS'(b)), .write_address, .write_data(s_axis_tdata),
        .read_address, .read_data(fetched)
    );

    always_ff @(posedge clk) bank_words[b*WORD+:WORD] <= fetched;
  end

  wire column_outside = (first_pair && int'(column) < PAD) ||
                        (last_pair && int'(column) >= WIDTH - LAST_LEFT) ||
                        (int'(pair) == PAIRS - 2 && int'(column) >= WIDTH - LAST_LEFT + 2 * STRIDE);

  logic [KERNEL*SPAN*WORD-1:0] patch;
  /* verilator lint_off UNUSEDSIGNAL */
  logic [KERNEL*SPAN*WORD-1:0] ready_patch;  // a 1 x 1 kernel with stride 2 skips its middle column
  /* verilator lint_on UNUSEDSIGNAL */
  logic shift;

  swath_delay #(.CLOCKS(2)) u_shift (.clk, .rst, .now(read), .later(shift));

  for (genvar row = 0; row < KERNEL; row++) begin : g_row
    logic [BANK_BITS-1:0] bank;
    logic padding;

    wire row_outside = int'(out_row) < (PAD - row + STRIDE - 1) / STRIDE ||
                       int'(out_row) >= (HEIGHT + PAD - row + STRIDE - 1) / STRIDE;
    wire [BANK_BITS-1:0] row_bank = bank_after(top_bank, row);

    swath_delay #(.WIDTH(BANK_BITS + 1), .CLOCKS(2)) u_select (
        .clk, .rst(1'b0), .now({row_bank, row_outside || column_outside}), .later({bank, padding})
    );

    logic [WORD-1:0] word;

    always_comb begin
      word = {LANES{pad_code}};
      for (int b = 0; b < BANKS; b++) if (!padding && bank == BANK_BITS'(b)) word = bank_words[b*WORD+:WORD];
    end

    always_ff @(posedge clk)
      if (shift) patch[row*SPAN*WORD+:SPAN*WORD] <= {word, patch[(row*SPAN+1)*WORD+:(SPAN-1)*WORD]};

    for (genvar pixel = 0; pixel < 2; pixel++) begin : g_pixel
      assign m_axis_tdata[(pixel*KERNEL+row)*KERNEL*WORD+:KERNEL*WORD] =
          ready_patch[(row*SPAN+pixel*STRIDE)*WORD+:KERNEL*WORD];
    end
  end

  swath_outlet #(.WIDTH(KERNEL * SPAN * WORD), .LATENCY(3)) u_outlet (
      .clk, .rst, .room, .reserve(beat_done), .result(patch),
      .m_axis_tdata(ready_patch), .m_axis_tvalid, .m_axis_tready
  );
endmodule
