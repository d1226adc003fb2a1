"""A bundle on disk: `bundle.json` and `arrays.npz`. Loading runs no code from either."""

import json
import zipfile
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from recolab.base.errors import InputError
from recolab.base.files import atomic
from recolab.data.seen import Seen
from recolab.models.bundle import Bundle, Form
from recolab.models.card import CARD, FORMAT, load_card
from recolab.models.dense import Dense
from recolab.models.forest import Forest
from recolab.models.scaling import Scaling
from recolab.models.wrapped import Wrapped, dump_estimator, load_estimator

ARRAYS, ESTIMATOR, SEEN = "arrays.npz", "estimator.skops", "seen_rows.npz"


def save_bundle(bundle: Bundle, folder: Path) -> None:
    form = bundle.form
    with atomic(folder) as draft:
        draft.mkdir()
        arrays = _arrays(form if isinstance(form, Forest) else form.scaling)
        if isinstance(form, Dense):
            arrays |= {f"weight{i}": weight for i, weight in enumerate(form.weights)}
            arrays |= {f"bias{i}": bias for i, bias in enumerate(form.biases)}
            arrays["activation"] = np.array(form.activation)
        if isinstance(form, Wrapped):
            (draft / ESTIMATOR).write_bytes(dump_estimator(form.estimator))
        np.savez(draft / ARRAYS, allow_pickle=False, **arrays)
        if bundle.seen:
            np.savez(draft / SEEN, allow_pickle=False, **_arrays(bundle.seen))
        header = {"format": FORMAT, "form": type(form).__name__.lower()}
        (draft / CARD).write_text(json.dumps(header | bundle.card.model_dump(), indent=1))


def load_bundle(folder: Path) -> Bundle:
    if not (folder / CARD).is_file():
        raise InputError(f"{folder} is no model bundle: it has no {CARD}.")
    try:
        card, kind = load_card(folder), json.loads((folder / CARD).read_text())["form"]
        with np.load(folder / ARRAYS, allow_pickle=False) as arrays:
            form = _form(kind, arrays, folder)
        form.check(len(card.features))
        seen = None
        if (folder / SEEN).exists():
            with np.load(folder / SEEN, allow_pickle=False) as arrays:
                seen = Seen(**arrays)
    except (ValueError, KeyError, TypeError, OSError, EOFError, zipfile.BadZipFile) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"The model in {folder} is damaged: {reason}") from error
    return Bundle(form, card, seen)


def _arrays(holder: Forest | Scaling | Seen) -> dict[str, np.ndarray]:
    return {field.name: getattr(holder, field.name) for field in fields(holder)}


def _form(kind: str, arrays: Any, folder: Path) -> Form:
    if kind == "forest":
        return Forest(**arrays)
    stored = {field.name: arrays[field.name] for field in fields(Scaling) if field.name in arrays}
    scaling = Scaling(**{"knee": np.zeros_like(arrays["centre"])} | stored)  # format 1 has none
    if kind == "wrapped":
        return Wrapped(scaling, load_estimator((folder / ESTIMATOR).read_bytes()))
    layers = range(sum(name.startswith("weight") for name in arrays))
    weights, biases = ([arrays[f"{part}{i}"] for i in layers] for part in ("weight", "bias"))
    return Dense(scaling, weights, biases, str(arrays["activation"]))
