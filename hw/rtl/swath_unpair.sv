// Turns a stream of pixel pairs back into raster order, and drops the dummy that ends a row of odd length.
//
// In:      IN_LANES channels of two pixels a beat, ordered (pixel, lane).
// Out:     OUT_LANES channels of one pixel a beat.
// Rate:    one beat a clock on each side. It holds two pairs, so one arrives in a burst while the last drains.
module swath_unpair #(
    parameter int WIDTH     = 5,
    parameter int CHANNELS  = 8,
    parameter int BITS      = 4,
    parameter int IN_LANES  = 2,  // must divide CHANNELS
    parameter int OUT_LANES = 4   // must divide CHANNELS
) (
    input  logic                       clk,
    input  logic                       rst,
    input  logic [2*IN_LANES*BITS-1:0] s_axis_tdata,
    input  logic                       s_axis_tvalid,
    output logic                       s_axis_tready,
    output logic [ OUT_LANES*BITS-1:0] m_axis_tdata,
    output logic                       m_axis_tvalid,
    input  logic                       m_axis_tready
);
  if (CHANNELS % IN_LANES != 0 || CHANNELS % OUT_LANES != 0) begin : g_bad_lanes
    $error("swath_unpair: IN_LANES and OUT_LANES must divide CHANNELS");
  end

  localparam int LANES = swath_pkg::least_common_multiple(IN_LANES, OUT_LANES);
  localparam int IN_WORD = IN_LANES * BITS;
  localparam int WORD = LANES * BITS;
  localparam int BEATS = CHANNELS / LANES;

  logic [1:0] accepts, offers;
  logic [2*WORD-1:0] words;
  logic last_in_beat, last_pair, last_out_beat, last_column, second, room;

  assign s_axis_tready = &accepts;

  wire take = s_axis_tvalid && s_axis_tready;
  wire give = offers[second] && room;

  swath_counter #(.LIMIT(CHANNELS / IN_LANES)) u_in_beat (.clk, .rst, .step(take), .value(), .last(last_in_beat));
  swath_counter #(.LIMIT((WIDTH + 1) / 2)) u_pair (.clk, .rst, .step(take && last_in_beat), .value(), .last(last_pair));
  swath_counter #(.LIMIT(BEATS)) u_out_beat (.clk, .rst, .step(give), .value(), .last(last_out_beat));
  swath_counter #(.LIMIT(WIDTH)) u_column (.clk, .rst, .step(give && last_out_beat), .value(), .last(last_column));

  always_ff @(posedge clk) begin
    if (give && last_out_beat) second <= !second && !last_column;
    if (rst) second <= 1'b0;
  end

  for (genvar pixel = 0; pixel < 2; pixel++) begin : g_pixel
    logic [WORD-1:0] wide_tdata;
    logic wide_tvalid, wide_tready;

    wire dummy = pixel == 1 && WIDTH % 2 == 1 && last_pair;

    swath_resize #(.IN_WIDTH(IN_WORD), .OUT_WIDTH(WORD)) u_widen (
        .clk, .rst,
        .s_axis_tdata(s_axis_tdata[pixel*IN_WORD+:IN_WORD]), .s_axis_tvalid(take && !dummy),
        .s_axis_tready(accepts[pixel]),
        .m_axis_tdata(wide_tdata), .m_axis_tvalid(wide_tvalid), .m_axis_tready(wide_tready)
    );
    swath_fifo #(.WIDTH(WORD), .DEPTH(2 * BEATS)) u_fifo (
        .clk, .rst, .s_axis_tdata(wide_tdata), .s_axis_tvalid(wide_tvalid), .s_axis_tready(wide_tready),
        .m_axis_tdata(words[pixel*WORD+:WORD]), .m_axis_tvalid(offers[pixel]),
        .m_axis_tready(room && second == 1'(pixel))
    );
  end

  swath_resize #(.IN_WIDTH(WORD), .OUT_WIDTH(OUT_LANES * BITS)) u_narrow (
      .clk, .rst, .s_axis_tdata(second ? words[WORD+:WORD] : words[0+:WORD]), .s_axis_tvalid(offers[second]),
      .s_axis_tready(room), .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
  );
endmodule
