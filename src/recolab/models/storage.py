"""A bundle on disk: `bundle.json` and plain arrays. Loading runs no code from either."""

import json
import zipfile
from pathlib import Path
from typing import Any

from recolab.data.seen import Seen
from recolab.models.bundle import Bundle
from recolab.models.card import CARD, FORMAT, Card, load_card
from recolab.models.predictor import arrays_of, load_arrays, load_predictor, save_arrays
from recolab.runtime.errors import InputError
from recolab.runtime.files import atomic

SEEN = "seen_rows.npz"
FLATTENING = "flattening.npz"


def save_bundle(bundle: Bundle, folder: Path) -> None:
    with atomic(folder) as draft:
        for number, predictor in enumerate(bundle.predictors):
            _place(draft, number).mkdir()
            predictor.save(_place(draft, number))
        for number, flattening in enumerate(bundle.flattenings):
            save_arrays(_place(draft, number) / FLATTENING, arrays_of(flattening))
        if bundle.seen:
            save_arrays(draft / SEEN, arrays_of(bundle.seen))
        header = {"format": FORMAT, "form": bundle.predictors[0].form}
        (draft / CARD).write_text(json.dumps(header | bundle.card.model_dump(), indent=1))


def load_bundle(folder: Path) -> Bundle:
    if not (folder / CARD).is_file():
        raise InputError(f"{folder} is no model bundle: it has no {CARD}.")
    try:
        card, form = load_card(folder), json.loads((folder / CARD).read_text())["form"]
        predictors = [load_predictor(form, _place(folder, n)) for n in range(len(card.outputs))]
        for predictor in predictors:
            predictor.check(len(card.columns))
        if len(predictors) % card.context.n_members:
            raise ValueError("a fold or category has no model")
        flat = predictors if card.context.flat_in else []
        flattenings = [_flattening(_place(folder, n), card) for n in range(len(flat))]
        seen = Seen(**load_arrays(folder / SEEN)) if (folder / SEEN).exists() else None
    except (ValueError, KeyError, TypeError, OSError, EOFError, zipfile.BadZipFile) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"The model in {folder} is damaged: {reason}") from error
    return Bundle(predictors, card, seen, flattenings)


def _flattening(folder: Path, card: Card) -> Any:
    from recolab.models.flattening.table import Flattening

    flattening = Flattening(**load_arrays(folder / FLATTENING))
    flattening.check(len(card.context.flat_in))
    return flattening


def _place(folder: Path, head: int) -> Path:
    return folder / f"head{head}" if head else folder
