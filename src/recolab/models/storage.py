"""A bundle on disk: `bundle.json` and plain arrays. Loading runs no code from either."""

import json
import zipfile
from pathlib import Path

from recolab.data.seen import Seen
from recolab.models.bundle import Bundle
from recolab.models.card import CARD, FORMAT, load_card
from recolab.models.predictor import arrays_of, load_arrays, load_predictor, save_arrays
from recolab.runtime.errors import InputError
from recolab.runtime.files import atomic

SEEN = "seen_rows.npz"


def save_bundle(bundle: Bundle, folder: Path) -> None:
    with atomic(folder) as draft:
        for number, predictor in enumerate(bundle.predictors):
            _place(draft, number).mkdir()
            predictor.save(_place(draft, number))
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
        seen = Seen(**load_arrays(folder / SEEN)) if (folder / SEEN).exists() else None
    except (ValueError, KeyError, TypeError, OSError, EOFError, zipfile.BadZipFile) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"The model in {folder} is damaged: {reason}") from error
    return Bundle(predictors, card, seen)


def _place(folder: Path, head: int) -> Path:
    return folder / f"head{head}" if head else folder
