"""A command replaces only its own earlier output."""

from pathlib import Path

import polars as pl
import pytest
from toys import FEW_TREES, REGRESSION, toy

import recolab

SELECT = [
    "select",
    *REGRESSION,
    "model.n_estimators=3",
    "selection.folds=2",
    "selection.max_features=1",
]
COMMANDS = {
    "out.csv": ["predict", "RUN", "toy.parquet", "out.csv"],
    "out.onnx": ["export", "RUN", "out.onnx"],
    "out.png": ["compare", "--plot", "out.png"],
    "resolution.csv": ["evaluate", "RUN", "toy.parquet", "--plots", "."],
    "out.yaml": [*SELECT, "selection.output=out.yaml"],
    "hits.parquet": ["simulate", "juno", "hits.parquet", "--events", "2"],
    "table.csv": ["features", "juno", "hits.parquet", "table.csv"],
}


@pytest.fixture
def run(project):
    return recolab.train(*REGRESSION, *FEW_TREES).run_id


def test_every_command_spares_a_users_file_and_runs_twice(run, cli):
    for name, command in COMMANDS.items():
        arguments, output = [run if word == "RUN" else word for word in command], Path(name)
        output.write_text("a year's work")
        assert "--force" in cli(*arguments, status=2).err
        assert output.read_text() == "a year's work"
        cli(*arguments, "--force")
        cli(*arguments)
    with Path("out.csv").open("a") as file:
        file.write("a note of my own")
    cli("predict", run, "toy.parquet", "out.csv", status=2)
    cli("predict", run, "toy.parquet", "table.csv", status=2)


def test_a_glob_that_the_shell_expanded_costs_no_file(run, cli):
    toy(seed=1).write_parquet("toy2.parquet")
    assert "glob" in cli("predict", run, "toy.parquet", "toy2.parquet", status=2).err
    assert pl.read_parquet("toy2.parquet").equals(toy(seed=1))
    for name in "toy", "toy2":
        cli("predict", run, f"{name}.parquet", f"scored_{name}.parquet")
    cli("predict", run, "scored_toy.parquet", "scored_toy2.parquet", "--column", "again", status=2)
    cli("predict", run, "toy.parquet", "toy.parquet", "--force", status=2)
