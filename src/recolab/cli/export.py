from pathlib import Path
from typing import Annotated

from typer import Argument

from recolab.cli.options import Model


def export(
    model: Model,
    output: Annotated[Path, Argument(help="A .onnx or .hpp file, or a new folder for the bundle.")],
) -> None:
    """Write a model as ONNX, as a C++ header or as a bundle folder, and check it."""
    from recolab.api import load
    from recolab.export import export_model

    print(f"Wrote {output}: {export_model(load(model), output)}")
