"""Where the PMTs are: read from a file, or the simulator's own layout."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path

import numpy as np
import polars as pl

from recolab.io.opening import open_source
from recolab.runtime.errors import InputError, unknown

UNITS_PER_METRE = {"m": 1.0, "mm": 1000.0}
PLAUSIBLE_SIZE_M = (0.1, 200.0)

PMT_COUNT = 17_612
PMT_SPHERE_M = 19.434
HAMAMATSU_SHARE = 0.28
# PMT density against cos θ. Supports thin out the bottom, and the chimney the top.
DENSITY = {-1.0: 0.77, -0.85: 0.89, -0.5: 0.98, -0.3: 1.0, 0.8: 1.0, 0.97: 0.96, 1.0: 0.82}


@dataclass(frozen=True, eq=False)
class Geometry:
    """PMTs in the order of their ids. Positions are in metres, of shape (PMTs, 3)."""

    ids: np.ndarray
    positions: np.ndarray
    is_hamamatsu: np.ndarray

    @cached_property
    def digest(self) -> str:
        """A hash of the ids and of the positions to 0.1 mm, whatever the file's order and unit."""
        steps = np.floor(self.positions * 1e4 + 0.4321)  # tables are full of exact halves
        content = np.column_stack([self.ids, steps.astype(np.int64)]).astype("<i8")
        return hashlib.sha256(content.tobytes()).hexdigest()[:12]

    @cached_property
    def type_digest(self) -> str:
        """PMT types matter to the simulation alone."""
        return hashlib.sha256(self.is_hamamatsu.tobytes()).hexdigest()[:12]

    @cached_property
    def radii(self) -> np.ndarray:
        return np.linalg.norm(self.positions, axis=1)

    def is_live(self, dead: Sequence[int]) -> np.ndarray:
        if strangers := set(dead).difference(self.ids.tolist()):
            raise InputError(f"dead_channels has the unknown PMT id {min(strangers)}.")
        if len(set(dead)) == len(self.ids):
            raise InputError("dead_channels lists every PMT.")
        return ~np.isin(self.ids, dead)


@cache
def built_in() -> Geometry:
    """A golden-angle spiral with JUNO's PMT count and radius. It is not the real table."""
    ids = np.arange(PMT_COUNT)
    grid = np.linspace(1, -1, 4001)
    below = np.cumsum(np.interp(grid, list(DENSITY), list(DENSITY.values())))
    z = np.interp((ids + 0.5) / PMT_COUNT, (below - below[0]) / (below[-1] - below[0]), grid)
    phi = ids * np.pi * (3 - np.sqrt(5))
    rho = np.sqrt(1 - z * z)
    positions = PMT_SPHERE_M * np.column_stack([rho * np.cos(phi), rho * np.sin(phi), z])
    return Geometry(ids, positions.round(4), ids * np.sqrt(2) % 1 < HAMAMATSU_SHARE)


def read_geometry(path: Path) -> Geometry:
    """Read `pmt_id` with `x_m, y_m, z_m` or `x_mm, y_mm, z_mm`, and optionally `is_hamamatsu`."""
    if not path.is_file():
        raise InputError(f"The geometry file {path} does not exist.")
    status = path.stat()
    return _read(path.resolve(), (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=4)
def _read(path: Path, _revision: tuple[int, int]) -> Geometry:
    source = open_source(path)
    unit = "mm" if "x_mm" in source.schema else "m"
    axes = [f"{axis}_{unit}" for axis in "xyz"]
    names = ["pmt_id", *axes, *(["is_hamamatsu"] if "is_hamamatsu" in source.schema else [])]
    for name in names:
        if name not in source.schema:
            raise unknown("column", name, source.schema, f"the geometry {path}")
    table = source.read(names).sort("pmt_id")
    if table.is_empty():
        raise InputError(f"The geometry {path} lists no PMT.")
    _check_values(table, path)

    geometry = Geometry(
        table["pmt_id"].cast(pl.Int64).to_numpy(),
        table.select(axes).cast(pl.Float64).to_numpy(order="c") / UNITS_PER_METRE[unit],
        table.get_column("is_hamamatsu", default=pl.zeros(table.height, eager=True)).to_numpy() > 0,
    )
    if not PLAUSIBLE_SIZE_M[0] <= geometry.radii.max() <= PLAUSIBLE_SIZE_M[1]:
        raise InputError(
            f"The PMTs of {path} reach {geometry.radii.max():g} m from the centre. "
            f"Are {', '.join(axes)} really in {unit}?"
        )
    return geometry


def _check_values(table: pl.DataFrame, path: Path) -> None:
    for column in table:
        if not column.cast(pl.Float64, strict=False).is_finite().all(ignore_nulls=False):
            raise InputError(f"Column {column.name!r} of {path} must hold a number in every row.")
    ids = table["pmt_id"]
    if not (ids == ids.cast(pl.Int64, strict=False)).all(ignore_nulls=False):
        raise InputError(f"Column 'pmt_id' of {path} must hold whole numbers.")
    if ids.is_duplicated().any():
        raise InputError(f"PMT id {ids.filter(ids.is_duplicated())[0]} is twice in {path}.")
