"""The bench for a module with one stream in and one out: source idling crossed with sink stalls.

Each run is first reset in mid-stream. A beat's TUSER, where the module has one, sits above its TDATA.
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
    dut.s_axis_tvalid.value = 0
    await ClockCycles(dut.clk, 3)
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk, dut.rst, byte_lanes=1)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk, dut.rst, byte_lanes=1)
    source.set_pause_generator(pauses(rng, idle))
    sink.set_pause_generator(pauses(rng, stall))
    await RisingEdge(dut.clk)
    dut.rst.value = 0
    cocotb.start_soon(check_handshake(dut, dut.clk, dut.rst))

    users, data = zip(*(divmod(int(beat, 16), 1 << source.width) for beat in job["inputs"]), strict=True)
    await source.send(AxiStreamFrame(list(data), tuser=list(users)))
    await ClockCycles(dut.clk, rng.randint(2, max(2, len(data) // 2)))
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    source.clear()
    sink.clear()
    dut.rst.value = 0

    await source.send(AxiStreamFrame(list(data), tuser=list(users)))
    arrived: list[int] = []
    for index, expected in enumerate(job["expected"]):
        if not arrived:
            try:
                frame = await with_timeout(sink.recv(compact=False), job["quiet_cycles"] * PERIOD_PS, "ps")
            except SimTimeoutError:
                raise AssertionError(f"hung after {index} of {len(job['expected'])} beats") from None
            arrived = [
                beat | user << sink.width
                for beat, user in zip(frame.tdata, frame.tuser or repeat(0), strict=False)
            ]
        assert (got := arrived.pop(0)) == int(expected, 16), f"beat {index} is {got:x}, not {expected}"

    await ClockCycles(dut.clk, SILENCE_CYCLES)
    assert not arrived and sink.empty() and not sink.active, "a beat came after the last one"
