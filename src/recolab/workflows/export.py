"""A bundle as ONNX, as a C++ header or as a folder. Each export checks itself before it appears."""

import math
from pathlib import Path

from recolab.models.bundle import Bundle
from recolab.models.exports.interface import Interface
from recolab.models.storage import load_bundle, save_bundle
from recolab.runtime.errors import InputError
from recolab.runtime.files import atomic
from recolab.runtime.progress import listed, note

HEADER_SUFFIXES = (".hpp", ".h", ".hh", ".hxx")


def export_model(bundle: Bundle, output: Path) -> str:
    """Write the format that the name says, and return how it was checked."""
    if not output.suffix:
        if output.exists():
            raise InputError(f"{output} exists already; a bundle needs a new folder.")
        save_bundle(bundle, output)
        load_bundle(output)
        return "a bundle folder, which loads"
    if output.suffix not in (".onnx", *HEADER_SUFFIXES):
        raise InputError(f"Cannot export to {output}: use .onnx, .hpp, or a folder without a dot.")
    for name, origin in bundle.card.origins.items():
        if (step := math.ulp(origin.shift)) > 1 and bundle.card.sources.get(name) == "long":
            note(
                f"Even a double rounds {name} to steps of {step:g}. If that matters, train on a "
                f"derived input such as {name} - {origin.shift:.0f}."
            )
    interface = Interface(bundle)
    if erased := interface.erased + ["the prediction"] * interface.gives_doubles:
        note(f"Call this model with doubles: a float has too few digits for {listed(erased)}.")
    with atomic(output) as draft:
        if output.suffix == ".onnx":
            from recolab.models.exports.onnx_model import write_onnx

            return write_onnx(bundle, draft)
        from recolab.models.exports.header import write_header

        return write_header(bundle, draft, output.stem)
