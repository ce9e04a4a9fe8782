"""What a command hands back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from tabulate import tabulate


@dataclass(frozen=True)
class Result:
    data: dict[str, Any]  # for --json
    text: str  # for a person
    failure: str = ""  # the command ran, and what it found is a failure


def table(header: Sequence[str], rows: Iterable[Sequence[object]], floats: str = ".3f") -> str:
    """Plain columns: numbers to the right, with thousands marked, and text to the left."""
    rows = list(rows)
    # A name such as 007 stays text.
    text = [column for column, cell in enumerate(rows[0] if rows else ()) if isinstance(cell, str)]
    return tabulate(rows, header, intfmt=",", floatfmt=floats, missingval="", disable_numparse=text)
