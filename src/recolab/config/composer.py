"""From `conf/` and overrides to a checked `Config`, through Hydra."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from recolab.config.overrides import for_hydra, quoted
from recolab.config.references import find_references, put_into, resolved
from recolab.config.schema import Config, Gates
from recolab.config.user_code import imported
from recolab.data.dataset import Dataset, Detector
from recolab.runtime.errors import InputError, unknown
from recolab.runtime.settings import checked

PACKAGE = Path(__file__).resolve().parents[1]
BUILT_IN = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1] / "conf"


class Composer:
    """The built-in config groups together with those in the user's folders."""

    def __init__(self, config_dirs: Sequence[Path | str] = ()) -> None:
        self.folders = [BUILT_IN]
        for folder in map(Path, config_dirs):
            self._add(folder.absolute())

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

    def points(self, overrides: Sequence[str], multirun: bool) -> list[list[str]]:
        """The prepared overrides of each point of a grid."""
        with config_errors():
            parsed = OverridesParser.create().parse_overrides(self.prepared(overrides, multirun))
            axes = [
                [f"{one.get_key_element()}={value}" for value in one.sweep_string_iterator()]
                if one.is_sweep_override()
                else [str(one.input_line)]
                for one in parsed
            ]
        return list(map(list, product(*axes)))

    def composed(self, prepared: Sequence[str]) -> DictConfig:
        folders = ",".join(quoted(f"file://{folder}") for folder in self.folders[1:])
        with config_errors(), _own_hydra():
            return compose(
                "train", [f"hydra.searchpath=[{folders}]", *prepared], return_hydra_config=True
            )

    def load(self, overrides: Sequence[str]) -> DictConfig:
        return self.composed(self.prepared(overrides))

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

    def check_own_code(self, targets: Iterable[str]) -> None:
        """A store's text may name only code in the config folders that were given."""
        for target in targets:
            top = target.split(".")[0]
            places = (folder / name for folder in self.folders[1:] for name in (f"{top}.py", top))
            if not (top.isidentifier() and any(map(Path.exists, places))):
                raise InputError(f"The run needs {target}. Give its folder in --config-dir.")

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
    kind = imported(target, "dataset")
    if not (isinstance(kind, type) and issubclass(kind, Dataset)):
        raise InputError(f"dataset._target_ {target!r} is no subclass of recolab's Dataset.")
    return kind


@contextmanager
def _own_hydra() -> Iterator[None]:
    """recolab may be called from another Hydra app, whose state must outlast this."""
    theirs = GlobalHydra.instance().hydra
    GlobalHydra.instance().clear()
    try:
        with initialize_config_dir(str(BUILT_IN), "recolab", version_base="1.3"):
            yield
    finally:
        GlobalHydra.instance().hydra = theirs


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
