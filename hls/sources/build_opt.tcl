# The steps that hls4ml's build_prj.tcl runs. The test bench checks itself, so `validation` has nothing to add.
# The IP is exported later, by vivado/hls_export.tcl, once its Verilog has passed the cocotb bench.
array set opt {
    reset      1
    csim       1
    synth      1
    cosim      0
    validation 0
    export     0
    vsynth     0
    fifo_opt   0
}
