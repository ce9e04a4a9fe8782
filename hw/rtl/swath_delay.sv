// Delays a signal by a fixed number of clocks. Tie rst low for data, so that it maps to shift registers.
module swath_delay #(
    parameter int WIDTH  = 1,
    parameter int CLOCKS = 1  // at least 1
) (
    input  logic             clk,
    input  logic             rst,
    input  logic [WIDTH-1:0] now,
    output logic [WIDTH-1:0] later
);
  logic [CLOCKS*WIDTH-1:0] line;

  always_ff @(posedge clk) line <= rst ? '0 : (CLOCKS * WIDTH)'({line, now});

  assign later = line[(CLOCKS-1)*WIDTH+:WIDTH];
endmodule
