from typing import Annotated

from typer import Argument

from recolab.cli import options


def features(
    detector: Annotated[str, Argument(help="A detector's name in conf/dataset/.")],
    hits: options.Input,
    output: options.Output,
    settings: options.Overrides = None,
    geometry: options.Geometry = None,
    tree: options.Tree = None,
    shard_size: options.ShardSize = None,
    slurm: options.Slurm = None,
    config_dir: options.ConfigDirs = None,
) -> None:
    """Turn a detector's hits into a table of features."""
    from recolab.base.files import check_output
    from recolab.compose import Composer
    from recolab.data import production
    from recolab.data.readers import expand

    check_output(output, [geometry] if geometry else [])
    given = {"geometry": geometry, "tree": tree}
    fields = [*(settings or ()), *(f"{key}={value}" for key, value in given.items() if value)]
    chosen, executor = (
        Composer(config_dir or ()).detector(detector, fields),
        options.executor_for(slurm, output),
    )
    production.extract(chosen, expand([hits]), output, shard_size=shard_size, executor=executor)
    print(f"Wrote {output}")
