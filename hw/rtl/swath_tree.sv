// Adds TERMS numbers modulo 2**WIDTH, or finds the largest, with a register after each level.
//
// Latency: LEVELS, which must be at least $clog2(TERMS); any more only delay the result.
module swath_tree #(
    parameter int WIDTH   = 8,
    parameter int TERMS   = 3,
    parameter int LEVELS  = $clog2(TERMS),
    parameter int MAXIMUM = 0
) (
    /* verilator lint_off UNUSEDSIGNAL */
    input  logic                   clk,
    /* verilator lint_on UNUSEDSIGNAL */
    input  logic [TERMS*WIDTH-1:0] terms,
    output logic [      WIDTH-1:0] result
);
  if (LEVELS < $clog2(TERMS)) begin : g_bad_levels
    $error("swath_tree: LEVELS is too small for TERMS");
  end

  for (genvar level = 0; level <= LEVELS; level++) begin : g_level
    for (genvar n = 0; n << level < TERMS; n++) begin : g_node
      logic [WIDTH-1:0] value;

      if (level == 0) begin : g_leaf
        assign value = terms[n*WIDTH+:WIDTH];
      end else if ((2 * n + 1) << (level - 1) < TERMS) begin : g_pair
        wire [WIDTH-1:0] left = g_level[level-1].g_node[2*n].value, right = g_level[level-1].g_node[2*n+1].value;

        always_ff @(posedge clk) value <= MAXIMUM == 0 ? left + right : left > right ? left : right;
      end else begin : g_pass
        always_ff @(posedge clk) value <= g_level[level-1].g_node[2*n].value;
      end
    end
  end

  assign result = g_level[LEVELS].g_node[0].value;
endmodule
