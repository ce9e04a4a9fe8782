"""The engine's path for whole batches: fixed shapes and no decision on the host, as a CUDA graph needs."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ...detector.boxes import Detections
from ...detector.predict import rank_cells
from ...graph.errors import SwathError
from .bundle import SccBundle
from .folding import fold
from .unpacking import unpack_features


class BatchRunner:
    """By itself it serves the CPU, in float16 or where PyTorch has no oneDNN."""

    max_batch = 1

    def __init__(self, bundle: SccBundle, device: torch.device, dtype: torch.dtype) -> None:
        self._info, self._dtype = bundle.info, dtype
        self._model = fold(bundle).to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def __call__(self, packed: NDArray[np.uint8], confidence: float) -> list[Detections]:
        rows = self._run(packed)
        if not np.isfinite(rows).all():
            way_out = "run it in float32" if self._dtype == torch.float16 else "its weights are damaged"
            raise SwathError(f"design {self._info.design_id} overflowed; {way_out}")
        kept = (tile[tile[:, 4] >= np.float32(confidence)] for tile in rows)
        return [Detections(k[:, :4].copy(), k[:, 4].copy(), k[:, 5].astype(np.int64)) for k in kept]

    def _run(self, packed: NDArray[np.uint8]) -> NDArray[np.float32]:
        return self._best_cells(torch.from_numpy(packed)).numpy()

    def _best_cells(self, packed: Tensor) -> Tensor:
        """(batch, cells, 6) in float32: box, score and class, best first. A NaN score sorts first."""
        inputs = unpack_features(packed, self._info.features, self._dtype)
        prediction = self._model(*inputs, cut=self._info.cut)
        cells, scores, classes = rank_cells(prediction.class_logits)
        boxes = prediction.boxes.gather(1, cells[..., None].expand(-1, -1, 4))
        return torch.cat([boxes, scores[..., None], classes[..., None].float()], dim=2)
