"""A search's Optuna study, in one journal file that all its workers share."""

from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from recolab.base.errors import InputError
from recolab.base.files import check_format_version, digest
from recolab.search.space import Space

FORMAT = 1
RANDOM_TRIALS = 6
MAX_REDRAWS = 1000

optuna.logging.set_verbosity(optuna.logging.ERROR)


class Journal:
    """The study always minimises: a metric where higher is better enters with a minus sign.

    A trial marked `void` counts for nothing: it repeated another, or its worker died and it is
    tried once more.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / "journal.log"
        # Unlike Optuna's own lock file, this one is released when its holder is killed.
        self.lock = FileLock(folder / "journal.lock")
        with self.lock:
            self._drop_torn_line()
            storage = JournalStorage(JournalFileBackend(str(self.path), self.lock))  # type: ignore[arg-type]
            self.study = optuna.create_study(
                storage=storage, study_name="search", load_if_exists=True
            )

    def check_same(self, name: str, identity: dict[str, str]) -> None:
        """Refuse to continue a study that was begun on something else."""
        stored = self.study.user_attrs.get("identity")
        if stored is None:
            self.study.set_user_attr("identity", identity | {"format": FORMAT})
            return
        check_format_version(f"The search {name!r}", stored["format"], FORMAT)
        for part, value in identity.items():
            if stored[part] != value:
                raise InputError(
                    f"The search {name!r} was begun with other {part}. Choose another search.name."
                )

    def trials(self, *states: TrialState) -> list[FrozenTrial]:
        trials = self.study.get_trials(deepcopy=False, states=states or None)
        return [t for t in trials if not t.user_attrs.get("void") and t.state != TrialState.WAITING]

    def best(self) -> FrozenTrial | None:
        return min(
            self.trials(TrialState.COMPLETE), key=lambda trial: trial.values[0], default=None
        )

    def ask(self, space: Space, sampler: str, budget: int | None) -> optuna.Trial | None:
        """A trial at a point not tried before, or None when the budget or the space is used up."""
        with self.lock:
            taken = self.trials()
            if budget is not None and len(taken) >= budget:
                return None
            seen = {digest(trial.params) for trial in taken}
            # A seed of its own for each trial, since a resumed sampler would repeat its points.
            seed = (
                int(digest(space.base.seed, len(self.study.get_trials(deepcopy=False))), 16) % 2**32
            )
            if not self.study.get_trials(deepcopy=False, states=[TrialState.WAITING]):
                if sampler == "tpe":
                    self.study.sampler = optuna.samplers.TPESampler(
                        seed=seed, n_startup_trials=RANDOM_TRIALS
                    )
                    trial = self.study.ask()
                    if digest(space.suggest(trial)) not in seen:
                        return trial
                    self._end(trial.number, {"void": True})
                points = space.grid() if sampler == "grid" else _random_points(space, seed)
                values = next((point for point in points if digest(point) not in seen), None)
                if values is None:
                    return None
                self.study.enqueue_trial(values)
            trial = self.study.ask()
            space.suggest(trial)
            return trial

    def settle_lost(self, blame: bool) -> list[FrozenTrial]:
        """End the trials whose workers are gone, and queue their points again.

        With `blame`, a point may be what killed its worker: the second time, its trial counts as
        failed. Those are returned.
        """
        failed = []
        with self.lock:
            for trial in self.study.get_trials(states=[TrialState.RUNNING]):
                if blame and trial.user_attrs.get("suspect"):
                    self._end(trial.number, {"result": {"error": "its worker died twice"}})
                    failed.append(trial)
                    continue
                self._end(trial.number, {"void": True})
                if trial.user_attrs.get("begun"):
                    self.study.enqueue_trial(trial.params, {"suspect": blame})
        return failed

    def suspects_waiting(self) -> bool:
        waiting = self.study.get_trials(deepcopy=False, states=[TrialState.WAITING])
        return any(trial.user_attrs.get("suspect") for trial in waiting)

    def _end(self, number: int, attributes: dict[str, Any]) -> None:
        trial = optuna.Trial(self.study, self.study.get_trials(deepcopy=False)[number]._trial_id)
        for name, value in attributes.items():
            trial.set_user_attr(name, value)
        self.study.tell(number, state=TrialState.FAIL)

    def _drop_torn_line(self) -> None:
        """A full disk or a kill may leave half a line, which the next write would run into."""
        text = self.path.read_bytes() if self.path.exists() else b""
        if text and not text.endswith(b"\n"):
            with self.path.open("r+b") as file:
                file.truncate(text.rfind(b"\n") + 1)


def _random_points(space: Space, seed: int) -> Any:
    scratch = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    return (space.suggest(scratch.ask()) for _ in range(MAX_REDRAWS))
