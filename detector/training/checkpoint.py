"""The checkpoint file: everything that a stage needs to go on as if it had never stopped."""

from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from ..errors import DetectorError
from ..files import write_atomically
from ..weights import WeightsInfo

FORMAT_VERSION = 1

_VERSION_KEY = "swath_checkpoint_version"


class Progress(BaseModel):
    steps: int = 0
    seconds: float = 0
    first_loss: float = 0
    loss_scaler: dict[str, int | float] = {}


class Checkpoint(NamedTuple):
    info: WeightsInfo  # its history ends before this stage
    progress: Progress
    tensors: dict[str, Tensor]


def save_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in checkpoint.tensors.items()}
    metadata = {
        _VERSION_KEY: str(FORMAT_VERSION),
        "info": checkpoint.info.model_dump_json(),
        "progress": checkpoint.progress.model_dump_json(),
    }
    write_atomically(path, save(tensors, metadata))


def read_checkpoint(path: Path) -> Checkpoint:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            if (version := metadata[_VERSION_KEY]) != str(FORMAT_VERSION):
                raise DetectorError(f"{path} has format {version}, and this Swath reads {FORMAT_VERSION}")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (not a dict)
        info = WeightsInfo.model_validate_json(metadata["info"])
        return Checkpoint(info, Progress.model_validate_json(metadata["progress"]), tensors)
    except (SafetensorError, KeyError, ValidationError):
        raise DetectorError(f"{path} is damaged; start a new run from the weights beside it") from None
