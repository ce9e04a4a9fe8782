"""cocotb test modules. They run inside the simulator, and read their job from a file."""
