// A FIFO between two clocks, with Gray-coded pointers. vivado/swath.xdc constrains them by name.
//
// It has no reset: both sides start from the bitstream's initial values, and a reader that wants it empty
// reads it. So neither clock need be running when the other side is reset.
//
// Rate:    one beat a clock on each side.
module swath_async_fifo #(
    parameter int WIDTH        = 8,
    parameter int ADDRESS_BITS = 4  // at least 2
) (
    input  logic             s_clk,
    input  logic [WIDTH-1:0] s_axis_tdata,
    input  logic             s_axis_tvalid,
    output logic             s_axis_tready,
    input  logic             m_clk,
    output logic [WIDTH-1:0] m_axis_tdata,
    output logic             m_axis_tvalid,
    input  logic             m_axis_tready,
    output logic             half_full  // on m_clk, a few clocks late
);
  localparam int BITS = ADDRESS_BITS + 1;  // one more tells full from empty

  function automatic logic [BITS-1:0] to_gray(input logic [BITS-1:0] count);
    to_gray = count ^ (count >> 1);
  endfunction

  function automatic logic [BITS-1:0] from_gray(input logic [BITS-1:0] gray);
    for (int n = 0; n < BITS; n++) from_gray[n] = ^(gray >> n);
  endfunction

  // In LUT memory the data would be a second, unconstrained crossing.
  (* ram_style = "block" *) logic [WIDTH-1:0] memory[2**ADDRESS_BITS];
  logic [WIDTH-1:0] fetched;

  /* verilator lint_off PROCASSINIT */
  logic [ADDRESS_BITS-1:0] written = '0;
  logic [BITS-1:0] read = '0, written_seen = '0, level = '0;
  logic [BITS-1:0] next_written = 1, next_read = 1, next_write_gray = 1;  // kept ahead, to keep adders out of the flags
  (* dont_touch = "true" *) logic [BITS-1:0] write_gray = '0, read_gray = '0;
  (* async_reg = "true" *) logic [BITS-1:0] write_gray_meta = '0, write_gray_seen = '0;
  (* async_reg = "true" *) logic [BITS-1:0] read_gray_meta = '0, read_gray_seen = '0;
  logic full = 1'b0, stored = 1'b0, fetched_valid = 1'b0, offered = 1'b0;
  /* verilator lint_on PROCASSINIT */

  assign s_axis_tready = !full;
  assign m_axis_tvalid = offered;

  wire push = s_axis_tvalid && !full;
  wire [BITS-1:0] a_lap_ahead = read_gray_seen ^ (BITS'(3) << (BITS - 2));

  always_ff @(posedge s_clk) begin
    if (push) begin
      memory[written] <= s_axis_tdata;
      {written, next_written} <= {next_written[ADDRESS_BITS-1:0], next_written + 1'b1};
      {write_gray, next_write_gray} <= {next_write_gray, to_gray(next_written + 1'b1)};
    end
    {read_gray_seen, read_gray_meta} <= {read_gray_meta, read_gray};
    full <= push ? next_write_gray == a_lap_ahead : write_gray == a_lap_ahead;
  end

  wire output_free = !offered || m_axis_tready;
  wire fetch = stored && (!fetched_valid || output_free);

  always_ff @(posedge m_clk) begin
    if (fetch) begin
      fetched <= memory[read[ADDRESS_BITS-1:0]];
      {read, next_read} <= {next_read, next_read + 1'b1};
      read_gray <= to_gray(next_read);
    end
    {write_gray_seen, write_gray_meta} <= {write_gray_meta, write_gray};
    written_seen <= from_gray(write_gray_seen);
    stored <= fetch ? next_read != written_seen : read != written_seen;
    level <= written_seen - read;
    half_full <= level >> (ADDRESS_BITS - 1) != '0;

    fetched_valid <= fetch || (fetched_valid && !output_free);
    if (output_free) {offered, m_axis_tdata} <= {fetched_valid, fetched};
  end
endmodule
