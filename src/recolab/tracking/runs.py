"""A run in the store, found by its id or by a registered name."""

import re
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from recolab.metrics.predictions import Predictions
from recolab.models.card import CARD, Card, load_card
from recolab.runtime.errors import InputError
from recolab.tracking.pyfunc import BUNDLE_ARTIFACT
from recolab.tracking.record import Tag
from recolab.tracking.store import connected, is_absent, search

if TYPE_CHECKING:
    from recolab.models.bundle import Bundle


@dataclass(frozen=True, repr=False)
class Run:
    client: MlflowClient
    stored: Any

    def __repr__(self) -> str:
        return f"Run({self.name!r}, {self.run_id})"

    @property
    def run_id(self) -> str:
        return self.stored.info.run_id

    @property
    def name(self) -> str:
        return self.stored.info.run_name

    @property
    def metrics(self) -> dict[str, float]:
        return self.stored.data.metrics

    @property
    def params(self) -> dict[str, str]:
        return self.stored.data.params

    @property
    def tags(self) -> dict[str, str]:
        return self.stored.data.tags

    @property
    def state(self) -> str:
        """finished, or else why not: running, failed, killed, pruned or deleted."""
        if self.stored.info.lifecycle_stage != "active":
            return "deleted"
        return self.tags.get(Tag.OUTCOME) or self.stored.info.status.lower()

    @property
    def has_model(self) -> bool:
        return self.state == "finished" and self.tags.get(Tag.KIND) in ("model", "reweighting")

    @cached_property
    def bundle(self) -> Bundle:
        from recolab.models.storage import load_bundle

        return self.read(BUNDLE_ARTIFACT, load_bundle)

    def predictions(self, split: str) -> pl.DataFrame:
        """The saved predictions for val, test or out_of_fold."""
        return self.read(f"predictions/{split}.parquet", lambda p: pl.read_parquet(p.read_bytes()))

    @cached_property
    def card(self) -> Card:
        return self.read(f"{BUNDLE_ARTIFACT}/{CARD}", lambda path: load_card(path.parent))

    def judged(self, split: str) -> Predictions:
        return Predictions(self.predictions(split), self.card)

    def read[T](self, artifact: str, reader: Callable[[Path], T]) -> T:
        if not self.has_model:
            kind = self.tags.get(Tag.KIND, "run")
            raise InputError(f"The run {self.run_id} is a {self.state} {kind} and has no model.")
        if self.tags[Tag.KIND] == "reweighting" and not artifact.startswith(BUNDLE_ARTIFACT):
            raise InputError(f"The run {self.run_id} is a reweighting, and not a training.")
        with tempfile.TemporaryDirectory() as folder:
            try:
                path = self.client.download_artifacts(self.run_id, artifact, folder)
            except MlflowException as error:
                raise InputError(f"Cannot fetch {artifact} of the run {self.run_id}.") from error
            return reader(Path(path))


def find_run(reference: str) -> Run:
    """By id, by the id's start, or as NAME@ALIAS. A search stands for its winner."""
    name, at, alias = reference.removeprefix("models:/").partition("@")
    if not at and not re.fullmatch("[0-9a-f]{6,32}", reference):
        raise InputError(f"{reference!r} is no run id, NAME@ALIAS or bundle folder.")
    with connected() as client:
        try:
            run_id = client.get_model_version_by_alias(name, alias).run_id if at else reference
            run = Run(
                client, client.get_run(run_id if len(run_id) == 32 else _completed(client, run_id))
            )
        except MlflowException as error:
            if not is_absent(error):
                raise
            raise InputError(f"The store has no {'model' if at else 'run'} {reference}.") from None
        winner = (
            search(client, f"tags.`{Tag.KEY}` = '{run.tags[Tag.WINNER]}'")
            if Tag.WINNER in run.tags
            else []
        )
        return Run(client, winner[0]) if winner else run


def _completed(client: MlflowClient, start: str) -> str:
    ids = [run.info.run_id for run in search(client, f"attributes.run_id LIKE '{start}%'")]
    if len(ids) > 1:
        raise InputError(f"{len(ids)} runs start with {start}; give more of the id.")
    return ids[0] if ids else start
