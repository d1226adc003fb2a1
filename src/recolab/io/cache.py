"""The cache of feature tables and checkpoints. All of it can be made again."""

import inspect
import os
import re
import shutil
import zlib
from pathlib import Path
from typing import IO

import platformdirs

from recolab.runtime.files import digest

SECTIONS = ("features", "simulations", "frames", "checkpoints", "selections", "downloads")
ENTRY = re.compile(
    r"\.draft-[0-9a-f]{12}.*|\.?[0-9a-f]{16}(\.(pt|lock|copy|parquet(\.parts-\w+)?))?"
)
END_BYTES = 1 << 20


def cache_root() -> Path:
    return Path(
        os.environ.get("RECOLAB_CACHE") or platformdirs.user_cache_dir("recolab")
    ).absolute()


def cache_path(section: str, *key: object, suffix: str = ".parquet") -> Path:
    return cache_root() / section / f"{digest(*key)}{suffix}"


def file_state(path: Path) -> list[object]:
    """Changes whenever the file does, without reading all of it.

    No program can set the change time back. The checksum covers a file system's coarse clock.
    """
    status = path.stat()
    with path.open("rb") as file:
        checksum = checksum_of_ends(file, status.st_size)
    return [path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns, checksum]


def checksum_of_ends(file: IO[bytes], size: int) -> int:
    """Formats keep their index at one end or the other."""
    checksum = zlib.crc32(file.read(END_BYTES))
    file.seek(max(0, size - END_BYTES))
    return zlib.crc32(file.read(), checksum)


def code_state(instance: object) -> str:
    """An instance of a user's class counts as changed when its file does."""
    module = inspect.getmodule(type(instance))
    if (
        module is None
        or module.__name__.startswith(("recolab.", "torch."))
        or not getattr(module, "__file__", "")
    ):
        return ""
    return digest(Path(str(module.__file__)).read_bytes())


def section_sizes() -> dict[str, int]:
    return {
        section: sum(
            file.stat().st_size
            for entry in _entries(section)
            for file in (entry, *entry.rglob("*"))
            if file.is_file()
        )
        for section in SECTIONS
    }


def clear() -> None:
    for entry in (entry for section in SECTIONS for entry in _entries(section)):
        if entry.is_dir():
            shutil.rmtree(entry)
        else:
            entry.unlink(missing_ok=True)


def _entries(section: str) -> list[Path]:
    """Ours only: the user may keep other things in the same folder."""
    return [path for path in (cache_root() / section).glob("*") if ENTRY.fullmatch(path.name)]
