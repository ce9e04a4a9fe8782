"""`python two_sets_of_weights.py BOARD WEIGHTS`: both on one Verilated fabric, through the real pynq."""

import sys
from pathlib import Path

import numpy as np
import pytest

from swath.host.ecu.accelerator import Accelerator
from swath.host.ecu.bundles import open_folders
from swath.host.link.faults import Cause, Fault
from swath.sim.device.board import install

board, (first, second) = install(), open_folders([Path(name) for name in sys.argv[1:]])
tile = first.vectors.tile
assert np.array_equal(tile, second.vectors.tile)
assert not any(map(np.array_equal, first.vectors.outputs, second.vectors.outputs))


def assert_golden(codes, folder):
    assert len(codes) == len(folder.vectors.outputs)
    assert all(map(np.array_equal, codes, folder.vectors.outputs))


with Accelerator(first.path) as fabric:
    under_way = fabric.packets([tile] * 2)
    fabric.load_weights(second.path)
    assert_golden(fabric.features(tile), second)
    earlier = list(under_way)
    with pytest.raises(Fault, match="the packet is from the weights"):
        fabric.unpack(earlier[0])
    fabric.load_weights(first.path)
    for packet in earlier:
        assert_golden(fabric.unpack(packet), first)
    assert (board.downloads, list(fabric.faults)) == (1, [])

    # Half a packet gives a wrong checksum. The third try programs the FPGA, which empties its tables.
    board.dma.planted.extend(["send_short"] * 2)
    fabric.load_weights(second.path)
    assert ([fault.cause for fault in fabric.faults], board.downloads) == ([Cause.BAD_LOAD] * 2, 2)
    assert_golden(fabric.features(tile), second)
print(f"outputs: {len(first.bundle.outputs)}")
