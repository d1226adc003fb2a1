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


def grid(count: int) -> tuple[Figure, list[Any]]:
    """Many small panels that show shapes. The layout is fixed, since solving it takes seconds."""
    _use_style()
    columns = min(count, 4 if count <= 16 else 5)
    rows = -(-count // columns)
    width, height = 0.4 + 2.8 * columns, 0.7 + 2.1 * rows
    figure = Figure(figsize=(width, height))
    margins = {"left": 0.2 / width, "right": 1 - 0.2 / width, "bottom": 0.65 / height}
    cells = figure.add_gridspec(
        rows, columns, top=1 - 0.3 / height, wspace=0.1, hspace=0.4, **margins
    )
    panels = [figure.add_subplot(cells[index], yticks=[]) for index in range(count)]
    for axes in panels:
        axes.locator_params("x", nbins=4)
        axes.tick_params(labelsize=8, top=False)
    return figure, panels


def mark_bins(axes: Any, bins: Any, column: str) -> None:
    """For points drawn at 0, 1, 2 and so on, one for each row of `low` and `high`."""
    edges = [*bins["low"], bins["high"][-1]]
    axes.set_xticks([n - 0.5 for n in range(len(edges))], [f"{edge:.3g}" for edge in edges])
    axes.set_xlabel(plain(column))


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
