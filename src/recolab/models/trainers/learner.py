"""The Lightning module that trains a dense network on a table resident on its device."""

import copy
import math
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pytorch_lightning as lightning
import torch
from torch.nn import functional

from recolab.base.files import atomic
from recolab.config import Network
from recolab.models.problem import Problem, Reporter

ROWS_PER_GATHER = 65_536
WARM_UP = 0.1
AVERAGE_EVERY = 8  # steps
AVERAGED_SHARE = 0.05  # of the steps so far


@dataclass
class History:
    """With the network's and the optimiser's state, all that a checkpoint needs."""

    train_losses: list[float] = field(default_factory=list)
    losses: list[float] = field(default_factory=list)
    best_epoch: int = -1
    best_state: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0


class Learner(lightning.LightningModule):
    """One Lightning step is a whole epoch: its hooks cost more than a small network's batch."""

    def __init__(
        self,
        network: torch.nn.Module,
        settings: Network,
        problem: Problem,
        inputs: tuple[np.ndarray, np.ndarray],
        seed: int,
        report: Reporter,
        checkpoint: Path | None,
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.network, self.settings, self.seed = network, settings, seed
        self.report, self.checkpoint = report, checkpoint
        self.link, self.score = problem.output.link, problem.scorer(settings.loss == "mape")
        rows = problem.train
        weight = problem.relative_weights(rows) / 100 if settings.loss == "mape" else rows.weight
        arrays = {"x": inputs[0], "y": rows.target, "w": weight, "holdout": inputs[1]}
        for name, array in arrays.items():
            self.register_buffer(name, torch.from_numpy(array), persistent=False)
        # What is judged and kept. Under one cycle it is a running average of the weights, which
        # lacks the noise of the high learning rate, so that any epoch can be the best one.
        is_averaged = settings.schedule == "one_cycle"
        self.judged = copy.deepcopy(network).requires_grad_(False) if is_averaged else network
        saved = torch.load(checkpoint, "cpu") if checkpoint and checkpoint.exists() else {}
        self.history = History(**saved.get("history", {}))
        self.saved_optimizer = saved.get("optimizer")
        if saved:
            network.load_state_dict(saved["network"])
            self.judged.load_state_dict(saved["judged"])
        self.saved_at = self.history.seconds

    def configure_optimizers(self) -> torch.optim.Optimizer:
        options = {"lr": self.settings.learning_rate, "weight_decay": self.settings.weight_decay}
        parameters = self.network.parameters()
        if self.settings.optimizer == "adam":
            optimizer = torch.optim.AdamW(parameters, fused=True, **options)
        elif self.settings.optimizer == "rmsprop":
            optimizer = torch.optim.RMSprop(parameters, alpha=0.9, **options)
        else:
            optimizer = torch.optim.SGD(parameters, momentum=0.9, **options)
        if self.saved_optimizer:
            optimizer.load_state_dict(self.saved_optimizer)
        return optimizer

    def training_step(self, epoch: int) -> None:
        started, history = time.perf_counter(), self.history
        optimizer = self.optimizers(use_pl_optimizer=False)
        history.train_losses.append(self._train_epoch(epoch, optimizer))
        with torch.no_grad():
            raw = torch.cat([self.judged(part) for part in self.holdout.split(4096)])
        with np.errstate(all="ignore"):  # a diverged network is told by its loss
            loss = self.score(raw.cpu().numpy())
        if math.isfinite(loss) and (
            history.best_epoch < 0 or loss < history.losses[history.best_epoch]
        ):
            history.best_epoch, history.best_state = epoch, copy.deepcopy(self.judged.state_dict())
        history.losses.append(loss)
        history.seconds += time.perf_counter() - started
        self.trainer.should_stop = not math.isfinite(loss) or self._is_done(epoch)
        is_due = history.seconds - self.saved_at >= self.settings.checkpoint_seconds
        if self.checkpoint and is_due and not self.trainer.should_stop:
            parts = {"network": self.network, "judged": self.judged, "optimizer": optimizer}
            state = {name: part.state_dict() for name, part in parts.items()}
            with atomic(self.checkpoint) as draft, draft.open("wb") as file:
                torch.save(state | {"history": asdict(history)}, file)
            self.saved_at = history.seconds
        self.report(epoch + 1, loss)

    def _is_done(self, epoch: int) -> bool:
        minutes = self.settings.max_minutes
        out_of_time = minutes is not None and self.history.seconds > 60 * minutes
        return out_of_time or epoch - self.history.best_epoch >= self.settings.patience

    def _train_epoch(self, epoch: int, optimizer: torch.optim.Optimizer) -> float:
        size = self.settings.batch_size or 1
        order = torch.from_numpy(np.random.default_rng([self.seed, epoch]).permutation(len(self.x)))
        step, steps = 0, math.ceil(len(order) / size)
        total = torch.zeros((), device=self.device)
        for rows in order.to(self.device).split(size * max(1, ROWS_PER_GATHER // size)):
            gathered = (
                values.index_select(0, rows).split(size) for values in (self.x, self.y, self.w)
            )
            for x, y, w in zip(*gathered, strict=True):
                step += 1
                optimizer.param_groups[0]["lr"] = self._rate(epoch, (step - 0.5) / steps)
                # Dividing by the full size keeps a short last batch from counting extra.
                loss = torch.dot(self._losses(self.network(x), y), w) / min(size, len(order))
                loss.backward()
                optimizer.step()
                for parameter in optimizer.param_groups[0]["params"]:
                    parameter.grad = None
                total += loss.detach()
                if self.judged is not self.network and (steps - step) % AVERAGE_EVERY == 0:
                    self._average(done=epoch * steps + step)
        mean = float(total) * min(size, len(order)) / len(order)
        return 100 * mean if self.settings.loss == "mape" else mean

    @torch.no_grad()
    def _average(self, done: int) -> None:
        share = min(1.0, AVERAGE_EVERY / (AVERAGED_SHARE * done))
        for mean, latest in zip(self.judged.parameters(), self.network.parameters(), strict=True):
            mean.lerp_(latest, share)

    def _losses(self, raw: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
        if self.link == "softmax":
            return functional.cross_entropy(raw, target.long(), reduction="none")
        if self.link == "sigmoid":
            return functional.binary_cross_entropy_with_logits(
                raw.view(-1), target, reduction="none"
            )
        loss = functional.l1_loss if self.settings.loss == "mape" else functional.mse_loss
        return loss(raw.view(-1), target, reduction="none")

    def _rate(self, epoch: int, within: float) -> float:
        peak = self.settings.learning_rate
        if self.settings.schedule == "one_cycle":
            done = (epoch + within) / (self.settings.epochs or 1)
            return peak * min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        return (
            peak * self.settings.decay**epoch if self.settings.schedule == "exponential" else peak
        )
