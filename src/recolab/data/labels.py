"""Class labels as people store them: 0/1, ±1, booleans or text."""

import re
from collections.abc import Iterable

import numpy as np
import polars as pl

from recolab.data.dataset import Dataset
from recolab.runtime.errors import InputError, unknown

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
# Symbols such as b and B, or ω and Ω, name different particles.
SYMBOL = re.compile(
    r"[#\\$]*(?!(mu|pi|nu|no|bg)(?![a-z]))"
    r"([^\W\d_]{1,2}|omega|lambda|sigma|delta|phi|psi|theta|upsilon)(bar|star|plus|minus)?(?![a-z])"
)
SENTINEL = re.compile(r"-9{2,}|9{3,}")


def spelled(labels: pl.Series) -> pl.Series:
    """As text, in which 1.0 is 1 and spaces at the ends do not count."""
    labels = labels.fill_nan(None) if labels.dtype.is_float() else labels
    text = labels.cast(pl.String).str.strip_chars()
    return text.str.replace(r"^\+?(-?\d+)(\.0*)?$", "$1").replace("", None)


def find_classes(labels: pl.Series, dataset: Dataset) -> list[str]:
    """The class names in output order. Two classes are [background, signal]."""
    found = _class_names(labels, dataset.label_case)
    if len(found) < 2:
        raise InputError(f"{labels.name!r} holds one class only ({found[0]!r}); two are needed.")
    if len(found) > MAX_CLASSES and dataset.signal is None:
        raise InputError(
            f"{labels.name!r} has {len(found):,} different values, and {MAX_CLASSES} classes are "
            "the limit. Is the task regression?"
        )
    for name in filter(SENTINEL.fullmatch, found if dataset.check_target and found[2:] else []):
        raise InputError(
            f"{labels.name!r} is {name} in {(labels == name).sum():,} rows, which looks like a "
            "mark for no label. Remove them with a cut, or set dataset.check_target=false."
        )
    if dataset.signal is not None:
        if (signal := _meant(spelled(pl.Series([dataset.signal]))[0], found)) is None:
            raise unknown("class", dataset.signal, found, repr(labels.name))
        others = [label for label in found if label != signal]
        return [others[0] if len(others) == 1 else f"not {signal}", signal]
    if len(found) > 2:
        return found
    for pair in USUAL_PAIRS:
        if set(pair) == set(map(_loose, found)):
            return sorted(found, key=lambda name: pair.index(_loose(name)))
    raise InputError(f"Set dataset.signal to the signal class: {found[0]} or {found[1]}.")


def class_indices(labels: pl.Series, classes: list[str], dataset: Dataset) -> np.ndarray:
    """Where a signal is named, every other label is background."""
    indices, is_exact = {}, dataset.label_case == "keep"
    for label in labels.unique():
        name = label if is_exact else _meant(label, classes)
        if name not in classes and dataset.signal is None:
            raise unknown("class", label, classes, "the training rows")
        indices[label] = classes.index(name) if name in classes else 0
    # 007 may stand for a class 7 only where no label is 7.
    for label in indices.keys() - set(classes):
        if label.isdigit() and classes[indices[label]] in indices and dataset.signal is not None:
            indices[label] = 0
    return labels.replace_strict(indices, return_dtype=pl.Float64).to_numpy()


def target_values(target: pl.Series, classes: list[str], dataset: Dataset) -> np.ndarray:
    """As a table holds them: each label's index among the classes, or without any the number."""
    return class_indices(target, classes, dataset) if classes else target.to_numpy()


def _class_names(labels: pl.Series, case: str | None) -> list[str]:
    found = labels.unique().sort().to_list()
    if case == "keep":
        return found
    names: dict[str, str] = {}
    for label in found:
        first = names.setdefault(label.lower(), label)
        if first != label and case is None and SYMBOL.match(label.lower()):
            raise InputError(
                f"{labels.name!r} holds both {first!r} and {label!r}. Set dataset.label_case=keep "
                "if they are two classes, or dataset.label_case=ignore if they are one."
            )
    return sorted(names)


def _meant(label: str, names: Iterable[str]) -> str | None:
    """The name that is this label or, failing that, the only one that is spelt nearly like it."""
    for form in str, str.lower, _loose:
        if len(alike := [name for name in names if form(name) == form(label)]) == 1:
            return alike[0]
    return None


def _loose(label: str) -> str:
    return re.sub(r"^0+(?=\d+$)", "", label.lower())
