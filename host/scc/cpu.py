"""The engine's path in float32 on the CPU. Tiles go one at a time, so none depends on its batch."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ...detector.boxes import Detections
from ...detector.head import Head
from ...detector.predict import decode, rank_cells
from .attention import CpuTransformer
from .bundle import SccBundle
from .convolution import CpuConv, Scratch
from .folding import ConvSiLU, FoldedTransformer, fold, replace_modules
from .sparse_head import SparseBoxes
from .unpacking import unpack_features


class CpuRunner:
    max_batch = 1

    def __init__(self, bundle: SccBundle) -> None:
        self._info, self._model, self._scratch = bundle.info, fold(bundle), Scratch()
        head = self._model.head
        self._boxes = SparseBoxes(head, self._scratch) if type(head) is Head else None
        replace_modules(self._model, self._tuned)
        # Once it has freed a block this large, glibc keeps twice as much, and a tile costs no page faults.
        torch.empty(31 << 20, dtype=torch.uint8)

    def __call__(self, packed: NDArray[np.uint8], confidence: float) -> list[Detections]:
        return [self._search(unpack_features(torch.from_numpy(packed), self._info.features), confidence)]

    def _search(self, inputs: list[Tensor], confidence: float) -> Detections:
        model, cut = self._model, self._info.cut
        if not self._boxes:
            return decode(model(*inputs, cut=cut), confidence)
        pyramid = model.feature_maps(*inputs, cut=cut)
        maps = [attend(m) for attend, m in zip(model.attention, pyramid, strict=True)]
        assert isinstance(model.head, Head)
        logits = [branch(m)[0].flatten(1).T for branch, m in zip(model.head.classify, maps, strict=True)]
        cells, scores, classes = rank_cells(torch.cat(logits))
        cells, scores, classes = (values[scores >= confidence] for values in (cells, scores, classes))
        return Detections(self._boxes(maps, cells).numpy(), scores.numpy(), classes.numpy())

    def _tuned(self, module: nn.Module) -> nn.Module:
        if isinstance(module, ConvSiLU):
            return CpuConv(module.conv, self._scratch, silu=True)
        if (
            type(module) is nn.Conv2d
            and module.padding_mode == "zeros"
            and not isinstance(module.padding, str)
        ):
            return CpuConv(module, self._scratch, silu=False)
        if isinstance(module, FoldedTransformer):
            return CpuTransformer(module, self._scratch)
        return module
