"""The keys of `conf/dataset/juno.yaml`, and the hooks by which the platform reaches JUNO."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal

import polars as pl
from pydantic import AfterValidator, Field, FiniteFloat

from recolab.data.dataset import Detector, Names, Targets
from recolab.detectors.juno import hits
from recolab.detectors.juno.geometry import Geometry, built_in, read_geometry
from recolab.detectors.juno.simulation.settings import (
    LIGHT_M_PER_NS,
    Energy,
    Index,
    NonNegative,
    Share,
    Simulation,
)
from recolab.runtime.errors import InputError
from recolab.runtime.report import Report

if TYPE_CHECKING:
    from recolab.detectors.juno.features.extractor import Extractor
    from recolab.models.bundle import Bundle

AbsolutePath = Annotated[str, AfterValidator(lambda path: str(Path(path).expanduser().absolute()))]


class Juno(Detector):
    """`docs/juno.md` describes each key."""

    version: ClassVar[int] = 1
    file_keys: ClassVar[tuple[str, ...]] = (
        *("geometry", "columns", "units", "check_units"),
        *("time_offset", "max_early_share", "fitted"),
    )
    extraction_keys: ClassVar[tuple[str, ...]] = (
        *file_keys,
        *("dead_channels", "weight_offset", "effective_index"),
    )

    name: str = "juno"
    task: Literal["regression", "classification"] | None = "regression"
    target: Targets = "edep"
    quantity: str | None = "energy"
    unit: str = "MeV"
    group: str | None = "ekin"
    spectators: Names = Field(default=["ekin", "edep_r", "edep_z", "true_pe"])

    geometry: AbsolutePath | None = None
    dead_channels: tuple[int, ...] = ()
    columns: dict[hits.Column, str] = Field(default_factory=dict)
    units: hits.Units = Field(default_factory=hits.Units)
    check_units: bool = True
    time_offset: FiniteFloat = 0.0
    max_early_share: Share = 0.01
    weight_offset: NonNegative = 50.0
    fitted: bool = False
    effective_index: Index = 1.6

    fiducial_radius: float = Field(17.2, ge=0.1, allow_inf_nan=False)
    events: int = Field(40_000, ge=1)
    test_events: int = Field(1_000, ge=0)
    test_energies: tuple[Energy, ...] = (0, 0.1, 0.3, 0.6, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
    simulation_seed: int = Field(0, ge=0)
    simulation: Simulation = Field(default_factory=Simulation)

    @property
    def pmts(self) -> Geometry:
        return read_geometry(Path(self.geometry)) if self.geometry else built_in()

    @property
    def measured(self) -> list[str]:
        return self._features().names

    def geometry_digest(self) -> str:
        return self.pmts.digest

    def hit_columns(self, available: Sequence[str]) -> list[str]:
        features = set(self.measured)
        if set(hits.file_names(self.columns)) & set(available) or not features & set(available):
            hits.check_names(self.columns, available)
            return list(available)
        return []

    def check_table(self, columns: Sequence[str], where: str) -> None:
        if self.fitted and "light" not in columns:
            raise InputError(
                f"{where} lacks the fitted features. Give the hits, or extract with fitted=true.\n"
                "To train on the paper's 91 features alone, use experiment=juno_91."
            )
        if "edep_r" in (self.cuts.get("fiducial") or "") and "edep_r" not in [
            *columns,
            *self.derived,
        ]:
            raise InputError(
                f"The fiducial cut needs the true radius, edep_r, which is not in {where}. Name it "
                "in dataset.columns or dataset.derived, or set dataset.cuts.fiducial=null."
            )

    def event_column(self, schema: pl.Schema) -> str | None:
        ids, event = self.columns.get("pmt_id", "pmt_id"), self.columns.get("event_id", "event_id")
        return event if ids in schema and event in schema and not schema[ids].is_nested() else None

    def extract(self, events: pl.DataFrame) -> pl.DataFrame:
        return self.extract_checked(self.checked_events(events))

    def extract_checked(self, events: pl.DataFrame) -> pl.DataFrame:
        from recolab.detectors.juno.features import sanity

        features, dropped = self._features().table(events, self.units, self.time_offset)
        sanity.check_time_origin(features, dropped, self.max_early_share)
        truth = hits.truth(events, self.units).drop(features.columns, strict=False)
        table = truth.hstack(features) if truth.width else features
        if self.check_units:
            sanity.check_units(table, self.pmts.radii.max())
        return table

    def checked_events(self, frame: pl.DataFrame) -> pl.DataFrame:
        """One row per event under the standard names, known to belong to this geometry."""
        events = hits.standard_events(frame, self.columns)
        if hits.LAYOUT not in events.columns:
            if not self.geometry:
                raise InputError(
                    "These hits need their PMT positions: give --geometry or dataset.geometry.\n"
                    "The built-in layout is made up, and serves only what `recolab simulate` wrote."
                )
        elif events[hits.LAYOUT].cast(pl.Int64, strict=False).ne_missing(self._mark).any():
            raise InputError(
                f"These hits were simulated with another geometry than "
                f"{self.geometry or 'the built-in layout'}. Use the one that they were made with."
            )
        return events

    def simulate(self, first: int, count: int, seed: int) -> Iterator[pl.DataFrame]:
        from recolab.detectors.juno.simulation.simulator import Simulator

        if self.columns or self.units != hits.Units():
            raise InputError(
                "`columns` and `units` describe your own hits: unset them to simulate."
            )
        live = self.pmts.is_live(self.dead_channels)
        simulator = Simulator(self.simulation, self.pmts, live, self.fiducial_radius)
        for chunk in simulator.events(first, count, seed):
            yield chunk.with_columns(pl.lit(self._mark, pl.Int64).alias(hits.LAYOUT))

    def simulation_settings(self) -> dict[str, Any]:
        settings = self.model_dump(mode="json", include={"simulation", "fiducial_radius"})
        return settings | {"types": self.pmts.type_digest}

    def default_paths(self) -> tuple[list[Path], list[Path]]:
        from recolab.data.production import simulated_table

        training = [simulated_table(self, self.events, 2 * self.simulation_seed)]
        if not (count := self.test_events * len(self.test_energies)) or self.test_path:
            return training, []
        test_set = self.simulating(energies=self.test_energies)
        return training, [simulated_table(test_set, count, 2 * self.simulation_seed + 1)]

    def simulating(self, **changes: Any) -> Juno:
        """This detector with other values under `simulation`."""
        return self.model_copy(update={"simulation": Simulation(**vars(self.simulation) | changes)})

    def study(self, bundle: Bundle, tables: dict[str, pl.DataFrame]) -> Report:
        from recolab.detectors.juno.study.report import study

        return study(self, tables)

    @property
    def _mark(self) -> int:
        return int(self.pmts.digest, 16)

    def _features(self) -> Extractor:
        ns_per_m = self.effective_index / LIGHT_M_PER_NS if self.fitted else None
        return _extractor(self.pmts, self.dead_channels, self.weight_offset, ns_per_m)


@lru_cache(maxsize=4)
def _extractor(*settings: Any) -> Extractor:
    from recolab.detectors.juno.features.extractor import Extractor

    return Extractor(*settings)
