"""Where a table lies: a local path, or an address that fsspec opens."""

import glob
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any
from urllib.parse import unquote, urlsplit

from recolab.io.cache import cache_path, checksum_of_ends, file_state
from recolab.runtime.errors import InputError
from recolab.runtime.files import atomic
from recolab.runtime.secrets import without_secrets

ADDRESS = re.compile(r"[a-z][a-z0-9+]+://", re.IGNORECASE)


@dataclass(frozen=True)
class Remote:
    """The part of `Path` that readers use. `copy` is for a server that sends only whole files."""

    address: str = field(repr=False)
    size: int
    copy: Path | None = None

    def __str__(self) -> str:
        return without_secrets(self.address)

    @property
    def name(self) -> str:
        return PurePosixPath(unquote(urlsplit(self.address).path)).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    def is_dir(self) -> bool:
        return False

    def open(self, mode: str) -> IO[Any]:
        if self.copy:
            return self.copy.open(mode)
        system, path = _file_system(self.address)
        return system.open(path, mode)


Location = Path | Remote


def is_remote(text: object) -> bool:
    return isinstance(text, str) and bool(ADDRESS.match(text))


def locate(given: Location | str) -> Location:
    if isinstance(given, Remote):
        return given
    if not is_remote(given):
        if not (path := Path(given).expanduser()).exists():
            raise InputError(f"No such file: {path}")
        return path
    with _reaching(address := str(given)):
        system, inner = _file_system(address)
        facts = system.info(inner)
        if _serves_ranges(system, inner, facts["size"]):
            return Remote(address, facts["size"])
        # Without a mark of its version, a file may have changed since the last copy.
        copy = cache_path("downloads", address, facts, suffix=".copy")
        if not (copy.exists() and facts.keys() & {"ETag", "Last-Modified"}):
            with atomic(copy) as draft:
                system.get_file(inner, str(draft))
        return Remote(address, copy.stat().st_size, copy)


def expand(patterns: Iterable[Path | str]) -> list[Location]:
    """The files meant by names and globs. A name that exists is never read as a glob."""
    paths: list[Location] = []
    for pattern in patterns:
        if not (found := _matches(pattern)):
            raise InputError(f"No such file: {without_secrets(str(pattern))}")
        paths += map(locate, sorted(found))
    seen = set()
    for path in paths:
        if (known := path.resolve() if isinstance(path, Path) else path) in seen:
            raise InputError(f"{path} is listed twice, so its rows would count twice.")
        seen.add(known)
    return paths


def size_of(path: Location) -> int:
    return path.stat().st_size if isinstance(path, Path) else path.size


def state_of(path: Location) -> list[object]:
    """Changes whenever the file does."""
    if isinstance(path, Path):
        return file_state(path)
    with path.open("rb") as file:
        return [str(path), path.size, checksum_of_ends(file, path.size)]


def _matches(pattern: Path | str) -> list[str]:
    if not is_remote(pattern):
        path = Path(pattern).expanduser()
        return [str(path)] if path.exists() else glob.glob(str(path), recursive=True)  # noqa: PTH207
    if "*" not in (address := str(pattern)):
        return [address]
    with _reaching(address):
        system, inner = _file_system(address)
        server = address.removesuffix(inner)
        return [server + found for found in system.glob(inner)]


def _file_system(address: str) -> tuple[Any, str]:
    import fsspec

    return fsspec.url_to_fs(address)


def _serves_ranges(system: Any, path: str, size: int | None) -> bool:
    """Asked without the body, which would be the whole file."""
    if "http" not in system.protocol:
        return True
    try:
        with system.open(path, "rb", cache_type="none") as file:
            file.seek(1)
            return bool(size and file.read(1))
    except ValueError:  # fsspec's answer where the server ignores the range
        return False


@contextmanager
def _reaching(address: str) -> Iterator[None]:
    shown = without_secrets(address)
    try:
        yield
    except InputError:
        raise
    except ImportError as error:
        package = "recolab[xrootd]" if address.startswith("root") else f"its driver: {error}"
        raise InputError(f"To read {shown}, install {package}") from error
    except Exception as error:
        reason = without_secrets(" ".join(str(error.__cause__ or error).split()))[:200]
        raise InputError(f"Cannot fetch {shown} ({reason})") from error
