"""Class labels as people store them: 0/1, ±1, booleans or text."""

import numpy as np
import polars as pl

from recolab.base.errors import InputError, unknown

MAX_CLASSES = 100
USUAL_PAIRS = [
    ("0", "1"),
    ("-1", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("b", "s"),
    ("bkg", "sig"),
    ("background", "signal"),
]


def spelled(labels: pl.Series) -> pl.Series:
    """One spelling for each class: 1.0 is 1, and letter case and padding do not count."""
    labels = labels.fill_nan(None) if labels.dtype.is_float() else labels
    text = labels.cast(pl.String).str.strip_chars().str.to_lowercase()
    return text.str.replace(r"^\+?(-?\d+)(\.0*)?$", "$1").replace("", None)


def find_classes(labels: pl.Series, signal: str | None) -> list[str]:
    """The class names in output order. Two classes are [background, signal]."""
    found = labels.unique().sort().to_list()
    if len(found) < 2:
        raise InputError(f"{labels.name!r} holds one class only ({found[0]!r}); two are needed.")
    if signal is not None:
        name = spelled(pl.Series([signal]))[0]
        if name not in found:
            raise unknown("class", signal, found, repr(labels.name))
        others = [label for label in found if label != name]
        return [others[0] if len(others) == 1 else f"not {name}", name]
    if len(found) > MAX_CLASSES:
        raise InputError(
            f"{labels.name!r} has {len(found):,} different values, and {MAX_CLASSES} classes are "
            "the limit. Is the task regression?"
        )
    if len(found) > 2:
        return found
    for pair in USUAL_PAIRS:
        if set(pair) == set(found):
            return list(pair)
    raise InputError(f"Set dataset.signal to the signal class: {found[0]} or {found[1]}.")


def class_indices(labels: pl.Series, classes: list[str]) -> np.ndarray:
    if classes[0] == f"not {classes[1]}":
        return (labels == classes[1]).to_numpy().astype(np.float64)
    for label in labels.unique():
        if label not in classes:
            raise unknown("class", label, classes, "the model")
    return labels.replace_strict(classes, range(len(classes)), return_dtype=pl.Float64).to_numpy()
