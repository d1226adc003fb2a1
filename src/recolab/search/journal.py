"""A search's Optuna study, in one journal file that all its workers share."""

from pathlib import Path
from typing import Any

import optuna
from filelock import FileLock
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from recolab.runtime.errors import InputError
from recolab.runtime.files import check_format_version, digest
from recolab.runtime.progress import note
from recolab.search.space import Space

FORMAT = 2
CHANGED_SINCE_FORMAT_1 = {"data", "target scale", "ranges"}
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


def continued(folder: Path, identity: dict[str, str]) -> Journal:
    """The study in this folder, unless it was begun on something else."""
    journal, name = Journal(folder), folder.name
    stored = journal.study.user_attrs.get("identity")
    if stored is None:
        journal.study.set_user_attr("identity", identity | {"format": FORMAT})
        return journal
    check_format_version(f"The search {name!r}", stored["format"], FORMAT)
    parts = [part for part in stored | identity if part != "format"]
    changed = [part for part in parts if stored.get(part) != identity.get(part)]
    if changed and stored["format"] == 1 and set(changed) <= CHANGED_SINCE_FORMAT_1:
        return _migrated(journal, identity)
    if changed:
        raise InputError(
            f"The search {name!r} was begun with other {changed[0]}. Choose another search.name."
        )
    return journal


def _migrated(old: Journal, identity: dict[str, str]) -> Journal:
    """Old and new scores would not compare, so the old points are tried again, the best first."""
    trials = sorted(old.trials(TrialState.COMPLETE), key=lambda trial: trial.values[0])
    kept = old.path.rename(old.path.with_name("journal-format1.log"))
    note(f"The splits or ranges differ from those in {kept}, so its points are tried again.")
    journal = continued(old.path.parent, identity)
    for trial in trials:
        journal.study.enqueue_trial(trial.params)
    return journal


def _random_points(space: Space, seed: int) -> Any:
    scratch = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
    return (space.suggest(scratch.ask()) for _ in range(MAX_REDRAWS))
