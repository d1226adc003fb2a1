"""Whole events, as a table of hits with their truth."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa

from recolab.detectors.juno.geometry import Geometry
from recolab.detectors.juno.simulation.deposit import Scintillator, deposit
from recolab.detectors.juno.simulation.draws import bits_at, direction, poisson, uniform
from recolab.detectors.juno.simulation.optics import Optics, pmt_map, trace
from recolab.detectors.juno.simulation.readout import Readout, read_out, response_tables
from recolab.detectors.juno.simulation.settings import LIGHT_M_PER_NS, Simulation
from recolab.runtime.errors import InputError
from recolab.runtime.kernels import kernel
from recolab.runtime.threads import map_ranges

CHANNELS_PER_CHUNK = 9_000_000  # about 500 events of JUNO
SPHERE_TOLERANCE = 0.02
GAMMA_REACH_M = 1.5
TRUTH = ("ekin", "edep", "edep_x", "edep_y", "edep_z", "edep_r", "true_pe")


class Simulator:
    """An event depends on the settings, the seed and its own number, and on nothing else."""

    def __init__(
        self, setup: Simulation, geometry: Geometry, is_live: np.ndarray, fiducial_radius: float
    ) -> None:
        sphere = float(geometry.radii.mean())
        if (
            np.ptp(geometry.radii) > SPHERE_TOLERANCE * sphere
            or sphere <= setup.scintillator_radius
        ):
            raise InputError(
                f"The simulation needs PMTs on a sphere outside simulation.scintillator_radius = "
                f"{setup.scintillator_radius:g} m; these are at {geometry.radii.min():.2f} to "
                f"{geometry.radii.max():.2f} m."
            )
        self.setup, self.geometry = setup, geometry
        outermost = min(fiducial_radius + GAMMA_REACH_M, setup.scintillator_radius)
        self.volume = (
            (*setup.radius_range, np.inf)
            if setup.radius_range
            else (0.0, outermost, fiducial_radius)
        )
        self.liquid = Scintillator(
            setup.scintillator_radius,
            setup.scintillator_index,
            setup.birks_cm_per_mev,
            setup.cherenkov_yield,
        )
        self.optics = _optics(setup, sphere)
        self.readout = _readout(setup, geometry, is_live)

    def events(self, first: int, count: int, seed: int) -> Iterator[pl.DataFrame]:
        if seed < 0:
            raise InputError(f"The seed must not be negative, but it is {seed}.")
        key = np.random.SeedSequence(seed).generate_state(1, np.uint64)[0]
        size = max(1, CHANNELS_PER_CHUNK // len(self.geometry.ids))
        for start in range(first, first + count, size):
            yield self._chunk(np.arange(start, min(start + size, first + count)), key)

    def _chunk(self, numbers: np.ndarray, key: np.uint64) -> pl.DataFrame:
        parts = map_ranges(lambda a, b: self._table(numbers[a:b], key), len(numbers), grain=4)
        return pl.concat(parts, rechunk=False)

    def _table(self, numbers: np.ndarray, key: np.uint64) -> pl.DataFrame:
        setup, ids = self.setup, self.geometry.ids
        spectra = np.array([(ekin, ekin) for ekin in setup.energies] or [setup.ekin_range])
        room = len(numbers) * len(ids) + 1
        hits = np.empty(room, np.int32), np.empty(room, np.float32), np.empty(room, np.float32)
        offsets = np.zeros(len(numbers) + 1, np.int64)
        truth = np.empty((len(numbers), len(TRUTH)))
        detector = self.liquid, setup.light_yield, self.optics, self.readout
        _simulate(key, numbers, spectra, self.volume, detector, hits, offsets, truth)

        pmt, charge, time = (values[: offsets[-1]] for values in hits)
        if ids[0] != 0 or ids[-1] != len(ids) - 1:
            pmt = np.take(ids, pmt.astype(np.intp))
        lists = {
            name: pl.Series(pa.LargeListArray.from_arrays(offsets, values))
            for name, values in {"pmt_id": pmt, "charge": charge, "time": time}.items()
        }
        table = pl.DataFrame(
            {"event_id": numbers, **lists, **dict(zip(TRUTH, truth.T, strict=True))}
        )
        return table.cast({"true_pe": pl.Int32})


def _optics(setup: Simulation, pmt_sphere: float) -> Optics:
    free_path = 1 / (1 / setup.absorption_length + 1 / setup.scattering_length)
    ns_per_m = setup.group_index_ratio / LIGHT_M_PER_NS
    values = {
        "radius": setup.scintillator_radius,
        "pmt_sphere": pmt_sphere,
        "free_path": free_path,
        "albedo": free_path / setup.scattering_length,
        "water_path": setup.water_absorption_length,
        "index_ratio": setup.scintillator_index / setup.water_index,
        "liquid_ns_per_m": setup.scintillator_index * ns_per_m,
        "water_ns_per_m": setup.water_index * ns_per_m,
    }
    return Optics(**{name: np.float32(value) for name, value in values.items()})


def _readout(setup: Simulation, geometry: Geometry, is_live: np.ndarray) -> Readout:
    covering = _covering(geometry, setup.pmt_radius)
    return Readout(
        np.where(is_live[covering], covering, np.int32(-1)),
        (~geometry.is_hamamatsu).astype(np.uint8),
        is_live.astype(np.uint8),
        *response_tables(setup),
        setup.dark_rate_khz * 1e-6 * setup.dark_noise,
        setup.trigger_pmts,
        setup.trigger_position,
        *setup.window,
    )


@lru_cache(maxsize=2)
def _covering(geometry: Geometry, pmt_radius: float) -> np.ndarray:
    return pmt_map(geometry.positions, pmt_radius)


@kernel(error_model="numpy")
def _simulate(
    key: np.uint64,
    numbers: np.ndarray,
    spectra: np.ndarray,
    volume: tuple[float, float, float],
    detector: tuple[Scintillator, float, Optics, Readout],
    hits: tuple[np.ndarray, np.ndarray, np.ndarray],
    offsets: np.ndarray,
    truth: np.ndarray,
) -> None:
    liquid, light_yield, optics, readout = detector
    inner, outer, fiducial = volume
    stream = np.empty(1, np.uint64)
    for event, number in enumerate(numbers):
        stream[0] = bits_at(key, number)
        low, high = spectra[number % len(spectra), 0], spectra[number % len(spectra), 1]
        ekin = low + (high - low) * uniform(stream)
        while True:  # the fiducial cut, applied before any time is spent on photons
            r = (inner**3 + (outer**3 - inner**3) * uniform(stream)) ** (1 / 3)
            u, v, w = direction(stream)
            sites = deposit(stream, liquid, ekin, (r * u, r * v, r * w))
            edep = x = y = z = 0.0
            for place, energy, _ in sites:
                x, y, z = x + energy * place[0], y + energy * place[1], z + energy * place[2]
                edep += energy
            radius = np.sqrt(x * x + y * y + z * z) / edep
            if radius < fiducial:
                break

        origins, counts = np.empty((len(sites), 3), np.float32), np.empty(len(sites), np.int64)
        for i, (place, _, light) in enumerate(sites):
            origins[i, 0], origins[i, 1], origins[i, 2] = place
            counts[i] = poisson(stream, light * light_yield)
        cells, flights = trace(stream, optics, origins, counts)
        offsets[event + 1], true_pe = read_out(
            stream, readout, cells, flights, hits, offsets[event]
        )
        for i, value in enumerate(
            (ekin, edep, x / edep, y / edep, z / edep, radius, 1.0 * true_pe)
        ):
            truth[event, i] = value
