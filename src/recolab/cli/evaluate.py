from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from recolab.cli import options
from recolab.cli.display import print_json, print_table, with_error
from recolab.runtime.errors import InputError


def evaluate(
    model: Annotated[str | None, Argument(help="A run id, NAME@ALIAS or a bundle folder.")] = None,
    data: Annotated[str | None, Argument(help="A labelled file, or a glob in quotes.")] = None,
    predictions: Annotated[
        str | None, Option(help="A file with predictions, in place of both.")
    ] = None,
    column: Annotated[str, Option(help="The column that holds those predictions.")] = "prediction",
    target: Annotated[str | None, Option(help="The column with the truth.")] = None,
    signal: Annotated[str | None, Option(help="The signal class, for a classification.")] = None,
    group: Annotated[str | None, Option(help="The column of discrete test values.")] = None,
    weight: Annotated[str | None, Option(help="A weight column or expression.")] = None,
    energy_in_mev: Annotated[bool, Option("--energy-in-mev", help="Fit a, b, c and ã.")] = False,
    cuts: Annotated[bool, Option(help="Apply the cuts of the model's training.")] = True,
    all_rows: Annotated[
        bool, Option("--all-rows", help="Also judge the rows that the model learnt from.")
    ] = False,
    plots: Annotated[Path | None, Option(help="A folder for the plots and tables.")] = None,
    json: options.Json = False,
    tree: options.Tree = None,
    friend: options.Friends = None,
    decimal: options.Decimal = None,
    geometry: options.Geometry = None,
    force: options.Force = False,
    config_dir: options.ConfigDirs = None,
) -> None:
    """Judge a model on labelled data, or predictions that were made elsewhere."""
    from recolab.api import load
    from recolab.io.location import expand
    from recolab.io.outputs import claimed
    from recolab.metrics.metric import measured
    from recolab.tasks.choice import metrics_of, task_for
    from recolab.tracking.outbox import report_files
    from recolab.workflows import evaluate as evaluating
    from recolab.workflows.predict import Reading

    given = {"target": target, "signal": signal, "group": group, "weight": weight}
    changes: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
    changes |= {"quantity": "energy", "unit": "MeV"} if energy_in_mev else {}
    changes |= {} if cuts else {"cuts": {}}
    reading = Reading(tree, decimal, geometry, config_dir or (), friend or ())
    if model and data and not predictions:
        paths = expand([data])
        judged, seen = evaluating.evaluate_model(load(model), paths, reading, changes, all_rows)
    elif predictions and target and not model:
        paths, seen = expand([predictions]), None
        judged = evaluating.evaluate_predictions(paths, column, reading, changes)
    else:
        raise InputError("Give MODEL and DATA, or --predictions and --target.")
    if group and judged.spectator(group) is None:
        raise InputError(f"No column {group!r} in {predictions or data}.")
    task = task_for(judged.question)
    values = measured(metrics_of(task, {}).values(), judged)
    if plots:
        files = report_files(task.plots(judged) | task.categories(judged, "given"), plots)
        with claimed("evaluate", list(files), paths, force):
            for path, write in files.items():
                write(path)
    if json:
        print_json(values | {"rows": len(judged.frame), "left_out": seen})
    else:
        rows = [[name, with_error(values, name)] for name in values if not name.endswith("_error")]
        print_table(["metric", "value"], rows, f"{len(judged.frame):,} rows")
