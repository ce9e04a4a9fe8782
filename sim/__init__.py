"""Simulators that run the cores, and the checks that hold them to the golden model."""
