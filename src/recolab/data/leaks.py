"""Columns that would give the answer away, or that say nothing about a new event."""

import re

import numpy as np
import polars as pl

from recolab.base.errors import InputError

_NUMBER = r"[ _.]?(id|no|nr|num|number|idx|index)?"
EVENT = re.compile(rf"(event|evt){_NUMBER}|i_?(event|evt|ev)|ev_?(id|no|nr|num)", re.IGNORECASE)
RUN = re.compile(rf"(run|sub_?run|lumi|lumi(nosity)?_?(block|section)){_NUMBER}", re.IGNORECASE)
COUNTER = re.compile(
    rf"(entry|sub_?entry|row|file){_NUMBER}|id|idx|index|dsid|channel_?number"
    r"|unnamed: \d+|__index_level_\d+__",
    re.IGNORECASE,
)
WEIGHT = re.compile(r"weight(?!ed)|wgt", re.IGNORECASE)
TRUTH_WORDS = {"mc", "true", "truth", "gen", "label", "labels", "target", "prediction"}
TRUTH_NAME = re.compile(
    r"MC[a-z].*|(?i:is_?(signal|sig|background|bkg)|.*tru(e|th)|tru(e|th).*"
    r"|(gen|mc)(e|m|p[txyz]?|eta|phi|energy|mass|pdg.*|id|jet.*|met.*|part.*))"
)


def role_by_name(name: str) -> str | None:
    """What a column's name says it is, if it is nothing to learn from.

    >>> [role_by_name(name) for name in ("eventNumber", "genWeight", "E_true", "pt")]
    ['id', 'weight', 'truth', None]
    """
    if COUNTER.fullmatch(name) or any(p.fullmatch(_leaf(name)) for p in (EVENT, RUN)):
        return "id"
    if WEIGHT.search(name):
        return "weight"
    words = {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}
    return "truth" if words & TRUTH_WORDS or TRUTH_NAME.fullmatch(name) else None


def event_id_columns(schema: pl.Schema) -> list[str]:
    """The event number, with the run number if there is one."""
    flat = sorted((name for name in schema if not schema[name].is_nested()), key=str.lower)
    events = [name for name in flat if EVENT.fullmatch(_leaf(name))]
    if not events:  # what uproot calls the event when it gives one row per particle
        return [name for name in flat if name.lower() == "entry"]
    return events + [name for name in flat if RUN.fullmatch(_leaf(name))]


def _leaf(name: str) -> str:
    return name.rpartition(".")[2].strip("_")


def refuse_copies(inputs: np.ndarray, names: list[str], target: np.ndarray, is_label: bool) -> None:
    """Stop at an input that is the target under another name, or a code for the class."""
    sample = slice(None, None, max(1, len(target) // 5000))
    values, answers = inputs[sample], target[sample]
    if is_label:
        groups = [values[answers == index] for index in np.unique(answers)]
        is_copy = np.all([(group == group[0]).all(axis=0) for group in groups], axis=0)
        is_copy &= ~(values == values[0]).all(axis=0)
    else:
        is_copy = (values == answers.astype(np.float32)[:, None]).all(axis=0)
    if is_copy.any():
        name = names[int(is_copy.argmax())]
        raise InputError(
            f"The column {name!r} repeats the target. Leave it out with features.exclude."
        )
