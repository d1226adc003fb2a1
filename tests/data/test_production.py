"""Shards, the cache and hits, on the example detector from outside the package."""

import importlib
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from toys import FEW_TREES, finish, killed_at, start, wait_until

import recolab
from recolab.config.composer import Composer
from recolab.data.extraction import _whole_events
from recolab.data.production import feature_table

EXAMPLE = Path(__file__).parents[2] / "examples/strips"
MINE = ["--config-dir", "mine"]


@pytest.fixture
def strips(project, cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setenv("PYTHONPATH", os.environ.get("PYTHONPATH", ""))
    monkeypatch.setenv("RECOLAB_CACHE", str(project / "cache"))
    sys.modules.pop("strip_tracker", None)
    shutil.copytree(EXAMPLE, "mine", ignore=shutil.ignore_patterns("__pycache__"))
    cli("simulate", "strips", "hits.parquet", "--events", 2000, *MINE)


def edit_the_detector(old, new):
    source = Path("mine/strip_tracker.py")
    source.write_text(source.read_text().replace(old, new))
    importlib.reload(sys.modules["strip_tracker"])


def test_a_third_detector_in_under_50_lines(strips, cli):
    assert sum(len(p.read_text().splitlines()) for p in EXAMPLE.rglob("*.[py]*[yl]")) < 50
    run = recolab.train(
        "dataset=strips",
        "dataset.path=hits.parquet",
        "dataset.threshold=0.04",
        *FEW_TREES,
        config_dirs=["mine"],
    )
    assert (
        run.bundle.features == ["centroid", "cluster_size", "total"]
        and run.metrics["test/rmse"] < 0.05
    )

    hits = pl.read_parquet("hits.parquet")
    wanted = run.bundle.predict(
        recolab.extract_features("strips", hits, config_dirs=["mine"], threshold=0.04)
    )
    hits.drop("position").write_parquet("measured.parquet")
    cli("predict", run.run_id, "measured.parquet", "out.parquet", *MINE)
    assert (pl.read_parquet("out.parquet")["prediction"].to_numpy() == wanted).all()
    assert (
        json.loads(cli("evaluate", run.run_id, "hits.parquet", "--json", *MINE).out)["rmse"] < 0.05
    )

    for name in "other.parquet", "other.root":
        cli("features", "strips", "hits.parquet", name, "threshold=0.3", *MINE)
        assert "setting threshold (0.3)" in cli("evaluate", run.run_id, name, status=2).err

    edit_the_detector("    threshold: float", "    version = 2\n    threshold: float")
    assert (
        "another extractor version"
        in cli("predict", run.run_id, "hits.parquet", "out.csv", *MINE, status=2).err
    )
    cli("features", "strips", "hits.parquet", "new.parquet", *MINE)
    assert (
        "another extractor version"
        in cli("predict", run.run_id, "new.parquet", "out.csv", status=2).err
    )


def test_the_cache_follows_the_file_the_settings_and_the_code(strips, cli):
    def total(*settings):
        return feature_table(Composer(["mine"]).detector("strips", settings), "hits.parquet")[
            "total"
        ].sum()

    pl.read_parquet("hits.parquet").write_parquet(
        "hits.parquet", compression="uncompressed", statistics=False
    )
    first, before = total(), Path("hits.parquet").stat()
    assert total() == first and len(list(Path("cache/features").glob("*.parquet"))) == 1
    assert total("threshold=0.2") < first
    doubled = pl.read_parquet("hits.parquet").with_columns(pl.col("charge") * 2)
    doubled.write_parquet("hits.parquet", compression="uncompressed", statistics=False)
    os.utime("hits.parquet", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert Path("hits.parquet").stat().st_size == before.st_size and total() > 1.9 * first
    edit_the_detector("total=charge", "total=0 * charge")
    assert total() == 0

    Path("cache/features/thesis.root").write_text("not ours")
    assert "features     0.0" not in cli("cache").out
    assert "features     0.0" in cli("cache", "--clear").out
    assert [path.name for path in Path("cache").glob("features/*")] == ["thesis.root"]


def test_a_killed_production_continues_and_redoes_no_shard(strips, cli):
    command = ["simulate", "strips", "--events", 40_000, "--shard-size", 100, "--features", *MINE]
    process = start(*command, "out.parquet")
    wait_until(lambda: list(Path().glob(".out.parquet.parts-*/000005")), process)
    os.killpg(process.pid, signal.SIGKILL)
    finish(process, -signal.SIGKILL)
    done = len(list(Path().glob(".out.parquet.parts-*/0*")))
    assert not Path("out.parquet").exists()
    assert f"{done} of 400 shards are done" in cli(*command, "out.parquet").err
    cli(*command, "whole.parquet")
    assert_frame_equal(
        pl.read_parquet("out.parquet"), pl.read_parquet("whole.parquet"), check_exact=True
    )
    assert not list(Path().glob(".*"))


def test_a_kill_while_the_cache_is_written_leaves_nothing_to_trust(strips):
    train = ["train", "dataset=strips", "dataset.path=hits.parquet", *MINE]
    killed_at("pyarrow.parquet:ParquetWriter.close", *train)
    assert [path.name[:6] for path in Path("cache/features").glob("*.parquet")] == [".draft"]
    assert len(feature_table(Composer(["mine"]).detector("strips"), "hits.parquet")) == 2000


def test_no_chunk_ends_inside_an_event():
    hits = pl.DataFrame({"event": [5, 5, 5, 5, 2, 9, 9]})
    assert [c["event"].to_list() for c in _whole_events(hits.iter_slices(2), "event", "f")] == [
        [5, 5, 5, 5, 2],
        [9, 9],
    ]
    with pytest.raises(recolab.InputError, match="event 5 are not next to each other"):
        list(_whole_events([hits, hits], "event", "f"))
