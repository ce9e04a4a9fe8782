// Joins BEATS beats into one, the first in the low bits.
//
// Rate:    one input beat a clock; latency 1.
module swath_gather #(
    parameter int WIDTH = 8,
    parameter int BEATS = 2
) (
    input  logic                   clk,
    input  logic                   rst,
    input  logic [      WIDTH-1:0] s_axis_tdata,
    input  logic                   s_axis_tvalid,
    output logic                   s_axis_tready,
    output logic [BEATS*WIDTH-1:0] m_axis_tdata,
    output logic                   m_axis_tvalid,
    input  logic                   m_axis_tready
);
  logic last_beat;

  assign s_axis_tready = !m_axis_tvalid || m_axis_tready;
  wire take = s_axis_tvalid && s_axis_tready;

  swath_counter #(.LIMIT(BEATS)) u_beat (.clk, .rst, .step(take), .value(), .last(last_beat));

  always_ff @(posedge clk) begin
    if (take) m_axis_tdata <= (BEATS * WIDTH)'({s_axis_tdata, m_axis_tdata} >> WIDTH);
    if (s_axis_tready) m_axis_tvalid <= take && last_beat;
    if (rst) m_axis_tvalid <= 1'b0;
  end
endmodule
