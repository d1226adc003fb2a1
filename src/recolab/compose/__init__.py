"""From `conf/` and overrides to a checked `Config`, through Hydra."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.hydra import Hydra
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.utils import setup_globals
from hydra.errors import HydraException, MissingConfigException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from recolab.base.errors import InputError, unknown
from recolab.base.references import find_references, put_into, resolved
from recolab.base.settings import checked
from recolab.compose.overrides import for_hydra
from recolab.config import Config, Gates
from recolab.data.dataset import Dataset, Detector

PACKAGE = Path(__file__).resolve().parents[1]
BUILT_IN = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1] / "conf"


class Composer:
    """The built-in config groups together with those in the user's folders."""

    def __init__(self, config_dirs: Sequence[Path | str] = ()) -> None:
        self.folders = [BUILT_IN]
        for folder in map(Path, config_dirs):
            self._add(folder.absolute())

    @cached_property
    def hydra(self) -> Hydra:
        """An instance of our own, so that recolab can be called from another Hydra app."""
        setup_globals()
        search_path = create_config_search_path(str(BUILT_IN))
        for folder in self.folders[1:]:
            search_path.prepend("user", f"file://{folder}", SearchPathQuery(provider="schema"))
        return Hydra("recolab", ConfigLoaderImpl(search_path))

    def options(self, group: str) -> list[str]:
        return sorted(
            {path.stem for folder in self.folders for path in folder.glob(f"{group}/*.yaml")}
        )

    def prepared(self, overrides: Sequence[str], multirun: bool = False) -> list[str]:
        groups = {
            path.name for folder in self.folders for path in folder.iterdir() if path.is_dir()
        }
        for override in overrides:
            group, _, choice = override.lstrip("+").partition("=")
            for name in choice.split(",") if group in groups else ():
                is_off = name == "null" and group in ("experiment", "search")
                if (
                    re.fullmatch(r"[\w.-]+", name)
                    and not is_off
                    and name not in self.options(group)
                ):
                    raise unknown(group, name, self.options(group))
        return [for_hydra(override, groups, multirun) for override in overrides]

    def load(self, overrides: Sequence[str]) -> DictConfig:
        with config_errors():
            return self.hydra.config_loader.load_configuration(
                "train", self.prepared(overrides), RunMode.RUN
            )

    def config(self, overrides: Sequence[str]) -> Config:
        return to_config(self.load(overrides))

    def dataset(self, name: str, overrides: Sequence[str] = ()) -> Dataset:
        fields = [f"dataset.{text.removeprefix('dataset.')}" for text in overrides]
        return self.config([f"dataset={name}", *fields]).dataset

    def detector(self, name: str, overrides: Sequence[str] = ()) -> Detector:
        dataset = self.dataset(name, overrides)
        if not isinstance(dataset, Detector):
            raise InputError(f"The dataset {name!r} is a plain table, not a detector.")
        return dataset

    def declared(self, target: str) -> dict[str, Any]:
        """The quantity and unit of the first dataset in `conf/` that has this target."""
        for path in (
            path for folder in self.folders for path in sorted(folder.glob("dataset/*.yaml"))
        ):
            with config_errors():
                given = yaml.safe_load(path.read_text()) or {}
            schema = _dataset_class(given.get("_target_")).model_fields
            fields = {
                key: given.get(key, schema[key].default) for key in ("target", "quantity", "unit")
            }
            if fields["target"] == target:
                return fields
        return {}

    def restored(self, stored: dict[str, Any]) -> Config:
        """A logged config. Its dataset's class comes from `conf/`, never from the stored text."""
        name = stored["dataset"]["name"]
        kind = type(self.dataset(name)) if name in self.options("dataset") else Dataset
        values = {key: value for key, value in stored.items() if key != "defaults"}
        fields, references = stored["dataset"], find_references(stored["dataset"])
        put_into(fields, resolved(references, fields))
        dataset = checked(kind, fields, "dataset")
        return checked(Config, values | {"dataset": dataset, "references": references})

    def gates(self, name: str) -> Gates:
        if name not in self.options("promotion"):
            raise unknown("promotion gates", name, self.options("promotion"))
        values = OmegaConf.to_container(self.load([f"+promotion={name}"]).promotion, resolve=True)
        return checked(Gates, values, "promotion")

    def _add(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"No such config folder: {folder}")
        if folder.resolve() in [known.resolve() for known in self.folders]:
            return
        for known in self.folders:
            for name in (path.relative_to(known) for path in known.rglob("*.yaml")):
                if (folder / name).exists():
                    raise InputError(
                        f"{folder / name} would be hidden by {known / name}. Rename it."
                    )
        self.folders.append(folder)
        if str(folder) not in sys.path and any(folder.rglob("*.py")):
            sys.path.append(str(folder))  # a user's detector; cluster jobs must find it too
            os.environ["PYTHONPATH"] = os.pathsep.join(
                filter(None, [os.getenv("PYTHONPATH"), str(folder)])
            )


def to_config(composed: DictConfig) -> Config:
    with config_errors():
        choices = composed.hydra.runtime.choices
        task = OmegaConf.masked_copy(composed, [str(key) for key in composed if key != "hydra"])
        values: Any = OmegaConf.to_container(task, resolve=True, throw_on_missing=True)
    if not isinstance(values.get("dataset"), dict):
        raise InputError("The dataset's file must hold keys and values, such as `path: a.root`.")
    fields = {"name": choices["dataset"]} | values["dataset"]
    dataset = checked(_dataset_class(fields.pop("_target_", None)), fields, "dataset")
    names = {"model_name": choices["model"], "recipe": choices.get("experiment")}
    references = find_references(OmegaConf.to_container(composed.dataset))  # type: ignore[arg-type]
    return checked(Config, values | names | {"dataset": dataset, "references": references})


def _dataset_class(target: str | None) -> type[Dataset]:
    if target is None:
        return Dataset
    module, _, name = target.rpartition(".")
    try:
        kind = getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot import dataset._target_ {target!r}: {error}") from error
    if not (isinstance(kind, type) and issubclass(kind, Dataset)):
        raise InputError(f"dataset._target_ {target!r} is no subclass of recolab's Dataset.")
    return kind


@contextmanager
def config_errors() -> Iterator[None]:
    try:
        yield
    except (
        HydraException,
        MissingConfigException,
        OmegaConfBaseException,
        yaml.YAMLError,
    ) as error:
        reason = str(error).split("Config search path")[0].split("See https")[0]
        raise InputError(f"Bad config: {' '.join(reason.split())[:400]}") from error
