"""The errors that recolab raises on purpose."""

import difflib
from collections.abc import Iterable

from recolab.runtime.progress import listed


class RecolabError(Exception):
    """A failure whose message says all that the user needs."""

    exit_status = 1


class InputError(RecolabError):
    """A bad config, argument or file."""

    exit_status = 2


def unknown(kind: str, name: object, known: Iterable[object], where: str = "") -> InputError:
    """The error for a name that does not exist, listing those that do, the likeliest first.

    >>> print(unknown("column", "enrgy", ["x", "energy"], "a.csv"))
    No column 'enrgy' in a.csv. Available: energy, x
    """

    def likeness(candidate: str) -> float:
        return difflib.SequenceMatcher(None, str(name).lower(), candidate.lower()).ratio()

    names = sorted(map(str, known), key=likeness, reverse=True)
    place = f" in {where}" if where else ""
    return InputError(f"No {kind} {name!r}{place}. Available: {listed(names) or 'none'}")
