import numpy as np
import polars as pl
import pytest
from toys import metrics

from recolab.data.dataset import Dataset
from recolab.metrics.predictions import Predictions
from recolab.metrics.question import Question
from recolab.tasks.choice import task_for

DATASET = Dataset(task="classification", target="y", spectator_bins={"mass": []})
QUESTION = Question(dataset=DATASET, classes=["0", "1"], working_point=0.8)


def judged(score_of, weight_of=np.ones_like, seed=0):
    mass, noise = np.random.default_rng(seed).random((2, 20_000))
    columns = {"target": np.arange(20_000) % 2, "weight": weight_of(mass), "mass": mass}
    return Predictions(pl.DataFrame(columns | {"prediction": score_of(mass, noise)}), QUESTION)


def test_a_window_in_mass_has_a_known_sculpting():
    """The cut keeps the middle fifth. Above it lie 40% of the rows, and 64% of a rising weight."""

    def window(mass, _):
        return 1 - 2 * abs(mass - 0.5)

    assert metrics(judged(window))["sculpting_mass"] == pytest.approx(0.4, abs=0.015)
    assert metrics(judged(window, np.copy))["sculpting_mass"] == pytest.approx(0.64, abs=0.015)
    assert "sculpting_mass" in task_for(QUESTION).plots(judged(window)).figures


def test_the_error_is_what_a_blind_cut_gives():
    found = pl.DataFrame(metrics(judged(lambda _, noise: noise, seed=seed)) for seed in range(40))
    assert found["sculpting_mass"].mean() == pytest.approx(
        found["sculpting_mass_error"].mean(), rel=0.15
    )


def test_a_cut_that_keeps_no_background_has_no_sculpting():
    nothing = judged(lambda _, noise: noise / 2)
    assert "sculpting_mass" not in metrics(nothing)
    assert "sculpting_mass" not in task_for(QUESTION).plots(nothing).figures
