"""An Optuna search: launching its workers, outliving them, and training the winner."""

import math
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout
from optuna.trial import FrozenTrial, TrialState

from recolab.backends.backend import WorkerLost
from recolab.config.schema import Config, Search
from recolab.data.table import Table
from recolab.models.folds import plain_split
from recolab.runtime.errors import InputError, RecolabError
from recolab.runtime.files import atomic, digest
from recolab.runtime.progress import note, progress
from recolab.runtime.report import Report, expendable
from recolab.search import plots
from recolab.search.journal import Journal, continued
from recolab.search.launch import Launch, Point
from recolab.search.space import Space
from recolab.search.tables import Tables
from recolab.search.worker import Plan, trial_name, trial_record, work
from recolab.tasks.choice import objective
from recolab.tracking.address import work_folder
from recolab.tracking.outbox import post
from recolab.tracking.provenance import config_yaml, describe, run_name
from recolab.tracking.record import Record, Tag
from recolab.tracking.store import StoreError
from recolab.tracking.upload import run_id, sync

DEFAULT_TRIALS = 30
SYNC_SECONDS = 10
MAX_IDLE_LAUNCHES = 3

Trainer = Callable[[Config, str], Record]
"""Makes a full run under a parent's key."""


def search(point: Point, launch: Launch, tables: Tables, train: Trainer) -> str:
    """Run or continue a search, and return its winner's run id."""
    settings = point.config.search or Search(space={})
    given = _space(point, settings)
    space = given if settings.sampler == "grid" else given.with_real_ranges()
    if settings.trials is None and settings.minutes is None and settings.sampler != "grid":
        settings = settings.model_copy(update={"trials": DEFAULT_TRIALS})
    table = tables.of(space.base)
    # Now, since a fault in the target settings would fail every trial.
    is_logarithm = any(p.output.exponential for p in plain_split(space.base, table).problems)
    aim = objective(settings.metric, space.base, table)
    metric = f"val/{aim.name}"
    name = settings.name or f"{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:4]}"
    folder = work_folder() / "studies" / name
    with _only_driver(folder, name):
        identity = _identity(given, table, metric)
        identity |= {"target scale": "log"} if is_logarithm else {}
        identity |= {} if repr(space.axes) == repr(given.axes) else {"ranges": "real"}
        journal = continued(folder, identity)
        if "key" not in journal.study.user_attrs:
            journal.study.set_user_attr("key", uuid.uuid4().hex)
        key, deadline = (
            journal.study.user_attrs["key"],
            time.time() + 60 * (settings.minutes or math.inf),
        )
        plan = Plan(
            folder,
            space,
            settings,
            metric,
            aim.sign,
            table.fingerprint,
            key,
            uuid.uuid4().hex,
            deadline,
        )
        title = f"{run_name(space.base)} search {name}"
        parent = describe(
            space.base,
            table,
            Report(),
            "search",
            name=title,
            key=key,
            status="RUNNING",
            params={"search.name": name, "search.metric": metric},
        )
        post(parent)
        note(f"Search {name}; search.name={name} continues it.")
        try:
            with _uploading(journal, settings.trials):
                _run_trials(plan, journal, launch, tables)
            return _conclude(plan, journal, train, parent)
        except BaseException as error:
            if not isinstance(error, StoreError):
                journal.study.set_user_attr("token", None)  # jobs still running stop by this
                journal.settle_lost(blame=False)
                post(parent.closed("FAILED" if isinstance(error, Exception) else "KILLED"))
                with suppress(StoreError):
                    sync()
            raise


def _space(point: Point, settings: Search) -> Space:
    axes = {key: axis for key, axis in settings.space.items() if axis is not None}
    choices = axes["model"].choices or [] if "model" in axes else []
    models = {name: point.variant([f"model={name}"]).model for name in choices}
    base = point.config
    keys = {key.split(".")[1] for key in axes if key.startswith("model.")}
    is_chosen = any(text.startswith("model=") for text in point.overrides)
    if settings.model and not is_chosen and not keys <= set(type(base.model).model_fields):
        note(f"This search does not fit {base.model_name}; using {settings.model}.")
        base = point.variant([f"model={settings.model}"])
    space = Space(base, axes, models)
    space.check()
    if settings.sampler == "grid":
        space.grid()
    return space


def _identity(space: Space, table: Table, metric: str) -> dict[str, str]:
    """Defaults are left out, so that a release which adds a setting can continue an older study."""
    fixed = space.base.model_dump(
        include={"model", "target", "metrics", "cv", "yields", "seed", "signal_efficiency"},
        exclude_defaults=True,
    )
    models = {name: model.model_dump(exclude_defaults=True) for name, model in space.models.items()}
    return {
        "data": table.fingerprint,
        "search.space": digest(
            {key: axis.model_dump(exclude_defaults=True) for key, axis in space.axes.items()}
        ),
        "search.metric": metric,
        "dataset settings": digest(space.base.dataset.judging()),
        "model settings": digest(space.base.model.kind, fixed, models),
    }


def _run_trials(plan: Plan, journal: Journal, launch: Launch, tables: Tables) -> None:
    journal.study.set_user_attr("token", plan.token)
    journal.settle_lost(blame=False)
    idle_launches = 0
    while True:
        before = len(journal.study.get_trials(deepcopy=False))
        # A trial that may have killed its worker runs alone, so that it takes no other with it.
        is_alone = journal.suspects_waiting()
        left = (plan.settings.trials or 10**6) - len(journal.trials())
        count = min(1 if is_alone else plan.settings.workers or launch.workers, left)
        try:
            launch.backend([partial(work, plan, tables, 1 if is_alone else math.inf)] * count)
            if not (is_alone and count > 0 and time.time() < plan.deadline):
                return
        except WorkerLost as lost:
            note(f"{lost}\nThe search goes on.")
            has_begun = is_alone or len(journal.study.get_trials(deepcopy=False)) > before
            idle_launches = (
                0 if has_begun and journal.trials(TrialState.RUNNING) else idle_launches + 1
            )
            if idle_launches >= MAX_IDLE_LAUNCHES:
                raise
            for trial in journal.settle_lost(blame=True):
                table, error = tables.of(plan.space.base), "its worker died twice"
                post(
                    trial_record(
                        plan, table, trial.params, TrialState.FAIL, Report(), error, time.time()
                    )
                )


def _conclude(plan: Plan, journal: Journal, train: Trainer, parent: Record) -> str:
    trials, best = journal.trials(), journal.best()
    if best is None:
        errors = [trial.user_attrs.get("result", {}).get("error") for trial in trials]
        cause = next(filter(None, errors), "no trial ran to its end")
        raise RecolabError(f"All {len(trials)} trials failed. The first: {cause}")
    config = plan.space.config(best.params)
    winner = _winner(plan, journal, best, config, train)
    with atomic(plan.folder / "winner.yaml") as draft:
        draft.write_text(config_yaml(config))
    report = Report()
    with expendable("the search's plots"):
        report = plots.search_report(journal.study, trials, plan.space, plan.metric, plan.sign)
    metrics = {
        plan.metric: best.user_attrs["result"]["metrics"][plan.metric],
        "trials": len(trials),
    }
    closed = parent.closed("FINISHED", metrics=metrics, tags=parent.tags | {Tag.WINNER: winner})
    post(closed, report, {"winner.yaml": config_yaml(config)})
    counts = ", ".join(
        f"{len(journal.trials(s))} {s.name.lower()}"
        for s in (TrialState.COMPLETE, TrialState.PRUNED, TrialState.FAIL)
    )
    note(f"Trials: {counts}. Best: {trial_name(best.params)}.")
    note(f"Its config is in {plan.folder / 'winner.yaml'}")
    return run_id(winner)


def _winner(plan: Plan, journal: Journal, best: FrozenTrial, config: Config, train: Trainer) -> str:
    """The key of the best trial's full run, which is trained only when the best has changed."""
    earlier = journal.study.user_attrs.get("winner", {})
    if earlier.get("trial") == best.number:
        with suppress(StoreError):  # deleted since, or in another store
            run_id(earlier["key"])
            return earlier["key"]
    named = config.model_copy(
        update={"run_name": f"{run_name(config)} winner of {plan.folder.name}"}
    )
    outcome = train(named, plan.parent)
    journal.study.set_user_attr("winner", {"trial": best.number, "key": outcome.key})
    return outcome.key


@contextmanager
def _only_driver(folder: Path, name: str) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / "driver.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise InputError(f"The search {name!r} is running in another process.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _uploading(journal: Journal, total: int | None) -> Iterator[None]:
    """Show finished trials in the store, and on a progress bar, while the workers run."""
    done = threading.Event()

    def watch() -> None:
        reader, shown, synced = Journal(journal.path.parent), 0, time.monotonic()
        while not done.wait(1):
            ended = sum(trial.state.is_finished() for trial in reader.trials())
            advance(ended - shown)
            shown = ended
            if time.monotonic() - synced > SYNC_SECONDS:
                with suppress(StoreError):
                    sync()
                synced = time.monotonic()

    with progress("Trials", total) as advance:
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
