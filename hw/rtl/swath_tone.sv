// Brings each colour to 8 bits: index = requantize((sample - offset) * gain, 16), in 10 bits; then the tone
// table's entry, or the index's top 8 bits.
//
// Stream:  tokens. Rate: one a clock, on three DSPs.
// The table has two banks. Writes go to the idle one, and `latch` swaps them if it has been written.
module swath_tone (
    input  logic        clk,
    input  logic        rst,
    input  logic        table_rst,  // unlike rst, forgets which table is in force
    input  logic        latch,
    input  logic        table_write,
    input  logic [ 9:0] table_index,
    input  logic [ 7:0] table_entry,
    input  logic        use_table,
    input  logic [47:0] offsets,
    input  logic [71:0] gains,
    input  logic [47:0] s_axis_tdata,
    input  logic [ 1:0] s_axis_tuser,
    input  logic        s_axis_tvalid,
    output logic        s_axis_tready,
    output logic [23:0] m_axis_tdata,
    output logic [ 1:0] m_axis_tuser,
    output logic        m_axis_tvalid,
    input  logic        m_axis_tready
);
  localparam int LATENCY = 7;

  logic [swath_pkg::FLAG_BITS-1:0] flags;
  logic [23:0] colours, token_data;
  logic [1:0] kind, token_kind;
  logic bank, idle_bank_written;

  always_ff @(posedge clk) begin
    if (latch && idle_bank_written) bank <= !bank;
    idle_bank_written <= table_write || (idle_bank_written && !latch);
    if (table_rst) {bank, idle_bank_written} <= '0;
  end

  for (genvar colour = 0; colour < 3; colour++) begin : g_colour
    logic [7:0] entries[2048];
    logic signed [16:0] centred;
    logic signed [41:0] product, scaled;
    logic [9:0] index;
    logic [7:0] entry, linear;

    always_ff @(posedge clk) begin
      centred <= 17'(s_axis_tdata[16*colour+:16]) - 17'(offsets[16*colour+:16]);
      product <= centred * $signed({1'b0, gains[24*colour+:24]});
      scaled <= product;
      if (table_write) entries[{!bank, table_index}] <= table_entry;
      entry  <= entries[{bank, index}];
      linear <= index[9:2];
    end

    swath_requantize #(.VALUE_BITS(42), .CODE_BITS(10)) u_index (.clk, .shift(6'd16), .value(scaled), .code(index));

    assign colours[8*colour+:8] = use_table ? entry : linear;
  end

  swath_delay #(.WIDTH(swath_pkg::FLAG_BITS + 2), .CLOCKS(LATENCY - 1)) u_token (
      .clk, .rst(1'b0), .now({s_axis_tuser, s_axis_tdata[swath_pkg::FLAG_BITS-1:0]}), .later({kind, flags})
  );

  always_ff @(posedge clk) {token_kind, token_data} <= {kind, kind == swath_pkg::PIXEL ? colours : 24'(flags)};

  swath_outlet #(.WIDTH(26), .LATENCY(LATENCY)) u_outlet (
      .clk, .rst, .room(s_axis_tready), .reserve(s_axis_tvalid && s_axis_tready),
      .result({token_kind, token_data}), .m_axis_tdata({m_axis_tuser, m_axis_tdata}), .m_axis_tvalid, .m_axis_tready
  );
endmodule
