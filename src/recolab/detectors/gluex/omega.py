"""Labels from data alone: the paper's selection of γp → ωp, ω → π⁺π⁻π⁰, π⁰ → γγ."""

from typing import NamedTuple

import numpy as np
import polars as pl

from recolab.detectors.gluex import kinematic_fit
from recolab.detectors.gluex.events import (
    BARREL_COLUMNS,
    Tracks,
    read_lists,
    read_numbers,
    read_particles,
)
from recolab.detectors.gluex.geometry import BEAM_WINDOW, MASS, PI_MINUS, PI_PLUS, PROTON
from recolab.detectors.gluex.jagged import owners, pairs_within
from recolab.detectors.gluex.kinematic_fit import Fits, Particles
from recolab.detectors.gluex.resolutions import Resolutions
from recolab.detectors.gluex.showers import Showers, shower_types

MASS_WINDOW = (0.730, 0.840)
LEAST_CONFIDENCE = 0.05
MAX_PHOTONS = 30  # an event with more is no exclusive ω, and its pairings would fill the memory
TRACKS = (PROTON, PI_PLUS, PI_MINUS)


class BestFits(NamedTuple):
    """The best photon pairing of each event that has one.

    `photons` indexes the showers, and is negative for a photon in the barrel.
    """

    event: np.ndarray
    photons: np.ndarray
    fits: Fits


def fit_events(
    events: pl.DataFrame, tracks: Tracks, showers: Showers, matched: np.ndarray, errors: Resolutions
) -> BestFits:
    """Try every pair of barrel photons and unmatched showers in events with just p, π⁺ and π⁻."""
    beam = read_numbers(events, "beam_energy")
    _, (_, pdg) = read_lists(events, ("track_px", "track_pdg"))
    barrel_offsets, barrel, _ = read_particles(events, BARREL_COLUMNS)

    charged, track_mass = np.full((len(events), len(TRACKS)), -1), np.zeros(len(pdg))
    for slot, species in enumerate(TRACKS):
        charged[owners(tracks.offsets)[pdg == species], slot] = np.flatnonzero(pdg == species)
        track_mass[pdg == species] = MASS[species]
    neutral = np.flatnonzero(~matched)
    photon_event = np.concatenate([showers.event[neutral], owners(barrel_offsets)])
    wanted = (np.diff(tracks.offsets) == len(TRACKS)) & (charged >= 0).all(axis=1)
    wanted &= np.bincount(photon_event, minlength=len(events)) <= MAX_PHOTONS
    wanted &= (beam > BEAM_WINDOW[0]) & (beam < BEAM_WINDOW[1])

    # All particles in one table: showers, barrel photons, tracks and beams.
    energy, distance = showers.energy[neutral], np.linalg.norm(showers.path[neutral], axis=1)
    forward = showers.path[neutral] * (energy / distance)[:, None]
    first_track, first_beam = len(photon_event), len(photon_event) + len(pdg)
    particles = Particles(
        np.concatenate([forward, barrel, tracks.momentum, np.outer(beam[wanted], [0, 0, 1])]),
        np.concatenate([np.zeros(first_track), track_mass, np.zeros(wanted.sum())]),
        np.concatenate(
            [
                errors.of_forward_photons(energy, distance),
                errors.of_barrel_photons(barrel),
                errors.of_tracks(tracks.momentum),
                errors.of_beam(beam[wanted]),
            ]
        ),
    )

    photons = np.flatnonzero(wanted[photon_event])
    photons = photons[np.argsort(photon_event[photons], kind="stable")]
    pairs = photons[np.column_stack(pairs_within(photon_event[photons]))]
    event = photon_event[pairs[:, 0]]
    beams = first_beam + np.cumsum(wanted) - 1
    fits = kinematic_fit.fit(
        particles, np.column_stack([beams[event], first_track + charged[event], pairs])
    )

    converged = np.flatnonzero(np.isfinite(fits.chi2))
    ranked = converged[np.lexsort((fits.chi2[converged], event[converged]))]
    best = ranked[np.diff(event[ranked], prepend=-1) > 0]
    shower_of = np.concatenate([neutral, np.full(len(barrel), -1)])
    return BestFits(event[best], shower_of[pairs[best]], Fits(*(part[best] for part in fits)))


def fit_labels(
    best: BestFits, showers: Showers, matched: np.ndarray, n_events: int
) -> pl.DataFrame:
    """For each shower, its event's fit, and its type if the event passes as an ω."""
    energy, *momentum = best.fits.fitted[:, 2:].sum(axis=1).T
    mass, confidence = np.full(n_events, np.nan), np.zeros(n_events)
    mass[best.event] = np.sqrt(energy**2 - np.square(momentum).sum(axis=0))
    confidence[best.event] = kinematic_fit.confidence_level(best.fits.chi2)
    selected = (confidence > LEAST_CONFIDENCE) & (mass > MASS_WINDOW[0]) & (mass < MASS_WINDOW[1])

    is_photon = np.zeros(len(matched), bool)
    is_photon[best.photons[best.photons >= 0]] = True
    types = pl.Series(shower_types(matched, is_photon))
    return pl.DataFrame(
        {
            "fit_confidence": confidence[showers.event],
            "three_pion_mass": mass[showers.event],
            "kinematic_fit_type": types.scatter(np.flatnonzero(~selected[showers.event]), None),
        }
    )
