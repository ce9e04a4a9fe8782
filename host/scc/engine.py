"""The detector after the cut, from packed features to candidate boxes."""

import threading
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from ...detector.boxes import Detections
from ...graph.errors import SwathError
from .batched import BatchRunner
from .bundle import SccBundle
from .cpu import CpuRunner
from .cuda import CudaRunner


class Engine:
    """Ready, and warmed up, when it is made. `half` is float16, which is fast only on a GPU."""

    @torch.inference_mode()
    def __init__(self, bundle: SccBundle, device: torch.device, *, half: bool = False) -> None:
        self.info, self._runner = bundle.info, _runner(bundle, device, half)
        self.max_batch = self._runner.max_batch
        where = torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu"
        self.description = f"{where}, {'float16' if half else 'float32'}"
        self._lock = threading.Lock()  # a runner reuses its buffers
        self.candidates([np.zeros(self.info.packed_bytes, np.uint8)], 1.0)

    @torch.inference_mode()
    def candidates(self, tiles: Sequence[NDArray[np.uint8]], confidence: float) -> list[Detections]:
        """For each tile of packed features: the boxes to suppress, best first. `max_batch` run at once."""
        size = self.info.packed_bytes
        for tile in tiles:
            if tile.dtype != np.uint8 or tile.shape != (size,):
                raise SwathError(
                    f"design {self.info.design_id} takes {size:,} bytes of features a tile, "
                    f"not {tile.dtype} of shape {tile.shape}"
                )
        batches = (tiles[first : first + self.max_batch] for first in range(0, len(tiles), self.max_batch))
        with self._lock:
            return [found for batch in batches for found in self._runner(np.stack(batch), confidence)]


def _runner(bundle: SccBundle, device: torch.device, half: bool) -> CpuRunner | BatchRunner:
    dtype = torch.float16 if half else torch.float32
    if device.type == "cuda":
        if not torch.cuda.is_available():
            raise SwathError("PyTorch finds no CUDA device here; use the CPU")
        return CudaRunner(bundle, device, dtype)
    if device.type != "cpu":
        raise SwathError(f"the SCC runs on cpu or cuda, not {device.type}")
    if half or not torch.backends.mkldnn.is_available():
        return BatchRunner(bundle, device, dtype)
    return CpuRunner(bundle)
