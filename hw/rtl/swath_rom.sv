// A table of constants from a $readmemh file. Latency 1.
module swath_rom #(
    parameter int WIDTH        = 8,
    parameter int DEPTH        = 2,
    parameter     FILE         = "",
    parameter int ADDRESS_BITS = DEPTH > 1 ? $clog2(DEPTH) : 1  // derived: leave as it is
) (
    input  logic                    clk,
    input  logic [ADDRESS_BITS-1:0] address,
    output logic [       WIDTH-1:0] data
);
  logic [WIDTH-1:0] memory[DEPTH];

  initial if (FILE != "") $readmemh(FILE, memory);

  always_ff @(posedge clk) data <= memory[address];
endmodule
