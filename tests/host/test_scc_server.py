import asyncio
import threading
import zlib
from dataclasses import replace

import pytest
import zmq
import zmq.asyncio

from swath.graph.errors import SwathError
from swath.graph.packet import TRAILER
from swath.host.ecu.scc_pool import open_pool
from swath.host.link.faults import Cause, Fault
from swath.host.link.scc_messages import Detect, Found, Message
from swath.host.link.sockets import connected
from swath.host.link.waiting import first_to_end
from swath.host.scc.server import serve
from swath.sim.device.stand_in_design import StandInDesign
from swath.sim.device.stand_in_scc import StandInWorker, stand_in_boxes
from swath.sim.parts import free_address

DESIGN, OTHER = "00000001-0000000a", "00000002-0000000b"
WHOLE = Detect(0.5, 0.6, 8, 8)


def packet(mark=0, weights=0xA):
    data = bytes([mark]) * 64 + TRAILER.pack(0, 0, weights, 0)
    return data[:-4] + zlib.crc32(data).to_bytes(4, "little")


class Worker(StandInWorker):
    def __init__(self, design=DESIGN, max_batch=1, before=lambda: None):
        super().__init__(replace(StandInDesign(8).bundle, design_id=design))
        self.max_batch, self.before, self.batches = max_batch, before, []

    def detect(self, tiles):
        self.batches.append(len(tiles))
        self.before()
        return super().detect(tiles)


def run(test, *servers, latency=0, patience=30):
    """Each of `servers` is a list of workers."""
    addresses = [free_address() for _ in servers]

    async def main():
        with (
            zmq.asyncio.Context() as context,
            open_pool(context, addresses, None, lambda *_: None, patience) as pool,
        ):

            async def once_ready():
                while sum(pool.ready(design) for design in (DESIGN, OTHER)) < sum(map(len, servers)):
                    await asyncio.sleep(0.01)
                await test(pool)

            pool.first_address, pool.context = addresses[0], context
            serving = (
                serve(workers.copy, a, None, latency) for workers, a in zip(servers, addresses, strict=True)
            )
            await first_to_end(*serving, pool.run(), once_ready())

    asyncio.run(main())


def test_tiles_are_batched_by_design_and_a_lone_one_does_not_wait_for_ever():
    first, second = Worker(max_batch=4), Worker(OTHER, max_batch=4)

    async def test(pool):
        asked = [(OTHER, packet(9, 0xB)) if n == 2 else (DESIGN, packet(n)) for n in range(5)]
        answers = await asyncio.gather(*(pool.ask(design, WHOLE, Found, data) for design, data in asked))
        assert [answer.boxes for answer in answers] == [stand_in_boxes(data, 0.5) for _, data in asked]

    run(test, [first, second], latency=1)
    assert (first.batches, second.batches) == ([4], [1])


def test_a_failing_scc_hands_over_to_another_and_serves_on():
    def fail():
        raise RuntimeError("CUDA out of memory")

    broken, sound = Worker(before=fail), Worker()

    async def test(pool):
        for mark in range(2):
            assert (await pool.ask(DESIGN, WHOLE, Found, packet(mark))).boxes == stand_in_boxes(
                packet(mark), 0.5
            )
        sound.before = fail
        with pytest.raises(Fault, match="CUDA out of memory"):
            await pool.ask(DESIGN, WHOLE, Found, packet())

    run(test, [broken], [sound])
    assert len(broken.batches) + len(sound.batches) == 4 + 3


def test_an_scc_that_answers_heartbeats_but_hangs_is_passed_over():
    release = threading.Event()
    hung, sound = Worker(before=lambda: release.wait(60)), Worker()

    async def test(pool):
        try:
            assert (await pool.ask(DESIGN, WHOLE, Found, packet())).boxes
        finally:
            release.set()

    run(test, [hung], [sound], patience=1)
    assert (hung.batches, sound.batches) == ([1], [1])


def test_an_scc_that_is_always_busy_is_passed_over_and_a_long_text_is_cut():
    def refuse():
        raise Fault(Cause.BUSY, "x" * 70_000)

    full, sound = Worker(before=refuse), Worker()

    async def test(pool):
        assert (await pool.ask(DESIGN, WHOLE, Found, packet())).boxes
        sound.before = refuse
        with pytest.raises(Fault) as raised:
            await pool.ask(DESIGN, WHOLE, Found, packet())
        assert len(str(raised.value)) < 2100

    run(test, [full], [sound], patience=0.5)


def test_an_scc_whose_every_batch_fails_exits():
    async def test(pool):
        for _ in range(5):
            await asyncio.gather(pool.ask(DESIGN, WHOLE, Found, packet()), return_exceptions=True)

    with pytest.raises(SwathError, match="10 batches in a row"):
        run(test, [Worker(before=lambda: 1 / 0)], patience=5)


def test_a_design_that_no_scc_holds_fails_with_what_they_do_hold():
    async def test(pool):
        with pytest.raises(Fault, match=f"no SCC is serving design {OTHER}: .* holds {DESIGN}"):
            await pool.ask(OTHER, WHOLE, Found, packet())

    run(test, [Worker()], patience=0.3)


def test_bad_requests_get_their_cause_and_the_server_goes_on():
    def request(body=WHOLE, design=DESIGN):
        return Message(design, 1, body).pack()

    cases = [
        ([b"\x80\x04cos\nsystem\n."], Cause.MALFORMED),
        ([request()[:-1] + b"?", packet()], Cause.CORRUPT),
        ([request()], Cause.MALFORMED),
        ([request(Found(b""))], Cause.MALFORMED),
        ([request(design=OTHER), packet()], Cause.WRONG_DESIGN),
        ([request(), packet(weights=0xB)], Cause.WRONG_DESIGN),
        ([request(), packet()[1:]], Cause.CORRUPT),
        ([request(), b"\1" + packet()[1:]], Cause.CORRUPT),
        ([request(Detect(float("nan"), 0.6, 8, 8)), packet()], Cause.INVALID),
        ([request(Detect(0.5, 0.6, 9, 8)), packet()], Cause.INVALID),
        ([request(Detect(0.5, 0.6, 8, 8, b"\1")), packet()], Cause.INVALID),
    ]

    async def test(pool):
        with connected(pool.context, pool.first_address, None, "scc", 1000) as socket:
            for frames, cause in cases:
                await socket.send_multipart(frames)
                assert Message.unpack(await socket.recv()).body.cause == cause
        assert (await pool.ask(DESIGN, WHOLE, Found, packet())).boxes

    run(test, [Worker()])
