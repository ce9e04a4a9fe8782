"""The detector after the cut, from packed features to candidate boxes."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from ...detector.boxes import Detections
from ...detector.predict import decode
from ...graph.stream import unpack
from .bundle import SccBundle


class Engine:
    def __init__(self, bundle: SccBundle, device: torch.device, *, half: bool = False) -> None:
        self.info, self._model = bundle.info, bundle.model
        self.max_batch = 1
        self.description = f"{device.type}, {'float16' if half else 'float32'}"

    @torch.no_grad()
    def candidates(self, tiles: Sequence[NDArray[np.uint8]], confidence: float) -> list[Detections]:
        """For up to `max_batch` tiles of packed features: the boxes to suppress, best first."""
        features, found = self.info.features, []
        for packed in tiles:
            codes = unpack(packed, features.stream.bits, features.stream.values).reshape(
                features.stream.shape
            )
            x = torch.from_numpy(codes)[None].permute(0, 3, 1, 2).float() - features.zero_point
            found.append(decode(self._model(x * 2.0**features.exponent, self.info.cut + 1), confidence))
        return found
