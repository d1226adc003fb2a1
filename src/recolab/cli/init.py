from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Argument, Option

from recolab.cli.options import Decimal, Tree


def init(
    file: Annotated[str, Argument(help="A table: a file, a Parquet folder or an address.")],
    folder: Annotated[Path, Option(help="Where the config goes.")] = Path("my_conf"),
    target: Annotated[str | None, Option(help="The column to learn.")] = None,
    tree: Tree = None,
    decimal: Decimal = None,
) -> None:
    """Look at a file and write a commented config folder to start from."""
    from recolab.workflows.init import write_starter

    name, open_key = write_starter(file, folder, target, tree, decimal)
    step = f"Set the {open_key} in {folder / 'dataset' / name}.yaml" if open_key else "Check it"
    print(f"Wrote {folder}. {step}, then run:")
    print(f"  recolab train --config-dir {quote(str(folder))} experiment={name}")
