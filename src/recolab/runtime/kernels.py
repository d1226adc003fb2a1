"""numba kernels that may be called from any thread, and that are never loaded stale."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit

from recolab.runtime.files import digest

IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """`njit` without the GIL, cached on disk.

    numba compiles callees and constants into a kernel but watches only the kernel's own file. So
    the name that it is cached under gets a hash of all the package's files that its module imports.
    """

    def compiled(function: Callable[..., Any]) -> Any:
        path = Path(function.__code__.co_filename)
        root = path.parents[function.__module__.count(".")]
        function.__qualname__ += f"_{_sources_digest(path, root)}"
        return njit(cache=True, nogil=True, **options)(function)

    return compiled


@cache
def _sources_digest(path: Path, root: Path) -> str:
    texts, waiting = {}, [path]
    while waiting:
        file = waiting.pop()
        if file not in texts and file.is_file():
            texts[file] = file.read_text(encoding="utf-8")
            for module, names in IMPORT.findall(texts[file]):
                place = root.joinpath(*module.split("."))
                waiting += [place.with_suffix(".py")]
                waiting += [place / f"{name}.py" for name in re.findall(r"\w+", names)]
    return digest(sorted(texts.values()))[:8]


@kernel()
def _start_numba() -> None:
    """numba fills its tables in its first call, which two threads at once leave half filled."""


_start_numba()
