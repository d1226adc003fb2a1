"""From arriving photons to each PMT's charge and first-hit time, in a triggered window."""

from typing import NamedTuple

import numpy as np

from recolab.detectors.juno.simulation.draws import bits_at, poisson, reserve, uniform
from recolab.detectors.juno.simulation.settings import Simulation
from recolab.runtime.kernels import kernel

QUANTILE_BITS = 12
QUANTILES = 2**QUANTILE_BITS
TICK_NS = 16.0
COINCIDENCE_TICKS = 5
TRIGGER_TICKS = 40  # how long after the event the trigger may still come
NEVER = np.float32(np.inf)


class Readout(NamedTuple):
    """`delay`, `jitter` and `charge` are quantiles to draw from, the last two by PMT type."""

    pmt_of_cell: np.ndarray
    is_nnvt: np.ndarray
    is_live: np.ndarray
    delay: np.ndarray
    jitter: np.ndarray
    charge: np.ndarray
    dark_per_ns: float
    trigger_pmts: int
    trigger_position: float
    opens: float
    closes: float


def response_tables(setup: Simulation) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The quantiles of the emission delay, the transit-time spread and one p.e.'s charge."""
    t = np.geomspace(1e-4, 20 * max(setup.decay_times), 4000)
    rates = 1 / np.array(setup.decay_times)
    delay = _quantiles(t, np.exp(-np.outer(t, rates)) @ (rates * setup.decay_weights))

    pull = np.linspace(-6, 6, 4000)
    spreads = np.multiply(setup.time_spread_ns, setup.time_spread)
    jitter = np.outer(spreads, _quantiles(pull, np.exp(-(pull**2) / 2)))

    q = np.linspace(0, 40, 8000) * setup.charge_peak
    peak = np.exp(-(((q - setup.charge_peak) / setup.charge_width) ** 2) / 2)
    tail = np.exp(-q / setup.charge_tail_length) * (q > setup.charge_peak)
    charge = [
        _quantiles(q, (1 - share) * peak / peak.sum() + share * tail / tail.sum())
        for share in setup.charge_tail_share
    ]
    return delay.astype(np.float32), jitter.astype(np.float32), np.array(charge, np.float32)


def _quantiles(grid: np.ndarray, density: np.ndarray) -> np.ndarray:
    below = np.append(0, np.cumsum((density[1:] + density[:-1]) * np.diff(grid)))
    return np.interp((np.arange(QUANTILES) + 0.5) / QUANTILES, below / below[-1], grid)


@kernel()
def photoelectrons(
    stream: np.ndarray, readout: Readout, cells: np.ndarray, flights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Each p.e.'s PMT, charge and time since the event, and how many come before the dark ones."""
    earliest = readout.opens - readout.trigger_position - COINCIDENCE_TICKS * TICK_NS
    span = readout.closes - readout.trigger_position + TRIGGER_TICKS * TICK_NS - earliest
    dark = poisson(stream, readout.dark_per_ns * span * len(readout.is_live))
    pmts, times = np.empty(len(cells) + dark, np.uint32), np.empty(len(cells) + dark, np.float32)

    signal = np.uint64(0)
    for i in range(len(cells)):
        pmt = readout.pmt_of_cell[np.uint32(cells[i])]
        pmts[signal], times[signal] = pmt, flights[i]
        signal += np.uint64(pmt >= 0)
    count = np.int64(signal)
    for _ in range(dark):
        pmts[count] = int(uniform(stream) * len(readout.is_live))
        times[count] = earliest + uniform(stream) * span
        count += readout.is_live[pmts[count]]

    charges = np.empty(count, np.float32)
    counter, mask = reserve(stream, count), np.uint64(QUANTILES - 1)
    for i in range(count):
        bits, kind = bits_at(counter, i), readout.is_nnvt[pmts[i]]
        charges[i] = readout.charge[kind, bits & mask]
        times[i] += readout.jitter[kind, (bits >> np.uint64(16)) & mask]
        if i < np.int64(signal):
            times[i] += readout.delay[(bits >> np.uint64(32)) & mask]
    return pmts[:count], charges, times[:count], int(np.int64(signal))


@kernel()
def trigger_time(
    stream: np.ndarray, readout: Readout, pmts: np.ndarray, times: np.ndarray
) -> float:
    """The first tick of a free-running clock at which enough PMTs have just fired, or infinity."""
    start = np.float32(-(COINCIDENCE_TICKS + uniform(stream)) * TICK_NS)
    ticks = COINCIDENCE_TICKS + TRIGGER_TICKS
    fired_in = np.zeros(len(readout.is_live), np.uint64)  # a bit for each tick
    for i in range(len(pmts)):
        tick = min(max((times[i] - start) * np.float32(1 / TICK_NS) + 1, 0), ticks + 1)
        fired_in[pmts[i]] |= np.uint64(1) << np.uint64(np.int32(tick))
    for tick in range(COINCIDENCE_TICKS, ticks + 1):
        recent = np.uint64((2**COINCIDENCE_TICKS - 1) << (tick + 1 - COINCIDENCE_TICKS))
        fired = 0
        for pmt in range(len(fired_in)):
            fired += (fired_in[pmt] & recent) != 0
        if fired >= readout.trigger_pmts:
            return float(start + tick * TICK_NS)
    return np.inf


@kernel()
def read_out(
    stream: np.ndarray,
    readout: Readout,
    cells: np.ndarray,
    flights: np.ndarray,
    hits: tuple[np.ndarray, np.ndarray, np.ndarray],
    written: int,
) -> tuple[int, int]:
    """Append the fired PMTs to `hits`. Return its new length and the true p.e. in the window."""
    pmts, charges, times, signal = photoelectrons(stream, readout, cells, flights)
    shift = np.float32(readout.trigger_position - trigger_time(stream, readout, pmts, times))
    opens, closes = np.float32(readout.opens), np.float32(readout.closes)
    total = np.zeros(len(readout.is_live), np.float32)
    first = np.full(len(readout.is_live), NEVER, np.float32)
    true_pe = 0
    for i in range(len(pmts)):
        time = times[i] + shift
        if opens <= time < closes:
            total[pmts[i]] += charges[i]
            first[pmts[i]] = min(first[pmts[i]], time)
            true_pe += i < signal

    end = np.uint64(written)
    for pmt in range(len(first)):
        hits[0][end], hits[1][end], hits[2][end] = pmt, total[pmt], first[pmt]
        end += np.uint64(first[pmt] < NEVER)
    return int(np.int64(end)), true_pe
