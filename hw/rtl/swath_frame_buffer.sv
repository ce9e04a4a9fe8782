// A FIFO for memories many blocks deep. Every port of the memory is registered, and reads run through
// READ_STAGES free-running registers, which Vivado moves into a URAM cascade's own pipeline.
//
// Holds:   at least DEPTH beats.
// Rate:    one beat a clock.
module swath_frame_buffer #(
    parameter int WIDTH = 8,
    parameter int DEPTH = 16,  // at least 2
    parameter int KIND  = swath_pkg::LUTRAM
) (
    input  logic             clk,
    input  logic             rst,
    input  logic [WIDTH-1:0] s_axis_tdata,
    input  logic             s_axis_tvalid,
    output logic             s_axis_tready,
    output logic [WIDTH-1:0] m_axis_tdata,
    output logic             m_axis_tvalid,
    input  logic             m_axis_tready
);
  localparam int READ_STAGES = 5;

  logic [$clog2(DEPTH)-1:0] next_write, next_read, write_address, read_address;
  logic [WIDTH-1:0] write_data, fetched, result;
  logic write, stored, room;

  wire push = s_axis_tvalid && s_axis_tready;
  wire fetch = stored && room;

  swath_level #(.LIMIT(DEPTH)) u_level (.clk, .rst, .up(push), .down(fetch), .count(), .any(stored), .room(s_axis_tready));
  swath_counter #(.LIMIT(DEPTH)) u_write (.clk, .rst, .step(push), .value(next_write), .last());
  swath_counter #(.LIMIT(DEPTH)) u_read (.clk, .rst, .step(fetch), .value(next_read), .last());

  always_ff @(posedge clk)
    {write, write_address, write_data, read_address} <= {push, next_write, s_axis_tdata, next_read};

  swath_ram #(.WIDTH(WIDTH), .DEPTH(DEPTH), .KIND(KIND)) u_ram (
      .clk, .write, .write_address, .write_data, .read_address, .read_data(fetched)
  );

  for (genvar stage = 0; stage < READ_STAGES; stage++) begin : g_stage
    (* shreg_extract = "no" *) logic [WIDTH-1:0] data;

    if (stage == 0) begin : g_first
      always_ff @(posedge clk) data <= fetched;
    end else begin : g_later
      always_ff @(posedge clk) data <= g_stage[stage-1].data;
    end
  end

  assign result = g_stage[READ_STAGES-1].data;

  swath_outlet #(.WIDTH(WIDTH), .LATENCY(READ_STAGES + 2)) u_outlet (
      .clk, .rst, .room, .reserve(fetch), .result, .m_axis_tdata, .m_axis_tvalid, .m_axis_tready
  );
endmodule
