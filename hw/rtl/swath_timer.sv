// `expired` rises once `waiting` has been high for about `cycles` clocks in a row, and falls with it.
module swath_timer #(
    parameter int BITS = 32
) (
    input  logic            clk,
    input  logic            waiting,
    input  logic [BITS-1:0] cycles,
    output logic            expired
);
  logic [BITS:0] left;  // its top bit is the borrow
  logic waited;

  assign expired = left[BITS] && waited && waiting;

  always_ff @(posedge clk) begin
    waited <= waiting;
    if (!waited) left <= {1'b0, cycles};
    else if (!left[BITS]) left <= left - 1'b1;
  end
endmodule
