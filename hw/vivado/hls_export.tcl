# For Vitis HLS, in the hls4ml project's folder: packages the synthesised solution as an IP.

source project.tcl
open_project ${project_name}_prj
open_solution solution1
export_design -format ip_catalog -version $version
exit
