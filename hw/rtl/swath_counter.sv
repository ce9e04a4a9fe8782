// Counts 0 to LIMIT - 1 and wraps. `last` is a register, so chained counters stay shallow.
module swath_counter #(
    parameter int LIMIT = 2,
    parameter int BITS  = LIMIT > 1 ? $clog2(LIMIT) : 1  // derived: leave as it is
) (
    input  logic            clk,
    input  logic            rst,
    input  logic            step,
    output logic [BITS-1:0] value,
    output logic            last
);
  always_ff @(posedge clk) begin
    if (rst || (step && last) || LIMIT == 1) begin
      value <= '0;
      last  <= LIMIT == 1;
    end else if (step) begin
      value <= value + 1'b1;
      last  <= value == BITS'(LIMIT - 2);
    end
  end
endmodule
