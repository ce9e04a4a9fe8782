"""The AXI interrupt controller, and the kernel's UIO device behind it."""

import asyncio
import math
from collections.abc import Callable
from typing import Any


class InterruptController:
    """Its inputs are levels, so one that is acknowledged while it is still high is latched again."""

    def __init__(self, levels: Callable[[], int]) -> None:
        self._levels = levels
        self._latched = self._enabled = self._master = 0

    @property
    def irq(self) -> bool:
        return bool(self._master == 0b11 and self._pending())

    def read(self, address: int) -> int:
        return {0x04: self._pending(), 0x08: self._enabled, 0x1C: self._master}.get(address, 0)

    def write(self, address: int, word: int) -> None:
        if address == 0x08:
            self._enabled = word
        elif address == 0x0C:
            self._latched &= ~word
        elif address == 0x10:
            self._enabled |= word
        elif address == 0x14:
            self._enabled &= ~word
        elif address == 0x1C:
            self._master = word

    def _pending(self) -> int:
        self._latched |= self._levels()
        return self._latched & self._enabled


class Uio:
    """Stands in for PYNQ's UioController. While anything waits on it, it keeps the device running."""

    def __init__(self, advance: Callable[[], float], irq: Callable[[], bool]) -> None:
        self._advance, self._irq = advance, irq
        self.wait_events: list[Any] = []
        self._loop: asyncio.AbstractEventLoop | None = None
        self._next: asyncio.Handle | None = None
        self.fired = 0

    def add_event(self, event: Any, number: int) -> None:
        self.wait_events.append(event)
        self._loop = asyncio.get_event_loop()
        self.poke()

    def poke(self, seconds: float = 0) -> None:
        if self._next:
            self._next.cancel()
        self._next = None
        if self.wait_events and self._loop and not self._loop.is_closed() and seconds < math.inf:
            self._next = self._loop.call_later(seconds, self._run)

    def _run(self) -> None:
        pause = self._advance()
        if not self._irq():
            self.poke(pause)
            return
        events, self.wait_events = self.wait_events, []
        self.fired += 1
        for event in events:
            event.set()
