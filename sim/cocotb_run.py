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
from cocotb_tools import config

from ..graph.errors import SwathError
from ..graph.graph import Graph
from ..graph.stream import Codes, to_words
from ..hw import tools
from ..hw.cache import read_files
from ..hw.core import TOP
from .verilate import verilate

RUN_SECONDS = 900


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
            scratch,
            test_module=f"{__package__}.benches.stream",
            hdl_toplevel=top,
            hdl_toplevel_lang="verilog",
            results_xml=str(scratch / "results.xml"),
            # Random power-up values, so that a missing reset shows.
            plusargs=["+verilator+rand+reset+2", f"+verilator+seed+{seed % (2**31 - 1) + 1}"],
        )
        _check_results(scratch / "results.xml", f"{top}, seed {seed}")


def _build(files: dict[str, bytes], top: str, parameters: dict[str, int]) -> Path:
    """What cocotb's runner would build, but cached, and quick to compile rather than to run."""
    harness = read_files(config.share_dir / "lib" / "verilator", "verilator.cpp")
    link = f"-Wl,-rpath,{config.libs_dir} -L{config.libs_dir} -lcocotbvpi_verilator -static-libstdc++"
    options = ["--vpi", "--public-flat-rw", "--timescale", "1ns/1ps", "-LDFLAGS", link]
    what = f"the cocotb {version('cocotb')} simulator of {top}"
    return verilate(what, files | harness, top, options=options, parameters=parameters, optimise=False)


def _launch(scratch: Path, **arguments: object) -> None:
    # Under pytest the runner would judge the results itself, and say less than _check_results.
    environment = {"COCOTB_LOG_LEVEL": "WARNING", "PYTEST_CURRENT_TEST": ""}
    launcher = tools.Tool("cocotb", (sys.executable, "-m", f"{__package__}.cocotb_launch"), environment)
    request = json.dumps({"build_dir": str(scratch), **arguments})
    launcher.run(["verilator", request], cwd=scratch, seconds=RUN_SECONDS)


def _check_results(results: Path, what: str) -> None:
    """The simulator's exit status says nothing of the tests, and no tests at all is a failure too."""
    cases = list(ElementTree.parse(results).iter("testcase")) if results.is_file() else []
    if not cases:
        raise SwathError(f"the cocotb bench ran no tests ({what})")
    for case in cases:
        for fault in (child for child in case if child.tag in ("failure", "error", "skipped")):
            cause = (fault.get("message") or fault.tag).partition("\n")[0]
            raise SwathError(f"the cocotb bench failed ({what}, {case.get('name')}): {cause}")
