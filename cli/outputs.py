"""Results that appear whole or not at all."""

import contextlib
import tempfile
from collections.abc import Iterator
from itertools import count
from pathlib import Path

MAX_STEM_BYTES = 200  # leaves room for a number and the suffix in a file name


def short_stem(path: Path) -> str:
    return path.stem.encode(errors="replace")[:MAX_STEM_BYTES].decode(errors="ignore")


class Staging:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def new_name(self, name: str) -> Path:
        """`name`, numbered if this run has already used it: two inputs may share a stem."""
        names = (name if number == 1 else f"{number}-{name}" for number in count(1))
        return next(path for candidate in names if not (path := self.folder / candidate).exists())


@contextlib.contextmanager
def staged_folder(folder: Path | None) -> Iterator[Staging | None]:
    """Files written to the staging folder move into `folder` once the block has succeeded."""
    if folder is None:
        yield None
        return
    # On the same file system, so that each move is one step and an unwritable place shows at once.
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    try:
        staging = tempfile.TemporaryDirectory(prefix=".swath-", dir=nearest)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(nearest)) from None
    with staging as name:
        yield Staging(Path(name))
        folder.mkdir(parents=True, exist_ok=True)
        for path in sorted(Path(name).iterdir()):
            path.replace(folder / path.name)
