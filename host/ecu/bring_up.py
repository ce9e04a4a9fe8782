"""Loading an overlay, and holding it to its golden vectors."""

import zlib
from collections.abc import Callable

from ...graph.graph import INPUT
from ...graph.packet import read_packet
from ...graph.preprocess import Preprocessing
from ...graph.stream import Codes, pack
from ..link.faults import Cause, Fault
from .bundles import VECTORS, BoardFolder
from .driver import Driver
from .setups import dma_setup


async def bring_up(
    folder: BoardFolder, on_fault: Callable[[Fault], None], seconds: float | None = None
) -> Driver:
    driver = Driver(folder, on_fault, seconds)
    try:
        await self_test(driver)
    except BaseException:
        await driver.close()
        raise
    return driver


async def self_test(driver: Driver) -> int:
    """Returns the number of values compared."""
    bundle, vectors = driver.folder.bundle, driver.folder.vectors()
    shapes = {INPUT: bundle.tile.shape} | {layer.name: layer.stream.shape for layer in bundle.layers}
    if any(name not in vectors or vectors[name].shape != shape for name, shape in shapes.items()):
        raise Fault(Cause.SELF_TEST, f"{driver.folder.path / VECTORS} is another design's")
    output = bundle.outputs[0]
    packet = await driver.submit(dma_setup(bundle, vectors[INPUT], Preprocessing()), vectors[INPUT])
    if wrong := int((read_packet(packet, output.stream).features != vectors[output.name]).sum()):
        raise Fault(
            Cause.SELF_TEST,
            f"the self-test failed: {wrong:,} of {output.stream.values:,} values differ from the golden "
            f"vectors{_first_wrong_layer(driver, vectors)}",
        )
    return output.stream.values


def _first_wrong_layer(driver: Driver, vectors: dict[str, Codes]) -> str:
    # The hls4ml core keeps no CRCs.
    for layer, crc in zip(driver.folder.bundle.layers, driver.hardware.layer_crcs(), strict=False):
        if crc != zlib.crc32(pack(vectors[layer.name].ravel(), layer.stream.bits).tobytes()):
            return f", from {layer.name} on"
    return ""
