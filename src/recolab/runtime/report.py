"""What an evaluation or a detector's study hands back."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from recolab.runtime.files import DISK_FULL
from recolab.runtime.progress import note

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
        return self.renamed(prefix=f"{prefix}/")

    def renamed(self, prefix: str = "", suffix: str = "") -> Report:
        return Report(
            **{
                part: {f"{prefix}{name}{suffix}": value for name, value in entries.items()}
                for part, entries in vars(self).items()
            }
        )


@contextmanager
def expendable(name: str, failures: list[str] | None = None) -> Iterator[None]:
    """For a study or a plot: its failure is told, and costs no trained model."""
    try:
        yield
    except Exception as error:
        if getattr(error, "errno", None) in DISK_FULL:
            raise
        reason = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        note(f"Left out, because it failed: {name}. {reason}")
        if failures is not None:
            failures.append(f"{name}\n{traceback.format_exc()}")
