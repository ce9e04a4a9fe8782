// code = value / 2**SHIFT, rounded half to even, then clamped to 0 .. 2**CODE_BITS - 1. Latency 2.
module swath_requantize #(
    parameter int VALUE_BITS = 16,
    parameter int SHIFT      = 4,
    parameter int CODE_BITS  = 8
) (
    input  logic                         clk,
    input  logic signed [VALUE_BITS-1:0] value,
    output logic        [ CODE_BITS-1:0] code
);
  if (SHIFT + CODE_BITS >= VALUE_BITS) begin : g_bad_shift
    $error("swath_requantize: VALUE_BITS must exceed SHIFT + CODE_BITS");
  end

  // Two zeros below the value give a half bit and a remainder even where SHIFT is 0 or 1.
  wire [VALUE_BITS+1:0] fine = {value, 2'b00};

  logic [CODE_BITS-1:0] floor;
  logic negative, too_large, round_up;

  always_ff @(posedge clk) begin
    floor <= value[SHIFT+:CODE_BITS];
    negative <= value[VALUE_BITS-1];
    too_large <= |value[VALUE_BITS-1:SHIFT+CODE_BITS];
    round_up <= fine[SHIFT+1] && (|fine[SHIFT:0] || fine[SHIFT+2]);

    if (negative) code <= '0;
    else if (too_large || &floor) code <= '1;
    else code <= floor + CODE_BITS'(round_up);
  end
endmodule
