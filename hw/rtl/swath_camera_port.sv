// Takes AXI4-Stream video on the camera's clock, which never waits, and queues it for the shell's clock.
//
// When the queue is full, the rest of the frame is useless and is left out. A marker takes its place as
// soon as there is room, with the number of frames whose start was lost too (it stops at 65,535).
module swath_camera_port #(
    parameter int WIDTH        = 24,  // at least 16
    parameter int ADDRESS_BITS = 11
) (
    input  logic             camera_clk,
    input  logic [WIDTH-1:0] s_camera_tdata,
    input  logic             s_camera_tvalid,
    input  logic             s_camera_tuser,  // start of frame
    input  logic             s_camera_tlast,  // end of line
    input  logic             clk,
    input  logic             rst,  // discards what is queued, for as long as it is high
    output logic [WIDTH-1:0] word_data,
    output logic             word_marker,
    output logic             word_starts_frame,
    output logic             word_ends_line,
    output logic             word_valid,
    input  logic             word_ready,
    output logic             half_full
);
  logic [WIDTH-1:0] pixel;
  logic [WIDTH+2:0] queued;
  logic starts_frame, ends_line, room, queued_valid, queued_ready;

  /* verilator lint_off PROCASSINIT */
  logic valid = 1'b0, marker_due = 1'b0, skipping = 1'b0;
  logic [15:0] lost_frames = '0;
  /* verilator lint_on PROCASSINIT */

  wire new_frame = valid && starts_frame;
  wire wanted = valid && (!skipping || starts_frame);
  wire lost = wanted && (marker_due || !room);
  wire marked = marker_due && room;

  always_ff @(posedge camera_clk) begin
    {valid, pixel, starts_frame, ends_line} <= {s_camera_tvalid, s_camera_tdata, s_camera_tuser, s_camera_tlast};
    if (wanted) skipping <= lost;
    marker_due <= lost || (marker_due && !room);
    if (marked) lost_frames <= 16'(new_frame);
    else if (lost && new_frame && !(&lost_frames)) lost_frames <= lost_frames + 1'b1;
  end

  swath_async_fifo #(.WIDTH(WIDTH + 3), .ADDRESS_BITS(ADDRESS_BITS)) u_camera_fifo (
      .s_clk(camera_clk),
      .s_axis_tdata(marker_due ? {3'b100, WIDTH'(lost_frames)} : {1'b0, starts_frame, ends_line, pixel}),
      .s_axis_tvalid(marker_due || wanted), .s_axis_tready(room),
      .m_clk(clk), .m_axis_tdata(queued), .m_axis_tvalid(queued_valid), .m_axis_tready(queued_ready), .half_full
  );

  // Keeps the reader's decisions out of the queue's pointers.
  swath_skid #(.WIDTH(WIDTH + 3)) u_word (
      .clk, .rst, .s_axis_tdata(queued), .s_axis_tvalid(queued_valid), .s_axis_tready(queued_ready),
      .m_axis_tdata({word_marker, word_starts_frame, word_ends_line, word_data}),
      .m_axis_tvalid(word_valid), .m_axis_tready(word_ready)
  );
endmodule
