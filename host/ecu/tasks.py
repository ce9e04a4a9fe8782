"""The ECU's tasks, and the rule that they keep: each tile ends once, in a result or a failure."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...graph.preprocess import Samples
from ..link.faults import Cause, Fault
from ..link.services import (
    BOXES_A_PACKET,
    StartCamera,
    SubmitScene,
    TaskEnded,
    TileFailed,
    TileFound,
    task_name,
)
from ..link.wire import BOX
from .journal import Journal
from .setups import Setup

MAX_TASKS = 64
REMEMBERED_TASKS = 4096  # ended ones, so that a late repeat of a command can't open one again

_OPEN, _ENDED = "task/", "ended/"


class Tile(NamedTuple):
    number: int
    setup: Setup
    samples: Samples | None = None  # None for the camera's
    mask: bytes = b""


@dataclass(eq=False)
class Task:
    order: SubmitScene | StartCamera
    station: int
    design: str
    total: int | None  # a camera's may be open-ended
    taken: int = 0  # camera frames that have been given numbers
    failed: int = 0
    floor: int = 0  # every tile below it has ended
    ended_above: set[int] = field(default_factory=set)

    # These don't outlast a restart.
    queue: deque[Tile] = field(default_factory=deque)
    held: set[int] = field(default_factory=set)  # queued or running
    active_at: float = field(default_factory=time.monotonic)
    is_over: bool = False

    @property
    def id(self) -> int:
        return self.order.task

    def knows(self, tile: int) -> bool:
        return tile < self.floor or tile in self.ended_above or tile in self.held

    def describe(self) -> dict[str, Any]:
        return {
            "camera": isinstance(self.order, StartCamera),
            "order": self.order.pack().hex(),
            "ended_above": sorted(self.ended_above),
            **{
                name: getattr(self, name)
                for name in ("station", "design", "total", "taken", "failed", "floor")
            },
        }

    @staticmethod
    def restore(camera: bool, order: str, ended_above: list[int], **plain: Any) -> "Task":
        ordered = (StartCamera if camera else SubmitScene).unpack(bytes.fromhex(order))
        return Task(ordered, ended_above=set(ended_above), **plain)


class Tasks:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self.on_end: Callable[[Task, TaskEnded], None] = lambda *_: None
        self.tiles_done = self.tiles_failed = 0
        tasks = [Task.restore(**value) for key, value in journal.restored.items() if key.startswith(_OPEN)]
        self.open = {task.id: task for task in tasks}
        self._ended = dict.fromkeys(
            value for key, value in journal.restored.items() if key.startswith(_ENDED)
        )
        # The ground sends a scene's tiles again. A camera's frames are gone.
        for task in tasks:
            for number in range(task.floor, task.taken):
                if not task.knows(number):
                    self.fail(
                        task, number, Fault(Cause.RESTART, "the ECU restarted with this frame in flight")
                    )

    @property
    def camera(self) -> Task | None:
        return next((task for task in self.open.values() if isinstance(task.order, StartCamera)), None)

    def has_seen(self, task: int) -> bool:
        return task in self.open or task in self._ended

    def find(self, task: int) -> Task:
        if task in self._ended:
            raise Fault(Cause.TASK_OVER, f"task {task_name(task)} has ended")
        if task not in self.open:
            raise Fault(Cause.UNKNOWN_TASK, f"the ECU has no task {task_name(task)}")
        return self.open[task]

    def add(self, task: Task) -> None:
        if len(self.open) >= MAX_TASKS:
            raise Fault(Cause.BUSY, f"the ECU already has {MAX_TASKS} tasks")
        self.open[task.id] = task
        self.note(task)

    def note(self, task: Task) -> None:
        """After any change to a task."""
        task.active_at = time.monotonic()
        if task.floor != task.total:
            self._journal.keep(f"{_OPEN}{task.id}", task.describe)
        elif task.failed:
            self.end(task, Cause.TILES_FAILED, f"{task.failed:,} of {task.floor:,} tiles failed")
        else:
            self.end(task, Cause.NONE, "")

    def succeed(self, task: Task, tile: int, boxes: bytes) -> None:
        if task.is_over:
            return
        step = BOXES_A_PACKET * BOX.itemsize
        for start in range(0, max(len(boxes), 1), step):
            part = TileFound(task.id, tile, start + step < len(boxes), boxes[start : start + step])
            self._journal.add(task.station, task.design, part)
        self.tiles_done += 1
        self._close(task, tile)

    def fail(self, task: Task, tile: int, fault: Fault) -> None:
        if task.is_over:
            return
        self._journal.add(task.station, task.design, TileFailed(task.id, tile, fault.cause, str(fault)))
        self.tiles_failed, task.failed = self.tiles_failed + 1, task.failed + 1
        self._close(task, tile)

    def end(self, task: Task, cause: Cause, text: str) -> None:
        """Tiles that are still running give no report of their own."""
        task.is_over = True
        task.queue.clear()
        del self.open[task.id]
        tiles = task.taken if isinstance(task.order, StartCamera) else task.order.tiles
        ending = TaskEnded(task.id, tiles, cause, text)
        self._journal.add(task.station, task.design, ending)
        self._journal.keep(f"{_OPEN}{task.id}", None)
        self._journal.keep(f"{_ENDED}{task.id}", lambda: task.id)
        self._ended[task.id] = None
        if len(self._ended) > REMEMBERED_TASKS:
            oldest = next(iter(self._ended))
            del self._ended[oldest]
            self._journal.keep(f"{_ENDED}{oldest}", None)
        self.on_end(task, ending)

    def _close(self, task: Task, tile: int) -> None:
        task.held.discard(tile)
        task.ended_above.add(tile)
        while task.floor in task.ended_above:
            task.ended_above.remove(task.floor)
            task.floor += 1
        self.note(task)
