// mean = sum * 2**FRACTION_BITS / PIXELS, rounded half to even, by long division.
//
// In:      the sum of PIXELS codes of BITS bits.
// Rate:    one beat in BITS + FRACTION_BITS + 4 clocks.
module swath_mean #(
    parameter int PIXELS        = 12,
    parameter int BITS          = 4,
    parameter int FRACTION_BITS = 6,
    parameter int SUM_BITS      = BITS + $clog2(PIXELS)  // derived: leave as it is
) (
    input  logic                          clk,
    input  logic                          rst,
    input  logic [          SUM_BITS-1:0] s_axis_tdata,
    input  logic                          s_axis_tvalid,
    output logic                          s_axis_tready,
    output logic [BITS+FRACTION_BITS-1:0] m_axis_tdata,
    output logic                          m_axis_tvalid,
    input  logic                          m_axis_tready
);
  localparam int MEAN_BITS = BITS + FRACTION_BITS;
  localparam logic [SUM_BITS-1:0] DIVISOR = SUM_BITS'(PIXELS) << (BITS - 1);

  typedef enum logic [1:0] {IDLE, DIVIDING, ROUNDING, OFFERING} state_t;

  state_t state;
  logic [SUM_BITS-1:0] remainder;
  logic [MEAN_BITS:0] halves;  // the quotient, with one more bit to round by
  logic last_bit;

  assign s_axis_tready = state == IDLE;
  assign m_axis_tvalid = state == OFFERING;

  wire goes = remainder >= DIVISOR;

  swath_counter #(.LIMIT(MEAN_BITS + 1)) u_bit (.clk, .rst, .step(state == DIVIDING), .value(), .last(last_bit));

  always_ff @(posedge clk) begin
    case (state)
      IDLE: begin
        remainder <= s_axis_tdata;
        if (s_axis_tvalid) state <= DIVIDING;
      end
      DIVIDING: begin
        remainder <= (goes ? remainder - DIVISOR : remainder) << 1;
        halves <= {halves[MEAN_BITS-1:0], goes};
        if (last_bit) state <= ROUNDING;
      end
      ROUNDING: begin
        m_axis_tdata <= halves[MEAN_BITS:1] + MEAN_BITS'(halves[0] && (remainder != '0 || halves[1]));
        state <= OFFERING;
      end
      OFFERING: if (m_axis_tready) state <= IDLE;
    endcase
    if (rst) state <= IDLE;
  end
endmodule
