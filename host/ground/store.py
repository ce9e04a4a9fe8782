"""A station's own record of its tasks and their reports. A report is acknowledged only once it is in here.

Several processes may share it: any of them collects, and the one that owns a task feeds and saves it.
"""

import json
import secrets
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from ...graph.errors import SwathError
from ..link.faults import Cause
from ..link.services import Event, Journalled, TaskEnded, TileFailed, TileFound, task_name
from ..link.space_packets import Telemetry
from ..link.wire import BOX

FORMAT_VERSION = 1
KEPT_EVENTS = 10_000

_BUSY_SECONDS = 30
_MARK_LATEST = "UPDATE cursors SET used = (SELECT max(used) + 1 FROM cursors) WHERE journal = ?"
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS station (id INTEGER);
CREATE TABLE IF NOT EXISTS cursors (journal TEXT PRIMARY KEY, number INTEGER, used INTEGER);
CREATE TABLE IF NOT EXISTS tasks (
    id TEXT PRIMARY KEY, name TEXT, design TEXT, tiles INTEGER, plan TEXT,
    done INTEGER DEFAULT 0, failed INTEGER DEFAULT 0, boxes INTEGER DEFAULT 0, cause INTEGER, text TEXT
);
CREATE TABLE IF NOT EXISTS outcomes (
    task TEXT, tile INTEGER, is_last INTEGER, time REAL, cause INTEGER, text TEXT, boxes BLOB
);
CREATE INDEX IF NOT EXISTS outcomes_by_tile ON outcomes (task, tile);
CREATE TABLE IF NOT EXISTS events (time REAL, cause INTEGER, text TEXT);
INSERT INTO station SELECT {{station}} WHERE NOT EXISTS (SELECT * FROM station);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


@dataclass(frozen=True)
class StoredTask:
    id: int
    name: str
    design: str
    tiles: int  # 0 for a camera that is still running with no limit
    plan: dict[str, Any]  # whatever its owner needs to feed and save it; empty for another store's task
    done: int
    failed: int
    boxes: int
    cause: Cause | None  # None until it ends
    text: str

    @property
    def is_scene(self) -> bool:
        """Only a scene's plan has the order that opens it again."""
        return "order" in self.plan

    @property
    def state(self) -> str:
        return "open" if self.cause is None else str(self.cause) if self.cause else "done"


@dataclass(frozen=True)
class Outcome:
    tile: int
    time: float
    cause: Cause
    text: str
    boxes: bytes


@dataclass(frozen=True)
class StoredEvent:
    time: float
    cause: Cause
    text: str


class Store:
    def __init__(self, folder: Path, station: int | None = None) -> None:
        """`station` is only for taking over the id of a store that was lost."""
        self._folder, path = folder, folder / "station.sqlite"
        self._locks: dict[int, BaseFileLock] = {}
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self._database = database = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level="IMMEDIATE"
            )
            if (version := database.execute("PRAGMA user_version").fetchone()[0]) not in (0, FORMAT_VERSION):
                raise SwathError(f"{path} has store format {version}, and this Swath reads {FORMAT_VERSION}")
            database.execute("PRAGMA journal_mode = WAL")
            database.execute("PRAGMA synchronous = FULL")
            database.executescript(_SCHEMA.format(station=int(station or 1 + secrets.randbelow(0xFFFF))))
            self.station: int = database.execute("SELECT id FROM station").fetchone()[0]
        except sqlite3.Error as error:
            raise SwathError(f"can't open {path}: {error}") from None
        if station not in (None, self.station):
            raise SwathError(f"{folder} is station {self.station}; give a new --station folder with that id")

    def close(self) -> None:
        for lock in self._locks.values():
            lock.release()
        self._database.close()

    def cursor(self) -> tuple[int, int]:
        """The journal heard from last, and the number of its last report that is safe here."""
        row = self._database.execute(
            "SELECT journal, number FROM cursors ORDER BY used DESC LIMIT 1"
        ).fetchone()
        return (int(row[0]), row[1]) if row else (0, 0)

    def take(self, received: Sequence[Telemetry]) -> None:
        """Keeps the reports that follow on with no gap. The rest are repeats, or will come again."""
        with self._database as database:
            for telemetry in received:
                if not isinstance(report := telemetry.report, Journalled):
                    continue
                journal = (str(report.journal),)
                database.execute("INSERT OR IGNORE INTO cursors VALUES (?, 0, 0)", journal)
                database.execute(
                    _MARK_LATEST,
                    journal,
                )
                follows = "UPDATE cursors SET number = ? WHERE journal = ? AND ? <= number AND number < ?"
                if database.execute(
                    follows, (report.number, *journal, report.previous, report.number)
                ).rowcount:
                    self._keep(report, telemetry)
            database.execute(
                "DELETE FROM events WHERE rowid <= (SELECT max(rowid) - ? FROM events)", (KEPT_EVENTS,)
            )

    def add_task(self, task: int, name: str, design: str, tiles: int, plan: dict[str, Any]) -> None:
        self.own(task)
        row = task_name(task), json.dumps(name), design, tiles, json.dumps(plan)
        with self._database as database:
            database.execute("INSERT INTO tasks (id, name, design, tiles, plan) VALUES (?, ?, ?, ?, ?)", row)

    def end_task(self, task: int, cause: Cause, text: str) -> None:
        """For a task that the ECU won't end, because it doesn't know it."""
        with self._database as database:
            row = cause, text, task_name(task)
            database.execute("UPDATE tasks SET cause = ?, text = ? WHERE id = ? AND cause IS NULL", row)

    def forget(self, task: int) -> None:
        with self._database as database:
            database.execute("DELETE FROM outcomes WHERE task = ?", (task_name(task),))
            database.execute("DELETE FROM tasks WHERE id = ?", (task_name(task),))
        if lock := self._locks.pop(task, None):
            Path(lock.lock_file).unlink(missing_ok=True)
            lock.release()

    def own(self, task: int) -> bool:
        """False while another process owns it. Ownership ends with the process, however that ends."""
        if task not in self._locks:
            lock = FileLock(self._folder / f"{task_name(task)}.lock", timeout=0)
            try:
                lock.acquire()
            except Timeout:
                return False
            self._locks[task] = lock
        return True

    def tasks(self) -> dict[int, StoredTask]:
        rows = self._database.execute("SELECT * FROM tasks ORDER BY rowid").fetchall()
        return {
            int(key, 16): StoredTask(
                int(key, 16),
                json.loads(name),
                design,
                tiles,
                json.loads(plan),
                done,
                failed,
                boxes,
                None if cause is None else Cause(cause),
                text or "",
            )
            for key, name, design, tiles, plan, done, failed, boxes, cause, text in rows
        }

    def has_ended(self, task: int, tile: int) -> bool:
        query = "SELECT 1 FROM outcomes WHERE task = ? AND tile = ? AND is_last"
        return bool(self._database.execute(query, (task_name(task), tile)).fetchall())

    def outcomes(self, task: int) -> Iterator[Outcome]:
        """By tile. Those of a tile whose boxes took several reports are joined."""
        query = (
            "SELECT tile, is_last, time, cause, text, boxes FROM outcomes WHERE task = ? ORDER BY tile, rowid"
        )
        boxes = b""
        for tile, is_last, time, cause, text, part in self._database.execute(query, (task_name(task),)):
            boxes += part
            if is_last:
                yield Outcome(tile, time, Cause(cause), text, boxes)
                boxes = b""

    def events(self, latest: int) -> list[StoredEvent]:
        rows = self._database.execute(
            "SELECT * FROM events ORDER BY rowid DESC LIMIT ?", (latest,)
        ).fetchall()
        return [StoredEvent(time, Cause(cause), text) for time, cause, text in reversed(rows)]

    def _keep(self, report: Journalled, telemetry: Telemetry) -> None:
        execute = self._database.execute
        if isinstance(report, Event):
            execute("INSERT INTO events VALUES (?, ?, ?)", (telemetry.time, report.cause, report.text))
        if not isinstance(report, TileFound | TileFailed | TaskEnded):
            return
        task = task_name(report.task)
        stranger = task, json.dumps("unknown"), telemetry.design
        execute(
            "INSERT OR IGNORE INTO tasks (id, name, design, tiles, plan) VALUES (?, ?, ?, 0, '{}')", stranger
        )
        add_outcome = "INSERT INTO outcomes VALUES (?, ?, ?, ?, ?, ?, ?)"
        if isinstance(report, TileFound):
            execute(add_outcome, (task, report.tile, not report.more, telemetry.time, 0, "", report.boxes))
            counts = not report.more, len(report.boxes) // BOX.itemsize, task
            execute("UPDATE tasks SET done = done + ?, boxes = boxes + ? WHERE id = ?", counts)
        elif isinstance(report, TileFailed):
            execute(add_outcome, (task, report.tile, True, telemetry.time, report.cause, report.text, b""))
            execute("UPDATE tasks SET failed = failed + 1 WHERE id = ?", (task,))
        else:
            ending = report.tiles, report.cause, report.text, task
            execute("UPDATE tasks SET tiles = ?, cause = ?, text = ? WHERE id = ?", ending)
