"""Running a cocotb bench on Verilator, with builds cached by their sources and parameters."""

import json
import shutil
import sys
import tempfile
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ..graph.errors import SwathError
from ..graph.graph import Graph
from ..graph.stream import Codes, to_words
from ..hw import tools
from ..hw.cache import cached, read_files
from ..hw.core import TOP

BUILD_SECONDS = 900
RUN_SECONDS = 900

# Benches are short, so compiling fast matters more than running fast.
_MAKE_FLAGS = " OPT_FAST=-O0 OPT_GLOBAL=-O0"
_BUILD_ARGUMENTS = ["--x-initial", "unique", "-LDFLAGS", "-static-libstdc++ -static-libgcc"]


def run_core_bench(graph: Graph, folder: Path, tiles: Codes, expected: Codes, *, seed: int) -> None:
    """Holds the generated core in `folder` to `expected`, with the tiles back to back."""
    output = graph.chain()[-1][2]
    run_stream_bench(
        folder,
        TOP,
        inputs=to_words(np.reshape(tiles, (-1, graph.input.channels)), graph.input.bits),
        expected=to_words(np.reshape(expected, (-1, output.channels)), output.bits),
        seed=seed,
        quiet_cycles=10 * sum(stream.values for stream in graph.streams().values()) + 10_000,
    )


def run_stream_bench(
    folder: Path,
    top: str,
    *,
    parameters: Mapping[str, int] | None = None,
    inputs: Sequence[int],
    expected: Sequence[int],
    seed: int,
    quiet_cycles: int = 10_000,
) -> None:
    """Runs benches/stream.py on the .sv and .mem files of `folder`, and raises SwathError if it fails."""
    program = _build(read_files(folder, "*.sv"), top, dict(parameters or {}))
    job = {
        "inputs": [f"{beat:x}" for beat in inputs],
        "expected": [f"{beat:x}" for beat in expected],
        "seed": seed,
        "quiet_cycles": quiet_cycles,
    }
    with tempfile.TemporaryDirectory(prefix="swath-") as name:
        scratch = Path(name)
        (scratch / top).symlink_to(program)
        (scratch / "job.json").write_text(json.dumps(job), encoding="ascii")
        for memory in folder.glob("*.mem"):
            shutil.copy(memory, scratch)
        _launch(
            "test",
            scratch,
            RUN_SECONDS,
            test_module=f"{__package__}.benches.stream",
            hdl_toplevel=top,
            hdl_toplevel_lang="verilog",
            results_xml=str(scratch / "results.xml"),
            # Random power-up values, so that a missing reset shows.
            plusargs=["+verilator+rand+reset+2", f"+verilator+seed+{seed % (2**31 - 1) + 1}"],
        )
        _check_results(scratch / "results.xml", f"{top}, seed {seed}")


def _build(files: dict[str, bytes], top: str, parameters: dict[str, int]) -> Path:
    def build(scratch: Path) -> Path:
        _launch(
            "build",
            scratch,
            BUILD_SECONDS,
            sources=list(files),
            hdl_toplevel=top,
            parameters=parameters,
            build_args=_BUILD_ARGUMENTS,
            timescale=("1ns", "1ps"),
        )
        return scratch / top

    # The program links to this environment's cocotb by its path.
    settings = [top, parameters, _BUILD_ARGUMENTS, tools.version("verilator"), version("cocotb"), sys.prefix]
    return cached(f"the cocotb simulator of {top}", files, settings, build)


def _launch(method: str, scratch: Path, seconds: float, **arguments: object) -> None:
    environment = {**tools.verilator().environment, "COCOTB_LOG_LEVEL": "WARNING"}
    environment["MAKEFLAGS"] += _MAKE_FLAGS
    # Under pytest the runner would judge the results itself, and say less than _check_results.
    environment["PYTEST_CURRENT_TEST"] = ""
    launcher = tools.Tool("cocotb", (sys.executable, "-m", f"{__package__}.cocotb_launch"), environment)
    request = json.dumps({"build_dir": str(scratch), **arguments})
    launcher.run(["verilator", method, request], cwd=scratch, seconds=seconds)


def _check_results(results: Path, what: str) -> None:
    """The simulator's exit status says nothing of the tests, and no tests at all is a failure too."""
    cases = list(ElementTree.parse(results).iter("testcase")) if results.is_file() else []
    if not cases:
        raise SwathError(f"the cocotb bench ran no tests ({what})")
    for case in cases:
        for fault in (child for child in case if child.tag in ("failure", "error", "skipped")):
            cause = (fault.get("message") or fault.tag).partition("\n")[0]
            raise SwathError(f"the cocotb bench failed ({what}, {case.get('name')}): {cause}")
