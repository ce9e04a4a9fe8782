"""The hls4ml core: from the integer graph to a Vitis HLS project."""
