// Of every BEATS beats, keeps KEPT from number FIRST on: some channels of each pixel.
//
// Rate:    one input beat a clock; latency 1.
module swath_slice #(
    parameter int WIDTH = 8,
    parameter int BEATS = 4,
    parameter int FIRST = 1,
    parameter int KEPT  = 2
) (
    input  logic             clk,
    input  logic             rst,
    input  logic [WIDTH-1:0] s_axis_tdata,
    input  logic             s_axis_tvalid,
    output logic             s_axis_tready,
    output logic [WIDTH-1:0] m_axis_tdata,
    output logic             m_axis_tvalid,
    input  logic             m_axis_tready
);
  if (KEPT < 1 || FIRST + KEPT > BEATS) begin : g_bad_range
    $error("swath_slice: FIRST and KEPT must lie within BEATS");
  end

  logic [(BEATS > 1 ? $clog2(BEATS) : 1)-1:0] beat;

  wire kept = int'(beat) >= FIRST && int'(beat) < FIRST + KEPT;

  swath_counter #(.LIMIT(BEATS)) u_beat (.clk, .rst, .step(s_axis_tvalid && s_axis_tready), .value(beat), .last());
  swath_skid #(.WIDTH(WIDTH)) u_output (
      .clk, .rst, .s_axis_tdata, .s_axis_tvalid(s_axis_tvalid && kept), .s_axis_tready,
      .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
  );
endmodule
