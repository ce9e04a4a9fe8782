// The activation for outputs of over 5 bits: code = TABLE[requantize(acc * MULTIPLIER[c] + BIAS[c], SHIFT)].
//
// Stream:  LANES channels of two pixels a beat, ordered (pixel, lane).
// Rate:    one beat a clock, on 2 * LANES DSPs.
// Files:   <PREFIX>_multipliers.mem and <PREFIX>_biases.mem have a word for each beat of a pair, with an
//          entry for each lane. <PREFIX>_table.mem has a code for each index.
module swath_scaled_table #(
    parameter int CHANNELS    = 4,
    parameter int LANES       = 2,  // must divide CHANNELS
    parameter int SUM_BITS    = 20,
    parameter int OUTPUT_BITS = 8,
    parameter int SHIFT       = 16,
    parameter     PREFIX      = "table"
) (
    input  logic                           clk,
    input  logic                           rst,
    input  logic [   2*LANES*SUM_BITS-1:0] s_axis_tdata,
    input  logic                           s_axis_tvalid,
    output logic                           s_axis_tready,
    output logic [2*LANES*OUTPUT_BITS-1:0] m_axis_tdata,
    output logic                           m_axis_tvalid,
    input  logic                           m_axis_tready
);
  if (CHANNELS % LANES != 0) begin : g_bad_lanes
    $error("swath_scaled_table: LANES must divide CHANNELS");
  end

  localparam int FOLDS = CHANNELS / LANES;
  localparam int MULTIPLIER_BITS = 18;
  localparam int BIAS_BITS = 48;
  localparam int PRODUCT_BITS = SUM_BITS + MULTIPLIER_BITS;
  localparam int INDEX_BITS = OUTPUT_BITS + 2;

  logic [(FOLDS > 1 ? $clog2(FOLDS) : 1)-1:0] fold, earlier_fold;
  logic [LANES*MULTIPLIER_BITS-1:0] multipliers;
  logic [LANES*BIAS_BITS-1:0] biases;
  logic [2*LANES*OUTPUT_BITS-1:0] codes;

  wire take = s_axis_tvalid && s_axis_tready;

  swath_counter #(.LIMIT(FOLDS)) u_fold (.clk, .rst, .step(take), .value(fold), .last());

  // The bias is needed one clock after the multiplier.
  always_ff @(posedge clk) earlier_fold <= fold;

  swath_rom #(.WIDTH(LANES * MULTIPLIER_BITS), .DEPTH(FOLDS), .FILE({PREFIX, "_multipliers.mem"})) u_multipliers (
      .clk, .address(fold), .data(multipliers)
  );
  swath_rom #(.WIDTH(LANES * BIAS_BITS), .DEPTH(FOLDS), .FILE({PREFIX, "_biases.mem"})) u_biases (
      .clk, .address(earlier_fold), .data(biases)
  );

  for (genvar n = 0; n < 2 * LANES; n++) begin : g_lane
    logic signed [SUM_BITS-1:0] sum;
    logic signed [PRODUCT_BITS-1:0] product;
    logic signed [BIAS_BITS:0] scaled;
    logic [INDEX_BITS-1:0] index;

    wire signed [MULTIPLIER_BITS-1:0] multiplier = multipliers[n%LANES*MULTIPLIER_BITS+:MULTIPLIER_BITS];
    wire signed [BIAS_BITS-1:0] bias = biases[n%LANES*BIAS_BITS+:BIAS_BITS];

    always_ff @(posedge clk) begin
      sum <= s_axis_tdata[n*SUM_BITS+:SUM_BITS];
      product <= sum * multiplier;
      scaled <= (BIAS_BITS + 1)'(product) + (BIAS_BITS + 1)'(bias);
    end

    swath_requantize #(.VALUE_BITS(BIAS_BITS + 1), .SHIFT(SHIFT), .CODE_BITS(INDEX_BITS)) u_index (
        .clk, .value(scaled), .code(index)
    );
    swath_rom #(.WIDTH(OUTPUT_BITS), .DEPTH(2 ** INDEX_BITS), .FILE({PREFIX, "_table.mem"})) u_table (
        .clk, .address(index), .data(codes[n*OUTPUT_BITS+:OUTPUT_BITS])
    );
  end

  swath_outlet #(.WIDTH(2 * LANES * OUTPUT_BITS), .LATENCY(6)) u_outlet (
      .clk, .rst, .room(s_axis_tready), .reserve(take), .result(codes),
      .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
  );
endmodule
