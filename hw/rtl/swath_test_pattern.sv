// A camera for a bare board: AXI4-Stream video, frame after frame, never waiting.
//
// Sample:  the top 8 bits of band b are (column * (b + 1)) ^ (row * (4 - b)); any lower bits are zero.
module swath_test_pattern #(
    parameter int HEIGHT       = 4,
    parameter int WIDTH        = 6,
    parameter int BANDS        = 3,
    parameter int BITS         = 8,
    parameter int BLANK_CLOCKS = 16,  // after each line
    parameter int BLANK_LINES  = 8,   // after each frame
    parameter int PORT_BITS    = (BANDS * BITS + 7) / 8 * 8  // derived: leave as it is
) (
    input  logic                 clk,
    input  logic                 rst,
    output logic [PORT_BITS-1:0] m_axis_tdata,
    output logic                 m_axis_tvalid,
    output logic                 m_axis_tuser,
    output logic                 m_axis_tlast
);
  logic [$clog2(WIDTH+BLANK_CLOCKS)-1:0] column;
  logic [$clog2(HEIGHT+BLANK_LINES)-1:0] row;
  logic line_over;

  swath_counter #(.LIMIT(WIDTH + BLANK_CLOCKS)) u_column (.clk, .rst, .step(1'b1), .value(column), .last(line_over));
  swath_counter #(.LIMIT(HEIGHT + BLANK_LINES)) u_row (.clk, .rst, .step(line_over), .value(row), .last());

  always_ff @(posedge clk) begin
    m_axis_tvalid <= !rst && int'(column) < WIDTH && int'(row) < HEIGHT;
    m_axis_tuser  <= column == '0 && row == '0;
    m_axis_tlast  <= int'(column) == WIDTH - 1;
    m_axis_tdata  <= '0;
    for (int band = 0; band < BANDS; band++)
      m_axis_tdata[(band+1)*BITS-1-:8] <= (8'(column) * 8'(band + 1)) ^ (8'(row) * 8'(4 - band));
  end
endmodule
