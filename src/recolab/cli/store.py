from typing import Annotated

from typer import Option

from recolab.cli.display import print_table


def ui(port: Annotated[int, Option(min=1, max=65535)] = 5000) -> None:
    """Start the MLflow UI on this store, on loopback."""
    from recolab.tracking.ui import serve

    serve(port)


def sync() -> None:
    """Upload the finished runs that waited while the store was away."""
    from recolab.tracking import upload

    print(f"Uploaded {len(upload.sync())} runs")


def cache(clear: Annotated[bool, Option("--clear", help="Remove all of it.")] = False) -> None:
    """Show the size of the cache of features, simulations and checkpoints."""
    from recolab.io import cache

    if clear:
        cache.clear()
    rows = [[section, f"{size / 1e6:,.1f}"] for section, size in cache.section_sizes().items()]
    print_table(["section", "MB"], rows, str(cache.cache_root()))
