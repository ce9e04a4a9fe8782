# Finds what this Vivado lacks before Vitis HLS and the cocotb bench have taken their time.

source [file join [file dirname [info script]] common.tcl]

proc swath::preflight {core minutes} {
    check_installation
    check_board_files
}

swath::main swath::preflight $argv
