"""Results on stdout, as a table or as JSON."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

OVER_FOLDS = ("_mean", "_std")


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    # Text keeps names from being read as markup; a pipe gets whole lines.
    columns = (Column(Text(name), overflow="fold") for name in header)
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    if title:
        console.print(Text(title, "bold"))
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_json(value: Any) -> None:
    """JSON has no NaN, so a figure that could not be measured is null."""
    print(json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None), indent=1))


def with_error(
    metrics: Mapping[str, float], name: str, parts: tuple[str, str] = ("", "_error")
) -> str:
    """The value to the second digit of its error. `parts` end the names of the two.

    >>> with_error({"auc": 0.77123, "auc_error": 0.0086}, "auc")
    '0.7712 ± 0.0086'
    """
    value, error = (metrics.get(name + part, math.nan) for part in parts)
    if not math.isfinite(value):
        return "-"
    if not 1e-7 < error < 1e7:
        return f"{value:.4g}"
    digits = max(0, 1 - math.floor(math.log10(error)))
    return f"{value:.{digits}f} ± {error:.{digits}f}"
