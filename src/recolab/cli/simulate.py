from typing import Annotated

from typer import Argument, Option

from recolab.cli.options import (
    ConfigDirs,
    Force,
    Geometry,
    Output,
    Overrides,
    ShardSize,
    Slurm,
    backend_for,
)


def simulate(
    detector: Annotated[str, Argument(help="A detector's name in conf/dataset/.")],
    output: Output,
    settings: Overrides = None,
    events: Annotated[int, Option(min=1, max=10**9)] = 1000,
    seed: Annotated[int, Option(min=0, max=2**31 - 1)] = 0,
    features: Annotated[
        bool, Option("--features", help="Write features in place of hits.")
    ] = False,
    geometry: Geometry = None,
    shard_size: ShardSize = None,
    slurm: Slurm = None,
    force: Force = False,
    config_dir: ConfigDirs = None,
) -> None:
    """Simulate a detector's events. Run again after an interrupt, it continues."""
    from recolab.config.composer import Composer
    from recolab.data import production
    from recolab.io.outputs import claimed

    fields = [*(settings or ()), *([f"geometry={geometry}"] if geometry else [])]
    chosen, backend = (
        Composer(config_dir or ()).detector(detector, fields),
        backend_for(slurm, output),
    )
    with claimed("simulate", [output], [geometry] if geometry else [], force):
        production.simulate(
            chosen,
            output,
            events,
            seed,
            features=features,
            shard_size=shard_size,
            backend=backend,
        )
    print(f"Wrote {events:,} events to {output}")
