"""Writing files so that a reader never sees half of one."""

import errno
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recolab.runtime.errors import InputError

DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a hidden name for a file or folder, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:12]}-{path.name}")
    try:
        yield draft
        for file in draft.rglob("*") if draft.is_dir() else [draft]:
            _flush(file)
        draft.replace(path)
    finally:
        if draft.is_dir():
            shutil.rmtree(draft)
        draft.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    """A shared disk may report that it is full only now."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def digest(*parts: object) -> str:
    """A short hash of plain values that is the same in every process and release."""
    text = json.dumps(parts, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def check_format_version(what: str, found: int, known: int) -> None:
    if found > known:
        raise InputError(
            f"{what} has format {found}, from a newer recolab; this one reads up to {known}. "
            "Upgrade recolab."
        )
