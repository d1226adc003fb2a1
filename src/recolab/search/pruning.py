"""Ending a trial early when it lags behind the trials that ran to their end."""

import math

import optuna

from recolab.base.files import digest
from recolab.base.report import Series
from recolab.config import Config, Network, Trees
from recolab.models.fitting import fit
from recolab.models.problem import Problem

LATEST_FIRST_CHECK = 20  # epochs
CHECKS = 5
SCOUT_RATE = 0.4
SCOUT_PATIENCE = 8


class Pruning:
    """Learning curves cross late: deep networks, shallow trees and small rates start worst.

    So a network is first judged a third of the way in. Trees are judged by a scout, the same
    forest trained to its end at a high rate, which costs a fraction of the trial.
    """

    def __init__(self, trial: optuna.Trial, config: Config) -> None:
        self.trial, self.config = trial, config
        self.epochs: list[int] = []
        self.curve: Series = []
        # Losses of different kinds stand at different steps, so that they are never compared.
        kind = config.model.model_dump(include={"kind", "loss", "stop_on"})
        self.offset = int(digest(kind, config.target.model_dump()), 16) % 10_000 * 10_000

    def begin(self, problem: Problem) -> None:
        """Without this call, only the curve is recorded."""
        model, rows = self.config.model, len(problem.train.index)
        if isinstance(model, Trees):
            self._scout(model.sized(rows), problem)
        elif isinstance(model, Network):
            first = min(math.ceil((model.sized(rows).epochs or 1) / 3), LATEST_FIRST_CHECK)
            self.epochs = [first * 2**check for check in range(CHECKS)]

    def __call__(self, step: int, loss: float) -> None:
        self.curve.append((step, loss))
        if self.epochs and step >= self.epochs[0]:
            self._judge(self.epochs.pop(0), percentile=75)

    def finish(self) -> None:
        """A network that stopped early still sets the bar for those that run longer."""
        for epoch in self.epochs:
            self._report(epoch)

    def _scout(self, model: Trees, problem: Problem) -> None:
        rate = model.learning_rate or SCOUT_RATE
        speedup = max(1.0, SCOUT_RATE / rate)
        quick = {
            "learning_rate": speedup * rate,
            "n_estimators": math.ceil(model.n_estimators / speedup),
            "patience": SCOUT_PATIENCE,
        }
        fit(self.config.model_copy(update={"model": model.model_copy(update=quick)}), problem, self)
        self._judge(0, percentile=25)
        self.curve.clear()

    def _judge(self, step: int, percentile: float) -> None:
        self._report(step)
        self.trial.study.pruner = optuna.pruners.PercentilePruner(percentile, n_startup_trials=2)
        if self.trial.should_prune():
            raise optuna.TrialPruned

    def _report(self, step: int) -> None:
        self.trial.report(min(loss for _, loss in self.curve), self.offset + step)
