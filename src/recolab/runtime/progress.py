"""Progress bars and notes, all on stderr."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def listed(items: Iterable[str], separator: str = ", ", limit: int = 30) -> str:
    """
    >>> listed("abcd", limit=2)
    'a, b and 2 more'
    """
    names = list(items)
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return separator.join(names[:limit]) + more


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function that advances a bar. Outside a terminal nothing is drawn."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return

    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=_console(), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(description), total=total)
        yield lambda steps: bar.advance(task, steps)


@cache
def _console() -> Any:
    """Bars nest only if they share a console."""
    from rich.console import Console

    return Console(stderr=True)
