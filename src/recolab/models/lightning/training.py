"""Any torch module, trained through Lightning."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as lightning
import torch
from pytorch_lightning.callbacks import EarlyStopping, Timer
from pytorch_lightning.plugins.environments import LightningEnvironment

from recolab.data.inputs import Inputs
from recolab.io.cache import cache_path, code_state
from recolab.models.lightning.feed import Feed, MatrixFeed, raw_outputs
from recolab.models.lightning.learner import MONITORED, Learner
from recolab.models.lightning.settings import Trained
from recolab.models.predictor import Fitted, Predictor
from recolab.models.scaling import Scaling, scaling_for
from recolab.runtime.errors import InputError, RecolabError
from recolab.runtime.files import atomic, digest
from recolab.runtime.progress import note, progress
from recolab.runtime.threads import thread_count
from recolab.tasks.problem import Problem, Reporter

THREADED_WORK = 100_000_000  # multiplications per batch below which a second thread only waits


@dataclass(frozen=True)
class Design:
    """The steps of one kind of network. The later ones get what `scale` fits to the training rows.

    `feed` serves the given rows of some inputs, and `convert` takes the trained module.
    """

    scale: Callable[[Problem, str], Any]
    feed: Callable[[Any, Inputs, np.ndarray], Feed]
    build: Callable[[Any], torch.nn.Module]
    convert: Callable[[Any, Any], Predictor]


def train_on_matrix(
    build: Callable[[int, int], torch.nn.Module],
    convert: Callable[[torch.nn.Module, Scaling], Predictor],
    settings: Trained,
    problem: Problem,
    seed: int,
    report: Reporter,
) -> Fitted:
    """`build` gets the numbers of inputs and outputs."""
    design = Design(
        scaling_for, MatrixFeed, lambda scaling: build(scaling.width, problem.n_outputs), convert
    )
    return train_network(design, settings, problem, seed, report)


def train_network(
    design: Design, settings: Trained, problem: Problem, seed: int, report: Reporter
) -> Fitted:
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise InputError("model.device is cuda, but torch finds no GPU.")
    settings = settings.sized(len(problem.train.index))

    def prepared() -> tuple[Any, tuple[Feed, Feed]]:
        scaling, inputs = (
            design.scale(problem, settings.scaling),
            problem.table.inputs_of(slice(None)),
        )
        train, holdout = (
            design.feed(scaling, inputs, r.index) for r in (problem.train, problem.holdout)
        )
        return scaling, (train, holdout)

    scaling, feeds = problem.prepare((design.scale, settings.scaling), prepared)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = design.build(scaling)
    checkpoint = _checkpoint(network, settings, problem, seed)
    n_parameters = sum(parameter.numel() for parameter in network.parameters())
    threads = thread_count() if n_parameters * (settings.batch_size or 1) > THREADED_WORK else 1

    with progress("Training the network", settings.epochs) as advance, _quiet_torch(threads):

        def report_epoch(epoch: int, loss: float) -> None:
            advance(1)
            report(epoch, loss)

        learner = Learner(network, settings, problem, feeds, seed)
        _fit(learner, checkpoint, report_epoch)
    history = learner.history
    checkpoint.unlink(missing_ok=True)
    if history.best_epoch < 0:
        raise RecolabError("The network's loss is not finite. Lower model.learning_rate.")
    network.cpu().eval().load_state_dict(history.best_state)

    def reference(given: Inputs) -> np.ndarray:
        return raw_outputs(network, design.feed(scaling, given, np.arange(len(given))))

    series = {"val/loss": history.losses, "train/loss": history.train_losses}
    return Fitted(
        design.convert(network, scaling),
        reference,
        {name: list(enumerate(values, 1)) for name, values in series.items()},
        {
            "n_epochs": len(history.losses),
            "n_parameters": n_parameters,
            "epoch_seconds": history.seconds / len(history.losses),
        },
    )


def _checkpoint(network: torch.nn.Module, settings: Trained, problem: Problem, seed: int) -> Path:
    """The same path for the same training, and for no other."""
    table = problem.table
    rows = [(table.judged_on(r.index), r.weight.std()) for r in (problem.train, problem.holdout)]
    shape = settings.model_dump(exclude={"max_minutes", "checkpoint_seconds", "device"})
    key = [
        metadata.version("recolab"),
        shape,
        repr(network),
        code_state(network),
        digest(problem.train.target[:: 1 + len(problem.train.target) // 1000].tolist()),
        seed,
        table.fingerprint,
        rows,
        problem.output.model_dump(),
    ]
    return cache_path("checkpoints", key, suffix=".pt")


class _AfterEpoch(lightning.Callback):
    """Saves a checkpoint when one is due, whole or not at all, and then reports."""

    def __init__(self, checkpoint: Path, report: Reporter) -> None:
        self.checkpoint, self.report, self.saved_at = checkpoint, report, 0.0

    def on_train_start(self, trainer: lightning.Trainer, learner: Learner) -> None:
        self.saved_at = learner.history.seconds
        if done := len(learner.history.losses):
            note(f"Continuing from the checkpoint after epoch {done}.")

    def on_train_epoch_end(self, trainer: lightning.Trainer, learner: Learner) -> None:
        history, settings = learner.history, learner.settings
        is_last = trainer.should_stop or len(history.losses) == settings.epochs
        if history.seconds - self.saved_at >= settings.checkpoint_seconds and not is_last:
            with atomic(self.checkpoint) as draft:
                trainer.save_checkpoint(draft, weights_only=False)
            self.saved_at = history.seconds
        self.report(len(history.losses), history.losses[-1])


def _fit(learner: Learner, checkpoint: Path, report: Reporter) -> None:
    settings = learner.settings
    use_gpu = settings.device != "cpu" and torch.cuda.is_available()
    stopping = EarlyStopping(MONITORED, patience=settings.patience, check_on_train_epoch_end=True)
    timer = [Timer(timedelta(minutes=settings.max_minutes))] if settings.max_minutes else []
    trainer = lightning.Trainer(
        accelerator="cuda" if use_gpu else "cpu",
        devices=1,
        max_epochs=settings.epochs,
        callbacks=[stopping, *timer, _AfterEpoch(checkpoint, report)],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        plugins=[LightningEnvironment()],  # else Slurm's or MPI's variables make it wait for peers
    )
    try:
        trainer.fit(
            learner,
            range(1),
            ckpt_path=checkpoint if checkpoint.exists() else None,
            weights_only=True,
        )
    except SystemExit as stop:  # Lightning turns an interrupt into a plain exit
        raise KeyboardInterrupt from stop


@contextmanager
def _quiet_torch(threads: int) -> Iterator[None]:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.ERROR)
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # decayed weights reach them, and they are 100 times slower
    try:
        with warnings.catch_warnings(), torch.random.fork_rng(devices=[]):
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)
