from typing import Annotated

from typer import Option

from recolab.cli import options


def predict(
    model: options.Model,
    data: options.Input,
    output: options.Output,
    keep: Annotated[
        str | None, Option(help="Copy only these columns: a,b. '' copies none.")
    ] = None,
    column: Annotated[str, Option(help="The name of the new column.")] = "prediction",
    tree: options.Tree = None,
    decimal: options.Decimal = None,
    geometry: options.Geometry = None,
    shard_size: options.ShardSize = None,
    slurm: options.Slurm = None,
    config_dir: options.ConfigDirs = None,
) -> None:
    """Write every row of a table, or every event's features, with its prediction."""
    from recolab.api import load
    from recolab.data.readers import expand
    from recolab.use.predicting import Reading, predict_files

    reading = Reading(tree, decimal, geometry, config_dir or ())
    kept = None if keep is None else [name for name in dict.fromkeys(keep.split(",")) if name]
    executor = options.executor_for(slurm, output)
    rows, lost = predict_files(
        load(model), expand([data]), output, reading, kept, column, executor, shard_size
    )
    unpredicted = f"; {lost:,} lack an input that the model needs and are NaN" if lost else ""
    print(f"Wrote {rows:,} rows to {output}{unpredicted}")
