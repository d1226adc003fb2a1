"""The look that all plots share. Figures are made without pyplot, so none is global."""

from functools import cache
from typing import Any

from matplotlib import rcParams
from matplotlib.figure import Figure


def canvas(rows: int = 1, columns: int = 1, *, ratio: bool = False) -> tuple[Figure, Any]:
    """A figure and its axes, as `plt.subplots` gives them. `ratio` adds a low panel beneath."""
    _use_style()
    if ratio:
        figure = Figure(figsize=(6.4, 6), layout="constrained")
        return figure, figure.subplots(2, sharex=True, height_ratios=[3, 1.2])
    width, height = (6.4, 4.8) if rows * columns == 1 else (4.0, 3.1)
    figure = Figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns)


def plain(text: str) -> str:
    """A user's text, kept from being read as a formula."""
    return text.replace("$", r"\$")


@cache
def _use_style() -> None:
    rcParams.update(
        {
            "xtick.direction": "in",
            "ytick.direction": "in",
            "xtick.top": True,
            "ytick.right": True,
            "legend.frameon": False,
        }
    )
