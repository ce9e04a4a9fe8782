"""A link between two parts on loopback that can be slowed, damaged and cut."""

import threading
import time
from collections.abc import Callable

import zmq

from ..host.link.address import Address
from .parts import free_address

Frames = list[bytes]
Tamper = Callable[[Frames], list[Frames]]  # the messages to pass on in place of one


class Relay:
    """For one client at a time, without keys. The client connects to `address`."""

    def __init__(self, target: Address, onward: Tamper, back: Tamper) -> None:
        self.address, self._target, self._onward, self._back = free_address(), target, onward, back
        self._cut_until, self._stop = 0.0, threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __enter__(self) -> "Relay":
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(10)

    def cut(self, seconds: float) -> None:
        """Like a pulled cable: all that is sent meanwhile vanishes, and neither end is told."""
        self._cut_until = time.monotonic() + seconds

    def _run(self) -> None:
        with zmq.Context() as context, context.socket(zmq.ROUTER) as near, context.socket(zmq.DEALER) as far:
            near.linger = far.linger = 0
            far.immediate = near.router_handover = True
            near.bind(f"tcp://{self.address}")
            far.connect(f"tcp://{self._target}")
            poller, client = zmq.Poller(), b"nobody"
            for socket in (near, far):
                poller.register(socket, zmq.POLLIN)
            while not self._stop.is_set():
                ready = dict(poller.poll(50))
                if near in ready:
                    client, *frames = near.recv_multipart()
                    for message in self._onward(frames) if time.monotonic() > self._cut_until else ():
                        if far.poll(0, zmq.POLLOUT):
                            far.send_multipart(message)
                while far.poll(0):
                    frames = far.recv_multipart()
                    for message in self._back(frames) if time.monotonic() > self._cut_until else ():
                        near.send_multipart([client, *message])


def untouched(frames: Frames) -> list[Frames]:
    return [frames]
