// Takes BEATS beats from one stream, then OTHER_BEATS from the other, and so on. With a pixel's beats it
// concatenates channels; with a frame's, it puts two outputs on one stream.
//
// Rate:    one beat a clock; latency 1.
module swath_concat #(
    parameter int WIDTH       = 8,
    parameter int BEATS       = 2,
    parameter int OTHER_BEATS = 3
) (
    input  logic             clk,
    input  logic             rst,
    input  logic [WIDTH-1:0] s_axis_tdata, s_other_tdata,
    input  logic             s_axis_tvalid, s_other_tvalid,
    output logic             s_axis_tready, s_other_tready,
    output logic [WIDTH-1:0] m_axis_tdata,
    output logic             m_axis_tvalid,
    input  logic             m_axis_tready
);
  logic others_turn, room, last, others_last;

  assign s_axis_tready  = room && !others_turn;
  assign s_other_tready = room && others_turn;

  wire take = s_axis_tvalid && s_axis_tready;
  wire take_other = s_other_tvalid && s_other_tready;

  swath_counter #(.LIMIT(BEATS)) u_beat (.clk, .rst, .step(take), .value(), .last);
  swath_counter #(.LIMIT(OTHER_BEATS)) u_other (.clk, .rst, .step(take_other), .value(), .last(others_last));

  always_ff @(posedge clk) begin
    if (take && last) others_turn <= 1'b1;
    if (rst || (take_other && others_last)) others_turn <= 1'b0;
  end

  swath_skid #(.WIDTH(WIDTH)) u_output (
      .clk, .rst, .s_axis_tdata(others_turn ? s_other_tdata : s_axis_tdata),
      .s_axis_tvalid(others_turn ? s_other_tvalid : s_axis_tvalid), .s_axis_tready(room),
      .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
  );
endmodule
