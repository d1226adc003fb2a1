"""GlueX's forward calorimeter as a dataset of showers."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import polars as pl
from pydantic import Field, field_validator, model_validator

from recolab.data.dataset import Detector, Label, Names
from recolab.detectors.gluex.events import FIT_COLUMNS, HIT_COLUMNS, SHOWER_COLUMNS, TRUTH_COLUMNS
from recolab.detectors.gluex.resolutions import Resolutions
from recolab.detectors.gluex.shape import BLOCK_LISTS, SHAPE
from recolab.detectors.gluex.showers import CHARGED, SIGNAL, EnergyCorrection
from recolab.detectors.gluex.simulation.imperfections import Imperfections
from recolab.detectors.gluex.table import shower_table
from recolab.detectors.gluex.variables import EIGHT
from recolab.runtime.errors import InputError, unknown
from recolab.runtime.report import Report
from recolab.runtime.threads import map_ranges

if TYPE_CHECKING:
    from recolab.models.bundle import Bundle

SAMPLE = Path(__file__).parent / "sample"
EVENTS_PER_THREAD = 1000
LABELS = ("truth_type", "kinematic_fit_type")


def _unmatched(label: str) -> str:
    return f"{label} != {CHARGED}"


class GlueX(Detector):
    """Photons (Type 0) against split-offs (Type 2). `docs/gluex_reference.md` has the keys."""

    version: ClassVar[int] = 2
    extraction_keys: ClassVar[tuple[str, ...]] = ("energy_correction", "resolutions", "blocks")
    file_keys: ClassVar[tuple[str, ...]] = ("blocks",)
    events_per_shard: ClassVar[int] = 5000

    name: str = "gluex"
    task: Literal["regression", "classification"] | None = "classification"
    signal: Label = str(SIGNAL)
    event_id: Names | None = Field(default_factory=lambda: ["event_id"])
    spectators: Names = Field(default_factory=lambda: ["event_id", "is_fragment", *LABELS])
    spectator_bins: dict[str, list[float]] = Field(
        default_factory=lambda: {
            "energy": [0.05, 0.25, 0.5, 1.0, 2.0, 9.0],
            "track_distance": [0.0, 20.0, 40.0, 80.0, 250.0],
        }
    )

    labels: Literal["truth", "kinematic_fit"] = "truth"
    energy_correction: EnergyCorrection = Field(default_factory=EnergyCorrection)
    resolutions: Resolutions = Field(default_factory=Resolutions)
    blocks: bool = False
    imperfections: Imperfections = Field(default_factory=Imperfections)
    reaction: Literal["omega", "mixed"] = "omega"
    geant4_config: str = "geant4-config"
    inclusive_path: str | None = None
    comparison_path: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _learn_from_labels(cls, values: dict[str, Any]) -> dict[str, Any]:
        """The cut drops Type 1, and with it the showers that the ω selection leaves unlabelled."""
        label = f"{values.get('labels', 'truth')}_type"
        cuts, target = dict(values.get("cuts") or {}), values.get("target")
        # A saved config spells out what followed from the labels that it was saved with.
        if target in LABELS and target != label and cuts.get("unmatched") == _unmatched(target):
            del cuts["unmatched"]
            target = label
        cuts = {"unmatched": _unmatched(label)} | cuts
        return values | {"target": target or label, "cuts": cuts}

    @field_validator("spectators")
    @classmethod
    def _keep_labels(cls, names: list[str]) -> list[str]:
        """The studies read both."""
        return list(dict.fromkeys([*names, *LABELS]))

    @property
    def measured(self) -> list[str]:
        return [*EIGHT, *SHAPE]

    def default_paths(self) -> tuple[list[Path], list[Path]]:
        return [SAMPLE / "omega.parquet"], []

    def check_table(self, columns: Sequence[str], where: str) -> None:
        if self.target == "truth_type" and self.target not in columns:
            raise InputError(
                f"There are no truth labels in {where}; they need {', '.join(TRUTH_COLUMNS)}.\n"
                "For measured data, set dataset.labels=kinematic_fit."
            )

        if self.blocks and BLOCK_LISTS[0] not in columns:
            raise InputError(
                f"{where} lacks the showers' blocks. Give the events, extract with blocks=true, or "
                "use experiment=gluex_shapes."
            )

    def hit_columns(self, available: Sequence[str]) -> list[str]:
        if not set(HIT_COLUMNS) & set(available):
            return []
        for name in SHOWER_COLUMNS + (FIT_COLUMNS if self.labels == "kinematic_fit" else ()):
            if name not in available:
                raise unknown("column", name, available, "the events")
        return [name for name in SHOWER_COLUMNS + FIT_COLUMNS + TRUTH_COLUMNS if name in available]

    def extract(self, events: pl.DataFrame) -> pl.DataFrame:
        def part(start: int, stop: int) -> pl.DataFrame:
            return shower_table(
                events[start:stop], self.energy_correction, self.resolutions, self.blocks
            )

        return pl.concat(map_ranges(part, len(events), EVENTS_PER_THREAD))

    def simulate(self, first: int, count: int, seed: int) -> Iterator[pl.DataFrame]:
        from recolab.detectors.gluex.simulation.events import simulate

        numbers = range(first, first + count)
        return simulate(
            self.reaction, numbers, seed, self.resolutions, self.imperfections, self.geant4_config
        )

    def simulation_settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include={"reaction", "resolutions", "imperfections"})

    def study(self, bundle: Bundle, tables: dict[str, pl.DataFrame]) -> Report:
        from recolab.detectors.gluex.study.report import study

        inclusive = self.inclusive_path or SAMPLE / "mixed.parquet"
        comparison = self.comparison_path or SAMPLE / "omega_second.parquet"
        return study(self, bundle, tables, inclusive, comparison)
