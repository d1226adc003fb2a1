import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from recolab.config.composer import Composer
from recolab.data.changed_source import ChangedSource
from recolab.data.prepare import prepare
from recolab.detectors.gluex import GlueX
from recolab.detectors.gluex.detector import SAMPLE
from recolab.detectors.gluex.events import TRUTH_COLUMNS
from recolab.io.opening import open_source
from recolab.runtime.errors import InputError
from recolab.search.tables import Tables

FIT_TYPE = pl.col("kinematic_fit_type")


def test_chunks_and_threads_change_nothing(omega_events, omega_showers):
    edges = [(0, 0), (0, 1), (1, 1700), (1700, 4000)]
    parts = [GlueX().extract(omega_events[start:stop]) for start, stop in edges]
    assert_frame_equal(pl.concat(parts), omega_showers, check_exact=True)


def test_truth_reaches_no_other_column(omega_events, omega_showers):
    measured = GlueX().extract(omega_events.drop(TRUTH_COLUMNS))
    assert_frame_equal(measured, omega_showers.select(measured.columns), check_exact=True)
    assert {*GlueX().measured, "kinematic_fit_type"} < set(measured.columns)
    assert not {"energy", "track_distance", "x", "y"} & set(GlueX().measured)
    assert GlueX().hit_columns(measured.columns) == []


def test_a_file_without_truth_is_labelled_by_the_fit(omega_events, omega_showers, tmp_path):
    omega_events.drop(TRUTH_COLUMNS).write_parquet(path := tmp_path / "data.parquet")
    with pytest.raises(InputError, match=r"set dataset\.labels=kinematic_fit"):
        prepare(GlueX(path=str(path)), [], [])
    table = prepare(GlueX(path=str(path), labels="kinematic_fit", spectators=["x"]), [], [])
    labelled = omega_showers.filter(FIT_TYPE != 1)["kinematic_fit_type"]
    assert table.features == GlueX().measured
    assert np.array_equal(table.target, labelled == 0)
    assert table.spectators["kinematic_fit_type"].equals(labelled)


def test_fit_labels_agree_with_truth(omega_events, omega_showers):
    labelled = omega_showers.filter(FIT_TYPE.is_not_null())
    assert 0.68 < labelled["event_id"].n_unique() / len(omega_events) < 0.80
    assert labelled["fit_confidence"].min() > 0.05
    assert labelled["three_pion_mass"].is_between(0.73, 0.84).all()
    assert labelled.group_by("event_id").agg(n=(FIT_TYPE == 0).sum())["n"].max() == 2
    for kind, least in (0, 0.99), (1, 1), (2, 0.975):
        assert (labelled.filter(kind == FIT_TYPE)["truth_type"] == kind).mean() >= least


@pytest.mark.parametrize(
    "change",
    [
        pl.col("beam_energy") + 2,
        pl.col("track_pdg").list.eval(pl.element().abs()),
        pl.col("^track_.*$").list.head(2),
    ],
)
def test_other_beams_and_tracks_get_no_fit_label(omega_events, change):
    showers = GlueX().extract(omega_events[:100].with_columns(change))
    assert showers["kinematic_fit_type"].null_count() == len(showers) > 0


def test_other_reactions_hardly_ever_pass_as_omega():
    showers = GlueX().extract(pl.read_parquet(SAMPLE / "mixed.parquet", n_rows=2000))
    assert (showers["fit_confidence"] > 0.05).mean() > 0.05
    assert showers["kinematic_fit_type"].is_not_null().mean() < 0.003


def test_truth_goes_by_energy_and_flags_fragments():
    event = {"event_id": 0, "vertex_z": 65.0, "hit_row": [29, 29, 30], "hit_col": [39, 40, 39]}
    event |= {"hit_energy": [0.4, 0.3, 0.3], "hit_time": [21.0] * 3}
    event |= {f"track_{name}": [] for name in ("px", "py", "pz", "x", "y", "time")}
    event |= {"mc_pdg": [211, 22, 22], "mc_pz": [1.0, 1.0, 3.0]}
    event |= {"mc_px": [0.0] * 3, "mc_py": [0.0] * 3}
    sources = [0, 1, 1], [1, 0, 0], [2, 2, 0], [0, -1, -1]
    showers = GlueX().extract(pl.DataFrame([event | {"hit_primary": s} for s in sources]))
    assert showers.select("truth_type", "is_fragment").rows() == [
        (0, False),
        (2, False),
        (0, True),
        (2, False),
    ]


def test_a_hit_without_energy_is_no_hit(omega_events):
    events, lists = (
        omega_events[:300],
        [f"hit_{n}" for n in ("row", "col", "energy", "time", "primary")],
    )
    hits = (
        events.select("event_id", *lists).explode(lists).with_columns(lit=pl.col("hit_row") % 7 > 0)
    )

    def showers(hits):
        grouped = hits.group_by("event_id", maintain_order=True).agg(lists)
        return GlueX(blocks=True).extract(
            events.drop(lists).join(grouped, "event_id", maintain_order="left")
        )

    dark = showers(hits.with_columns(pl.col("hit_energy") * pl.col("lit")))
    assert_frame_equal(dark, showers(hits.filter("lit")), check_exact=True)


def test_a_showers_lists_are_its_own_blocks(omega_events, omega_showers):
    showers = GlueX(blocks=True).extract(omega_events)
    assert_frame_equal(showers.select(omega_showers.columns), omega_showers)
    share, u = pl.col("block_share"), pl.col("block_radial")
    found = showers.select(
        nHits=share.list.len(),
        delay=(share * pl.col("block_delay")).list.sum(),
        radial_moment=(share * u * u).list.sum(),
    )
    assert_frame_equal(found, showers[found.columns], check_dtypes=False, abs_tol=1e-4)


def test_corrected_energy_is_the_photons(omega_showers):
    true = (pl.col("true_px") ** 2 + pl.col("true_py") ** 2 + pl.col("true_pz") ** 2).sqrt()
    photons = omega_showers.filter(~pl.col("is_fragment"), truth_type=0)
    for low, high in (0.2, 0.6), (0.6, 1.5), (1.5, 3), (3, 9):
        ratio = photons.filter(true.is_between(low, high)).select(pl.col("energy") / true)
        assert ratio.median().item() == pytest.approx(1, abs=0.012)


def test_the_package_holds_at_most_ten_megabytes_of_events():
    assert sum(file.stat().st_size for file in SAMPLE.iterdir()) <= 10_000_000


def test_variations_change_the_hits_of_the_test_events_alone(omega_events, here):
    omega_events[:1500].write_parquet("events.parquet")
    config = Composer().config(
        ["dataset=gluex", "dataset.path=events.parquet", "features.columns=delay"]
    )
    table = Tables().of(config)

    def delays(name):
        (file,) = table.variations.for_testing(name, table)
        return np.concatenate([rows.inputs["delay"] for rows in file.rows(["delay"])])

    nominal = table.inputs[table.rows("test"), 0]
    np.testing.assert_allclose(delays("late"), nominal + 0.5, atol=1e-5)
    assert 0.98 < len(delays("dead_blocks")) / len(nominal) < 1.02
    changed = ChangedSource(
        open_source("events.parquet"), config.dataset.variations["dead_blocks"], "", 0, ""
    )
    assert (changed.read()["hit_energy"].explode() == 0).mean() == pytest.approx(0.02, abs=0.008)

    without_ids = config.dataset.model_copy(update={"event_id": []})
    assert not prepare(without_ids, ["delay"], []).variations.names
    GlueX().extract(omega_events[:1500]).write_parquet("events.parquet")
    assert not Tables().of(config).variations.names
