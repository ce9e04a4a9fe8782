"""A simulated ZCU104 under the real pynq. It runs in pynq's own environment, without torch."""
