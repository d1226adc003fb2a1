"""What the studies need of the detector, which imports them."""

from typing import Protocol

import polars as pl

from recolab.detectors.juno.geometry import Geometry
from recolab.detectors.juno.hits import Units


class Sphere(Protocol):
    units: Units
    time_offset: float
    dead_channels: tuple[int, ...]

    @property
    def pmts(self) -> Geometry: ...

    def checked_events(self, frame: pl.DataFrame) -> pl.DataFrame: ...

    def extract_checked(self, events: pl.DataFrame) -> pl.DataFrame: ...
