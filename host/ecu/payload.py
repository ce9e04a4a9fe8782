"""The designs on board, and the one that is in the fabric."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from ...graph.bundle import EcuBundle
from ...graph.errors import SwathError
from ..link.faults import Cause, Fault
from ..link.services import Designs
from ..link.space_packets import MAX_REPORT_BYTES
from .bring_up import bring_up
from .bundles import BoardFolder
from .driver import Driver
from .events import Events


class Payload:
    driver: Driver

    def __init__(
        self, folders: Sequence[BoardFolder], wanted: str, events: Events, tile_seconds: float | None
    ) -> None:
        """Starts with the design whose id is `wanted`, or else the first."""
        self._folders, self._events, self._tile_seconds = folders, events, tile_seconds
        self.folder = next((folder for folder in folders if folder.bundle.design_id == wanted), folders[0])
        self.is_ready, self.faults, self._skipped_before = False, 0, 0
        for folder in folders:
            if len(self._describe(folder).described) > MAX_REPORT_BYTES:
                raise SwathError(
                    f"{folder.path}: its class names don't fit a packet of {MAX_REPORT_BYTES:,} bytes"
                )

    @property
    def bundle(self) -> EcuBundle:
        return self.folder.bundle

    @property
    def frames_skipped(self) -> int:
        return self._skipped_before + (self.driver.frames_skipped if self.is_ready else 0)

    def describe(self) -> Designs:
        return self._describe(self.folder)

    def find(self, name: str) -> BoardFolder:
        """Only among the folders that the ECU was started with."""
        found = [f for f in self._folders if name.strip() in (f.bundle.name, f.bundle.design_id, f.path.name)]
        if len(found) != 1:
            known = ", ".join(
                f"{f.bundle.name} ({f.bundle.design_id}, in {f.path.name})" for f in self._folders
            )
            raise Fault(Cause.INVALID, f"{name!r:.80} names {len(found)} of the ECU's designs: {known}")
        return found[0]

    async def load(self, folder: BoardFolder) -> None:
        await self.unload()
        self.folder, self._events.design = folder, folder.bundle.design_id
        self.driver = await bring_up(folder, self._count_fault, self._tile_seconds)
        self.is_ready = True
        self._events.report(
            Cause.NONE, f"loaded {self.bundle.name} {self.bundle.design_id}; its self-test passed"
        )

    async def unload(self) -> None:
        if self.is_ready:
            self._skipped_before, self.is_ready = self.frames_skipped, False
            await self.driver.close()

    def _count_fault(self, fault: Fault) -> None:
        self.faults += 1
        self._events.report(fault.cause, f"{fault}; the fabric was reset")

    def _describe(self, loaded: BoardFolder) -> Designs:
        designs = [{"name": f.bundle.name, "design_id": f.bundle.design_id} for f in self._folders]
        return Designs(json.dumps({"loaded": asdict(loaded.bundle), "designs": designs}).encode())
