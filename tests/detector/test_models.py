import re

import pytest
import torch
from safetensors.torch import load_file

from swath.detector.ctam import SimplifiedTransformer
from swath.detector.errors import DetectorError
from swath.detector.models import create_model, measure_model


@pytest.mark.parametrize(
    ("name", "parameters", "gflops", "attention"),
    [
        ("yolov8n", 3_014_748, 8.10, 0),
        ("yolov8n-ctam", 4_696_988, 11.17, 11.96),
        ("yolov8n-ctam-se", 4_697_280, 11.17, 11.96),
    ],
)
def test_sizes_equal_the_papers(name, parameters, gflops, attention):
    size = measure_model(name, 20, 640)
    assert (size.parameters, round(size.gflops, 2), round(size.attention_gflops, 2)) == (
        parameters,
        gflops,
        attention,
    )


def test_bad_arguments_are_named():
    with pytest.raises(DetectorError, match="no model 'yolo'; choose from yolov8n"):
        measure_model("yolo", 1, 640)
    with pytest.raises(DetectorError, match="multiple of 32"):
        measure_model("yolov8n", 1, 600)


def test_the_transformer_follows_the_papers_equations():
    torch.manual_seed(0)
    layer, x = SimplifiedTransformer(8), torch.randn(1, 8, 3, 5)
    tokens = x[0].flatten(1).T
    query, key, value = layer.qkv(tokens).chunk(3, dim=1)
    attended = layer.project(torch.softmax(query @ key.T / 8**0.5, dim=1) @ value) + tokens
    torch.testing.assert_close(layer(x)[0].flatten(1).T, layer.mlp(attended) + attended)


def our_name(name):
    rules = [
        (r"^model\.22\.dfl.*", "head.bin_distances"),
        (r"^model\.22\.cv2", "head.box"),
        (r"^model\.22\.cv3", "head.classify"),
        (r"^model\.9\.cv1", "layers.9.reduce"),
        (r"\.m\.(\d)\.cv1", r".chain.\1.first"),
        (r"\.m\.(\d)\.cv2", r".chain.\1.second"),
        (r"\.cv1", ".split"),
        (r"\.cv2", ".merge"),
        (r"^model", "layers"),
    ]
    for pattern, replacement in rules:
        name = re.sub(pattern, replacement, name)
    return name


def test_outputs_equal_another_implementations(shared):
    state = {our_name(k): v for k, v in load_file(shared / "reference/yolov8n-airports.safetensors").items()}
    state["head.bin_distances"] = state["head.bin_distances"].flatten()
    model, reference = create_model("yolov8n", 1).eval(), load_file(shared / "reference/forward.safetensors")
    model.load_state_dict(state)
    with torch.no_grad():
        prediction = model(reference["input"] / 255)
    low, high = prediction.boxes.chunk(2, dim=-1)
    ours = torch.cat([(low + high) / 2, high - low, prediction.class_logits.sigmoid()], dim=-1)
    torch.testing.assert_close(ours.transpose(1, 2), reference["output"], atol=1e-3, rtol=0)
