"""XGBoost and Lightning as their own manuals use them, given the same rows and settings."""

import logging
import warnings

import pytorch_lightning as lightning
import torch
import xgboost as xgb
from torch.utils.data import DataLoader, TensorDataset

from recolab.models.dense.trainer import build
from recolab.models.scaling import fit_scaling
from recolab.models.trees.trainer import parameters

logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")


def arrays(problem):
    return [
        (problem.table.inputs[rows.index], rows.target) for rows in (problem.train, problem.holdout)
    ]


def bare_xgboost(settings, problem, data):
    """Return the booster at its best round, and the hold-out RMSE of each round."""
    training = xgb.QuantileDMatrix(*data[0], max_bin=settings.max_bin)
    history = {}
    booster = xgb.train(
        parameters(settings, problem, seed=0),
        training,
        settings.n_estimators,
        evals=[(xgb.DMatrix(*data[1]), "val")],
        early_stopping_rounds=settings.patience,
        evals_result=history,
        verbose_eval=False,
    )
    return booster[: booster.best_iteration + 1], history["val"]["rmse"]


class Regressor(lightning.LightningModule):
    def __init__(self, network, settings):
        super().__init__()
        self.network, self.settings, self.rmses = network, settings, []

    def training_step(self, batch):
        return torch.nn.functional.mse_loss(self.network(batch[0]).view(-1), batch[1])

    def validation_step(self, batch):
        self.rmses.append(float(self.training_step(batch)) ** 0.5)
        self.log("rmse", self.rmses[-1])

    def configure_optimizers(self):
        rate, steps = self.settings.learning_rate, self.trainer.estimated_stepping_batches
        optimizer = torch.optim.AdamW(
            self.parameters(), rate, weight_decay=self.settings.weight_decay
        )
        cycle = torch.optim.lr_scheduler.OneCycleLR(optimizer, rate, steps, pct_start=0.1)
        return [optimizer], [{"scheduler": cycle, "interval": "step"}]


def plain_lightning(settings, problem, data):
    """Return the hold-out RMSE of each epoch."""
    settings = settings.sized(len(problem.train.index))
    scaling = fit_scaling(problem.table.inputs, problem.train.index, settings.scaling)
    training, holdout = ([torch.from_numpy(scaling(x)), torch.from_numpy(y)] for x, y in data)
    torch.manual_seed(0)
    module = Regressor(build(settings, scaling.width, 1), settings)
    trainer = lightning.Trainer(
        max_epochs=settings.epochs,
        callbacks=[lightning.callbacks.EarlyStopping("rmse", patience=settings.patience)],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
    )
    loader = DataLoader(TensorDataset(*training), settings.batch_size, shuffle=True)
    trainer.fit(module, loader, DataLoader([holdout], batch_size=None))
    return module.rmses
