"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from recolab.backends.backend import Backend, in_process
from recolab.runtime.errors import InputError

Overrides = Annotated[
    list[str] | None, Argument(help="key=value, as Hydra takes them.", show_default=False)
]
ConfigDirs = Annotated[
    list[Path] | None, Option("--config-dir", help="A folder of your own config groups.")
]
Model = Annotated[str, Argument(help="A run id, NAME@ALIAS or a bundle folder.")]
Input = Annotated[str, Argument(help="A file, or a glob in quotes.")]
Output = Annotated[Path, Argument(help="A .parquet, .csv or .root file.")]
Tree = Annotated[
    str | None, Option(help="The tree, or a pattern of trees, where the file has several.")
]
Friends = Annotated[
    list[str] | None,
    Option(
        "--friend", help="A tree, FILE or FILE.root:TREE with further columns for the same rows."
    ),
]
Keep = Annotated[str | None, Option(help="Copy only these columns: a,b. '' copies none.")]
Decimal = Annotated[str | None, Option(help="A text file's decimal mark, where it is unclear.")]
Geometry = Annotated[Path | None, Option(help="The detector's geometry file.")]
Force = Annotated[
    bool, Option("--force", help="Replace a file that is no earlier output of this command.")
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
ShardSize = Annotated[int | None, Option(min=1, help="Events or rows in each shard.")]
Slurm = Annotated[
    str | None,
    Option(help="Run the shards on Slurm with these settings, such as partition=short,time=60."),
]


def names_in(text: str | None) -> list[str] | None:
    return None if text is None else [name for name in dict.fromkeys(text.split(",")) if name]


def backend_for(slurm: str | None, output: Path) -> Backend:
    if slurm is None:
        return in_process
    from recolab.backends.slurm import on_slurm

    settings = [setting.partition("=") for setting in slurm.split(",") if setting]
    if not all(equals for _, equals, _ in settings):
        raise InputError(f"--slurm takes key=value,key=value, not {slurm!r}.")
    parameters = {key: int(value) if value.isdigit() else value for key, _, value in settings}
    return on_slurm(output.absolute().with_name(f"{output.name}.logs"), parameters)
