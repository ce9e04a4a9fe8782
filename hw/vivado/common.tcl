# What the entry scripts share. Every path is found from this file's, so a build folder can be moved.

namespace eval swath {
    variable scripts [file dirname [file normalize [info script]]]
    variable build [file dirname $scripts]
    variable design
}

foreach script {settings.tcl sources.tcl checks.tcl block_design.tcl} {
    source [file join $swath::scripts $script]
}

# Runs `body`, a procedure that takes a core's name and a deadline in minutes, and leaves Vivado.
proc swath::main {body arguments} {
    variable design
    lassign $arguments core minutes
    if {$core eq ""} {
        set core $design(core)
    }
    if {$minutes eq ""} {
        set minutes $design(minutes)
    }
    set failed [catch {
        if {$core ni $design(cores)} {
            error "this build has no core named $core; it has [join $design(cores) { and }]"
        }
        $body $core $minutes
    } message]
    if {$failed} {
        puts "ERROR: \[Swath\] $message"
    }
    exit $failed
}

proc swath::announce {text} {
    puts "Swath: $text"
    flush stdout
}

proc swath::read_text {path} {
    set channel [open $path r]
    set text [read $channel]
    close $channel
    return $text
}

proc swath::write_text {path text} {
    set channel [open $path w]
    puts $channel $text
    close $channel
}

# Nothing from an earlier run can then pass for this one's.
proc swath::fresh_run_folder {name} {
    variable build
    set folder [file join $build runs $name]
    file delete -force $folder
    file mkdir $folder
    return $folder
}
