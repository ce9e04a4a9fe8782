"""The RTL core: SystemVerilog kernels, their folding, the generated top and Yosys reports."""
