"""The files that a command writes. It may replace only its own earlier, unchanged output."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from recolab.io.cache import cache_path, file_state
from recolab.io.location import Location
from recolab.runtime.errors import InputError
from recolab.runtime.files import atomic, digest


@contextmanager
def claimed(
    command: str, outputs: Sequence[Path], given: Sequence[Location] = (), force: bool = False
) -> Iterator[None]:
    """Refuse before any work, and afterwards note in the cache what the block has written."""
    inputs = [path for path in given if isinstance(path, Path)]
    read = digest([path.resolve() for path in inputs])
    for output in outputs:
        if output.is_dir():
            raise InputError(f"The output {output} is a folder; give a file name.")
        if any(path.is_dir() and path.resolve() in output.resolve().parents for path in inputs):
            raise InputError(f"The output {output} would become part of the input folder.")
        if not output.exists():
            continue
        if any(path.exists() and output.samefile(path) for path in inputs):
            raise InputError(f"The output {output} is also an input; choose another name.")
        if not force and output.stat().st_size and not _is_own(command, output, inputs, read):
            raise InputError(
                f"{output} exists, and is no earlier output of this `recolab {command}`. Choose "
                "another name, or add --force to replace it."
                + (" A glob of inputs needs quotes." if _look_alike(output, inputs) else "")
            )
    yield
    for output in outputs:
        with suppress(OSError), atomic(_entry(output)) as draft:  # at worst it takes a --force
            draft.write_text(json.dumps({"state": _state(command, output), "read": read}))


def _look_alike(output: Path, inputs: Sequence[Path]) -> bool:
    return any(path.suffix == output.suffix for path in inputs)


def _is_own(command: str, output: Path, inputs: Sequence[Path], read: str) -> bool:
    noted = _noted(command, output)
    # With one of its outputs to read and another to replace, the shell may have expanded a glob.
    return bool(noted) and (noted["read"] == read or not any(_noted(command, p) for p in inputs))


def _noted(command: str, path: Path) -> dict[str, Any]:
    with suppress(OSError):
        noted = json.loads(_entry(path).read_text())
        if noted["state"] == _state(command, path):
            return noted
    return {}


def _entry(path: Path) -> Path:
    return cache_path("outputs", path.resolve(), suffix=".json")


def _state(command: str, path: Path) -> str:
    _, size, modified, _, checksum = file_state(path)  # chmod and links move the change time
    return digest(command, size, modified, checksum)
