"""What earlier releases wrote still opens. Add an archive for a new format; never remake one.

Each `format*` holds a store with a promoted run and a search stopped at 2 trials, a bundle of each
form, the table that they were trained on, and their predictions for it. `estimators` has each
scikit-learn method in format 1, as scikit-learn 1.9 wrote it.
"""

import json
import tarfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from toys import REGRESSION, compared, stored_runs

import recolab
from recolab.search.journal import Journal

SEARCH = ["train", *REGRESSION, "search=trees", "search.name=old", "model.n_estimators=5"]


@pytest.fixture(
    params=sorted(Path(__file__).parent.glob("format*.tar.xz")), ids=lambda path: path.name
)
def unpacked(request, here):
    with tarfile.open(request.param) as archive:
        archive.extractall()


@pytest.mark.parametrize("model", ["forest", "dense", "wrapped", "old@champion"])
def test_models_predict_as_they_did(unpacked, model):
    found = recolab.load(model).predict(pl.read_parquet("toy.parquet"))
    np.testing.assert_allclose(found, pl.read_parquet("expected.parquet")[model], rtol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_estimators_of_an_earlier_scikit_learn_predict_as_they_did(here, cli):
    with tarfile.open(Path(__file__).with_name("estimators.tar.xz")) as archive:
        archive.extractall()
    cli("export", "random_forest", "again")
    wanted = pl.read_parquet("expected.parquet").with_columns(again="random_forest")
    assert wanted.width == 11
    for model in wanted:
        found = recolab.load(model.name).predict(pl.read_parquet("toy.parquet"))
        np.testing.assert_allclose(found.reshape(len(model), -1)[:, -1], model, rtol=1e-6)


def test_the_store_compares_and_the_search_continues(unpacked, cli):
    assert [entry["rank"] for entry in compared(cli)] == [1, 2, 3]
    assert json.loads(cli("history", "old", "--json").out)[0]["reason"] == "an example"
    cli(*SEARCH, "search.trials=3")
    assert (len(stored_runs("trial")), len(stored_runs("search"))) == (3, 1)


def test_a_newer_search_is_refused(unpacked, cli):
    Journal(Path("mlruns/studies/old")).study.set_user_attr("identity", {"format": 99})
    assert "The search 'old' has format 99" in cli(*SEARCH, status=2).err


def test_a_search_whose_splits_have_changed_tries_its_points_again(unpacked, cli):
    old = Journal(Path("mlruns/studies/old"))
    old.study.set_user_attr("identity", old.study.user_attrs["identity"] | {"data": "other splits"})
    points = [trial.params for trial in old.trials()]
    cli(*SEARCH, "search.trials=3", "search.prune=false")
    found = [trial.params for trial in Journal(Path("mlruns/studies/old")).trials()]
    assert len(found) == 3 and all(point in found for point in points)
    assert Path("mlruns/studies/old/journal-format1.log").exists()


def test_a_model_without_a_record_of_its_rows_says_so(unpacked, cli):
    assert "no record" in cli("predict", "forest", "toy.parquet", "out.csv").out
    assert "no record" in cli("evaluate", "forest", "toy.parquet").err


def test_a_new_run_replaces_an_old_champion(unpacked, cli):
    assert "no record" in cli("promote", recolab.train(*REGRESSION).run_id, "--name", "old").err


def test_an_old_run_repeats(unpacked, cli):
    cli("rerun", "old@champion")
    found = recolab.load(stored_runs()[0].info.run_id).predict(pl.read_parquet("toy.parquet"))
    np.testing.assert_allclose(
        found, pl.read_parquet("expected.parquet")["old@champion"], rtol=1e-3
    )
