"""The SCC's service: takes tiles from ECUs, and answers with boxes."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import zmq.asyncio

from ...graph.errors import SwathError
from ...graph.packet import check_packet
from ...graph.stream import Stream
from ..link.address import Address
from ..link.faults import Cause, Fault
from ..link.keys import Keys
from ..link.scc_messages import MAX_FRAME_BYTES, Detect, Divide, Failed, Hello, Merge, Message, Ready
from ..link.sockets import listening
from ..link.waiting import first_to_end
from ..link.wire import ANY_DESIGN, Record, mask_bytes
from .batching import Batcher, Request

MAX_HELD = 256
MAX_CRASHES = 10  # batches in a row; some CUDA errors last until the process ends

_log = logging.getLogger(__name__)


class Worker(Protocol):
    """One design's network."""

    design_id: str
    tile: Stream
    streams: tuple[Stream, ...]  # of its features
    max_batch: int
    description: str

    def detect(self, tiles: Sequence[tuple[Detect, bytes]]) -> Sequence[Record]: ...

    def arrange(self, request: Divide | Merge) -> Record: ...


async def serve(
    load: Callable[[], Sequence[Worker]], address: Address, keys: Keys | None, latency: float
) -> None:
    # The networks get a thread of their own, so that heartbeats are answered while they run.
    with (
        zmq.asyncio.Context() as context,
        listening(context, address, keys, "ecu", MAX_FRAME_BYTES) as socket,
        ThreadPoolExecutor(1) as thread,
    ):
        workers: dict[str, Worker] = {}
        for worker in await asyncio.get_running_loop().run_in_executor(thread, load):
            if workers.setdefault(worker.design_id, worker) is not worker:
                raise SwathError(f"two bundles have the design id {worker.design_id}; give only one of them")
            _log.info("Holding %s: %s", worker.design_id, worker.description)
        _log.info("The SCC is listening on %s%s", address, ", encrypted" if keys else "")
        server = _Server(socket, workers, thread, latency)
        await first_to_end(server.receive(), server.work())


class _Server:
    def __init__(
        self, socket: Any, workers: dict[str, Worker], thread: ThreadPoolExecutor, latency: float
    ) -> None:
        self._socket, self._workers, self._thread = socket, workers, thread
        self._batcher = Batcher({design: worker.max_batch for design, worker in workers.items()}, latency)
        self._crashes = 0
        self._held: set[tuple[bytes, int]] = set()

    async def receive(self) -> None:
        while True:
            peer, first, *rest = await self._socket.recv_multipart()
            message = Message(ANY_DESIGN, 0, Hello())
            try:
                message = Message.unpack(first)
                if isinstance(message.body, Hello):
                    held = [number for sender, number in self._held if sender == peer]
                    await self._answer(peer, message, Ready.of(list(self._workers), held))
                elif (peer, message.request) not in self._held:
                    self._batcher.add(Request(peer, message, self._check(message, rest)))
                    self._held.add((peer, message.request))
            except Fault as fault:
                await self._answer(peer, message, Failed(fault.cause, str(fault)))
            # A busy socket never yields by itself.
            await asyncio.sleep(0)

    async def work(self) -> None:
        while True:
            batch = await self._batcher.take()
            answers = await asyncio.get_running_loop().run_in_executor(self._thread, self._compute, batch)
            for request, answer in zip(batch, answers, strict=True):
                await self._answer(request.peer, request.message, answer)
                self._held.remove((request.peer, request.message.request))
            if self._crashes == MAX_CRASHES:
                raise SwathError(f"{MAX_CRASHES} batches in a row have failed; the SCC needs a restart")

    def _check(self, message: Message, frames: list[bytes]) -> bytes:
        """Returns a tile's packet. A bad request is refused here, so that it can't spoil a batch."""
        body, worker = message.body, self._workers.get(message.design)
        if not isinstance(body, Detect | Divide | Merge) or len(frames) != isinstance(body, Detect):
            raise Fault(
                Cause.MALFORMED, f"{type(body).__name__} with {len(frames)} more frames is no request"
            )
        if not worker:
            raise Fault(Cause.WRONG_DESIGN, f"the SCC holds {', '.join(self._workers)}, not {message.design}")
        if len(self._held) >= MAX_HELD:
            raise Fault(Cause.BUSY, f"the SCC already holds {MAX_HELD} requests")
        if not isinstance(body, Detect):
            return b""
        if not (0 <= body.confidence <= 1 and 0 <= body.overlap <= 1):
            raise Fault(Cause.INVALID, "the thresholds must lie in 0 to 1")
        fits = 0 < body.height <= worker.tile.height and 0 < body.width <= worker.tile.width
        if not fits or len(body.mask) not in (0, mask_bytes(body.height, body.width)):
            raise Fault(Cause.INVALID, f"a picture of {body.height}×{body.width}, or its mask, fits no tile")
        try:
            trailer = check_packet(frames[0], worker.streams)
        except SwathError as error:
            raise Fault(Cause.CORRUPT, str(error)) from None
        if not message.design.endswith(f"{trailer.weights_id:08x}"):
            raise Fault(Cause.WRONG_DESIGN, f"the features are from the weights {trailer.weights_id:08x}")
        return frames[0]

    def _compute(self, batch: list[Request]) -> Sequence[Record]:
        worker, first = self._workers[batch[0].message.design], batch[0].message.body
        tiles = [(r.message.body, r.packet) for r in batch if isinstance(r.message.body, Detect)]
        try:
            answers = [worker.arrange(first)] if isinstance(first, Divide | Merge) else worker.detect(tiles)
        except SwathError as error:
            return [Failed(error.cause if isinstance(error, Fault) else Cause.SCC_ERROR, str(error))] * len(
                batch
            )
        except Exception as error:  # such as the GPU's memory running out: another SCC may do better
            _log.exception("A batch failed")
            self._crashes += 1
            return [Failed(Cause.SCC_ERROR, f"the SCC failed: {error!r:.300}")] * len(batch)
        self._crashes = 0
        return answers

    async def _answer(self, peer: bytes, asked: Message, answer: Record) -> None:
        await self._socket.send_multipart([peer, Message(asked.design, asked.request, answer).pack()])
