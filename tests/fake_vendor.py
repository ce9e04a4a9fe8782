"""Stand-ins for Vivado and Vitis HLS, as programs on PATH. They run the real scripts in tclsh."""

import os
import shlex
import shutil
from pathlib import Path

import pytest

from swath.hw.tools import CONDA_BIN

STAND_INS = Path(__file__).parent / "flow"
PROGRAMS = {"vivado": "vivado.tcl", "vitis-run": "vitis.tcl", "vitis_hls": "vitis.tcl"}


class FakeVendor:
    """Starts with none of them installed, and hides any real ones."""

    def __init__(self, folder, monkeypatch):
        self.bin, self.record, self.monkeypatch = folder / "bin", folder / "record.txt", monkeypatch
        self.bin.mkdir(parents=True)
        self.verilog = folder / "verilog"  # what synthesis will "write"
        paths = os.environ["PATH"].split(os.pathsep)
        kept = [path for path in paths if not any(shutil.which(name, path=path) for name in PROGRAMS)]
        monkeypatch.setenv("PATH", os.pathsep.join([str(self.bin), *kept]))
        monkeypatch.setenv("FAKE_RECORD", str(self.record))
        monkeypatch.setenv("FAKE_VERILOG", str(self.verilog))
        for variable in ("SWATH_VIVADO", "SWATH_VITIS_HLS"):
            monkeypatch.delenv(variable, raising=False)
        self.answer()

    def install(self, *names):
        tclsh = shutil.which("tclsh", path=CONDA_BIN) or shutil.which("tclsh")
        if not tclsh:
            pytest.skip("needs tclsh: conda-forge's tk, or on Debian or Ubuntu, apt install tcl")
        for name in names:
            command = shlex.join([tclsh, str(STAND_INS / PROGRAMS[name])])
            (self.bin / name).write_text(f'#!/bin/sh\nFAKE_NAME={name} exec {command} "$@"\n')
            (self.bin / name).chmod(0o755)
        return self

    def answer(self, **faults):
        """Sets what goes wrong from now on, and starts a new recording."""
        self.monkeypatch.setenv(
            "FAKE_FAULTS", " ".join(f"{key} {{{value}}}" for key, value in faults.items())
        )
        self.record.write_text("")

    @property
    def calls(self):
        return [line.split("\t") for line in self.record.read_text().splitlines()]

    @property
    def commands(self):
        return [call[0] for call in self.calls]
