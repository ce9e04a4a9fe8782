// A position in a picture whose size is set at run time. The ends are flagged from registers.
// Hold `restart` for a clock after the size has changed.
module swath_raster (
    input  logic        clk,
    input  logic        restart,
    input  logic [15:0] width,
    input  logic [15:0] height,
    input  logic        next_column,
    input  logic        next_row,  // also returns to column 0
    output logic [15:0] column,
    output logic [15:0] row,
    output logic        last_column,
    output logic        last_row
);
  logic [15:0] columns_left, rows_left;

  always_ff @(posedge clk) begin
    if (restart || next_row) {column, columns_left, last_column} <= {16'd0, width, width == 16'd1};
    else if (next_column) {column, columns_left, last_column} <= {column + 16'd1, columns_left - 16'd1, columns_left == 16'd2};

    if (restart) {row, rows_left, last_row} <= {16'd0, height, height == 16'd1};
    else if (next_row) {row, rows_left, last_row} <= {row + 16'd1, rows_left - 16'd1, rows_left == 16'd2};
  end
endmodule
