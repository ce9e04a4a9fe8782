// A register slice: data, valid and ready all leave from registers.
//
// Rate:    one beat a clock; latency 1.
module swath_skid #(
    parameter int WIDTH = 8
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
  logic [WIDTH-1:0] spare;  // holds a beat exactly while s_axis_tready is low

  wire output_free = !m_axis_tvalid || m_axis_tready;

  always_ff @(posedge clk) begin
    if (s_axis_tready) spare <= s_axis_tdata;
    if (output_free) begin
      m_axis_tdata  <= s_axis_tready ? s_axis_tdata : spare;
      m_axis_tvalid <= s_axis_tvalid || !s_axis_tready;
    end
    s_axis_tready <= output_free || (s_axis_tready && !s_axis_tvalid);

    if (rst) begin
      m_axis_tvalid <= 1'b0;
      s_axis_tready <= 1'b1;
    end
  end

`ifdef FORMAL
  wire [1:0] held = 2'(m_axis_tvalid) + 2'(!s_axis_tready);
  logic [7:0] place;
  logic [WIDTH-1:0] followed;
  logic started, following;

  swath_queue_properties #(.WIDTH(WIDTH)) u_properties (.held(8'(held)), .*);

  always_comb
    if (started) begin
      assert (m_axis_tvalid || s_axis_tready);
      if (following && place == 1) assert (spare == followed);
    end
`endif
endmodule
