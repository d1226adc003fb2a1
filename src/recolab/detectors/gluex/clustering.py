"""Grouping lit blocks into clusters, by the rules of the experiment's reconstruction."""

import math
from typing import NamedTuple

import numpy as np

from recolab.detectors.gluex.events import Hits
from recolab.detectors.gluex.geometry import BLOCK_LENGTH, FACE_Z, GRID, TARGET_Z
from recolab.runtime.kernels import kernel

MAX_ROUNDS = 99
SEED_ENERGY = 0.035
SEED_TIME_WINDOW = 15.0
LEAST_EXPECTED = 1e-6
CORE_RADIUS = 3.696
CORE_REACH = 2.6  # in core widths; further out, even 8 TeV expect less than LEAST_EXPECTED
TAIL_REACH = 25.0
PEAK_RADIUS = 4.0
SETTLED_ENERGY = 0.001
SETTLED_DISTANCE = 0.1

# A cluster in the making: what its seed fixes, its shower profile, and the sums of one round.
_SEED = ("peak", "time", "tail_height")
_PROFILE = ("energy", "x", "y", "cos", "sin", "core_a2", "tail_a", "tail_b")
DRAFT = np.dtype([(name, np.float64) for name in (*_SEED, *_PROFILE, "sum", "sum_x", "sum_y")])


class Clusters(NamedTuple):
    """Cluster `c` holds the hits `members[offsets[c]:offsets[c + 1]]`, by falling energy.

    `shares` is the part of each member's energy that counts towards `energy`, `x` and `y`.
    """

    event: np.ndarray
    energy: np.ndarray
    x: np.ndarray
    y: np.ndarray
    offsets: np.ndarray
    members: np.ndarray
    shares: np.ndarray


def find_clusters(hits: Hits) -> Clusters:
    """All clusters, however small, in the order in which they were seeded."""
    most_hits = int(np.diff(hits.offsets).max(initial=0))
    drafts, shares = np.zeros(most_hits, DRAFT), np.zeros((most_hits, most_hits))
    return Clusters(*_cluster_events(hits, _by_falling_energy(hits), drafts, shares))


@kernel(error_model="numpy")
def _by_falling_energy(hits: Hits) -> np.ndarray:
    """Ties go by block, so that the order of the hits in a file never matters."""
    order = np.empty(len(hits.energy), np.int64)
    for event in range(len(hits.offsets) - 1):
        for hit in range(hits.offsets[event], hits.offsets[event + 1]):
            place, block = hit, hits.row[hit] * GRID + hits.column[hit]
            while place > hits.offsets[event]:
                other = order[place - 1]
                lead = hits.energy[other] - hits.energy[hit]
                if lead > 0 or (lead == 0 and hits.row[other] * GRID + hits.column[other] < block):
                    break
                order[place] = other
                place -= 1
            order[place] = hit
    return order


@kernel(error_model="numpy")
def _cluster_events(hits: Hits, order: np.ndarray, drafts: np.ndarray, shares: np.ndarray) -> tuple:
    n_hits = len(order)
    event_of, offsets = np.empty(n_hits, np.int64), np.zeros(n_hits + 1, np.int64)
    energy, x, y = np.empty(n_hits), np.empty(n_hits), np.empty(n_hits)
    seeded = np.zeros(n_hits, np.int64)  # for a seed, the number of its cluster plus one
    members, member_shares = [0][:0], [0.0][:0]
    found = 0
    for event in range(len(hits.offsets) - 1):
        lit = order[hits.offsets[event] : hits.offsets[event + 1]]
        count = np.int64(0)
        for _ in range(MAX_ROUNDS):
            count = _add_seeds(hits, lit, seeded, drafts, count)
            if not _share_hits(hits, lit, seeded, drafts[:count], shares):
                break
        for cluster in range(count):
            for place in range(len(lit)):
                if shares[place, cluster] > 0:
                    members.append(lit[place])
                    member_shares.append(shares[place, cluster])
            draft = drafts[cluster]
            event_of[found], energy[found] = event, draft.energy
            x[found], y[found] = draft.x, draft.y
            found += 1
            offsets[found] = len(members)
    sums = event_of[:found], energy[:found], x[:found], y[:found]
    return (*sums, offsets[: found + 1], np.array(members), np.array(member_shares))


@kernel(error_model="numpy")
def _add_seeds(
    hits: Hits, lit: np.ndarray, seeded: np.ndarray, drafts: np.ndarray, count: np.int64
) -> np.int64:
    """Start a cluster at each hit with more energy than the others allow. Returns their number."""
    for hit in lit:
        if hits.energy[hit] < SEED_ENERGY:
            break
        if seeded[hit]:
            continue
        allowed = 0.0
        for cluster in range(count):
            allowed += _allowed(drafts[cluster], hits.x[hit], hits.y[hit])
            if hits.energy[hit] <= allowed:
                break
        else:
            draft = drafts[count]
            draft.peak, draft.time = hits.energy[hit], hits.time[hit]
            draft.tail_height = 0.2 + 0.5 * math.log1p(draft.peak)
            _place(draft, hits.energy[hit], hits.x[hit], hits.y[hit])
            count += 1
            seeded[hit] = count
    return count


@kernel(error_model="numpy")
def _share_hits(
    hits: Hits, lit: np.ndarray, seeded: np.ndarray, drafts: np.ndarray, shares: np.ndarray
) -> bool:
    """Divide each hit among the clusters and update them. Returns whether any of them moved."""
    count = len(drafts)
    for cluster in range(count):
        drafts[cluster].sum = drafts[cluster].sum_x = drafts[cluster].sum_y = 0.0
    for place in range(len(lit)):
        hit, total = lit[place], 0.0
        x, y, time, seed_of = hits.x[hit], hits.y[hit], hits.time[hit], seeded[hit] - 1
        for cluster in range(count):
            draft, expected = drafts[cluster], 1.0 * (cluster == seed_of)
            if seed_of < 0 and abs(time - draft.time) < SEED_TIME_WINDOW:
                expected = _expected(draft, x, y)
            shares[place, cluster] = expected
            total += expected
        for cluster in range(count):
            if shares[place, cluster] > 0:
                shares[place, cluster] /= total
                draft, energy = drafts[cluster], shares[place, cluster] * hits.energy[hit]
                draft.sum += energy
                draft.sum_x += energy * x
                draft.sum_y += energy * y
    moved = False
    for cluster in range(count):
        draft = drafts[cluster]
        x, y = draft.sum_x / draft.sum, draft.sum_y / draft.sum
        moved |= abs(draft.sum - draft.energy) > SETTLED_ENERGY
        moved |= (x - draft.x) ** 2 + (y - draft.y) ** 2 > SETTLED_DISTANCE**2
        if draft.sum != draft.energy or x != draft.x or y != draft.y:
            _place(draft, draft.sum, x, y)
    return moved


@kernel(error_model="numpy")
def _place(draft: np.record, energy: float, x: float, y: float) -> None:
    """Set a cluster's profile, which grows radially with the angle of incidence."""
    radius = math.sqrt(x * x + y * y)
    theta = math.atan(radius / (FACE_Z + BLOCK_LENGTH / 2 - TARGET_Z))
    draft.energy, draft.x, draft.y = energy, x, y
    draft.cos, draft.sin = (x / radius, y / radius) if radius > 0 else (1.0, 0.0)
    draft.core_a2 = CORE_RADIUS**2 + (8 * theta) ** 4
    draft.tail_b = 4.5 + 0.9 * math.log(energy + 0.05)
    draft.tail_a = draft.tail_b + (10 * theta) ** 2


@kernel(error_model="numpy")
def _profile(draft: np.record, dx: float, dy: float) -> tuple[float, float]:
    """The exponents of core and tail, the second one squared, at an offset from the centroid."""
    a2, b2 = (dx * draft.cos + dy * draft.sin) ** 2, (dy * draft.cos - dx * draft.sin) ** 2
    core = 0.5 * (a2 / draft.core_a2 + b2 / CORE_RADIUS**2) ** 2
    return min(core, 100.0), a2 / draft.tail_a**2 + b2 / draft.tail_b**2  # underflow is slow


@kernel(error_model="numpy", forceinline=True)
def _expected(draft: np.record, x: float, y: float) -> float:
    dx, dy = x - draft.x, y - draft.y
    if dx * dx + dy * dy > CORE_REACH**2 * draft.core_a2:
        return 0.0
    expected = draft.energy * math.exp(-_profile(draft, dx, dy)[0])
    return expected if expected > LEAST_EXPECTED else 0.0


@kernel(error_model="numpy", forceinline=True)
def _allowed(draft: np.record, x: float, y: float) -> float:
    dx, dy = x - draft.x, y - draft.y
    if dx * dx + dy * dy > TAIL_REACH**2:
        return 0.0
    core, tail = _profile(draft, dx, dy)
    allowed = 2 * draft.peak * math.exp(-core) + draft.tail_height * math.exp(-math.sqrt(tail))
    return max(allowed, draft.peak) if dx * dx + dy * dy <= PEAK_RADIUS**2 else allowed
