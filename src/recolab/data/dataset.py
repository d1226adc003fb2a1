"""The schema of `conf/dataset/`, and the hooks that a detector fills in."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import polars as pl
from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer

from recolab.runtime.errors import InputError
from recolab.runtime.report import Report
from recolab.runtime.secrets import without_secrets
from recolab.runtime.settings import Settings


def as_list(value: Any) -> Any:
    return [] if value is None else value if isinstance(value, list | tuple) else [value]


def _one_or_several(value: Any) -> Any:
    if isinstance(value, list) and len(set(value)) < len(value):
        raise ValueError("a target is listed twice")
    return (value or [None])[0] if isinstance(value, list) and len(value) < 2 else value


def _spelled(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _or_empty(value: Any) -> Any:
    return {} if value is None else value


def _rising(edges: list[float]) -> list[float]:
    if len(edges) == 1 or edges != sorted(set(edges)):
        raise ValueError("give two or more rising bin edges, or none")
    return edges


Identifier = Annotated[str, Field(pattern=r"^\w{1,100}$")]
Edges = Annotated[list[float], AfterValidator(_rising)]
Names = Annotated[list[str], BeforeValidator(as_list)]
Targets = Annotated[str | list[str] | None, AfterValidator(_one_or_several)]
Files = Annotated[Names, PlainSerializer(lambda texts: list(map(without_secrets, texts)))]
Label = Annotated[str | None, BeforeValidator(_spelled)]


class Sample(Settings):
    """Files that share a tree, a class label, a weight expression, a scale and further cuts."""

    path: Files = Field(default_factory=list)
    test_path: Files = Field(default_factory=list)
    tree: str | None = None
    friends: Files = Field(default_factory=list)
    label: Label = None
    weight: str | None = None
    scale: float = Field(default=1.0, gt=0, allow_inf_nan=False)
    cuts: dict[str, str | None] = Field(default_factory=dict)


class Dataset(Settings):
    """A flat table. `docs/data.md` describes each key."""

    name: str = "table"
    path: Files = Field(default_factory=list)
    test_path: Files = Field(default_factory=list)
    tree: str | None = None
    friends: Files = Field(default_factory=list)
    samples: list[Sample] = Field(default_factory=list)
    decimal: Literal[".", ","] | None = None
    per_object: Names = Field(default_factory=list)

    task: Literal["regression", "classification"] | None = None
    target: Targets = None
    signal: Label = None
    label_case: Literal["keep", "ignore"] | None = None
    check_target: bool = True
    quantity: str | None = None
    unit: str = ""
    group: str | None = None

    weight: str | None = None
    training_weight: str | None = None
    balance: bool = False
    categories: Annotated[dict[Identifier, str], Field(max_length=100)] = Field(
        default_factory=dict
    )
    split_by: str | None = None
    event_id: Names | None = None
    cuts: dict[str, str | None] = Field(default_factory=dict)
    derived: dict[str, str] = Field(default_factory=dict)
    variations: Annotated[dict[Identifier, dict[str, str] | None], BeforeValidator(_or_empty)] = (
        Field(default_factory=dict)
    )
    train_on_variations: bool | Names = False
    spectators: Names = Field(default_factory=list)
    spectator_bins: dict[str, Edges] = Field(default_factory=dict)

    validation_fraction: float = Field(default=0.15, gt=0, lt=1)
    test_fraction: float = Field(default=0.15, gt=0, lt=1)
    split_seed: int = Field(default=0, ge=0)

    @property
    def targets(self) -> list[str]:
        return as_list(self.target)

    @property
    def first_target(self) -> str:
        return self.targets[0] if self.target else "label"

    @property
    def is_energy_in_mev(self) -> bool:
        return self.quantity == "energy" and self.unit == "MeV"

    def cuts_for(self, sample: Sample) -> dict[str, str]:
        """Every sample gets the same names, so that they count in one table. Where off, it is 1."""
        each = [self.cuts | one.cuts for one in self.samples or [sample]]
        own = self.cuts | sample.cuts
        return {
            n: own.get(n) or "1" for cuts in each for n, text in cuts.items() if text is not None
        }

    def judging(self) -> dict[str, Any]:
        """The settings that change a fit or its metrics but leave the table as it is."""
        keys = {"balance", "quantity", "unit", "group", "split_seed"}
        return self.model_dump(include=keys | ({"categories"} if self.categories else set()))

    def check_table(self, columns: Sequence[str], where: str) -> None:
        """Raise a more helpful error than the plain one for a column that training will miss."""

    def default_paths(self) -> tuple[list[Path], list[Path]]:
        """The training and the test files to use when no `path` is given."""
        raise InputError("dataset.path is not set. Give a file, a glob or a list of files.")


class Detector(Dataset):
    """A dataset whose files may hold hits, which `extract` turns into a table."""

    version: ClassVar[int] = 1
    """Raise it when `extract` or `simulate` changes its output: caches and models check it."""

    extraction_keys: ClassVar[tuple[str, ...]] = ()
    """The fields that change what `extract` returns. A model carries their values."""

    file_keys: ClassVar[tuple[str, ...]] = ()
    """Those of them that describe a file or add columns, and so may differ from the model's."""

    events_per_shard: ClassVar[int] = 20_000

    @property
    def measured(self) -> list[str]:
        """The columns of `extract` that may be model inputs. No other is one by default."""
        raise NotImplementedError

    def hit_columns(self, available: Sequence[str]) -> list[str]:
        """Which of a file's columns `extract` reads; none if the file holds finished features."""
        raise NotImplementedError

    def extract(self, events: pl.DataFrame) -> pl.DataFrame:
        """The table for a chunk of whole events. Truth, where present, is passed along."""
        raise NotImplementedError

    def event_column(self, schema: pl.Schema) -> str | None:
        """Where an event spans several rows, the column that no chunk may end in the middle of."""
        return None

    def geometry_digest(self) -> str:
        """A hash of the geometry's content, the same wherever its file lies."""
        return ""

    def simulate(self, first: int, count: int, seed: int) -> Iterator[pl.DataFrame]:
        """Yield `count` events from number `first` on, in chunks, as `extract` takes them."""
        raise InputError(f"The detector {self.name!r} has no simulation.")

    def simulation_settings(self) -> dict[str, Any]:
        """The values that change what `simulate` yields."""
        return self.model_dump(mode="json", exclude=set(Dataset.model_fields))

    def study(self, bundle: Any, tables: dict[str, pl.DataFrame]) -> Report:
        """Metrics and figures beyond the standard ones.

        `tables` maps train, val and test to their rows after cuts, with the model's inputs,
        the target, the spectators and `prediction`. `bundle` is the trained model.
        """
        return Report()

    def extractor(self) -> dict[str, Any]:
        """What a model and a feature file remember about how their inputs were made."""
        return {
            "name": self.name,
            "version": self.version,
            "geometry": self.geometry_digest(),
            "settings": self.model_dump(mode="json", include=set(self.extraction_keys)),
            "file_keys": list(self.file_keys),
        }
