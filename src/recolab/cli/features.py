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
    force: options.Force = False,
    config_dir: options.ConfigDirs = None,
) -> None:
    """Turn a detector's hits into a table of features."""
    from recolab.config.composer import Composer
    from recolab.data import production
    from recolab.io.location import expand
    from recolab.io.outputs import claimed

    given = {"geometry": geometry, "tree": tree}
    fields = [*(settings or ()), *(f"{key}={value}" for key, value in given.items() if value)]
    chosen, paths = Composer(config_dir or ()).detector(detector, fields), expand([hits])
    backend = options.backend_for(slurm, output)
    with claimed("features", [output], [*paths, *filter(None, [geometry])], force):
        sources = production.hit_sources(chosen, paths)
        production.extract(chosen, sources, output, shard_size=shard_size, backend=backend)
    print(f"Wrote {output}")
