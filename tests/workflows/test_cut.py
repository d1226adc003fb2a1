import json

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize_scalar
from scipy.stats import norm
from toys import compared

import recolab
from recolab.config.schema import Yields
from recolab.metrics.roc import Ranking
from recolab.metrics.significance import Scan, asimov

SCORE = ["dataset.path=two.parquet", "dataset.target=label", "dataset.signal=1"]
SCORE += ["model=column", "model.column=x"]
CUTS = np.linspace(-2, 5, 7001)


def two_gaussians(rows, seed=0, distance=2):
    label = np.arange(rows) % 2
    x = np.random.default_rng(seed).normal(distance * label)
    return pl.DataFrame({"event": np.arange(rows), "label": label, "x": x})


def profiled(s, b, uncertainty):
    """From the likelihood of the counts and of a control region that measures the background."""
    tau = 1 / (uncertainty**2 * b)

    def cost(signal, background):
        return (
            signal
            + background * (1 + tau)
            - (s + b) * np.log(signal + background)
            - tau * b * np.log(background)
        )

    null = minimize_scalar(lambda x: cost(0, x), bounds=(b / 10, 10 * (s + b)), method="bounded")
    return np.sqrt(2 * (null.fun - cost(s, b)))


@pytest.mark.parametrize("s, b, uncertainty", [(10, 5, 0.3), (50, 1000, 0.05), (3, 0.5, 0.001)])
def test_asimov_is_the_profile_likelihood(s, b, uncertainty):
    found = asimov(np.array(s), np.array(b), Yields(background_uncertainty=uncertainty))
    assert found == pytest.approx(profiled(s, b, uncertainty), rel=1e-4)


def test_the_known_optimum_of_two_gaussians(project, cli):
    two_gaussians(300_000).write_parquet("two.parquet")
    run = recolab.train(*SCORE, "yields.signal=200", "yields.background=2000")
    s, b = 200 * norm.sf(CUTS - 2), 2000 * norm.sf(CUTS)

    def cut(*options):
        yields = "--signal-yield", 200, "--background-yield", 2000
        return json.loads(cli("cut", run.run_id, *yields, "--json", *options).out)

    for name, options, true in [
        ("significance", [], np.sqrt(2 * ((s + b) * np.log(1 + s / b) - s))),
        ("s_over_sqrt_s_plus_b", ["--figure", "s_over_sqrt_s_plus_b"], s / np.sqrt(s + b)),
        ("punzi", ["--figure", "punzi"], s / 200 / (1.5 + np.sqrt(b))),
    ]:
        found = cut(*options)
        at = np.searchsorted(CUTS, found["cut"])
        assert true[at] > 0.99 * true.max()
        assert found[name] == pytest.approx(true[at], abs=3 * found[f"{name}_error"])
    assert cut()["significance"] == pytest.approx(run.metrics["test/significance"])
    assert cut("--background-uncertainty", 0.3)["cut"] > cut()["cut"] + 0.3
    assert cut("--efficiency", 0.5)["cut"] == pytest.approx(2, abs=0.03)
    assert cut("--purity", 0.5)["cut"] == pytest.approx(CUTS[np.argmax(s > b)], abs=0.05)

    found, test = cut(), run.predictions("test")
    kept = test.group_by("target").agg((pl.col("prediction") >= found["cut"]).mean()).sort("target")
    assert [found["background"], found["efficiency"]] == pytest.approx(kept["prediction"].to_list())


def test_the_error_is_the_spread_over_samples():
    yields, found = Yields(signal=100, background=1000), []
    for seed in range(300):
        frame, weight = (
            two_gaussians(4000, seed),
            np.random.default_rng(seed).uniform(-0.2, 1, 4000),
        )
        ranking = Ranking(frame["label"].to_numpy() == 1, frame["x"].to_numpy())
        found.append(Scan.ranked(ranking, weight, yields).measured("significance", 1.5))
    values, errors = np.transpose(found)
    assert errors.mean() == pytest.approx(values.std(), rel=0.15)


def test_no_cut_rests_on_a_few_rows_however_light_the_others_are(project, cli):
    """Most background rows weigh little, and they alone reach the highest scores."""
    frame = two_gaussians(20_000, distance=5).with_columns(w=1.0)
    heavy = (pl.col("label") == 0) & (pl.col("event") % 20 == 0)
    frame.with_columns(w=pl.when(heavy).then(1000.0).otherwise(1.0)).write_parquet("two.parquet")
    run = recolab.train(*SCORE, "dataset.weight=w")
    asked = "cut", run.run_id, "--signal-yield", 10, "--background-yield", 1e6
    printed = cli(*asked, "--json")
    passing = run.predictions("val").filter(pl.col("prediction") >= json.loads(printed.out)["cut"])
    assert (passing["weight"] == 1000).sum() >= 9 and "10 background rows allow" in printed.err
    assert "out of reach" in cli(*asked, "--purity", 0.9, status=2).err
    assert "is uncertain" in cli(*asked, "--efficiency", 0.1).err

    cli("export", run.run_id, "folder")
    assert "need a labelled file" in cli("cut", "folder", *asked[2:], status=2).err
    two_gaussians(2000, seed=1).with_columns(w=1.0).write_parquet("new.parquet")
    found = json.loads(cli("cut", "folder", "new.parquet", *asked[2:], "--json").out)
    assert found["chosen_on"] + found["reported_on"] == 2000


def test_a_better_model_is_not_punished_for_giving_all_background_one_score(project, cli):
    two_gaussians(8000, distance=12).write_parquet("two.parquet")
    trees = recolab.train(
        *SCORE[:3], "features.columns=x", "model.n_estimators=5", "yields.signal=100"
    )
    assert trees.metrics["test/significance"] > 15 and trees.bundle.card.best_cut > 0.4
    recolab.train(*SCORE, "yields.signal=200")
    groups = {run["data"] for run in compared(cli, "--metric", "significance")}
    assert len(groups) == 2 and len({run["data"] for run in compared(cli)}) == 1


def test_searches_and_gates_take_the_significance(project, cli):
    two_gaussians(4000).write_parquet("two.parquet")
    space = "+search={space:{seed:{choices:[0,1]}},metric:significance,sampler:grid}"
    run = recolab.train(*SCORE[:3], "model.n_estimators=5", "yields.signal=50", space)
    (project / "conf/promotion").mkdir(parents=True)
    (project / "conf/promotion/five.yaml").write_text(
        "metric: significance\nlimits: {test/significance: {min: 50}}"
    )
    gates = "--name", "x", "--gates", "five", "--config-dir", "conf"
    assert "test/significance ≥ 50" in cli("promote", run.run_id, *gates, status=1).out
