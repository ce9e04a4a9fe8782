// Gives each beat to two readers. Either may take it first; the next beat waits for both.
//
// Rate:    one beat a clock; latency 0.
module swath_fork #(
    parameter int WIDTH = 8
) (
    input  logic             clk,
    input  logic             rst,
    input  logic [WIDTH-1:0] s_axis_tdata,
    input  logic             s_axis_tvalid,
    output logic             s_axis_tready,
    output logic [WIDTH-1:0] m_axis_tdata, m_other_tdata,
    output logic             m_axis_tvalid, m_other_tvalid,
    input  logic             m_axis_tready, m_other_tready
);
  logic [1:0] taken;

  wire [1:0] done = taken | {m_other_tready, m_axis_tready};

  assign {m_other_tdata, m_axis_tdata} = {2{s_axis_tdata}};
  assign {m_other_tvalid, m_axis_tvalid} = s_axis_tvalid ? ~taken : '0;
  assign s_axis_tready = &done;

  always_ff @(posedge clk) taken <= s_axis_tvalid && !s_axis_tready && !rst ? done : '0;
endmodule
