"""What an evaluation or a detector's study hands back."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure

Series = list[tuple[int, float]]


@dataclass(frozen=True)
class Report:
    """Metrics and series go to MLflow; tables become CSV files and figures PNG files."""

    metrics: dict[str, float] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    figures: dict[str, Figure] = field(default_factory=dict)

    def __or__(self, other: Report) -> Report:
        return Report(**{part: value | vars(other)[part] for part, value in vars(self).items()})

    def under(self, prefix: str) -> Report:
        """The same report with `prefix/` before every name."""
        return Report(
            **{
                part: {f"{prefix}/{name}": value for name, value in entries.items()}
                for part, entries in vars(self).items()
            }
        )
