"""Dense networks through Lightning."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path

import numpy as np
import pytorch_lightning as lightning
import torch
from pytorch_lightning.plugins.environments import LightningEnvironment

from recolab.base.errors import InputError, RecolabError
from recolab.base.progress import note, progress
from recolab.base.threads import thread_count
from recolab.config import Network
from recolab.data.cache import cache_path
from recolab.models.problem import Fitted, Problem, Reporter
from recolab.models.scaling import Scaling
from recolab.models.trainers.layers import build, to_dense
from recolab.models.trainers.learner import Learner

THREADED_WORK = 100_000_000  # multiplications per batch below which a second thread only waits


def train(settings: Network, problem: Problem, seed: int, report: Reporter) -> Fitted:
    if settings.device == "cuda" and not torch.cuda.is_available():
        raise InputError("model.device is cuda, but torch finds no GPU.")
    settings = settings.sized(len(problem.train.index))
    scaling, inputs = problem.prepare(settings.scaling, lambda: _scaled(problem, settings.scaling))
    network = build(settings, scaling.width, problem.n_outputs, seed)
    n_parameters = sum(parameter.numel() for parameter in network.parameters())
    checkpoint = _checkpoint(settings, problem, seed)
    threads = thread_count() if n_parameters * (settings.batch_size or 1) > THREADED_WORK else 1

    with progress("Training the network", settings.epochs) as advance, _quiet_torch(threads):

        def report_epoch(epoch: int, loss: float) -> None:
            advance(1)
            report(epoch, loss)

        learner = Learner(network, settings, problem, inputs, seed, report_epoch, checkpoint)
        history = learner.history
        if done := len(history.losses):
            note(f"Continuing from the checkpoint after epoch {done}.")
            advance(done)
        if done < (settings.epochs or 1):
            _fit(learner, range(done, settings.epochs or 1), settings.device)
    checkpoint.unlink(missing_ok=True)
    if history.best_epoch < 0:
        raise RecolabError("The network's loss is not finite. Lower model.learning_rate.")
    network.cpu().load_state_dict(history.best_state)

    def reference(rows: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return network(torch.from_numpy(scaling(rows))).numpy()

    series = {"val/loss": history.losses, "train/loss": history.train_losses}
    return Fitted(
        to_dense(network, scaling, settings.activation),
        reference,
        {name: list(enumerate(values, 1)) for name, values in series.items()},
        {
            "n_epochs": len(history.losses),
            "n_parameters": n_parameters,
            "epoch_seconds": history.seconds / len(history.losses),
        },
    )


def _scaled(problem: Problem, method: str) -> tuple[Scaling, tuple[np.ndarray, np.ndarray]]:
    inputs, train, holdout = problem.table.inputs, problem.train.index, problem.holdout.index
    scaling = problem.scaling(method)
    return scaling, (scaling.of_rows(inputs, train), scaling.of_rows(inputs, holdout))


def _checkpoint(settings: Network, problem: Problem, seed: int) -> Path:
    """The same path for the same training, and for no other."""
    table = problem.table
    rows = [(table.judged_on(r.index), r.weight.std()) for r in (problem.train, problem.holdout)]
    shape = settings.model_dump(exclude={"max_minutes", "checkpoint_seconds", "device"})
    key = [
        metadata.version("recolab"),
        shape,
        seed,
        table.fingerprint,
        rows,
        problem.output.model_dump(),
    ]
    return cache_path("checkpoints", key, suffix=".pt")


def _fit(learner: Learner, epochs: range, device: str) -> None:
    use_gpu = device != "cpu" and torch.cuda.is_available()
    trainer = lightning.Trainer(
        accelerator="cuda" if use_gpu else "cpu",
        devices=1,
        max_epochs=1,
        barebones=True,
        plugins=[LightningEnvironment()],  # else Slurm's or MPI's variables make it wait for peers
    )
    try:
        trainer.fit(learner, epochs)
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
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)
