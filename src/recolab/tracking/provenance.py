"""What makes a run repeatable: its config, its data's fingerprint, versions and git state."""

import getpass
import json
import platform
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml

from recolab.config.references import put_into
from recolab.config.schema import Config
from recolab.data.inputs import list_names
from recolab.data.table import Table
from recolab.runtime.report import Report
from recolab.tasks.choice import metrics_of, task_on
from recolab.tracking.record import Record, Tag

PACKAGES = "recolab numpy polars numba xgboost torch pytorch-lightning scikit-learn mlflow optuna"
NOT_PARAMS = {"search", "selection", "run_name", "experiment_name"}


def describe(
    config: Config, table: Table, report: Report, kind: str = "model", **fields: Any
) -> Record:
    task = task_on(config, table)
    metrics = metrics_of(task, config.metrics)
    declared = {n: m.better for n, m in metrics.items() if n in config.metrics or table.targets}
    tags = {
        Tag.KIND: kind,
        Tag.DATASET: config.dataset.name,
        Tag.METRIC: task.ranking_metric(table),
        Tag.BETTER: json.dumps(declared),
        Tag.HEADLINE: json.dumps([name for name, metric in metrics.items() if metric.is_headline]),
        Tag.FINGERPRINT: table.fingerprint,
        Tag.FOLDER: str(Path.cwd()),
        Tag.data("val"): table.judged_on(
            table.known if table.ranks_by_folds else table.rows("val")
        ),
        Tag.data("test"): table.judged_on(table.rows("test")),
        Tag.FEW_TARGETS: str(table.has_few_targets),
        Tag.INPUTS: " ".join(table.input_marks),
    }
    data = _data(data_name(config), table)
    defaults: dict[str, Any] = {"name": run_name(config), "params": params(config), "data": data}
    tags |= fields.pop("tags", {})
    return Record(
        experiment=experiment_name(config),
        tags=tags,
        metrics=report.metrics,
        series=report.series,
        **defaults | fields,
    )


def describe_reweighting(table: Table, report: Report, cap: float | None, started: float) -> Record:
    samples = {sample.label: sample.model_dump(mode="json") for sample in table.dataset.samples}
    first, second = (Path(s.tree or s.path[0]).name.split(".")[0] for s in table.dataset.samples)
    return Record(
        f"{first} reweighted to {second}"[:200],
        "reweighting",
        {Tag.KIND: "reweighting", Tag.FINGERPRINT: table.fingerprint, Tag.FOLDER: str(Path.cwd())},
        dict(_flattened(samples | {"columns": table.features, "cap": cap}, "")),
        report.metrics,
        data=_data(first, table),
        started=started,
    )


def _data(name: str, table: Table) -> dict[str, Any]:
    return {
        "name": name,
        "digest": table.fingerprint,
        "files": table.files[:100],
        "rows": len(table.target),
        "features": [*table.features, *list_names(table.sets)][:500],
    }


def data_name(config: Config) -> str:
    dataset = config.dataset
    paths = dataset.path or [path for sample in dataset.samples for path in sample.path]
    return Path(paths[0]).name.split(".")[0] if dataset.name == "table" and paths else dataset.name


def experiment_name(config: Config) -> str:
    return config.experiment_name or config.dataset.name


def run_name(config: Config) -> str:
    stem, model = config.recipe or data_name(config), config.model_name
    return config.run_name or (model if model.startswith(stem) else f"{stem}-{model}")


def user_name() -> str:
    with suppress(KeyError, OSError):  # a container may have no name for its user
        return getpass.getuser()
    return "unknown"


def params(config: Config) -> dict[str, str]:
    """The settings that are set, under their override keys."""
    return dict(_flattened(config.model_dump(mode="json", exclude=NOT_PARAMS), ""))


def _flattened(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flattened(inner, f"{key}.{name}" if key else name)
    elif value not in (None, [], ""):
        yield key, ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def config_yaml(config: Config) -> str:
    """Every value, as a file that works in a config folder's `experiment/`."""
    option = config.model.config_option
    defaults = [{"override /dataset": config.dataset.name}, {"override /model": option}]
    values = config.model_dump(mode="json", exclude={"search", "selection", "run_name"})
    put_into(values["dataset"], config.references)
    text = yaml.safe_dump({"defaults": defaults} | values, sort_keys=False, allow_unicode=True)
    return f"# @package _global_\n{text}"


def environment() -> str:
    versions = {"python": platform.python_version()}
    for package in PACKAGES.split():
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    git = {
        "working_directory": _git_state(Path.cwd()),
        "recolab": _git_state(Path(__file__).parent),
    }
    return json.dumps({"platform": platform.platform(), "versions": versions, "git": git}, indent=1)


def _git_state(folder: Path) -> str | None:
    """The commit, with `-dirty` if tracked files differ from it."""
    command = [
        "git",
        "--no-optional-locks",
        "describe",
        "--always",
        "--dirty",
        "--abbrev=40",
        "--exclude=*",
    ]
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=5, check=True
        ).stdout.strip()
    return None
