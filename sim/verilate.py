"""Compiling SystemVerilog and a C++ harness into one file, with Verilator."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..hw import tools
from ..hw.cache import cached, read_files

BUILD_SECONDS = 1800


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
    make = replace(verilator, name="make", command=("make", "-s", "-j2", "-C", "obj_dir", "-f", "Vtop.mk"))
    speed = ["OPT_FAST=-O1", "VM_PARALLEL_BUILDS=0"] if optimise else ["OPT_FAST=-O0", "VM_PARALLEL_BUILDS=0"]
    overrides = [f"-G{name}={value}" for name, value in (parameters or {}).items()]
    sources = [name for name in files if name.endswith((".vlt", ".sv", ".v", ".cpp"))]

    def build(scratch: Path) -> Path:
        arguments = ["--cc", "--exe", "--prefix", "Vtop", "--top-module", top, *options, *overrides, *sources]
        verilator.run(arguments, cwd=scratch, seconds=BUILD_SECONDS)
        # Its makefiles say which parts of the runtime this model needs.
        listing = (scratch / "obj_dir" / "Vtop_classes.mk").read_text(encoding="utf-8")
        parts = listing[listing.index("VM_GLOBAL_FAST") :]

        def build_runtime(rules: Path) -> Path:
            make.run(["-f", rules / "runtime.mk", "runtime.a"], cwd=scratch, seconds=BUILD_SECONDS)
            return scratch / "obj_dir" / "runtime.a"

        rule = read_files(Path(__file__).parent / "cpp", "runtime.mk")
        runtime = cached("Verilator's runtime", rule, [parts, *settings], build_runtime)
        (scratch / "obj_dir" / "cached.a").symlink_to(runtime)
        linked = ["VK_GLOBAL_OBJS=", "LOADLIBES=-Wl,--whole-archive cached.a -Wl,--no-whole-archive"]
        make.run([*speed, *linked], cwd=scratch, seconds=BUILD_SECONDS)
        return scratch / "obj_dir" / "Vtop"

    settings = [list(options), version, verilator.command, sys.prefix]
    return cached(what, files, [top, overrides, speed, *settings], build)
