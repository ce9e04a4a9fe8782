// What any queue with AXI4-Stream ports must do. The source and the sink are free, so the proof covers
// every pattern of idling and stalls. One beat, chosen by the solver, is followed from input to output.
module swath_queue_properties #(
    parameter int WIDTH = 8
) (
    input  logic             clk,
    input  logic             rst,
    input  logic [WIDTH-1:0] s_axis_tdata,
    input  logic             s_axis_tvalid,
    input  logic             s_axis_tready,
    input  logic [WIDTH-1:0] m_axis_tdata,
    input  logic             m_axis_tvalid,
    input  logic             m_axis_tready,
    input  logic [      7:0] held,       // by the queue's own account
    output logic             started,    // a reset has happened
    output logic             following,
    output logic [      7:0] place,      // beats ahead of the followed one
    output logic [WIDTH-1:0] followed
);
  (* anyseq *) logic choose;
  logic [7:0] inside_count;
  logic [WIDTH-1:0] stalled_data;
  logic [1:0] silent;
  logic stalled;

  wire push = s_axis_tvalid && s_axis_tready;
  wire pop = m_axis_tvalid && m_axis_tready;

  initial started = 1'b0;

  always_ff @(posedge clk) begin
    inside_count <= inside_count + 8'(push) - 8'(pop);
    {stalled, stalled_data} <= {m_axis_tvalid && !m_axis_tready, m_axis_tdata};
    silent <= inside_count != 0 && !m_axis_tvalid ? silent + 1'b1 : '0;
    if (!following) {following, place, followed} <= {push && choose, inside_count - 8'(pop), s_axis_tdata};
    else if (pop) {following, place} <= {place != 0, place - 8'd1};
    if (rst) {started, inside_count, stalled, following, silent} <= {1'b1, 12'd0};
  end

  always_comb
    if (started) begin
      // No beat is lost or made up.
      assert (inside_count == held);
      // An offered beat stays until it is taken.
      if (stalled) assert (m_axis_tvalid && m_axis_tdata == stalled_data);
      // Beats leave in order, unchanged.
      if (following) assert (place < inside_count);
      if (following && place == 0 && m_axis_tvalid) assert (m_axis_tdata == followed);
      // It never hangs: an empty queue takes a beat, and one that holds a beat offers it within three clocks.
      if (inside_count == 0) assert (s_axis_tready);
      assert (silent != 3);
    end
endmodule
