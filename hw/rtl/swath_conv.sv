// One CBS layer: window, matrix-vector unit, activation, and back to raster order.
//
// In:      IN_LANES channels a beat, channel 0 in the low bits, pixels in raster order.
// Out:     OUT_LANES channels a beat, likewise.
// Rate:    2 * KERNEL**2 * IN_LANES * FILTERS products a clock, where OUTPUTS / FILTERS >= KERNEL + STRIDE.
// Files:   <PREFIX>_weights.mem, and the activation's.
module swath_conv #(
    parameter int HEIGHT      = 8,
    parameter int WIDTH       = 8,
    parameter int INPUTS      = 4,
    parameter int OUTPUTS     = 8,
    parameter int KERNEL      = 3,
    parameter int STRIDE      = 2,
    parameter int INPUT_BITS  = 4,
    parameter int WEIGHT_BITS = 4,
    parameter int SUM_BITS    = 13,
    parameter int OUTPUT_BITS = 4,
    parameter int IN_LANES    = 2,   // must divide INPUTS
    parameter int FILTERS     = 2,   // must divide OUT_LANES
    parameter int OUT_LANES   = 4,   // must divide OUTPUTS
    parameter int PAD_CODE    = 1,
    parameter int STEPS       = 17,  // thresholds for each channel; 0 selects swath_scaled_table
    /* verilator lint_off UNUSEDPARAM */
    parameter int SHIFT       = 0,   // for swath_scaled_table
    /* verilator lint_on UNUSEDPARAM */
    parameter     PREFIX      = "conv"
) (
    input  logic                             clk,
    input  logic                             rst,
    input  logic [  IN_LANES*INPUT_BITS-1:0] s_axis_tdata,
    input  logic                             s_axis_tvalid,
    output logic                             s_axis_tready,
    output logic [OUT_LANES*OUTPUT_BITS-1:0] m_axis_tdata,
    output logic                             m_axis_tvalid,
    input  logic                             m_axis_tready
);
  localparam int TERMS = KERNEL * KERNEL * IN_LANES;

  logic [2*TERMS*INPUT_BITS-1:0] window_tdata;
  logic [2*FILTERS*SUM_BITS-1:0] sum_tdata;
  logic [2*FILTERS*OUTPUT_BITS-1:0] code_tdata;
  logic window_tvalid, window_tready, sum_tvalid, sum_tready, code_tvalid, code_tready;

  swath_window #(
      .HEIGHT(HEIGHT), .WIDTH(WIDTH), .CHANNELS(INPUTS), .BITS(INPUT_BITS), .LANES(IN_LANES),
      .KERNEL(KERNEL), .STRIDE(STRIDE), .PAD_CODE(PAD_CODE)
  ) u_window (
      .clk, .rst, .s_axis_tdata, .s_axis_tvalid, .s_axis_tready,
      .m_axis_tdata(window_tdata), .m_axis_tvalid(window_tvalid), .m_axis_tready(window_tready)
  );

  swath_mvu #(
      .TERMS(TERMS), .GROUPS(INPUTS / IN_LANES), .OUTPUTS(OUTPUTS), .FILTERS(FILTERS), .INPUT_BITS(INPUT_BITS),
      .WEIGHT_BITS(WEIGHT_BITS), .SUM_BITS(SUM_BITS), .PREFIX(PREFIX)
  ) u_mvu (
      .clk, .rst, .s_axis_tdata(window_tdata), .s_axis_tvalid(window_tvalid), .s_axis_tready(window_tready),
      .m_axis_tdata(sum_tdata), .m_axis_tvalid(sum_tvalid), .m_axis_tready(sum_tready)
  );

  if (STEPS > 0) begin : g_threshold
    swath_threshold #(
        .CHANNELS(OUTPUTS), .LANES(FILTERS), .SUM_BITS(SUM_BITS), .OUTPUT_BITS(OUTPUT_BITS), .STEPS(STEPS),
        .PREFIX(PREFIX)
    ) u_activation (
        .clk, .rst, .s_axis_tdata(sum_tdata), .s_axis_tvalid(sum_tvalid), .s_axis_tready(sum_tready),
        .m_axis_tdata(code_tdata), .m_axis_tvalid(code_tvalid), .m_axis_tready(code_tready)
    );
  end else begin : g_table
    swath_scaled_table #(
        .CHANNELS(OUTPUTS), .LANES(FILTERS), .SUM_BITS(SUM_BITS), .OUTPUT_BITS(OUTPUT_BITS), .SHIFT(SHIFT),
        .PREFIX(PREFIX)
    ) u_activation (
        .clk, .rst, .s_axis_tdata(sum_tdata), .s_axis_tvalid(sum_tvalid), .s_axis_tready(sum_tready),
        .m_axis_tdata(code_tdata), .m_axis_tvalid(code_tvalid), .m_axis_tready(code_tready)
    );
  end

  swath_unpair #(
      .WIDTH((WIDTH + STRIDE - 1) / STRIDE), .CHANNELS(OUTPUTS), .BITS(OUTPUT_BITS), .IN_LANES(FILTERS),
      .OUT_LANES(OUT_LANES)
  ) u_unpair (
      .clk, .rst, .s_axis_tdata(code_tdata), .s_axis_tvalid(code_tvalid), .s_axis_tready(code_tready),
      .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
  );
endmodule
