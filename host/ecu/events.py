"""What happens on board, for the log and for the ground."""

import logging
import time

from ..link.faults import Cause
from ..link.services import EVERY_STATION, Anomaly, Event
from ..link.wire import ANY_DESIGN
from .journal import Journal

QUIET_SECONDS = 1.0  # between two anomalies of one cause; housekeeping counts them all

_log = logging.getLogger(__name__)


class Events:
    def __init__(self, journal: Journal) -> None:
        self.design, self._journal = ANY_DESIGN, journal
        self._reported_at: dict[Cause, float] = {}

    def report(self, cause: Cause, text: str) -> None:
        now = time.monotonic()
        if cause and now - self._reported_at.get(cause, -QUIET_SECONDS) < QUIET_SECONDS:
            return
        self._reported_at[cause] = now
        _log.log(logging.WARNING if cause else logging.INFO, "%s", text[:1].upper() + text[1:])
        if not self._journal.is_full or cause == Cause.JOURNAL_FULL:
            self._journal.add(EVERY_STATION, self.design, (Anomaly if cause else Event)(cause, text))
