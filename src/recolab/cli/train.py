from typing import Annotated

from typer import Argument, Option

from recolab.cli.display import HEADLINE, print_table, with_error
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
    from recolab.compose import Composer
    from recolab.search import grid
    from recolab.search.launch import launch
    from recolab.tracking.provenance import config_yaml

    composer = Composer(config_dir or ())
    if cfg:
        print(config_yaml(composer.config(overrides or ())), end="")
    else:
        _show(launch(grid.train, composer, overrides or (), multirun))


def rerun(
    run: Annotated[str, Argument(help="A run id or NAME@ALIAS.")], config_dir: ConfigDirs = None
) -> None:
    """Repeat a logged run from its config, on the same data."""
    from recolab.compose import Composer
    from recolab.search.repeat import repeat

    _show([repeat(run, Composer(config_dir or ()))])


def _show(run_ids: list[str]) -> None:
    from recolab.evaluation import overtraining
    from recolab.tracking.runs import find_run

    for run in map(find_run, run_ids):
        metrics, has_folds = run.metrics, any(name.startswith("cv/") for name in run.metrics)
        rows = []
        for name in (
            name for name in HEADLINE if f"val/{name}" in metrics or f"test/{name}" in metrics
        ):
            folds = {
                name: metrics.get(f"cv/{name}_mean", float("nan")),
                f"{name}_error": metrics.get(f"cv/{name}_std", 0),
            }
            cells = [with_error(metrics, f"{split}/{name}") for split in ("val", "test")]
            rows.append([name, *cells, *[with_error(folds, name)] * has_folds])
        print_table(
            ["metric", "val", "test", *["folds"] * has_folds], rows, f"{run.name}: run {run.run_id}"
        )
        if overtraining.METRIC in metrics:
            print(overtraining.verdict(metrics[overtraining.METRIC]))
