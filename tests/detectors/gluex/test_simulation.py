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
from recolab.detectors.gluex.simulation.reactions import REACTIONS, decay, generate
from recolab.detectors.gluex.simulation.response import SCHEMA, impact, measure
from recolab.detectors.gluex.simulation.transport import Light, transport
from recolab.runtime.errors import InputError, RecolabError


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


def test_tracks_land_where_the_sample_has_them(omega_events):
    names = [f"track_{name}" for name in ("pdg", "px", "py", "pz", "x", "y", "time")]
    tracks = omega_events[:200].select("vertex_z", *names).explode(names)
    for vertex_z, pdg, *values in tracks.iter_rows():
        assert impact(pdg, values[:3], vertex_z) == pytest.approx(
            values[3:], abs=0.002, nan_ok=True
        )


def test_response_of_the_blocks():
    random, count = np.random.default_rng(0), 4000
    amount = np.append(np.full(count, 106.8), 0.01)
    index = np.zeros(count + 1, int)
    light = Light(index, index, amount, np.full(count + 1, 20.0), index)
    row = measure(generate(REACTIONS["omega"], random), light, Resolutions(), random)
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
