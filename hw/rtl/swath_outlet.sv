// Ends a pipeline that cannot stall. A kernel reserves a slot as it starts a result, pushes the result
// LATENCY clocks later, and starts nothing without `room`. So no stall signal fans out through the DSPs,
// and no ready path crosses a kernel.
//
// Rate:    one beat a clock, unless SLOTS is set lower.
module swath_outlet #(
    parameter int WIDTH   = 8,
    parameter int LATENCY = 1,
    parameter int SLOTS   = LATENCY + 5  // a slot's round trip: the pipeline, the FIFO and `room`
) (
    input  logic             clk,
    input  logic             rst,
    output logic             room,
    input  logic             reserve,
    input  logic [WIDTH-1:0] result,  // taken LATENCY clocks after `reserve`
    output logic [WIDTH-1:0] m_axis_tdata,
    output logic             m_axis_tvalid,
    input  logic             m_axis_tready
);
  logic push;

  swath_level #(.LIMIT(SLOTS)) u_slots (
      .clk, .rst, .up(reserve), .down(m_axis_tvalid && m_axis_tready), .count(), .any(), .room
  );

  swath_delay #(.CLOCKS(LATENCY)) u_push (.clk, .rst, .now(reserve), .later(push));

  swath_fifo #(.WIDTH(WIDTH), .DEPTH(SLOTS)) u_fifo (
      .clk, .rst,
      .s_axis_tdata(result), .s_axis_tvalid(push), .s_axis_tready(),
      .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
  );
endmodule
