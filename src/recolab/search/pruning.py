"""Ending a trial early when it lags behind the trials that ran to their end."""

import optuna

from recolab.config.schema import Config
from recolab.models.fitting import Fold, fit
from recolab.runtime.files import digest
from recolab.runtime.report import Series


class Pruning:
    """Learning curves cross late: deep networks, shallow trees and small rates start worst.

    So each family says when it can be judged, or offers a scout that costs a fraction of the trial.
    """

    def __init__(self, trial: optuna.Trial, config: Config) -> None:
        self.trial, self.config = trial, config
        self.epochs: list[int] = []
        self.curve: Series = []
        # Losses of different kinds stand at different steps, so that they are never compared.
        kind = config.model.model_dump(include={"kind", "loss", "stop_on"})
        target = config.target.model_dump(exclude={"flat_in", "flat_for"})
        self.offset = int(digest(kind, target), 16) % 10_000 * 10_000

    def begin(self, fold: Fold) -> None:
        """Without this call, only the curve is recorded."""
        model, rows = self.config.model, len(fold.train)
        if scout := model.scout(rows):
            target = self.config.target.model_copy(update={"uncertainty": False, "flat_in": []})
            fit(self.config.model_copy(update={"model": scout, "target": target}), fold, self)
            self._judge(0, percentile=25)
            self.curve.clear()
        self.epochs = model.telling_steps(rows)

    def __call__(self, step: int, loss: float) -> None:
        self.curve.append((step, loss))
        if self.epochs and step >= self.epochs[0]:
            self._judge(self.epochs.pop(0), percentile=75)

    def finish(self) -> None:
        """A network that stopped early still sets the bar for those that run longer."""
        for epoch in self.epochs:
            self._report(epoch)

    def _judge(self, step: int, percentile: float) -> None:
        self._report(step)
        self.trial.study.pruner = optuna.pruners.PercentilePruner(percentile, n_startup_trials=2)
        if self.trial.should_prune():
            raise optuna.TrialPruned

    def _report(self, step: int) -> None:
        self.trial.report(min(loss for _, loss in self.curve), self.offset + step)
