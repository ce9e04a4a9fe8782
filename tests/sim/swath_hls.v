// The RTL core behind the ports that Vitis HLS gives the hls4ml core: it idles until ap_start, and pads
// each element to a byte. The padding is ones here, to show that the adapter ignores it.
`timescale 1 ns / 1 ps
module swath_hls (
    ap_clk, ap_rst_n, ap_start, ap_done, ap_ready, ap_idle,
    pixels_TDATA, pixels_TVALID, pixels_TREADY, features_TDATA, features_TVALID, features_TREADY
);
input   ap_clk;
input   ap_rst_n;
input   ap_start;
output   ap_done;
output   ap_ready;
output   ap_idle;
input  [23:0] pixels_TDATA;
input   pixels_TVALID;
output   pixels_TREADY;
output  [255:0] features_TDATA;
output   features_TVALID;
input   features_TREADY;

wire [127:0] codes;
wire ready;
reg running;

always @(posedge ap_clk) running <= #0 ap_rst_n && (running || ap_start);

assign {ap_done, ap_ready, ap_idle} = {2'b00, !running};
assign pixels_TREADY = ready && running;

swath_core u_core (
    .clk(ap_clk), .rst(!ap_rst_n), .layer_crcs(),
    .s_axis_tdata(pixels_TDATA), .s_axis_tvalid(pixels_TVALID && running), .s_axis_tready(ready),
    .m_axis_tdata(codes), .m_axis_tvalid(features_TVALID), .m_axis_tready(features_TREADY)
);

genvar n;
for (n = 0; n < 32; n = n + 1) begin : g_pad
    assign features_TDATA[8*n+:8] = {4'hF, codes[4*n+:4]};
end
endmodule
