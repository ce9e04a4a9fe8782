"""The detector after the cut as ONNX, for TensorRT and ONNX Runtime."""

import logging
import warnings

import torch
from torch import Tensor, nn

from .bundle import SccBundle
from .folding import fold
from .unpacking import dequantize

FORMAT_VERSION = 1
OPSET = 18
INPUT, OUTPUTS = "codes", ("boxes", "scores")


class _FromCodes(nn.Module):
    def __init__(self, bundle: SccBundle) -> None:
        super().__init__()
        self.model, self._info = fold(bundle), bundle.info

    def forward(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        prediction = self.model(dequantize(codes, self._info.features), self._info.cut + 1)
        return prediction.boxes, prediction.class_logits.sigmoid()


def export_onnx(bundle: SccBundle) -> bytes:
    """The folded model, for any size of batch.

    It takes `codes`, uint8 (batch, height, width, channels), and gives `boxes` (batch, cells, 4) and
    `scores` (batch, cells, classes), before suppression."""
    # An example of one tile would fix the batch's size.
    example = torch.zeros(2, *bundle.info.features.stream.shape, dtype=torch.uint8)
    # The exporter warns about torchvision's absence, and about its own insides.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)
        program = torch.onnx.export(
            _FromCodes(bundle).eval(),
            (example,),
            input_names=[INPUT],
            output_names=OUTPUTS,
            opset_version=OPSET,
            dynamic_shapes=[{0: torch.export.Dim("batch")}],
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    # These hold stack traces, with the paths of the machine that exported.
    for node in model.graph.node:
        node.ClearField("metadata_props")
    model.metadata_props.add(key="swath_onnx", value=str(FORMAT_VERSION))
    model.metadata_props.add(key="swath_info", value=bundle.info.model_dump_json())
    serialised: bytes = model.SerializeToString()
    return serialised
