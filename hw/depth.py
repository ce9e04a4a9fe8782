"""Logic depth from a Yosys netlist: the most LUTs between two registers, for each source file.

Yosys has no timing for this family, so this is a guide to where Vivado's worst paths will be, not an Fmax.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

# The ports of a LUT memory that its outputs follow without a clock.
_READ_ADDRESS = re.compile(r"ADDR[A-G]|DPRA\d?|A\d?")
_WIRING = ("MUXF7", "MUXF8", "MUXF9", "INV")  # inside a slice, or absorbed by Vivado


@dataclass(frozen=True, order=True)
class Depth:
    luts: int = 0
    carry_bits: int = 0
    ends_at: str = ""  # file and line


def logic_depths(module: dict[str, Any]) -> dict[str, Depth]:
    """`module` is a flat one from `write_json`. A path belongs to the file of its last register."""
    drivers: dict[int, tuple[str, list[int]]] = {}
    ends: list[tuple[str, list[int]]] = []
    for cell in module["cells"].values():
        kind, directions = cell["type"], cell.get("port_directions", {})
        inputs, outputs = (
            {port: _nets(nets) for port, nets in cell["connections"].items() if directions.get(port) == way}
            for way in ("input", "output")
        )
        every_input = [net for nets in inputs.values() for net in nets]
        if kind.startswith(("LUT", "CARRY", *_WIRING)):
            through = every_input
        else:
            ends.append((cell["attributes"].get("src", ""), every_input))
            if not re.match(r"RAM\d", kind):
                continue
            through = [net for port, nets in inputs.items() if _READ_ADDRESS.fullmatch(port) for net in nets]
        drivers |= {net: (kind, through) for nets in outputs.values() for net in nets}

    reached: dict[int, tuple[int, int]] = defaultdict(lambda: (0, 0))
    for net in TopologicalSorter({net: through for net, (_, through) in drivers.items()}).static_order():
        if net in drivers:
            kind, through = drivers[net]
            luts, carry = max((reached[source] for source in through), default=(0, 0))
            carried = int(kind.removeprefix("CARRY")) if kind.startswith("CARRY") else 0
            reached[net] = luts + kind.startswith(("LUT", "RAM")), carry + carried

    depths: dict[str, Depth] = defaultdict(Depth)
    for source, nets in ends:
        places = re.findall(r"(swath_\w+)\.sv:(\d+)", source)
        name, line = places[0] if places else ("memories and DSPs", "")
        deepest = max((reached[net] for net in nets), default=(0, 0))
        depths[name] = max(depths[name], Depth(*deepest, f"{name}.sv:{line}" if line else ""))
    return dict(sorted(depths.items(), key=lambda item: item[1], reverse=True))


def _nets(bits: list[int | str]) -> list[int]:
    return [bit for bit in bits if isinstance(bit, int)]
