"""Adds up Verilator's line counts, and fails under the bar: python -m tests.rtl_coverage DIR"""

import re
import sys
from collections import Counter
from pathlib import Path

from swath.hw.hdl import KERNELS

BAR = 0.95


def count_points(folder):
    """Hits for each block and branch of hw/rtl, over all instances and parameters."""
    hits = Counter()
    for path in folder.glob("*.dat"):
        for point, count in re.findall(r"^C '(.*)' (\d+)$", path.read_text(encoding="latin-1"), re.MULTILINE):
            keys = dict(pair.split("\x02") for pair in point.split("\x01")[1:])
            if (KERNELS / keys["f"]).is_file():
                hits[keys["f"], int(keys["l"]), keys["n"], keys["o"]] += int(count)
    return hits


def main(folder):
    hits = count_points(folder)
    # A module with logic that no bench built has no points at all, and must not pass for covered.
    clocked = {path.name for path in KERNELS.glob("*.sv") if "always_" in path.read_text()}
    if unbuilt := clocked - {file for file, *_ in hits}:
        sys.exit(f"error: no bench ran {', '.join(sorted(unbuilt))}")
    for file, line, _, kind in sorted(point for point, count in hits.items() if not count):
        print(f"never run: hw/rtl/{file}:{line} ({kind})")
    covered = sum(map(bool, hits.values()))
    print(
        f"Line coverage of hw/rtl: {covered / len(hits):.1%} ({covered} of {len(hits)} blocks and branches)"
    )
    if covered < BAR * len(hits):
        sys.exit(f"error: that is under {BAR:.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
