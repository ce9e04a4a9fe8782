"""The bench for a module with no handshake: inputs for each clock, and the outputs due after it."""

from typing import Any

import cocotb
from cocotb.triggers import FallingEdge, RisingEdge

from .common import read_job, start_clock


@cocotb.test()
async def vectors(dut: Any) -> None:
    start_clock(dut.clk)
    for clock, (inputs, outputs) in enumerate(read_job()["clocks"]):
        for name, value in inputs.items():
            getattr(dut, name).value = value
        await RisingEdge(dut.clk)
        await FallingEdge(dut.clk)
        for name, value in outputs.items():
            got = int(getattr(dut, name).value)
            assert got == value, f"after clock {clock}, {name} is {got:x}, not {value:x}"
