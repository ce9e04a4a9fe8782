// code = value / 2**shift, rounded half to even, then clamped to 0 .. 2**CODE_BITS - 1. Latency 2.
// `shift` holds still while values pass, and is less than VALUE_BITS - CODE_BITS.
module swath_requantize #(
    parameter int VALUE_BITS = 16,
    parameter int CODE_BITS  = 8
) (
    input  logic                         clk,
    input  logic        [           5:0] shift,
    input  logic signed [VALUE_BITS-1:0] value,
    output logic        [ CODE_BITS-1:0] code
);
  wire [VALUE_BITS-1:0] whole_bits = '1 << shift;
  wire [VALUE_BITS-1:0] below_half = ~whole_bits >> 1;

  logic [CODE_BITS-1:0] floor;
  logic negative, too_large, half, past_half;

  wire round_up = half && (past_half || floor[0]);

  always_ff @(posedge clk) begin
    {floor, half} <= (CODE_BITS + 1)'({value, 1'b0} >> shift);
    negative <= value[VALUE_BITS-1];
    too_large <= |(value & whole_bits << CODE_BITS);
    past_half <= |(value & below_half);

    if (negative) code <= '0;
    else if (too_large || &floor) code <= '1;
    else code <= floor + CODE_BITS'(round_up);
  end
endmodule
