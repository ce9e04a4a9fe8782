"""The ECU's memory across restarts: reports until the ground acknowledges them, and its tasks and settings.

Changes gather in memory, and one transaction puts them all on the disk. So a report and the progress that it
stands for are kept or lost together, and nothing is sent before it is safe.
"""

import asyncio
import json
import secrets
import sqlite3
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, cast

from ...graph.errors import SwathError
from ..link.services import EVERY_STATION, REPORTS, Journalled
from ..link.space_packets import Telemetry
from ..link.waiting import Signal

FORMAT_VERSION = 1
MAX_BYTES = 2**30
COMMIT_SECONDS = 0.02  # at least, between commits: each costs an SD card a flush

_APPLICATION_ID = 0x53574A4C
_ROW_BYTES = 64  # beside a report's own
_SCHEMA = f"""
BEGIN;
CREATE TABLE reports (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    station INTEGER, design TEXT, time REAL, service INTEGER, subtype INTEGER, data BLOB
);
CREATE INDEX reports_by_station ON reports (station, number);
CREATE TABLE state (key TEXT PRIMARY KEY, value TEXT);
INSERT INTO state VALUES ('id', '{{id}}');
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
_SIZE = f"SELECT count(*), coalesce(sum(length(data) + {_ROW_BYTES}), 0) FROM reports"

T = TypeVar("T")


@dataclass
class _Changes:
    reports: list[tuple[object, ...]] = field(default_factory=list)
    state: dict[str, Callable[[], object] | None] = field(default_factory=dict)
    acknowledged: dict[int, int] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.reports or self.state or self.acknowledged)


class Journal:
    def __init__(self, path: Path, most_bytes: int = MAX_BYTES) -> None:
        self._path, self._most_bytes = path, most_bytes
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._database = sqlite3.connect(path, timeout=1, check_same_thread=False)
            self._prepare()
            rows = self._database.execute("SELECT key, value FROM state ORDER BY rowid")
            self.restored: dict[str, Any] = {key: json.loads(value) for key, value in rows}
            self.reports, self.bytes = self._database.execute(_SIZE).fetchone()
        except sqlite3.Error as error:
            hint = "; is another ECU using it?" if "locked" in str(error) else ""
            raise SwathError(f"can't open the journal {path}: {error}{hint}") from None
        self.id: int = self.restored.pop("id")
        self.committed, self._changed = Signal(), Signal()
        self._changes, self._begun, self._finished = _Changes(), 0, 0
        self._thread = ThreadPoolExecutor(1)

    @property
    def is_full(self) -> bool:
        return bool(self.bytes >= self._most_bytes)

    def add(self, station: int, design: str, report: Journalled) -> None:
        data = report.pack()
        self._changes.reports.append((station, design, time.time(), *report.KIND, data))
        self.reports, self.bytes = self.reports + 1, self.bytes + len(data) + _ROW_BYTES
        self._changed.notify()

    def keep(self, key: str, describe: Callable[[], object] | None) -> None:
        """`describe` is called once, at the commit, however often the value has changed. None forgets it."""
        self._changes.state[key] = describe
        self._changed.notify()

    def acknowledge(self, station: int, through: int) -> None:
        self._changes.acknowledged[station] = max(through, self._changes.acknowledged.get(station, 0))
        self._changed.notify()

    async def flushed(self) -> None:
        """Returns once every change so far is on the disk. A disk that fails ends `run`, and the service."""
        wanted = self._begun + bool(self._changes)
        while self._finished < wanted:
            await self.committed.wait(1)

    async def read(self, station: int, after: int, most: int) -> list[tuple[int, Telemetry]]:
        def select() -> list[Any]:
            part = "SELECT * FROM reports WHERE station = ? AND number > ?"
            query = f"{part} UNION ALL {part} ORDER BY number LIMIT ?"
            own = station if station != EVERY_STATION else None
            return self._database.execute(query, (own, after, EVERY_STATION, after, most)).fetchall()

        return [
            (number, Telemetry(design, moment, cast(Journalled, REPORTS[service, subtype].unpack(data))))
            for number, _, design, moment, service, subtype, data in await self._in_thread(select)
        ]

    async def run(self) -> None:
        while True:
            while not self._changes:
                await self._changed.wait(60)
            self._begun += 1
            reports, size = await self._in_thread(self._take())
            self.reports, self.bytes, self._finished = self.reports - reports, self.bytes - size, self._begun
            self.committed.notify()
            await asyncio.sleep(COMMIT_SECONDS)

    def close(self) -> None:
        try:
            # After the commit under way, if any; and not at all if the disk has failed, or reports could be
            # missing from before these.
            if not self._failed:
                self._thread.submit(self._take()).result()
        finally:
            self._thread.shutdown()
            self._database.close()

    def _prepare(self) -> None:
        self._failed = False
        execute = self._database.execute
        execute("PRAGMA locking_mode = EXCLUSIVE")
        kind, version = (
            execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
        )
        is_new = not execute("SELECT count(*) FROM sqlite_master").fetchone()[0]
        if not is_new and kind != _APPLICATION_ID:
            raise SwathError(f"{self._path} is not an ECU's journal")
        if not is_new and version != FORMAT_VERSION:
            raise SwathError(
                f"{self._path} has journal format {version}, and this Swath reads {FORMAT_VERSION}"
            )
        execute("PRAGMA journal_mode = WAL")
        execute("PRAGMA synchronous = FULL")
        self._database.executescript(
            _SCHEMA.format(id=secrets.randbits(63)) if is_new else "BEGIN EXCLUSIVE; END"
        )

    def _take(self) -> Callable[[], tuple[int, int]]:
        """The changes so far, as a transaction that returns how many reports and bytes it deleted."""
        changes, self._changes = self._changes, _Changes()
        kept = [(key, json.dumps(describe())) for key, describe in changes.state.items() if describe]
        forgotten = [(key,) for key, describe in changes.state.items() if not describe]

        def commit() -> tuple[int, int]:
            reports = size = 0
            with self._database as database:
                for station, through in changes.acknowledged.items():
                    which = f" WHERE station IN (?, {EVERY_STATION}) AND number <= ?", (station, through)
                    deleted, freed = database.execute(_SIZE + which[0], which[1]).fetchone()
                    database.execute("DELETE FROM reports" + which[0], which[1])
                    reports, size = reports + deleted, size + freed
                database.executemany("INSERT INTO reports VALUES (NULL, ?, ?, ?, ?, ?, ?)", changes.reports)
                database.executemany("REPLACE INTO state VALUES (?, ?)", kept)
                database.executemany("DELETE FROM state WHERE key = ?", forgotten)
            return reports, size

        return commit

    async def _in_thread(self, work: Callable[[], T]) -> T:
        try:
            # Shielded, or a stop could drop a commit that is still queued.
            return await asyncio.shield(asyncio.get_running_loop().run_in_executor(self._thread, work))
        except sqlite3.Error as error:
            self._failed = True
            raise SwathError(f"the journal {self._path} failed: {error}") from None
