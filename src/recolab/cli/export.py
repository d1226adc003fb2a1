from pathlib import Path
from typing import Annotated

from typer import Argument

from recolab.cli.options import Force, Model


def export(
    model: Model,
    output: Annotated[Path, Argument(help="A .onnx or .hpp file, or a new folder for the bundle.")],
    force: Force = False,
) -> None:
    """Write a model as ONNX, as a C++ header or as a bundle folder, and check it."""
    from recolab.api import load
    from recolab.io.outputs import claimed
    from recolab.workflows.export import export_model

    with claimed("export", [output] if output.suffix else [], force=force):
        print(f"Wrote {output}: {export_model(load(model), output)}")
