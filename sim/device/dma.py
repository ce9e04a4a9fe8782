"""A model of AXI DMA 7.1 in simple mode, from AMD's PG021 and PG022, with faults that can be planted."""

import math
import random
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ...graph.packet import BEAT_BYTES
from .shell import Shell, Transfer

# What a planted fault does to the transfer that it hits.
SEND_FAULTS = ("send_error", "send_stall", "send_short")
RECEIVE_FAULTS = (
    "receive_error",
    "receive_stall",
    "early_tlast",
    "late_tlast",
    "flipped_bit",
    "nothing_written",
)

_RUN, _RESET, _INTERRUPTS = 1, 1 << 2, 0x5000
_HALTED, _IDLE, _INTERNAL_ERROR, _SLAVE_ERROR, _DECODE_ERROR = 1, 1 << 1, 1 << 4, 1 << 5, 1 << 6
_COMPLETED, _FAILED = 1 << 12, 1 << 14
_CHANNEL_BYTES = 0x30
_UNARMED_BEATS = 4

Memory = Callable[[int, int], NDArray[np.uint8] | None]  # by address and length; None where there is none


@dataclass
class _Channel:
    control: int = 0
    status: int = _HALTED
    address: int = 0
    length: int = 0
    transfer: Transfer | None = None
    fault: str = ""

    def finish(self) -> None:
        self.status, self.transfer = self.status | _IDLE | _COMPLETED, None

    def fail(self, error: int) -> None:
        self.control, self.status = self.control & ~_RUN, self.status | error | _HALTED | _FAILED
        self.transfer = None


class DmaModel:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self.planted: deque[str] = deque()  # each hits the next transfer of its kind
        self.fault_share, self.random = 0.0, random.Random(0)
        self.is_wedged = False  # it never leaves reset, until the overlay is loaded again
        self.reset()

    def reset(self) -> None:
        self._send, self._receive = _Channel(), _Channel()
        self._early = Transfer(np.zeros(_UNARMED_BEATS * BEAT_BYTES, np.uint8))

    @property
    def interrupts(self) -> int:
        """Send in bit 0, and receive in bit 1."""
        return sum(
            bool(c.control & c.status & _INTERRUPTS) << n for n, c in enumerate((self._send, self._receive))
        )

    def read(self, address: int) -> int:
        channel, register = self._locate(address)
        control = channel.control | _RESET * self.is_wedged
        return {0x00: control, 0x04: channel.status, 0x18: channel.address, 0x28: channel.length}.get(
            register, 0
        )

    def write(self, address: int, word: int) -> None:
        channel, register = self._locate(address)
        if register == 0x00 and word & _RESET:
            self.reset()
        elif register == 0x00 and not channel.status & (_INTERNAL_ERROR | _SLAVE_ERROR | _DECODE_ERROR):
            channel.control = word
            channel.status = channel.status & ~_HALTED if word & _RUN else channel.status | _HALTED
        elif register == 0x04:
            channel.status &= ~(word & _INTERRUPTS)
        elif register == 0x18:
            channel.address = word
        elif register == 0x28 and word and not channel.status & _HALTED:
            self._begin(channel, word)

    def advance(self, shell: Shell) -> float:
        """Returns the seconds until there may be more to do."""
        send, receive = self._send, self._receive
        sending = None if send.fault == "send_stall" else send.transfer
        # With no buffer, the receiver still takes a few beats, and they start the next buffer.
        receiving = None if receive.fault == "receive_stall" else receive.transfer or self._early
        pause = shell.advance(sending, receiving)
        if sending and sending.ended:
            send.finish()
        if receiving and receiving is receive.transfer:
            self._end_receive(receiving)
        return pause if send.transfer or receive.transfer else math.inf

    def _locate(self, address: int) -> tuple[_Channel, int]:
        return (self._send, self._receive)[address >= _CHANNEL_BYTES], address % _CHANNEL_BYTES

    def _begin(self, channel: _Channel, length: int) -> None:
        kinds = SEND_FAULTS if channel is self._send else RECEIVE_FAULTS
        channel.fault = self.planted.popleft() if self.planted and self.planted[0] in kinds else ""
        if self.fault_share and self.random.random() < self.fault_share:
            channel.fault = self.random.choice(kinds)
        channel.length, channel.status = length, channel.status & ~_IDLE
        if (data := self._memory(channel.address, length)) is None:
            channel.fail(_DECODE_ERROR)
        elif channel.fault in ("send_error", "receive_error"):
            channel.fail(_SLAVE_ERROR)
        elif channel is self._send:
            channel.transfer = Transfer(data[: length // 2] if channel.fault == "send_short" else data)
        else:
            early, self._early = self._early, Transfer(np.zeros_like(self._early.data))
            data = data.copy() if channel.fault in ("nothing_written", "early_tlast") else data
            data[: early.moved] = early.data[: early.moved][:length]
            channel.transfer = Transfer(data, min(early.moved, length), early.ended)

    def _end_receive(self, transfer: Transfer) -> None:
        channel = self._receive
        is_overlong = transfer.moved == len(transfer.data) and not transfer.ended
        if is_overlong or (transfer.ended and channel.fault == "late_tlast"):
            channel.fail(_INTERNAL_ERROR)
        elif transfer.ended:
            channel.length = transfer.moved
            if channel.fault == "flipped_bit":
                transfer.data[self.random.randrange(transfer.moved)] ^= 1 << self.random.randrange(8)
            if (
                channel.fault == "early_tlast"
                and (head := self._memory(channel.address, BEAT_BYTES)) is not None
            ):
                head[:], channel.length = transfer.data[:BEAT_BYTES], BEAT_BYTES
            channel.finish()
