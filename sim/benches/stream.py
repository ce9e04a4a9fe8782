"""The bench for a module with streams in and out: source idling crossed with sink stalls.

Each run loads the module's constants, and is then reset in mid-stream. A beat's TUSER, where the module has
one, sits above its TDATA.
"""

import random
from itertools import repeat
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, RisingEdge, SimTimeoutError, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamFrame, AxiStreamSink, AxiStreamSource

from .common import PERIOD_PS, check_handshake, pauses, read_job, start_clock

SILENCE_CYCLES = 100  # after the last beat, in which no other may come


@cocotb.test()
@cocotb.parametrize(idle=[0.0, 0.4], stall=[0.0, 0.6])
async def stream(dut: Any, idle: float, stall: float) -> None:
    job = read_job()
    rng = random.Random(f"{job['seed']} {idle} {stall}")
    for name, value in job["ports"].items():
        getattr(dut, name).value = value
    start_clock(dut.clk)
    dut.rst.value = 1
    for port in job["inputs"]:
        getattr(dut, f"{port}_tvalid").value = 0
    await ClockCycles(dut.clk, 3)
    for word in job["load"]:
        dut.load.value = int(word, 16)
        await RisingEdge(dut.clk)

    def attach(kind: Any, ports: list[str], share: float) -> dict[str, Any]:
        ends = {
            port: kind(AxiStreamBus.from_prefix(dut, port), dut.clk, dut.rst, byte_lanes=1) for port in ports
        }
        for end in ends.values():
            end.set_pause_generator(pauses(rng, share))
        return ends

    sources, sinks = (
        attach(AxiStreamSource, job["inputs"], idle),
        attach(AxiStreamSink, job["expected"], stall),
    )
    await RisingEdge(dut.clk)
    dut.rst.value = 0
    for port in sinks:
        cocotb.start_soon(check_handshake(dut, dut.clk, dut.rst, port))

    async def send() -> None:
        for port, source in sources.items():
            beats = (divmod(int(beat, 16), 1 << source.width) for beat in job["inputs"][port])
            users, data = zip(*beats, strict=True)
            await source.send(AxiStreamFrame(list(data), tuser=list(users)))

    await send()
    await ClockCycles(dut.clk, rng.randint(2, max(2, len(job["inputs"]["s_axis"]) // 2)))
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    for end in (*sources.values(), *sinks.values()):
        end.clear()
    dut.rst.value = 0

    await send()
    for port, sink in sinks.items():
        await _expect(sink, job["expected"][port], job["quiet_cycles"])
    await ClockCycles(dut.clk, SILENCE_CYCLES)
    assert all(sink.empty() and not sink.active for sink in sinks.values()), "a beat came after the last one"


async def _expect(sink: Any, beats: list[str], quiet_cycles: int) -> None:
    arrived: list[int] = []
    for index, expected in enumerate(beats):
        if not arrived:
            try:
                frame = await with_timeout(sink.recv(compact=False), quiet_cycles * PERIOD_PS, "ps")
            except SimTimeoutError:
                raise AssertionError(f"hung after {index} of {len(beats)} beats") from None
            arrived = [
                beat | user << sink.width
                for beat, user in zip(frame.tdata, frame.tuser or repeat(0), strict=False)
            ]
        assert (got := arrived.pop(0)) == int(expected, 16), f"beat {index} is {got:x}, not {expected}"
    assert not arrived, "a beat came after the last one"
