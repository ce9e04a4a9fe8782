"""What every bench needs: its job, a clock and reset, random pauses, and AXI4-Stream's handshake rule."""

import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cocotb.clock import Clock
from cocotb.triggers import RisingEdge

PERIOD_PS = 4000


def read_job() -> Any:
    return json.loads(Path("job.json").read_bytes())


def start_clock(signal: Any, period_ps: int = PERIOD_PS) -> Clock:
    clock = Clock(signal, period_ps, "ps", impl="gpi")
    clock.start(start_high=False)
    return clock


def pauses(rng: random.Random, share: float) -> Iterator[bool]:
    """Mostly single clocks, with a rare long run to fill or empty the buffers."""
    while True:
        yield from [rng.random() < share] * (rng.randint(20, 80) if rng.random() < 0.02 else 1)


async def check_handshake(dut: Any, clock: Any, reset: Any = None, port: str = "m_axis") -> None:
    """An offered beat stays as it is until it is taken, or until a reset."""
    waiting = None
    data, valid, ready = (getattr(dut, f"{port}_{signal}") for signal in ("tdata", "tvalid", "tready"))
    while True:
        await RisingEdge(clock)
        offered = data.value if valid.value else None
        if reset is not None and reset.value:
            waiting = None
            continue
        assert waiting is None or (offered is not None and offered == waiting), "a stalled beat changed"
        waiting = None if ready.value else offered
