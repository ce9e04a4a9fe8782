import os
import time
from pathlib import Path

import pytest

from swath.graph.errors import SwathError
from swath.hw import tools
from swath.hw.cache import cached

SHELL = tools.Tool("the shell", ("sh", "-c"))


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().split()[2] != "Z"


def test_a_deadline_ends_the_program_and_its_children(tmp_path):
    with pytest.raises(SwathError, match="the shell did not finish in 1 s"):
        SHELL.run(["sleep 600 & echo $! > child; wait"], cwd=tmp_path, seconds=1)
    child, deadline = int((tmp_path / "child").read_text()), time.monotonic() + 30
    while is_running(child) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not is_running(child)


def test_a_failure_quotes_its_cause():
    with pytest.raises(SwathError, match=r"status 3: a\.sv:4: error: bad$"):
        SHELL.run(["echo starting; echo 'a.sv:4: error: bad'; echo stopping; exit 3"], seconds=60)


def test_an_old_verilator_is_refused(tmp_path, monkeypatch):
    (tmp_path / "verilator").write_text("#!/bin/sh\necho Verilator 5.006 2023-01-22\n")
    (tmp_path / "verilator").chmod(0o755)
    monkeypatch.setenv("SWATH_VERILATOR", str(tmp_path / "verilator"))
    with pytest.raises(SwathError, match=r"is Verilator 5\.006, and Swath needs 5\.036"):
        tools.verilator.__wrapped__()


def test_a_missing_compiler_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SwathError, match=r"g\+\+ was not found"):
        tools.compiler()


def test_the_cache_remakes_only_for_new_inputs_and_keeps_no_failure(tmp_path, monkeypatch):
    monkeypatch.setitem(os.environ, "SWATH_CACHE", str(tmp_path))
    made = []

    def make(scratch):
        made.append((scratch / "in").read_bytes())
        if made == [b"a"]:
            raise SwathError("the first try fails")
        return scratch / "in"

    with pytest.raises(SwathError):
        cached("it", {"in": b"a"}, 1, make)
    for content, setting in [(b"a", 1), (b"a", 1), (b"b", 1), (b"b", 2)]:
        assert cached("it", {"in": content}, setting, make).read_bytes() == content
    assert made == [b"a", b"a", b"b", b"b"]
