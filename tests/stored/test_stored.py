"""What earlier releases wrote still opens. Add an archive for a new format; never remake one.

Each holds a store with a promoted run and a search stopped at 2 trials, a bundle of each form, the
table that they were trained on, and their predictions for it.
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


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def unpacked(request, here):
    with tarfile.open(request.param) as archive:
        archive.extractall(filter="data")


@pytest.mark.parametrize("model", ["forest", "dense", "wrapped", "old@champion"])
def test_models_predict_as_they_did(unpacked, model):
    found = recolab.load(model).predict(pl.read_parquet("toy.parquet"))
    np.testing.assert_allclose(found, pl.read_parquet("expected.parquet")[model], rtol=1e-5)


def test_the_store_compares_and_the_search_continues(unpacked, cli):
    assert [entry["rank"] for entry in compared(cli)] == [1, 2, 3]
    assert json.loads(cli("history", "old", "--json").out)[0]["reason"] == "an example"
    cli(*SEARCH, "search.trials=3")
    assert (len(stored_runs("trial")), len(stored_runs("search"))) == (3, 1)


def test_a_newer_search_is_refused(unpacked, cli):
    Journal(Path("mlruns/studies/old")).study.set_user_attr("identity", {"format": 99})
    assert "The search 'old' has format 99" in cli(*SEARCH, status=2).err
