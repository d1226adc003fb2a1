"""Ending a trial early when it lags behind the trials that ran to their end."""

import math

import optuna

from recolab.base.files import digest
from recolab.base.report import Series
from recolab.config import Config, Network, Trees
from recolab.models.fitting import fit
from recolab.models.problem import Problem

JUDGED_EPOCHS = [4, 8, 16, 32, 64, 128, 256]
SCOUT_RATE = 0.4
SCOUT_PATIENCE = 8


class Pruning:
    """Networks are judged by their hold-out loss at a few epochs, and trees by a scout.

    The learning curves of trees cross late: shallow ones and small rates start worst and often
    end best. So the scout is the same forest trained to its end at a high rate, which costs a
    fraction of the trial.
    """

    def __init__(self, trial: optuna.Trial, config: Config, enabled: bool) -> None:
        self.trial, self.config, self.enabled = trial, config, enabled
        self.epochs = JUDGED_EPOCHS.copy() if enabled and isinstance(config.model, Network) else []
        self.curve: Series = []
        percentile = 50 if self.epochs else 25  # a scout has run to its end, so it says more
        trial.study.pruner = optuna.pruners.PercentilePruner(percentile, n_startup_trials=2)
        # Losses of different kinds stand at different steps, so that they are never compared.
        kind = config.model.model_dump(include={"kind", "loss", "stop_on"})
        self.offset = int(digest(kind, config.target.model_dump()), 16) % 10_000 * 10_000

    def scout(self, problem: Problem) -> None:
        model = self.config.model
        if not self.enabled or not isinstance(model, Trees):
            return
        model = model.sized(len(problem.train.index))
        speedup = max(1.0, SCOUT_RATE / (model.learning_rate or 1))
        quick = {
            "learning_rate": speedup * (model.learning_rate or 1),
            "n_estimators": math.ceil(model.n_estimators / speedup),
            "patience": SCOUT_PATIENCE,
        }
        fit(self.config.model_copy(update={"model": model.model_copy(update=quick)}), problem, self)
        self._judge(0)
        self.curve.clear()

    def __call__(self, step: int, loss: float) -> None:
        self.curve.append((step, loss))
        if self.epochs and step >= self.epochs[0]:
            self._judge(self.epochs.pop(0))

    def finish(self) -> None:
        """A network that stopped early still sets the bar for those that run longer."""
        for epoch in self.epochs:
            self._report(epoch)

    def _judge(self, step: int) -> None:
        self._report(step)
        if self.trial.should_prune():
            raise optuna.TrialPruned

    def _report(self, step: int) -> None:
        self.trial.report(min(loss for _, loss in self.curve), self.offset + step)
