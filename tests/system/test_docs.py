"""Every shipped config, and every `sh` and `python` block of the docs, on tiny data.

Blocks marked `console` need a cluster or another program; `test_cluster.py` runs their like.
"""

import fnmatch
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import uproot
from toys import CLASSIFICATION, HITS, REGRESSION, hit_events, jet_events, stored_runs, toy

import recolab
from recolab.config.composer import Composer, to_config
from recolab.data.production import simulate
from recolab.detectors.gluex.detector import SAMPLE
from recolab.io.writers import write_table
from recolab.search import launch

pytestmark = pytest.mark.docs
CHECKOUT = Path(__file__).parents[2]
PAGES = [
    page
    for page in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
    if re.search(r"^recolab ", page.read_text(), re.M)
]
CAPS = {
    "dataset": {"events": 2500, "test_events": 60},
    "model": {"n_estimators": 15, "epochs": 2, "max_rows": 1500},
    "search": {"trials": 3},
    "selection": {"max_features": 1, "folds": 2},
    "cv": {"folds": 2},
}


def shrunk(config):
    changes = {}
    for name, caps in CAPS.items():
        if (part := getattr(config, name)) is not None:
            known = {
                key: cap
                for key, cap in caps.items()
                if hasattr(part, key) and (name != "cv" or part.folds)
            }
            changes[name] = part.model_copy(
                update={key: min(cap, getattr(part, key) or cap) for key, cap in known.items()}
            )
    return config.model_copy(update=changes)


@pytest.fixture
def tiny(project, monkeypatch, request):
    monkeypatch.setattr(launch, "to_config", lambda composed: shrunk(to_config(composed)))
    (project / "examples").symlink_to(CHECKOUT / "examples")
    for name in "events.csv", "events.root":
        write_table([toy()], Path(name))
    hit_events().write_parquet("hits.parquet")
    jet_events().write_parquet("jets.parquet")
    toy(seed=1).write_parquet("new_events.parquet")
    if request.node.callspec.params.get("page") == CHECKOUT / "docs/gluex.md":
        events = pl.read_parquet(SAMPLE / "omega.parquet", n_rows=1500)
        events.write_parquet("events.parquet")
        write_table([events.select(pl.exclude("^mc_.*$", "hit_primary"))], Path("data.root"))
    if request.node.callspec.params.get("page") == CHECKOUT / "docs/juno.md":
        juno = Composer().detector("juno")
        simulate(juno, Path("hits.parquet"), 400, seed=5)
        write_table([pl.read_parquet("hits.parquet")], Path("hits.root"))
        layout = pl.from_numpy(juno.pmts.positions, ["x_m", "y_m", "z_m"])
        layout.with_columns(pmt_id=juno.pmts.ids).write_csv("pmts.csv")
    with uproot.recreate("two_trees.root") as file:
        for tree, kind in ("signal", "photon"), ("background", "hadron"):
            columns = {
                name: toy().filter(kind=kind)[name].to_numpy() for name in ("width", "depth")
            }
            file.mktree(tree, dict.fromkeys(columns, "float64")).extend(columns)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_of_a_page(tiny, cli, page):
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.S | re.M):
        if language == "python":
            exec(block, {})
            continue
        for line in block.replace("\\\n", " ").splitlines():
            words = shlex.split(re.sub(r"--events [\d_]+", "--events 1000", line), comments=True)
            is_runnable = "simulate gluex" not in line or shutil.which("geant4-config")
            if words[:1] == ["recolab"] and words[1] != "ui" and is_runnable:
                cli(*(stored_runs("model")[0].info.run_id if w == "RUN" else w for w in words[1:]))


@pytest.mark.parametrize("name", Composer().options("experiment"))
def test_every_experiment(tiny, name):
    metrics = recolab.train(f"experiment={name}").metrics
    assert metrics["test/auc"] > 0.7 if "test/auc" in metrics else metrics["test/mape"] > 0


@pytest.mark.parametrize("name", sorted(set(Composer().options("model")) - {"column", "torch"}))
def test_every_model(tiny, name):
    if (kind := Composer().config([f"model={name}"]).model.kind) == "estimator":
        assert recolab.train(*CLASSIFICATION, f"model={name}").metrics["test/auc"] > 0.85
    elif kind == "sets":
        assert recolab.train(*HITS, f"model={name}").metrics["test/auc"] > 0.85
    else:
        assert recolab.train(*REGRESSION, f"model={name}").bundle.predict(toy()).std() > 0


@pytest.mark.parametrize("name", Composer().options("search"))
def test_every_search(tiny, name):
    recolab.train(*(HITS if name == "set_shape" else REGRESSION), f"search={name}")
    assert len(stored_runs("trial")) == 3


@pytest.mark.parametrize("name", sorted(set(Composer().options("features")) - {"all_columns"}))
def test_every_feature_set_names_measured_columns(name):
    detector = name.split("_")[0]
    config = Composer().config([f"experiment={detector}", f"features={name}"])
    assert set(config.features.columns) <= set(config.dataset.measured)


@pytest.mark.parametrize("name", Composer().options("promotion"))
def test_every_set_of_gates_names_real_metrics(tiny, name):
    arguments = REGRESSION if name == "default" else [f"experiment={name}"]
    logged = recolab.train(*arguments).metrics
    assert all(fnmatch.filter(logged, pattern) for pattern in Composer().gates(name).limits)


@pytest.mark.skipif(not shutil.which("c++"), reason="no C++ compiler")
@pytest.mark.parametrize(
    "signal, overrides, is_right",
    [(1000, [], True), (0, [], True), (0, ["target.flat_in=[]"], False)],
    ids=["a signal", "none", "none, without flatness"],
)
def test_the_worked_analysis_finds_what_is_there(project, signal, overrides, is_right):
    script = [CHECKOUT / "examples/resonance/analysis.sh", str(signal), "0", *overrides]
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = subprocess.check_output(script, text=True, env=os.environ | path)
    found, error = map(float, re.search(r"before the cut: (\S+) ± (\S+)", printed).groups())
    assert error < 150 and (abs(found - signal) < 2.5 * error) == is_right
    cut = json.loads(Path("cut.json").read_text())["cut"]
    assert f"C++ keeps {(pl.read_parquet('scored.parquet')['prediction'] >= cut).sum()} " in printed
