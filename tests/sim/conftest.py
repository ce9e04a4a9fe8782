import os
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

from swath.hw import hdl, top
from swath.sim.cocotb_run import Bench, BenchOptions, run_bench

if "SWATH_MUTANT_RTL" in os.environ:
    hdl.KERNELS = top.KERNELS = Path(os.environ["SWATH_MUTANT_RTL"])


@pytest.fixture
def seed(request):
    return request.config.getoption("--seed")


@pytest.fixture
def rng(seed):
    return np.random.default_rng(seed)


@pytest.fixture
def options(request, seed, tmp_path):
    waves = request.config.rootpath / "build" / "sim" / (re.sub(r"\W+", "-", request.node.name) + ".vcd")
    return BenchOptions(
        seed=seed,
        repeat=f".venv/bin/pytest --regression --seed {seed} {shlex.quote(request.node.nodeid)}",
        waves=None if "SWATH_MUTANT_RTL" in os.environ else waves,
        # Always counted, so that every make target shares one set of cached simulators.
        coverage=request.config.getoption("--rtl-coverage") or tmp_path / "coverage",
    )


@pytest.fixture
def run_module(options):
    def run(bench, kernel, parameters, job, data=None):
        name = f"swath_{kernel}"
        files = hdl.sources(hdl.KERNELS, name)
        run_bench(
            Bench(module=bench, top=name, sources=files, data=data or {}, job=job, parameters=parameters),
            options,
        )

    return run


@pytest.fixture
def bench(run_module):
    """Runs benches/stream.py. `ports` are inputs that hold still."""

    def run(kernel, parameters, inputs, expected, prefix="", files=None, ports=None):
        job = {
            "inputs": [f"{beat:x}" for beat in inputs],
            "expected": [f"{beat:x}" for beat in expected],
            "ports": ports or {},
            "quiet_cycles": 3000,
        }
        data = {f"{prefix}_{name}.mem": memory.hex().encode() for name, memory in (files or {}).items()}
        run_module("stream", kernel, parameters, job, data)

    return run


@pytest.fixture
def vectors(run_module):
    """Runs benches/vectors.py on a list of (inputs, outputs after the clock)."""
    return lambda kernel, parameters, clocks: run_module("vectors", kernel, parameters, {"clocks": clocks})
