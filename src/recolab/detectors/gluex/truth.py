"""Labels from simulation truth."""

import numpy as np
import polars as pl

from recolab.detectors.gluex.events import (
    ACCIDENTAL,
    PRIMARY_COLUMNS,
    Hits,
    read_lists,
    read_particles,
    refuse,
)
from recolab.detectors.gluex.geometry import PHOTON
from recolab.detectors.gluex.jagged import owners
from recolab.detectors.gluex.showers import SIGNAL, Showers, shower_types

FRAGMENT_MISMATCH = 0.4


def truth_labels(
    events: pl.DataFrame, hits: Hits, showers: Showers, matched: np.ndarray
) -> pl.DataFrame:
    """For each shower, its type by the primary that gave most of its energy.

    A Type 0 shower is a fragment if its energy misses that of its photon by more than 40%.
    """
    offsets, momentum, (pdg,) = read_particles(events, PRIMARY_COLUMNS)
    _, (_, index) = read_lists(events, ("hit_row", "hit_primary"))
    event = owners(hits.offsets)
    unknown = (index < ACCIDENTAL) | (index >= np.diff(offsets)[event]) | (index != np.rint(index))
    refuse(events, event[unknown], "hit_primary is not an index into mc_pdg")

    source = ACCIDENTAL + _largest_source(showers, hits, index.astype(np.int64) - ACCIDENTAL)
    primary = np.where(source == ACCIDENTAL, len(pdg), offsets[showers.event] + source)
    pdg, momentum = np.append(pdg, 0), np.vstack([momentum, np.full(3, np.nan)])
    types = shower_types(matched, pdg[primary] == PHOTON)
    true_momentum = np.linalg.norm(momentum, axis=1)[primary]
    mismeasured = np.abs(showers.energy / true_momentum - 1) > FRAGMENT_MISMATCH
    return pl.DataFrame(
        {
            "truth_type": types,
            "is_fragment": (types == SIGNAL) & mismeasured,
            **dict(zip(("true_px", "true_py", "true_pz"), momentum[primary].T, strict=True)),
        }
    )


def _largest_source(showers: Showers, hits: Hits, source_of_hit: np.ndarray) -> np.ndarray:
    count, sources = len(showers.event), source_of_hit.max(initial=0) + 1
    cell = owners(showers.offsets) * sources + source_of_hit[showers.members]
    energy = np.bincount(cell, hits.energy[showers.members] * showers.shares, count * sources)
    return energy.reshape(count, sources).argmax(axis=1)
