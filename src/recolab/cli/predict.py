from pathlib import Path
from typing import Annotated

from typer import Option

from recolab.cli import options


def predict(
    model: options.Model,
    data: options.Input,
    output: options.Output,
    keep: options.Keep = None,
    column: Annotated[
        str | None, Option(help="The name of the new column, in place of prediction.")
    ] = None,
    tree: options.Tree = None,
    friend: options.Friends = None,
    decimal: options.Decimal = None,
    geometry: options.Geometry = None,
    shard_size: options.ShardSize = None,
    slurm: options.Slurm = None,
    force: options.Force = False,
    config_dir: options.ConfigDirs = None,
) -> None:
    """Write every row of a table, or every event's features, with its prediction."""
    from recolab.api import load
    from recolab.io.location import expand
    from recolab.io.outputs import claimed
    from recolab.workflows.predict import Reading, predict_files, seen_rows

    reading = Reading(tree, decimal, geometry, config_dir or (), friend or ())
    kept = options.names_in(keep)
    bundle, paths, backend = load(model), expand([data]), options.backend_for(slurm, output)
    with claimed(
        "predict", [output], [*paths, *filter(None, [geometry]), *map(Path, friend or ())], force
    ):
        counts = predict_files(bundle, paths, output, reading, kept, column, backend, shard_size)
    causes = {"are in no category": counts.outside}
    causes[
        "lack an input or an id that the model needs"
        if bundle.card.context.folds
        else "lack an input that the model needs"
    ] = counts.lost - counts.outside
    lost = "".join(f"; {count:,} {cause} and are NaN" for cause, count in causes.items() if count)
    objects = f" with {counts.objects:,} objects" if bundle.card.dataset.per_object else ""
    print(f"Wrote {counts.rows:,} rows{objects} to {output}{lost}")
    print(seen_rows(bundle, counts))
