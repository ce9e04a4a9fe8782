"""A board folder for the simulated device. Its swath.bit is a few lines of JSON that say what to simulate."""

import json
from pathlib import Path

from ...graph.bundle import EcuBundle
from ...host.ecu.bundles import BITSTREAM, HAND_OFF
from .hand_off import write_hand_off

VERSION_KEY, VERSION = "swath_simulated_overlay", 1
LIBRARY = "fabric.so"


def write_overlay(bundle: EcuBundle, folder: Path, stand_in: dict[str, object] | None = None) -> None:
    """The stand-ins for Vivado's two files. Without `stand_in`, LIBRARY must lie beside them."""
    folder.mkdir(parents=True, exist_ok=True)
    write_hand_off(bundle, folder / HAND_OFF)
    (folder / BITSTREAM).write_text(
        json.dumps({VERSION_KEY: VERSION, "stand_in": stand_in}), encoding="utf-8"
    )
