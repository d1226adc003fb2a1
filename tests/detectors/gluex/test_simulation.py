import shutil
import sys

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import stats

from recolab.detectors.gluex import GlueX
from recolab.detectors.gluex.detector import SAMPLE
from recolab.detectors.gluex.geometry import MASS
from recolab.detectors.gluex.resolutions import Resolutions
from recolab.detectors.gluex.simulation.imperfections import Imperfections
from recolab.detectors.gluex.simulation.reactions import REACTIONS, decay, generate
from recolab.detectors.gluex.simulation.response import SCHEMA, impact, measure
from recolab.detectors.gluex.simulation.transport import BLOCKS, Light, transport
from recolab.runtime.errors import InputError, RecolabError

PERFECT = Imperfections(**dict.fromkeys(Imperfections.model_fields, 0))


@pytest.mark.parametrize("reaction", REACTIONS)
def test_reactions_conserve_four_momentum_and_match_the_sample(reaction):
    random = np.random.default_rng(0)
    events = [generate(REACTIONS[reaction], random) for _ in range(600)]
    for event in events:
        energy = np.hypot(np.linalg.norm(event.momentum, axis=1), [MASS[p] for p in event.pdg])
        assert energy.sum() == pytest.approx(event.beam_energy + MASS[2212])
        assert event.momentum.sum(axis=0) == pytest.approx([0, 0, event.beam_energy], abs=1e-9)
    sample = pl.read_parquet(SAMPLE / f"{reaction}.parquet", columns=["mc_px", "mc_pz"])
    for axis, name in (0, "mc_px"), (2, "mc_pz"):
        for particle in 0, 1, -1:
            ours = [event.momentum[particle, axis] for event in events]
            assert stats.ks_2samp(ours, sample[name].list.get(particle)).pvalue > 0.001


def test_three_massless_daughters_fill_the_dalitz_plot_evenly():
    random = np.random.default_rng(0)
    decays = np.array(
        [decay(np.array([2.0, 0, 0, 0]), [0, 1e-3, 1e-3], random) for _ in range(800)]
    )
    for energies in decays[:, :, 0].T:  # then each energy has the density 2E on (0, 1)
        assert stats.kstest(energies**2, "uniform").pvalue > 0.001


def test_the_samples_tracks_miss_their_extrapolation_by_the_set_errors(omega_events):
    names = [f"track_{name}" for name in ("pdg", "px", "py", "pz", "x", "y", "time")]
    tracks = omega_events[:1500].select("vertex_z", *names).explode(names).drop_nans()
    misses = [np.subtract(row[3:], impact(pdg, row[:3], z)) for z, pdg, *row in tracks.iter_rows()]
    assert np.mean(misses, axis=0) == pytest.approx([0, 0, 0], abs=0.04)
    assert np.std(misses, axis=0) == pytest.approx([0.5, 0.5, 0.2], rel=0.06)


def responses(count, **flaws):
    """For events in which every block has 1 GeV at 20 ns."""
    random, size = np.random.default_rng(0), len(BLOCKS)
    light = Light(*BLOCKS.T, np.full(size, 106.8), np.full(size, 20.0), np.zeros(size, int))
    truth, settings = generate(REACTIONS["omega"], random), Imperfections(**dict(PERFECT) | flaws)
    rows = [measure(truth, light, Resolutions(), settings, random) for _ in range(count)]
    return truth, {
        name: np.array([row[name] for row in rows])
        for name in ("vertex_z", "hit_energy", "hit_time")
    }


def test_blocks_keep_their_faults_while_the_start_and_the_vertex_change():
    flaws = {"block_gain": 0.1, "block_time": 0.5, "dead_blocks": 0.2, "start_time": 1, "vertex": 2}
    truth, found = responses(200, **flaws)
    assert found["hit_energy"].shape[1] == pytest.approx(0.8 * 2800, abs=60)
    assert found["hit_energy"].mean(axis=0).std() == pytest.approx(0.1, rel=0.07)
    assert found["hit_time"].mean(axis=0).std() == pytest.approx(0.5, rel=0.07)
    assert found["hit_time"].mean(axis=1).std() == pytest.approx(1, rel=0.15)
    assert (found["vertex_z"] - truth.vertex_z).std() == pytest.approx(2, rel=0.15)


def test_accidental_hits_are_soft_out_of_time_and_near_the_beam(omega_events):
    hits = omega_events.select(pl.col("^hit_.*$").explode()).filter(hit_primary=-1)
    radius = np.hypot(hits["hit_row"].cast(int) - 29, hits["hit_col"].cast(int) - 29)
    assert 1.5 < len(hits) / len(omega_events) < 2 and np.median(radius) < 10
    assert hits["hit_energy"].median() < 0.04 and hits["hit_time"].std() > 20


def test_response_of_the_blocks():
    random, count = np.random.default_rng(0), len(BLOCKS) - 1
    amount, index = np.append(np.full(count, 106.8), 0.01), np.zeros(count + 1, int)
    light = Light(*BLOCKS.T, amount, np.full(count + 1, 20.0), index)
    row = measure(generate(REACTIONS["omega"], random), light, Resolutions(), PERFECT, random)
    assert set(row) | {"event_id"} == set(SCHEMA)
    assert len(row["hit_energy"]) == count
    assert np.mean(row["hit_energy"]) == pytest.approx(1, abs=0.004)
    assert np.std(row["hit_energy"]) == pytest.approx(np.hypot(0.05, 0.03), rel=0.04)
    assert np.std(row["hit_time"]) == pytest.approx(np.hypot(0.1, 0.3), rel=0.04)


def test_without_geant4_the_message_says_how_to_get_it(tmp_path):
    with pytest.raises(InputError, match="conda-forge 'geant4"):
        next(GlueX(geant4_config=str(tmp_path / "absent")).simulate(0, 1, 0))


def test_a_transport_that_dies_is_an_error(tmp_path):
    program = tmp_path / "transport"
    program.write_text(
        f"#!{sys.executable}\nprint('0 50 21 3')\nraise SystemExit('no data sets')\n"
    )
    program.chmod(0o755)
    events = [generate(REACTIONS["omega"], np.random.default_rng(0))] * 2
    light = transport(program, events, [1, 2])
    assert [part.item() for part in next(light)] == [0, 22, 50, 21, 3]
    with pytest.raises(RecolabError, match="no data sets"):
        next(light)


@pytest.mark.skipif(not shutil.which("geant4-config"), reason="needs Geant4")
def test_geant4_events_look_like_the_sample_in_any_shard(omega_events):
    events = pl.concat(GlueX().simulate(0, 100, seed=3))
    assert events.schema == omega_events.schema
    assert_frame_equal(pl.concat(GlueX().simulate(95, 5, seed=3)), events[95:])
    totals = (table["hit_energy"].list.sum() for table in (events, omega_events))
    assert stats.ks_2samp(*totals).pvalue > 0.001
