"""The bench for a module with one stream in and one out: source idling crossed with sink stalls."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge, SimTimeoutError, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

PERIOD_NS = 4
SILENCE_CYCLES = 100  # after the last beat, in which no other may come


def pauses(rng: random.Random, share: float) -> Iterator[bool]:
    """Mostly single clocks, with a rare long run to fill or empty the buffers."""
    while True:
        yield from [rng.random() < share] * (rng.randint(20, 80) if rng.random() < 0.02 else 1)


async def check_handshake(dut: Any) -> None:
    """AXI4-Stream's rule: an offered beat stays as it is until it is taken."""
    waiting = None
    while True:
        await RisingEdge(dut.clk)
        offered = dut.m_axis_tdata.value if dut.m_axis_tvalid.value else None
        assert waiting is None or (offered is not None and offered == waiting), "a stalled beat changed"
        waiting = None if dut.m_axis_tready.value else offered


@cocotb.test()
@cocotb.parametrize(idle=[0.0, 0.4], stall=[0.0, 0.6])
async def stream(dut: Any, idle: float, stall: float) -> None:
    job = json.loads(Path("job.json").read_bytes())
    rng = random.Random(f"{job['seed']} {idle} {stall}")
    Clock(dut.clk, PERIOD_NS, "ns").start(start_high=False)
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk, byte_lanes=1)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk, byte_lanes=1)
    source.set_pause_generator(pauses(rng, idle))
    sink.set_pause_generator(pauses(rng, stall))
    await RisingEdge(dut.clk)
    dut.rst.value = 0
    cocotb.start_soon(check_handshake(dut))

    await source.send([int(beat, 16) for beat in job["inputs"]])
    for index, expected in enumerate(job["expected"]):
        try:
            beat = await with_timeout(sink.recv(), job["quiet_cycles"] * PERIOD_NS, "ns")
        except SimTimeoutError:
            raise AssertionError(f"hung after {index} of {len(job['expected'])} beats") from None
        assert beat.tdata[0] == int(expected, 16), f"beat {index} is {beat.tdata[0]:x}, not {expected}"

    await ClockCycles(dut.clk, SILENCE_CYCLES)
    assert sink.empty(), "a beat came after the last one"
