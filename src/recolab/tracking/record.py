"""A run as plain data, before and apart from any store."""

import re
import time
import uuid
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from recolab.runtime.files import digest
from recolab.runtime.report import Series


class Tag:
    KEY = "recolab.key"
    KIND = "recolab.kind"  # model, trial, grid, search, selection or reweighting
    METRIC = "recolab.metric"
    DATASET = "recolab.dataset"
    FINGERPRINT = "recolab.data_fingerprint"
    INPUTS = "recolab.input_marks"
    FEW_TARGETS = "recolab.few_targets"
    BETTER = "recolab.better"  # for each metric that is not built in, as JSON
    HEADLINE = "recolab.headline"
    WINNER = "recolab.winner"
    FOLDER = "recolab.working_directory"
    OUTCOME = "recolab.outcome"

    @staticmethod
    def data(split: str) -> str:
        return f"recolab.{split}_data"


@dataclass(frozen=True)
class Record:
    """`key` names the run until the store gives it an id; `parent` is another record's key."""

    name: str
    experiment: str
    tags: dict[str, str]
    params: dict[str, str] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    series: dict[str, Series] = field(default_factory=dict)
    data: dict[str, Any] | None = None
    status: str = "FINISHED"
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    parent: str | None = None
    started: float = field(default_factory=time.time)
    ended: float = field(default_factory=time.time)

    def closed(self, status: str, **fields: Any) -> Record:
        return replace(self, status=status, ended=time.time(), **fields)


def storable(names: Iterable[str]) -> dict[str, str]:
    """A different key for each name. Those that would be cleaned to the same one get a hash.

    >>> list(storable(["auc_pi+", "auc_pi±", "auc_K+"]).values())
    ['auc_pi__085368', 'auc_pi__173243', 'auc_K_']
    """
    keys = {name: _cleaned(name) for name in names}
    counts = Counter(keys.values())
    return {
        name: key if counts[key] == 1 or key == name else f"{key}_{digest(name)[:6]}"
        for name, key in keys.items()
    }


def _cleaned(name: str) -> str:
    """A name that MLflow accepts and that stays inside its folder as a path.

    >>> _cleaned("test/efficiency_by_p [GeV/c]"), _cleaned("../x")
    ('test/efficiency_by_p _GeV/c_', '__/x')
    """
    parts = (re.sub(r"^\.+$", "__", re.sub(r"[^\w. -]", "_", part)) for part in name.split("/"))
    return "/".join(part or "_" for part in parts)[:230]
