"""What the SCC's engine is measured against. Each takes packed features and gives candidates, as it does."""

from collections.abc import Callable

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..detector.boxes import Detections
from ..detector.ctam import SimplifiedTransformer
from ..detector.predict import MAX_CANDIDATES, decode
from ..host.scc.bundle import SccBundle
from ..host.scc.export import export_onnx, input_names
from ..host.scc.folding import after_cut, replace_modules
from ..host.scc.unpacking import unpack_codes, unpack_features

Contender = Callable[[NDArray[np.uint8], float], Detections]


class PaperTransformer(nn.Module):
    """Equations 1 to 4 of the CTAM paper, as they are written."""

    def __init__(self, source: SimplifiedTransformer) -> None:
        super().__init__()
        self.qkv, self.project, self.mlp = source.qkv, source.project, source.mlp

    def forward(self, x: Tensor) -> Tensor:
        tokens = x.flatten(2).transpose(1, 2)
        query, key, value = self.qkv(tokens).chunk(3, dim=-1)
        attention = torch.softmax(query @ key.transpose(1, 2) / x.shape[1] ** 0.5, dim=-1) @ value
        tokens = self.project(attention) + tokens
        tokens = self.mlp(tokens) + tokens
        mixed: Tensor = tokens.transpose(1, 2).reshape(x.shape)
        return mixed


def eager(bundle: SccBundle, *, as_the_paper: bool = True) -> Contender:
    """The model in plain PyTorch. If not `as_the_paper`, its attention is fused, as in `swath eval`."""
    model, features = after_cut(bundle), bundle.info.features
    if as_the_paper:
        replace_modules(model, lambda m: PaperTransformer(m) if type(m) is SimplifiedTransformer else m)

    @torch.inference_mode()
    def run(packed: NDArray[np.uint8], confidence: float) -> Detections:
        inputs = unpack_features(torch.tensor(packed)[None], features)
        return decode(model(*inputs, cut=bundle.info.cut), confidence)

    return run


def onnx_runtime(bundle: SccBundle, threads: int) -> Contender:
    """On Swath's export, with all of ONNX Runtime's graph optimisations, which are its default."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its threads would otherwise spin on through the next contender's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(export_onnx(bundle), options, ["CPUExecutionProvider"])
    names = input_names(bundle)

    def run(packed: NDArray[np.uint8], confidence: float) -> Detections:
        codes = unpack_codes(torch.tensor(packed)[None], bundle.info.streams)
        inputs = {name: frame.numpy() for name, frame in zip(names, codes, strict=True)}
        (boxes,), (scores,) = session.run(None, inputs)
        found = Detections(boxes, scores.max(axis=1), scores.argmax(axis=1))
        found = found[found.scores >= confidence]
        return found[np.argsort(-found.scores, kind="stable")[:MAX_CANDIDATES]]

    return run
