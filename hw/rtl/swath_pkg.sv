// Generated from graph/registers.py by `make generated`: change that file, not this one.
/* verilator lint_off UNUSEDPARAM */
package swath_pkg;
  localparam int MAP_VERSION = 1;
  localparam int ADDRESS_BITS = 13;
  localparam int LAYER_CRCS = 'h200;
  localparam int TONE_TABLE = 'h1000;

  localparam int FLAG_BITS = 6;
  localparam int FLAG_SHORT = 0;
  localparam int FLAG_LONG = 1;
  localparam int FLAG_BROKEN = 2;
  localparam int FLAG_OVERFLOW = 3;
  localparam int FLAG_TIMEOUT = 4;
  localparam int FLAG_OVERSIZE = 5;

  localparam logic [1:0] SOURCE_NONE = 0;
  localparam logic [1:0] SOURCE_DMA = 1;
  localparam logic [1:0] SOURCE_CAMERA = 2;

  // Up to the padder, a beat's TUSER says what it is. A frame's end has the tile's flags in its low bits.
  localparam logic [1:0] PIXEL = 0, LINE_END = 1, FRAME_END = 2;
endpackage
/* verilator lint_on UNUSEDPARAM */
