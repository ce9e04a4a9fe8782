"""Compiling SystemVerilog and a C++ harness into one file, with Verilator."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..hw import tools
from ..hw.cache import cached, read_files

BUILD_SECONDS = 1800

_MOST_JOBS = 8
_PARALLEL_BYTES = 10_000_000  # of C++; less compiles sooner as one file
_CPP = Path(__file__).parent / "cpp"


def verilate(
    what: str,
    files: Mapping[str, bytes],
    top: str,
    *,
    options: Sequence[str],
    parameters: Mapping[str, int | str] | None = None,
    optimise: bool,
) -> Path:
    """Returns the cached product. The model's class is Vtop. Verilator's own runtime, most of a small
    model's compile time, is cached apart and serves every model with the same `options`."""
    verilator, version = tools.verilator(), tools.version("verilator")
    jobs = f"-j{min(_MOST_JOBS, len(os.sched_getaffinity(0)))}"
    make = replace(verilator, name="make", command=("make", "-s", jobs, "-C", "obj_dir", "-f", "Vtop.mk"))
    # At -O2 or -Os, a large core takes at least three times as long to compile.
    speed = "OPT_FAST=-O1" if optimise else "OPT_FAST=-O0"
    hints = (_CPP / "rare_branches.h").read_text(encoding="utf-8") if optimise else ""
    overrides = [f"-G{name}={value}" for name, value in (parameters or {}).items()]
    sources = [name for name in files if name.endswith((".vlt", ".sv", ".v", ".cpp"))]

    def build(scratch: Path) -> Path:
        arguments = ["--cc", "--exe", "--prefix", "Vtop", "--top-module", top, *options, *overrides, *sources]
        verilator.run(arguments, cwd=scratch, seconds=BUILD_SECONDS)
        with (scratch / "obj_dir" / "Vtop__pch.h").open("a", encoding="utf-8") as header:
            header.write(hints)
        # Its makefiles say which parts of the runtime this model needs.
        listing = (scratch / "obj_dir" / "Vtop_classes.mk").read_text(encoding="utf-8")
        parts = listing[listing.index("VM_GLOBAL_FAST") :]

        def build_runtime(rules: Path) -> Path:
            make.run(["-f", rules / "runtime.mk", "runtime.a"], cwd=scratch, seconds=BUILD_SECONDS)
            return scratch / "obj_dir" / "runtime.a"

        rule = read_files(_CPP, "runtime.mk")
        runtime = cached("Verilator's runtime", rule, [parts, *settings], build_runtime)
        (scratch / "obj_dir" / "cached.a").symlink_to(runtime)
        linked = ["VK_GLOBAL_OBJS=", "LOADLIBES=-Wl,--whole-archive cached.a -Wl,--no-whole-archive"]
        size = sum(path.stat().st_size for path in (scratch / "obj_dir").glob("*.cpp"))
        make.run(
            [speed, f"VM_PARALLEL_BUILDS={size > _PARALLEL_BYTES:d}", *linked],
            cwd=scratch,
            seconds=BUILD_SECONDS,
        )
        return scratch / "obj_dir" / "Vtop"

    settings = [list(options), version, verilator.command, sys.prefix]
    return cached(what, files, [top, overrides, speed, hints, *settings], build)
