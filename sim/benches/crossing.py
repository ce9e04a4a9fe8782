"""The bench for swath_async_fifo: either clock the faster, with idling crossed with stalls."""

import random
from typing import Any

import cocotb
from cocotb.triggers import ClockCycles, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource

from .common import PERIOD_PS, check_handshake, pauses, read_job, start_clock


@cocotb.test()
@cocotb.parametrize(write_ps=[1300, 4010, 11000], idle=[0.0, 0.4], stall=[0.0, 0.6])
async def crossing(dut: Any, write_ps: int, idle: float, stall: float) -> None:
    job = read_job()
    rng = random.Random(f"{job['seed']} {write_ps} {idle} {stall}")
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), dut.s_clk, byte_lanes=1)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.m_clk, byte_lanes=1)
    start_clock(dut.s_clk, write_ps)
    start_clock(dut.m_clk)
    source.set_pause_generator(pauses(rng, idle))
    sink.pause = True
    cocotb.start_soon(check_handshake(dut, dut.m_clk))

    beats = [rng.getrandbits(source.width) for _ in range(300)]
    await source.send(beats)
    await ClockCycles(dut.m_clk, 600)
    assert dut.half_full.value and not dut.s_axis_tready.value, "the FIFO did not fill"

    sink.set_pause_generator(pauses(rng, stall))
    for index, expected in enumerate(beats):
        got = (await with_timeout(sink.recv(), 5000 * PERIOD_PS, "ps")).tdata[0]
        assert got == expected, f"beat {index} is {got:x}, not {expected:x}"
    await ClockCycles(dut.m_clk, 50)
    assert sink.empty() and not dut.half_full.value, "the FIFO did not empty"
