"""The Lightning module that trains every network on batches that a feed gives it."""

import copy
import math
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pytorch_lightning as lightning
import torch
from torch.nn import functional

from recolab.models.lightning.feed import Epoch, Feed, raw_outputs
from recolab.models.lightning.settings import Trained
from recolab.tasks.problem import Problem

MONITORED = "holdout_loss"
ROWS_PER_GATHER = 65_536
WARM_UP = 0.1
AVERAGE_EVERY = 8  # steps
AVERAGED_SHARE = 0.05  # of the steps so far


@dataclass
class History:
    train_losses: list[float] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    best_epoch: int = -1
    best_state: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0


class Learner(lightning.LightningModule):
    """Lightning runs the epochs, the stopping, the checkpoints and the device.

    Its step is a whole epoch of batches, since its hooks cost as much as a small network's batch.
    """

    def __init__(
        self,
        network: torch.nn.Module,
        settings: Trained,
        problem: Problem,
        feeds: tuple[Feed, Feed],
        seed: int,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.network, self.settings, self.seed = network, settings, seed
        self.history = History()
        self.link, self.score = problem.output.link, problem.scorer(settings.loss == "mape")
        rows = problem.train
        weight = problem.relative_weights(rows) / 100 if settings.loss == "mape" else rows.weight
        self.feed, self.holdout = feeds
        for name, array in ("y", rows.target), ("w", weight):
            self.register_buffer(name, torch.from_numpy(array), persistent=False)
        # What is judged and kept. Under one cycle it is a running average of the weights, which
        # lacks the noise of the high learning rate, so that any epoch can be the best one.
        is_averaged = settings.schedule == "one_cycle"
        self.judged = copy.deepcopy(network).requires_grad_(False) if is_averaged else network
        self.batch_size = min(settings.batch_size or 1, len(rows.index))
        # A last batch of one row is left out, since batch normalisation cannot take it.
        self.epoch_rows = len(rows.index) - (len(rows.index) % self.batch_size == 1)
        self.epoch_steps = math.ceil(self.epoch_rows / self.batch_size)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["history"] = vars(self.history)

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.history = History(**checkpoint["history"])

    def configure_optimizers(self) -> dict[str, Any]:
        options = {"lr": self.settings.learning_rate, "weight_decay": self.settings.weight_decay}
        parameters = self.network.parameters()
        if self.settings.optimizer == "adam":
            optimizer = torch.optim.AdamW(parameters, fused=True, **options)
        elif self.settings.optimizer == "rmsprop":
            optimizer = torch.optim.RMSprop(parameters, alpha=0.9, **options)
        else:
            optimizer = torch.optim.SGD(parameters, momentum=0.9, **options)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: self._rate(step))
        return {"optimizer": optimizer, "lr_scheduler": schedule}

    def training_step(self, _: object) -> None:
        started, history = time.perf_counter(), self.history
        epoch = len(history.losses)
        history.train_losses.append(self._train_epoch(epoch))
        loss = self._holdout_loss()
        if math.isfinite(loss) and (
            history.best_epoch < 0 or loss < history.losses[history.best_epoch]
        ):
            history.best_epoch, history.best_state = epoch, copy.deepcopy(self.judged.state_dict())
        history.losses.append(loss)
        history.seconds += time.perf_counter() - started
        self.trainer.callback_metrics[MONITORED] = torch.tensor(loss, dtype=torch.float64)

    def _holdout_loss(self) -> float:
        self.judged.eval()
        raw = raw_outputs(self.judged, self.holdout, self.device)
        self.network.train()
        with np.errstate(all="ignore"):  # a diverged network is told by its loss
            return self.score(raw)

    def _train_epoch(self, epoch: int) -> float:
        optimizer, schedule = self.optimizers(use_pl_optimizer=False), self.lr_schedulers()
        random, size = np.random.default_rng([self.seed, epoch]), self.batch_size
        order = torch.from_numpy(random.permutation(len(self.y))[: self.epoch_rows])
        # For dropout, alike after an interrupt. Seeding every device would cost a small epoch.
        seed = torch.cuda.manual_seed if self.on_gpu else torch.default_generator.manual_seed
        seed(int(random.integers(2**63)))
        stage = Epoch(self.settings.dropout_in(epoch), random)
        step, total = 0, torch.zeros((), device=self.device)
        for rows in order.to(self.device).split(size * max(1, ROWS_PER_GATHER // size)):
            targets, weights = (x.index_select(0, rows).split(size) for x in (self.y, self.w))
            for batch, y, w in zip(
                self.feed.batches(rows, size, stage), targets, weights, strict=True
            ):
                step += 1
                for x, part in batch:
                    # Dividing by the full size keeps a short last batch from counting extra.
                    loss = torch.dot(self._losses(self.network(x), y[part]), w[part]) / size
                    loss.backward()
                    total += loss.detach()
                optimizer.step()
                schedule.step()
                for parameter in optimizer.param_groups[0]["params"]:
                    parameter.grad = None
                is_due = (self.epoch_steps - step) % AVERAGE_EVERY == 0
                if is_due and self.judged is not self.network:
                    self._average(done=epoch * self.epoch_steps + step)
        mean = float(total) * size / len(order)
        return 100 * mean if self.settings.loss == "mape" else mean

    @torch.no_grad()
    def _average(self, done: int) -> None:
        share = min(1.0, AVERAGE_EVERY / (AVERAGED_SHARE * done))
        for mean, latest in zip(self.judged.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(latest, share)
        for copied, latest in zip(self.judged.buffers(), self.network.buffers(), strict=True):
            copied.copy_(latest)

    def _losses(self, raw: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        if self.link == "softmax":
            return functional.cross_entropy(raw, target.long(), reduction="none")
        if self.link == "sigmoid":
            return functional.binary_cross_entropy_with_logits(
                raw.reshape(-1), target, reduction="none"
            )
        loss = functional.l1_loss if self.settings.loss == "mape" else functional.mse_loss
        return loss(raw.reshape(-1), target, reduction="none")

    def _rate(self, step: int) -> float:
        """As a share of `learning_rate`."""
        if self.settings.schedule == "one_cycle":
            done = (step + 0.5) / self.epoch_steps / (self.settings.epochs or 1)
            return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        is_decaying = self.settings.schedule == "exponential"
        return self.settings.decay ** (step // self.epoch_steps) if is_decaying else 1.0
