"""An output folder that is filled by named steps, and that skips a step whose inputs haven't changed."""

import hashlib
import json
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ..detector.files import write_atomically
from ..graph.errors import SwathError

MANIFEST = "swath-build.json"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Step:
    name: str
    inputs: object  # JSON-ready; the step runs again when it changes
    write: Callable[[Path], object]  # gets an empty stand-in for the folder


class _Done(BaseModel):
    inputs: str
    files: list[str]


class _Manifest(BaseModel):
    version: int = FORMAT_VERSION
    steps: dict[str, _Done] = {}


def run_steps(steps: Sequence[Step], folder: Path) -> list[str]:
    """Returns the names of the steps that ran. Nothing in `folder` changes until all of them have
    succeeded, and files that no step wrote, such as Vitis's own, are left alone."""
    manifest = _read_manifest(folder)
    keys = {step.name: hashlib.sha256(json.dumps(step.inputs).encode()).hexdigest() for step in steps}

    def is_current(name: str) -> bool:
        done = manifest.steps.get(name)
        return bool(done and done.inputs == keys[name] and all((folder / f).is_file() for f in done.files))

    stale = [step for step in steps if not is_current(step.name)]
    with tempfile.TemporaryDirectory(prefix="swath-") as scratch:
        for step in stale:
            print(f"Step: {step.name}", file=sys.stderr)
            Path(scratch, step.name).mkdir()
            step.write(Path(scratch, step.name))
        for step in stale:
            _publish(step.name, keys[step.name], Path(scratch, step.name), folder, manifest)
    return [step.name for step in stale]


def _publish(name: str, key: str, staged: Path, folder: Path, manifest: _Manifest) -> None:
    files = sorted(path.relative_to(staged).as_posix() for path in staged.rglob("*") if path.is_file())
    earlier = manifest.steps[name].files if name in manifest.steps else []
    # Marked stale first, so that an interrupted copy is done again.
    manifest.steps[name] = _Done(inputs="", files=sorted({*files, *earlier}))
    _write_manifest(folder, manifest)
    for outdated in (folder / file for file in set(earlier) - set(files)):
        if outdated.resolve().is_relative_to(folder.resolve()):
            outdated.unlink(missing_ok=True)
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(staged / file, folder / file)
    manifest.steps[name] = _Done(inputs=key, files=files)
    _write_manifest(folder, manifest)


def _read_manifest(folder: Path) -> _Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        if folder.exists() and any(folder.iterdir()):
            raise SwathError(f"{folder} holds files that are not a Swath build; choose another with --out")
        return _Manifest()
    try:
        manifest = _Manifest.model_validate_json(path.read_bytes())
    except ValidationError:
        raise SwathError(f"{path} is damaged; choose another folder with --out") from None
    if manifest.version != FORMAT_VERSION:
        raise SwathError(f"{path} has build format {manifest.version}; upgrade Swath to use that folder")
    return manifest


def _write_manifest(folder: Path, manifest: _Manifest) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / MANIFEST, manifest.model_dump_json(indent=1).encode())
