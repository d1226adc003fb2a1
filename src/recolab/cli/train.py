import json
from typing import Annotated

from typer import Argument, Option

from recolab.cli.display import OVER_FOLDS, print_table, with_error
from recolab.cli.options import ConfigDirs, Overrides


def train(
    overrides: Overrides = None,
    multirun: Annotated[
        bool, Option("--multirun", "-m", help="Run a grid: model=bdt,mlp.")
    ] = False,
    config_dir: ConfigDirs = None,
    cfg: Annotated[bool, Option("--cfg", help="Print the resolved config and stop.")] = False,
) -> None:
    """Train, evaluate and log one model, a grid or a search."""
    from recolab.config.composer import Composer
    from recolab.search.launch import launch
    from recolab.tracking.provenance import config_yaml
    from recolab.workflows import grid

    composer = Composer(config_dir or ())
    if cfg:
        print(config_yaml(composer.config(overrides or ())), end="")
    else:
        _show(grid.train(launch(composer, overrides or (), multirun)))


def rerun(
    run: Annotated[str, Argument(help="A run id or NAME@ALIAS.")], config_dir: ConfigDirs = None
) -> None:
    """Repeat a logged run from its config, on the same data."""
    from recolab.config.composer import Composer
    from recolab.workflows.rerun import repeat

    _show([repeat(run, Composer(config_dir or ()))])


def _show(run_ids: list[str]) -> None:
    from recolab.metrics import overtraining
    from recolab.tracking.record import Tag
    from recolab.tracking.runs import find_run

    for run in map(find_run, run_ids):
        metrics, has_folds = run.metrics, any(name.startswith("cv/") for name in run.metrics)
        rows = []
        unseen = [split for split in ["unseen_values"] if f"{split}/rmse" in metrics]
        for name in json.loads(run.tags.get(Tag.HEADLINE, "[]")):
            if f"val/{name}" not in metrics and f"test/{name}" not in metrics:
                continue
            cells = [with_error(metrics, f"{split}/{name}") for split in ("val", "test", *unseen)]
            rows.append(
                [name, *cells, *[with_error(metrics, f"cv/{name}", OVER_FOLDS)] * has_folds]
            )
        print_table(
            ["metric", "val", "test", *unseen, *["folds"] * has_folds],
            rows,
            f"{run.name}: run {run.run_id}",
        )
        if overtraining.METRIC in metrics:
            print(overtraining.verdict(metrics[overtraining.METRIC]))
