"""Brevitas layers, calibration, the golden model and lowering to the integer graph."""
