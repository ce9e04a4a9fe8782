// A first-in, first-out queue.
//
// Holds:   DEPTH beats in memory, and two more in the output registers.
// Rate:    one beat a clock; latency 3.
// Timing:  s_axis_tready and both outputs come from registers. The memory's read port is registered
//          twice, so it maps to block RAM or URAM with its output register.
module swath_fifo #(
    parameter int WIDTH = 8,
    parameter int DEPTH = 16,  // at least 2
    /* verilator lint_off UNUSEDPARAM */
    parameter     STYLE = "distributed"  // or "block" or "ultra"
    /* verilator lint_on UNUSEDPARAM */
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

  localparam int COUNT_BITS = $clog2(DEPTH + 1);

  (* ram_style = STYLE *) logic [WIDTH-1:0] memory[DEPTH];
  logic [$clog2(DEPTH)-1:0] write_address, read_address;
  logic [COUNT_BITS-1:0] count;
  logic [WIDTH-1:0] fetched;
  logic stored, fetched_valid;

  wire push = s_axis_tvalid && s_axis_tready;
  wire output_free = !m_axis_tvalid || m_axis_tready;
  wire fetch = stored && (!fetched_valid || output_free);

  swath_counter #(.LIMIT(DEPTH)) u_write (.clk, .rst, .step(push), .value(write_address), .last());
  swath_counter #(.LIMIT(DEPTH)) u_read (.clk, .rst, .step(fetch), .value(read_address), .last());

  always_ff @(posedge clk) begin
    if (push) memory[write_address] <= s_axis_tdata;
    if (fetch) fetched <= memory[read_address];
    if (output_free) m_axis_tdata <= fetched;
  end

  always_ff @(posedge clk) begin
    if (push && !fetch) begin
      count <= count + 1'b1;
      stored <= 1'b1;
      s_axis_tready <= count != COUNT_BITS'(DEPTH - 1);
    end else if (fetch && !push) begin
      count <= count - 1'b1;
      stored <= count != COUNT_BITS'(1);
      s_axis_tready <= 1'b1;
    end
    fetched_valid <= fetch || (fetched_valid && !output_free);
    if (output_free) m_axis_tvalid <= fetched_valid;

    if (rst) begin
      count <= '0;
      stored <= 1'b0;
      s_axis_tready <= 1'b1;
      fetched_valid <= 1'b0;
      m_axis_tvalid <= 1'b0;
    end
  end
endmodule
