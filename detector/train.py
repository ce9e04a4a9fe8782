"""The training loop, the same for float and quantized models."""

import copy
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import torch
from torch import Tensor, nn
from torch.utils.data import DataLoader
from tqdm import tqdm

from .assign import Targets
from .augment import CropRequest, Crops, collate, vary_colour
from .dataset import Split
from .devices import has_bfloat16
from .errors import DetectorError
from .loss import detection_loss
from .network import Detector, normalise
from .optimizers import create_optimizers

WARM_UP_SHARE = 0.03
STATISTICS_BATCHES, STATISTICS_BATCH = 4, 40
CHECKPOINT_SECONDS = 60
LOADER_DEADLINE_SECONDS = 300


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A run ends after `steps` or `seconds`, whichever comes first; its schedule follows the nearer one."""

    steps: float = math.inf
    seconds: float = math.inf
    learning_rate: float
    batch: int
    crop: int
    average_weights: bool
    seed: int


def train(
    model: Detector,
    data: Split,
    recipe: Recipe,
    device: torch.device,
    checkpoint: Callable[[Detector, int], None],
) -> None:
    """Trains `model` in place. `checkpoint` gets it and the steps taken, each minute and at the end."""
    torch.manual_seed(recipe.seed)
    torch.backends.cudnn.benchmark = True
    # A scale with no objects has vanishing gradients, and a CPU multiplies denormals many times slower.
    torch.set_flush_denormal(True)
    model.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    result = copy.deepcopy(model) if recipe.average_weights else model
    optimizers = create_optimizers(model, model.head.output_weights())
    progress, steps, started = 0.0, 0, time.monotonic()
    saved = started

    def requests() -> Iterator[list[CropRequest]]:
        for step in count():
            yield [CropRequest((recipe.seed, step, item), recipe.crop, True) for item in range(recipe.batch)]

    layout, interval = "{l_bar}{bar}| {elapsed}<{remaining}{postfix}", 1 if sys.stderr.isatty() else 20
    with tqdm(total=1.0, bar_format=layout, mininterval=interval, maxinterval=interval) as bar:
        for pixels, targets in _batches(data, requests(), device):
            steps += 1
            for optimizer in optimizers:
                optimizer.param_groups[0]["lr"] = recipe.learning_rate * _schedule(progress)
            loss = _step(model, optimizers, pixels, targets)
            if not math.isfinite(loss):
                raise DetectorError(f"training diverged at step {steps}; try a lower --learning-rate")
            if result is not model:
                _blend(result, model, share=min(1.0, max(1e-3, 20 / steps)))
            now = time.monotonic()
            if steps == 1:
                started = now  # start-up could otherwise eat a short run's whole warm-up
            progress = min(1.0, max(steps / recipe.steps, (now - started) / recipe.seconds))
            bar.set_postfix(step=str(steps), loss=f"{loss:.3f}", refresh=False)
            bar.update(progress - bar.n)
            if progress == 1:
                break
            if now - saved > CHECKPOINT_SECONDS:
                checkpoint(result, steps)
                saved = now
    if result is not model:
        _blend(model, result, share=1.0)
    _refresh_statistics(model, data, recipe, device)
    checkpoint(model.eval(), steps)


def _refresh_statistics(model: Detector, data: Split, recipe: Recipe, device: torch.device) -> None:
    """Measures BatchNorm's statistics for the final weights, on mosaics like those that shaped them."""
    crops = Crops(data.samples)

    def batch(number: int) -> Tensor:
        seeds = ((recipe.seed, number, item, 1) for item in range(STATISTICS_BATCH))
        pixels, _ = collate([crops[CropRequest(seed, recipe.crop, True)] for seed in seeds])
        return normalise(vary_colour(pixels.to(device)))

    torch.optim.swa_utils.update_bn(map(batch, range(STATISTICS_BATCHES)), model)


def _batches(
    data: Split, requests: Iterator[list[CropRequest]], device: torch.device
) -> Iterator[tuple[Tensor, Targets]]:
    # On a CPU the model needs every core more than the loader does.
    workers = min(16, (os.cpu_count() or 1) - 1) if device.type == "cuda" else 0
    crops = Crops(data.samples)
    crops.hold_images()
    loader = DataLoader(
        crops,
        batch_sampler=requests,
        collate_fn=collate,
        num_workers=workers,
        pin_memory=device.type == "cuda",
        timeout=LOADER_DEADLINE_SECONDS if workers else 0,
    )
    for pixels, targets in loader:
        yield (
            pixels.to(device, non_blocking=True),
            Targets(*(t.to(device, non_blocking=True) for t in targets)),
        )


def _schedule(progress: float) -> float:
    warm_up = min(1.0, 0.01 + progress / WARM_UP_SHARE)
    return warm_up * (0.005 + 0.995 * math.cos(progress * math.pi / 2) ** 2)


def _step(
    model: Detector, optimizers: list[torch.optim.Optimizer], pixels: Tensor, targets: Targets
) -> float:
    x = normalise(vary_colour(pixels))
    with torch.autocast(x.device.type, torch.bfloat16, enabled=has_bfloat16(x.device)):
        prediction = model(x)
    loss = detection_loss(prediction, targets)
    model.zero_grad()
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 10.0)
    for optimizer in optimizers:
        optimizer.step()
    return loss.item()


@torch.no_grad()
def _blend(average: nn.Module, model: nn.Module, share: float) -> None:
    def floats(module: nn.Module) -> list[Tensor]:
        return [t for t in (*module.parameters(), *module.buffers()) if t.is_floating_point()]

    torch._foreach_lerp_(floats(average), floats(model), share)
