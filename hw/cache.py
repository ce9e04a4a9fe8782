"""A cache of slow products (simulators, synthesis reports), by a hash of everything that went in."""

import hashlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from ..graph.errors import SwathError

LOCK_SECONDS = 3600


def cached(what: str, files: Mapping[str, bytes], settings: object, make: Callable[[Path], Path]) -> Path:
    """`make` gets a scratch folder holding `files`, and returns the one file there that is worth keeping."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    key = hashlib.sha256(json.dumps([what, digests, settings], sort_keys=True).encode()).hexdigest()[:24]
    root = Path(os.environ.get("SWATH_CACHE") or user_cache_path("swath")).absolute()
    root.mkdir(parents=True, exist_ok=True)
    product = root / key
    try:
        with FileLock(root / f"{key}.lock", timeout=LOCK_SECONDS):
            if not product.exists():
                print(f"Making {what} (kept for next time)", file=sys.stderr)
                # Away from the user's folders: Verilator's makefiles can't take a path with spaces.
                with tempfile.TemporaryDirectory(prefix="swath-") as scratch:
                    for name, content in files.items():
                        Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                        Path(scratch, name).write_bytes(content)
                    shutil.copy(make(Path(scratch)), product.with_suffix(".partial"))
                product.with_suffix(".partial").replace(product)
    except Timeout:
        raise SwathError(f"another process has been making {what} for {LOCK_SECONDS} s") from None
    return product


def read_files(folder: Path, *patterns: str) -> dict[str, bytes]:
    paths = sorted(path for pattern in patterns for path in folder.glob(pattern) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
