// A first-in, first-out queue.
//
// Holds:   DEPTH beats in memory, and two more in the output registers.
// Rate:    one beat a clock; latency 3.
// Timing:  s_axis_tready and both outputs come from registers. It is in LUTs; for a deep one, use swath_frame_buffer.
module swath_fifo #(
    parameter int WIDTH = 8,
    parameter int DEPTH = 16  // at least 2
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
  if (DEPTH < 2) begin : g_bad_depth
    $error("swath_fifo: DEPTH must be at least 2");
  end

  (* ram_style = "distributed" *) logic [WIDTH-1:0] memory[DEPTH];
  logic [$clog2(DEPTH)-1:0] write_address, read_address;
  /* verilator lint_off UNUSEDSIGNAL */
  logic [$clog2(DEPTH+1)-1:0] count;  // these three are for the proof
  logic write_wraps, read_wraps;
  /* verilator lint_on UNUSEDSIGNAL */
  logic [WIDTH-1:0] fetched;
  logic stored, fetched_valid;

  wire push = s_axis_tvalid && s_axis_tready;
  wire output_free = !m_axis_tvalid || m_axis_tready;
  wire fetch = stored && (!fetched_valid || output_free);

  swath_level #(.LIMIT(DEPTH)) u_level (.clk, .rst, .up(push), .down(fetch), .count, .any(stored), .room(s_axis_tready));
  swath_counter #(.LIMIT(DEPTH)) u_write (.clk, .rst, .step(push), .value(write_address), .last(write_wraps));
  swath_counter #(.LIMIT(DEPTH)) u_read (.clk, .rst, .step(fetch), .value(read_address), .last(read_wraps));

  always_ff @(posedge clk) begin
    if (push) memory[write_address] <= s_axis_tdata;
    if (fetch) fetched <= memory[read_address];
    fetched_valid <= fetch || (fetched_valid && !output_free);
    if (output_free) {m_axis_tvalid, m_axis_tdata} <= {fetched_valid, fetched};
    if (rst) {fetched_valid, m_axis_tvalid} <= '0;
  end

`ifdef FORMAL
  wire [7:0] ahead = 8'(m_axis_tvalid) + 8'(fetched_valid);
  logic [7:0] place;
  logic [WIDTH-1:0] followed;
  logic started, following;

  swath_queue_properties #(.WIDTH(WIDTH)) u_properties (.held(ahead + 8'(count)), .*);

  always_comb
    if (started) begin
      assert (count <= DEPTH && stored == (count != 0) && s_axis_tready == (count != DEPTH));
      assert (read_address < DEPTH && write_address == (read_address + count) % DEPTH);
      assert (read_wraps == (read_address == DEPTH - 1) && write_wraps == (write_address == DEPTH - 1));
      if (following && place >= ahead) assert (memory[(read_address+place-ahead)%DEPTH] == followed);
      else if (following && place + 1 == ahead && fetched_valid) assert (fetched == followed);
    end
`endif
endmodule
