"""Small quantized networks with forks and joins: YOLOv8n's blocks in little, and random graphs."""

from functools import cache

import numpy as np
import torch
from torch import nn

from swath.detector.blocks import CBS, SPPF, C2f, Concat, SqueezeExcite
from swath.detector.models import create_model
from swath.detector.weights import LayerBits
from swath.quant.layers import QuantCBS, QuantSqueezeExcite
from swath.quant.lower import outline
from swath.quant.model import FabricPart, fabric_part, quantize_layers
from swath.quant.routes import QuantAdd, QuantConcat, QuantMaxPool, QuantSlice, QuantUpsample
from tests.chains import calibrated, make_tiles, randomise


@cache
def little_yolo(seed=0):
    """Every operator but SE, and two outputs. Each seed gives other weights for the one structure."""
    torch.manual_seed(seed)
    tiles = make_tiles(12, 20, np.random.default_rng(seed))
    backbone = [CBS(3, 8, 3, 2), C2f(8, 8, 1, shortcut=True), CBS(8, 4, 3, 2), SPPF(4)]
    layers = nn.ModuleList([*backbone, nn.Upsample(scale_factor=2), Concat(1), CBS(12, 6)])
    network = FabricPart(layers, [3, 6])
    randomise(network, tiles)
    quantize_layers(network.layers, [LayerBits(weight_bits=4, output_bits=4)] * len(layers))
    return calibrated(network, tiles)


def outlined(model, bits, height, width):
    """A real model's graph with no weights. `bits` holds each layer's weight bits and output bits."""
    detector = create_model(model, 1)
    quantize_layers(detector.layers, [LayerBits(weight_bits=w, output_bits=a) for w, a in bits])
    return outline(fabric_part(detector), height, width)


class RandomNetwork(nn.Module):
    """Each stage reads earlier streams that fit it. What nothing reads is an output, as is one more."""

    def __init__(self, rng, height, width, count):
        super().__init__()
        self.layers, self.reads = nn.ModuleList(), []
        bits, shapes = int(rng.choice([3, 4, 4, 6])), [(height, width, 3)]
        while len(self.layers) < count:
            source = (
                len(shapes) - 1
                if rng.random() < 0.6 or len(shapes) < 2
                else int(rng.integers(1, len(shapes)))
            )
            rows, columns, channels = shapes[source]
            alike = [n for n in range(1, len(shapes)) if shapes[n][:2] == (rows, columns)]
            equal = [n for n in alike if shapes[n] == shapes[source] and n != source]
            kinds = ["conv", "conv", "slice", "concat", "concat", "add", "add", "pool", "up", "se"]
            kind, reads = rng.choice(kinds) if source else "conv", [source]
            if kind == "conv":
                outputs = channels if source and rng.random() < 0.5 else int(rng.choice([2, 3, 4, 6, 8]))
                kernel, stride = int(rng.choice([1, 3, 3])), int(rng.choice([1, 1, 1, 2]))
                widths = LayerBits(weight_bits=int(rng.choice([3, 4, 8])), output_bits=bits)
                stage = QuantCBS(CBS(channels, outputs, kernel, stride), widths)
                rows, columns, channels = -(-rows // stride), -(-columns // stride), outputs
            elif kind == "slice" and channels > 1:
                first = int(rng.integers(channels))
                channels = int(rng.integers(1, channels - first + 1))
                stage = QuantSlice(first, channels)
            elif kind == "concat" and channels <= 8:
                stage, reads = QuantConcat(), [*rng.choice(alike, rng.integers(1, 3)).tolist(), source]
                channels = sum(shapes[n][2] for n in reads)
            elif kind == "add" and equal:
                stage, reads = QuantAdd(bits), [int(rng.choice(equal)), source]
            elif kind == "pool":
                stage = QuantMaxPool(int(rng.choice([3, 5])))
            elif kind == "up" and rows < height:
                stage, rows, columns = QuantUpsample(), 2 * rows, 2 * columns
            elif kind == "se":
                stage = QuantSqueezeExcite(SqueezeExcite(channels), bits)
            else:
                continue
            self.layers.append(stage)
            self.reads.append(reads)
            shapes.append((rows, columns, channels))
        unread = set(range(1, len(shapes))).difference(*self.reads)
        self.leaving = rng.permutation(sorted(unread | {int(rng.integers(1, len(shapes)))})).tolist()

    def forward(self, x):
        streams = [x]
        for stage, reads in zip(self.layers, self.reads, strict=True):
            streams.append(stage(*(streams[n] for n in reads)))
        return [streams[n] for n in self.leaving]


def random_network(*seed):
    rng = np.random.default_rng(seed)
    torch.manual_seed(int(rng.integers(2**32)))
    height, width = rng.integers([6, 13], [13, 25]).tolist()
    network, tiles = (
        RandomNetwork(rng, height, width, int(rng.integers(7, 14))),
        make_tiles(height, width, rng),
    )
    return calibrated(network, tiles, settle=True)
