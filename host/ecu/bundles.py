"""A board folder from `swath bitstream`: the overlay, its description and its golden vectors."""

from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ...graph.bundle import EcuBundle, load_bundle
from ...graph.errors import SwathError
from ...graph.stream import Codes

BITSTREAM, HAND_OFF, DESCRIPTION, VECTORS = "swath.bit", "swath.hwh", "ecu.json", "vectors.safetensors"
BOARD_FILES = (BITSTREAM, HAND_OFF, DESCRIPTION, VECTORS)

_VERSION_KEY, _VECTORS_VERSION = "swath_vectors_version", "1"


@dataclass(frozen=True)
class BoardFolder:
    path: Path
    bundle: EcuBundle

    def vectors(self) -> dict[str, Codes]:
        """A tile, and each layer's golden output for it."""
        try:
            with safe_open(self.path / VECTORS, "np") as file:
                version = (file.metadata() or {})[_VERSION_KEY]
                if version != _VECTORS_VERSION:
                    raise SwathError(f"{self.path / VECTORS} has format {version}; upgrade Swath to read it")
                return {name: file.get_tensor(name)[0] for name in file.keys()}  # noqa: SIM118 (not a dict)
        except (SafetensorError, KeyError, IndexError):
            raise SwathError(f"{self.path / VECTORS} is damaged, or is not from `swath build`") from None


def save_vectors(frames: dict[str, Codes], folder: Path) -> None:
    """`frames` has a stack for the input and for each layer."""
    contiguous = {name: codes.copy(order="C") for name, codes in frames.items()}
    (folder / VECTORS).write_bytes(save(contiguous, {_VERSION_KEY: _VECTORS_VERSION}))


def open_board_folder(path: Path) -> BoardFolder:
    """`path` is the folder, or a file in it."""
    folder = (path.parent if path.is_file() else path).absolute()
    if not folder.is_dir():
        raise SwathError(f"there is no folder {path}")
    for name in BOARD_FILES:
        if not (folder / name).is_file():
            raise SwathError(
                f"{folder} has no {name}; copy all of the board folder that `swath bitstream` wrote"
            )
    for suffix, harm in ((".xsa", "fails to load the overlay"), (".dtbo", "applies it to the device tree")):
        if (stray := (folder / BITSTREAM).with_suffix(suffix)).exists():
            raise SwathError(f"move {stray} away: with it beside the bitstream, PYNQ {harm}")
    return BoardFolder(folder, load_bundle(folder / DESCRIPTION))
