# Read after Verilator's own makefile: its runtime as an archive that other models can link.
runtime.a: $(VK_GLOBAL_OBJS)
	$(AR) rcs $@ $^
