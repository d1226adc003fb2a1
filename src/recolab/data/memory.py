"""Refusing a table that will not fit, before the kernel kills the job without a word."""

import os
from pathlib import Path

from recolab.runtime.errors import InputError

BYTES_PER_VALUE = 10  # the table, a trainer's own copy, and room to build that copy
BYTES_PER_ROW = 150


def memory_limit() -> int:
    """The machine's memory, or less where a container or batch system grants less."""
    limits = [os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")]
    membership = Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else []:
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for level in [group, *group.parents]:
            for file in f"{level}/memory.max", f"memory/{level}/memory.limit_in_bytes":
                path = Path("/sys/fs/cgroup", file)
                if path.exists() and (text := path.read_text().strip()).isdigit():
                    limits.append(int(text))
    return min(limits)


def max_rows(columns: int) -> int:
    return memory_limit() // (BYTES_PER_VALUE * columns + BYTES_PER_ROW)


def check_fits(rows: int, columns: int) -> None:
    needed, limit = rows * (BYTES_PER_VALUE * columns + BYTES_PER_ROW), memory_limit()
    if needed > limit:
        raise InputError(
            f"{rows:,} rows of {columns:,} inputs need about {needed / 1e9:.1f} GB, and "
            f"{limit / 1e9:.1f} GB are available. Use fewer files or inputs, or add dataset.cuts."
        )
