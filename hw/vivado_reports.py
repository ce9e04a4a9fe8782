"""Reading the reports that the Vivado scripts leave."""

import re
from pathlib import Path

_ROWS = {"dsp": "DSPs", "lut": "CLB LUTs", "ff": "CLB Registers", "bram36": "Block RAM Tile", "uram": "URAM"}


def read_utilisation(report: Path) -> dict[str, float]:
    """What is used of each resource. One whose row a release has renamed is left out, not guessed."""
    text = report.read_text(encoding="utf-8", errors="replace")
    # Before placement the LUTs' row has a footnote's star.
    rows = {
        name: re.search(rf"^\| {row}\*? *\| *(\d+(?:\.\d+)?) *\|", text, re.M) for name, row in _ROWS.items()
    }
    return {name: float(row[1]) if "." in row[1] else int(row[1]) for name, row in rows.items() if row}


def read_slack(path: Path) -> dict[str, float]:
    """The worst slack of each kind, in nanoseconds."""
    return {kind: float(slack) for kind, slack in map(str.split, path.read_text("ascii").splitlines())}
