"""Tiles through the fabric, several at a time, with a reset and a retry after any fault."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pynq

from ...graph.errors import SwathError
from ...graph.packet import check_packet, packet_bytes
from ...graph.preprocess import Samples
from ...graph.registers import FLAG_MEANINGS, Flag, Source
from ...graph.settings import apply_writes
from ..link.faults import Cause, Fault
from ..link.waiting import Signal, first_to_end
from .bundles import BoardFolder
from .hardware import Hardware
from .setups import Setup

TILE_SECONDS = 5.0
ATTEMPTS = 3  # the second follows a reset, and the third a reload of the overlay

_IDLE_SECONDS = 1.0  # with no tile, after which the DMA and the camera are stopped
_MAX_OVERFLOWS = 3  # in a row
_NUMBERS = 1 << 32


@dataclass
class _Job:
    folder: BoardFolder  # whose weights it needs
    setup: Setup
    samples: Samples | None
    packet: "asyncio.Future[bytes]"
    failures: int = 0

    def can_follow(self, other: "_Job") -> bool:
        return self.folder is other.folder and self.setup == other.setup


class Driver:
    """Loads the overlay. Make it and use it in one event loop.

    Each tile is bound to its weights when it is submitted, and its packet's trailer must name them."""

    def __init__(
        self, folder: BoardFolder, on_fault: Callable[[Fault], None], seconds: float | None = None
    ) -> None:
        self.folder, self._on_fault, self._streams = folder, on_fault, folder.bundle.streams
        self._send_bytes = folder.bundle.tile.values
        self._load()
        # A simulated device says how slow it is.
        self._seconds: float = seconds or getattr(pynq.Device.active_device, "tile_seconds", TILE_SECONDS)
        self._waiting: deque[_Job] = deque()
        self._flying: deque[_Job] = deque()
        self._changed = Signal()
        self.frames_skipped = 0
        self._server = asyncio.ensure_future(self._serve())

    @property
    def load(self) -> int:
        return len(self._waiting) + len(self._flying)

    def submit(
        self, setup: Setup, samples: Samples | None = None, folder: BoardFolder | None = None
    ) -> "asyncio.Future[bytes]":
        """The checked packet for `samples`, or for the camera's next frame. Tiles go through in order.

        `folder` has other weights than the driver's, for the same bitstream."""
        if self._server.done():
            raise Fault(Cause.OVERLAY, "this overlay is no longer loaded")
        if samples is not None and samples.nbytes > self._send_bytes:
            # `_feed` keeps hold of the buffer that is being sent.
            self._send_buffers, self._send_bytes = self._allocate(samples.nbytes), samples.nbytes
        job = _Job(folder or self.folder, setup, samples, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self._changed.notify()
        return job.packet

    async def close(self) -> None:
        """Halts the DMA, so that it can't write to buffers that have been freed."""
        self._server.cancel()
        await asyncio.gather(self._server, return_exceptions=True)
        self.hardware.dma.close()
        if self._is_loaded:
            with contextlib.suppress(Fault):
                self.hardware.stop()

    def _load(self) -> None:
        # Until this succeeds, no register is touched: the fabric may have no clock.
        self._is_loaded = False
        self.hardware, self._last_number = Hardware(self.folder), -1
        self._send_buffers = self._allocate(self._send_bytes)
        self._receive_buffers = self._allocate(packet_bytes(self._streams))
        self._is_loaded = True

    def _allocate(self, size: int) -> deque[Any]:
        """One for the DMA and one for the ARM, apart because PYNQ syncs a whole allocation at a time."""
        return deque(self.hardware.allocate(size) for _ in range(2))

    async def _serve(self) -> None:
        try:
            while True:
                while not self._waiting:
                    await self._changed.wait(60)
                try:
                    await self._run(self._waiting[0])
                except Fault as fault:
                    # Its frames hold tiles, in a cycle that only the rare full collection would free.
                    self._retry_after(fault.with_traceback(None))
                except Exception as error:  # PYNQ and XRT raise many kinds, and a reload may cure any
                    self._retry_after(Fault(Cause.OVERLAY, f"the driver met {error!r}"))
                await asyncio.sleep(0)
        finally:
            for job in (*self._flying, *self._waiting):
                _fail(job, Fault(Cause.OVERLAY, "the overlay was unloaded"))

    async def _run(self, first: _Job) -> None:
        """From a reset, until the tiles need another setup or other weights."""
        setup = first.setup
        # A silent camera is no reason to doubt the bitstream.
        if not self._is_loaded or (first.failures == ATTEMPTS - 1 and setup.source == Source.DMA):
            self.hardware.dma.close()
            self._load()
        self.hardware.stop()
        for buffer in self._receive_buffers:
            buffer[:] = 0
            buffer.flush()
        self.hardware.apply(apply_writes(setup.geometry, setup.preprocessing))
        self.hardware.dma.start()
        try:
            await self.hardware.load_constants(first.folder, self._seconds)
            self.hardware.dma.receive(self._receive_buffers[0])
            self.hardware.write("source", value=setup.source)
            await first_to_end(self._feed(first), self._collect(setup))
        finally:
            with contextlib.suppress(Fault):
                self.hardware.stop()

    def _retry_after(self, fault: Fault) -> None:
        """Blames the oldest tile. Those behind it only go round again."""
        self._waiting.extendleft(reversed(self._flying))
        self._flying.clear()
        if self._waiting:
            self._waiting[0].failures += 1
            if self._waiting[0].failures == ATTEMPTS:
                _fail(self._waiting.popleft(), Fault(fault.cause, f"{fault}, after {ATTEMPTS} tries"))
        self._on_fault(fault)

    async def _feed(self, first: _Job) -> None:
        sending, busy_at = None, time.monotonic()
        while True:
            if not self._waiting or not self._waiting[0].can_follow(first):
                if self._flying:
                    busy_at = time.monotonic()
                elif self._waiting or time.monotonic() - busy_at > _IDLE_SECONDS:
                    return
                await self._changed.wait(_IDLE_SECONDS)
                continue
            job = self._waiting[0]
            if job.samples is not None:
                # Filled while the other is being sent.
                self._send_buffers.rotate()
                buffer, size = self._send_buffers[0], job.samples.nbytes
                np.asarray(buffer)[:size].view(job.samples.dtype).reshape(job.samples.shape)[:] = job.samples
                if sending is not None and not await self.hardware.dma.sent(self._seconds):
                    raise self._stall("took no more input")
                self.hardware.dma.send(sending := buffer, size)
            self._flying.append(self._waiting.popleft())
            self._changed.notify()

    async def _collect(self, setup: Setup) -> None:
        after_reset, overflows = True, 0
        while True:
            while not self._flying and setup.source == Source.DMA:
                await self._changed.wait(60)
            if (size := await self.hardware.dma.received(self._seconds)) is None:
                raise self._stall("gave no tile")
            full = self._receive_buffers[0]
            self._receive_buffers.rotate()
            self.hardware.dma.receive(self._receive_buffers[0])
            if size != full.nbytes:
                raise Fault(Cause.SHORT_TRANSFER, f"the DMA received {size:,} bytes of {full.nbytes:,}")
            if self._flying:
                packet = full.tobytes()
                flags = self._check(packet, self._flying[0].folder.bundle.weights_id, after_reset)
                # If the ARM is late with the next buffer, a camera's frame overflows. The one after is whole.
                overflows = overflows + 1 if flags == Flag.OVERFLOW else 0
                after_reset = False
                if 0 < overflows <= _MAX_OVERFLOWS:
                    self.frames_skipped += 1
                    continue
                if flags:
                    meanings = "; ".join(text for flag, text in FLAG_MEANINGS.items() if flag & flags)
                    raise Fault(Cause.FLAGGED, f"the shell flagged tile {self._last_number}: {meanings}")
                job = self._flying.popleft()
                if not job.packet.done():
                    job.packet.set_result(packet)
                self._changed.notify()
            else:
                self.frames_skipped += 1
                self._last_number += 1
            await asyncio.sleep(0)

    def _check(self, packet: bytes, weights_id: int, after_reset: bool) -> Flag:
        try:
            trailer = check_packet(packet, self._streams)
        except SwathError as error:
            raise Fault(Cause.BAD_CRC, str(error)) from None
        # A reset may have ended tiles that had their numbers already.
        step = (trailer.tile_number - self._last_number) % _NUMBERS
        if not 0 < step <= (_NUMBERS // 2 if after_reset else 1):
            due = (self._last_number + 1) % _NUMBERS
            raise Fault(Cause.STALE, f"the buffer holds tile {trailer.tile_number}, and tile {due} was due")
        self._last_number = trailer.tile_number
        if trailer.weights_id != weights_id:
            raise Fault(
                Cause.WRONG_DESIGN,
                f"the fabric has the weights {trailer.weights_id:08x}, not {weights_id:08x}",
            )
        return trailer.flags

    def _stall(self, symptom: str) -> Fault:
        counts = ", ".join(f"{name} {self.hardware.value(name):,}" for name in ("tiles_in", "tiles_out"))
        return Fault(Cause.STALL, f"the fabric stalled: it {symptom} for {self._seconds:g} s ({counts})")


def _fail(job: _Job, fault: Fault) -> None:
    if not job.packet.done():
        job.packet.set_exception(fault)
