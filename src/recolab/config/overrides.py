"""Overrides as people type them, put in the form that Hydra's grammar needs."""

import glob
import re
from collections.abc import Collection
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import HydraException

from recolab.runtime.errors import InputError

EXPRESSION_KEY = re.compile(
    r"dataset\.((cuts|derived|categories|variations\.\w+)\..+|(training_)?weight)|cv\.fold_of"
)
NAME_KEY = re.compile(r".*(path|friends|geometry|tree|target|name|output|signal|column|split_by)")
IN_QUOTES = "\"[^\"]*\"|'[^']*'"
SET_KEY = re.compile(r"features\.sets\.\w+")


def for_hydra(override: str, groups: Collection[str], multirun: bool) -> str:
    """Quote what Hydra would misread, and leave the checking of keys to the schemas.

    >>> for_hydra("dataset.cuts.central=abs(eta) < 2.4", ["model"], False)
    "++dataset.cuts.central='abs(eta) < 2.4'"
    >>> for_hydra("model=bdt,mlp", ["model"], True)
    'model=bdt,mlp'
    >>> for_hydra("features.sets.hits=[x[q>0], 'q', atan2(y,x)]", [], False)
    "++features.sets.hits=['x[q>0]','q','atan2(y,x)']"
    >>> for_hydra("features.sets.hits=[x,log(q)],[q]", [], True)
    "++features.sets.hits=['x','log(q)'],['q']"
    """
    key, equals, value = override.partition("=")
    if key.startswith("~"):
        return override
    if not equals:
        raise InputError(f"{override!r} is no override; write key=value.")
    name = key.lstrip("+")
    if name in groups or "/" in name:
        return override
    for part in re.findall(r"\.(\d+[^\W\d]\w*)", name):
        raise InputError(f"In {name}, the name {part!r} must start with a letter.")
    if name == "features.sets" and value[:1] == "[":
        raise InputError(f"A set needs a name, as in features.sets.hits={value}.")
    if SET_KEY.fullmatch(name):
        value = ",".join(map(_with_quoted_formulas, _between_commas(value)))
    text = quoted(value) if _is_literal(name, value, multirun) else value
    return f"{key}={text}" if name.startswith("hydra.") else f"++{name}={text}"


def quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


def _with_quoted_formulas(text: str) -> str:
    if text[:1] + text[-1:] != "[]":
        return text
    items = (i if re.fullmatch(IN_QUOTES, i) else quoted(i) for i in _between_commas(text[1:-1]))
    return f"[{','.join(items)}]"


def _between_commas(text: str) -> list[str]:
    """Commas within brackets or quotes do not count."""
    items, depth = [""], 0
    for token in re.findall(f"{IN_QUOTES}|.", text):
        depth += (token in "([") - (token in ")]")
        if token == "," and not depth:
            items.append("")
        else:
            items[-1] += token
    return list(filter(None, map(str.strip, items)))


def _is_literal(key: str, value: str, multirun: bool) -> bool:
    if NAME_KEY.fullmatch(key) and value and _names_files(value):
        return True
    try:
        parsed = OverridesParser.create().parse_override(f"key={value}")
    except HydraException:
        if (
            key.endswith(("columns", "exclude", "keep", "path", "friends", "flat_in"))
            and value[:1] + value[-1:] == "[]"
        ):
            raise InputError(
                f"In {key}={value}, put names with signs or accents in quotes."
            ) from None
        return True
    if parsed.is_sweep_override():
        if multirun or EXPRESSION_KEY.fullmatch(key) or NAME_KEY.fullmatch(key):
            return not multirun
        raise InputError(f"{key}={value} gives several values. Add -m, or write a list as [a,b].")
    # 007 and 1e3 are names here, not numbers.
    is_text = EXPRESSION_KEY.fullmatch(key) or NAME_KEY.fullmatch(key)
    return bool(is_text) and isinstance(parsed.value(), int | float)


def _names_files(value: str) -> bool:
    try:
        is_list = value.startswith("[")  # as a glob it would match any one-letter name
        return Path(value).exists() or (not is_list and bool(glob.glob(value)))  # noqa: PTH207
    except OSError:  # too long for a file name
        return False
