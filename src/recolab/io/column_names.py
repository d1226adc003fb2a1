"""What a column's name says about it: an id, a weight or truth."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

import polars as pl

_NUMBER = r"[ _.]?(id|no|nr|num|number|idx|index)?"
EVENT = re.compile(rf"(event|evt){_NUMBER}|i_?(event|evt|ev)|ev_?(id|no|nr|num)", re.IGNORECASE)
RUN = re.compile(rf"(run|sub_?run|lumi|lumi(nosity)?_?(block|section)){_NUMBER}", re.IGNORECASE)
COUNTER = re.compile(
    rf"(entry|sub_?entry|row|file){_NUMBER}|id|idx|index|dsid|channel_?number"
    r"|unnamed: \d+|__index_level_\d+__",
    re.IGNORECASE,
)
WEIGHT = re.compile(r"weight(?!ed)|wgt", re.IGNORECASE)
TRUTH_WORD = re.compile(r"mc|tru(e|th).*|gen|generator|labels?|prediction|lhe.*|htxs|bkgcat")
TRUTH_NAME = re.compile(
    r"MC[a-z].*|(?i:(.*[_.])?is_?(signal|sig|background|bkg)([_.].*)?|.*tru(e|th)|targets?_?\d*"
    r"|.*(hadron|parton)_?flavou?r|(gen|mc)(e|m|p[txyz]?|eta|phi|energy|mass|pdg.*|id|jet.*|met.*|part.*))"
)
MICROCHANNEL_PLATE = re.compile(
    r"MCP(?=amp|time|charge|sig|peak|hit|adc|tdc|gain|rise|width|area|volt)"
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
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", MICROCHANNEL_PLATE.sub("", name))
    is_truth = TRUTH_NAME.fullmatch(name) or any(TRUTH_WORD.fullmatch(w.lower()) for w in words)
    return "truth" if is_truth else None


def matches(name: str, patterns: Sequence[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


def event_id_columns(schema: pl.Schema) -> list[str]:
    """The event number, with the run number if there is one."""
    flat = sorted((name for name in schema if not schema[name].is_nested()), key=str.lower)
    events = [name for name in flat if EVENT.fullmatch(_leaf(name))]
    if not events:  # what uproot calls the event when it gives one row per particle
        return [name for name in flat if name.lower() == "entry"]
    return events + [name for name in flat if RUN.fullmatch(_leaf(name))]


def _leaf(name: str) -> str:
    return name.rpartition(".")[2].strip("_")
