// Splits each beat into BEATS beats, the low bits first.
//
// Rate:    one output beat a clock; latency 1.
module swath_scatter #(
    parameter int WIDTH = 8,
    parameter int BEATS = 2
) (
    input  logic                   clk,
    input  logic                   rst,
    input  logic [BEATS*WIDTH-1:0] s_axis_tdata,
    input  logic                   s_axis_tvalid,
    output logic                   s_axis_tready,
    output logic [      WIDTH-1:0] m_axis_tdata,
    output logic                   m_axis_tvalid,
    input  logic                   m_axis_tready
);
  logic [BEATS*WIDTH-1:0] held;
  logic last_beat;

  wire give = m_axis_tvalid && m_axis_tready;
  assign s_axis_tready = !m_axis_tvalid || (m_axis_tready && last_beat);
  assign m_axis_tdata  = held[WIDTH-1:0];

  swath_counter #(.LIMIT(BEATS)) u_beat (.clk, .rst, .step(give), .value(), .last(last_beat));

  always_ff @(posedge clk) begin
    if (s_axis_tready) held <= s_axis_tdata;
    else if (give) held <= held >> WIDTH;
    if (s_axis_tready) m_axis_tvalid <= s_axis_tvalid;
    if (rst) m_axis_tvalid <= 1'b0;
  end
endmodule
