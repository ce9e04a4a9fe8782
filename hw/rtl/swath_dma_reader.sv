// Turns one AXI DMA packet into one tile's tokens.
//
// In:      pixels of 1 to 4 samples of 1 or 2 bytes, with no gaps, so a pixel may straddle two beats.
//          TKEEP counts on the last beat only.
// Out:     four 16-bit samples a pixel, then a token for each line's end and for the frame's.
// Rate:    one token a clock.
// A packet that is short, long or falls silent ends its tile at once, flagged. What is left of it is
// discarded, up to TLAST.
module swath_dma_reader (
    input  logic         clk,
    input  logic         rst,
    input  logic         may_start,
    output logic         started,
    output logic         discarding,
    input  logic [ 15:0] width,
    input  logic [ 15:0] height,
    input  logic [  1:0] last_band,
    input  logic         wide,
    input  logic [ 31:0] timeout,
    input  logic [127:0] s_axis_tdata,
    input  logic [ 15:0] s_axis_tkeep,
    input  logic         s_axis_tlast,
    input  logic         s_axis_tvalid,
    output logic         s_axis_tready,
    output logic [ 63:0] m_axis_tdata,
    output logic [  1:0] m_axis_tuser,
    output logic         m_axis_tvalid,
    input  logic         m_axis_tready
);
  localparam int CARRIED = 7;  // the most bytes of a pixel that an earlier beat can hold

  typedef enum logic [2:0] {IDLE, READING, ENDING_LINE, ENDING_FRAME, DISCARDING} state_t;

  logic [4:0] kept_bytes, beat_bytes;
  logic [127:0] beat;
  logic beat_last, beat_valid, pop, accepting;

  always_comb begin
    kept_bytes = '0;
    for (int n = 0; n < 16; n++) if (s_axis_tkeep[n] || !s_axis_tlast) kept_bytes = 5'(n + 1);
  end

  // A beat taken during a reset would be lost.
  assign s_axis_tready = accepting && !rst;

  swath_skid #(.WIDTH(134)) u_input (
      .clk, .rst, .s_axis_tdata({s_axis_tlast, kept_bytes, s_axis_tdata}), .s_axis_tvalid, .s_axis_tready(accepting),
      .m_axis_tdata({beat_last, beat_bytes, beat}), .m_axis_tvalid(beat_valid), .m_axis_tready(pop)
  );

  state_t state;
  logic [swath_pkg::FLAG_BITS-1:0] flags;
  logic [4:0] pixel_bytes, pixel_end, next_end;  // ends count from this beat's first byte
  logic [4:0] pixel_start;  // counts from the first carried byte
  logic last_column, last_row, packet_over, room, timed_out;

  wire offered = state == READING && beat_valid && room;
  wire whole = pixel_end <= beat_bytes;
  wire take = offered && whole;
  wire final_pixel = last_column && last_row;
  wire beat_used = next_end > beat_bytes;
  wire cut_short = offered && beat_last && (!whole || (beat_used && !final_pixel));
  wire line_ends = state == ENDING_LINE && room;
  wire [4:0] first_bytes = (5'(last_band) + 5'd1) << wide;
  wire [4:0] advance = beat_used ? pixel_bytes - 5'd16 : pixel_bytes;

  assign started = state == IDLE && beat_valid && may_start;
  assign discarding = state == DISCARDING;
  assign pop = (offered && (beat_used || final_pixel)) || discarding;

  swath_raster u_raster (
      .clk, .restart(state == IDLE), .width, .height, .next_column(take), .next_row(line_ends),
      .column(), .row(), .last_column, .last_row
  );
  swath_timer u_timeout (.clk, .waiting(state == READING && !beat_valid), .cycles(timeout), .expired(timed_out));

  always_ff @(posedge clk) begin
    if (pop && beat_valid) packet_over <= beat_last;
    if (take) {pixel_start, pixel_end, next_end} <= {pixel_start + advance, pixel_end + advance, next_end + advance};

    case (state)
      IDLE: begin
        {flags, packet_over} <= '0;
        {pixel_bytes, pixel_start, pixel_end, next_end} <= {first_bytes, 5'(CARRIED), first_bytes, first_bytes << 1};
        if (started) state <= READING;
      end
      READING: begin
        flags[swath_pkg::FLAG_SHORT] <= cut_short;
        flags[swath_pkg::FLAG_LONG] <= take && final_pixel && !(beat_last && pixel_end == beat_bytes);
        flags[swath_pkg::FLAG_TIMEOUT] <= timed_out;
        if (cut_short || timed_out) state <= ENDING_FRAME;
        else if (take && last_column) state <= ENDING_LINE;
      end
      ENDING_LINE: begin
        if (room && last_row) state <= ENDING_FRAME;
        else if (room) state <= READING;
      end
      ENDING_FRAME: begin
        if (room && packet_over) state <= IDLE;
        else if (room) state <= DISCARDING;
      end
      default: if (beat_valid && beat_last) state <= IDLE;
    endcase

    if (rst) state <= IDLE;
  end

  // ---- Two clocks to cut the pixel out and widen its samples ----

  logic [8*CARRIED-1:0] carried;
  logic [63:0] pixel, token_data;
  logic [1:0] kind, token_kind;
  logic [swath_pkg::FLAG_BITS-1:0] token_flags;

  always_ff @(posedge clk) begin
    if (pop) carried <= beat[127-:8*CARRIED];
    pixel <= 64'({beat, carried} >> {pixel_start, 3'b000});
    kind <= state == READING ? swath_pkg::PIXEL : state == ENDING_LINE ? swath_pkg::LINE_END : swath_pkg::FRAME_END;
    token_flags <= flags;

    token_kind <= kind;
    if (kind != swath_pkg::PIXEL) token_data <= 64'(token_flags);
    else if (wide) token_data <= pixel;
    else token_data <= {16'(pixel[31:24]), 16'(pixel[23:16]), 16'(pixel[15:8]), 16'(pixel[7:0])};
  end

  swath_outlet #(.WIDTH(66), .LATENCY(2)) u_outlet (
      .clk, .rst, .room, .reserve(take || line_ends || (state == ENDING_FRAME && room)),
      .result({token_kind, token_data}), .m_axis_tdata({m_axis_tuser, m_axis_tdata}), .m_axis_tvalid, .m_axis_tready
  );
endmodule
