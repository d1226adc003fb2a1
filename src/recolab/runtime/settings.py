"""The base of every typed schema for `conf/`, and errors that name the key at fault."""

import difflib
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from recolab.runtime.errors import InputError


class Settings(BaseModel):
    """Frozen, and a key that the schema does not know is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, defer_build=True, coerce_numbers_to_str=True
    )


def checked[S: Settings](schema: type[S], values: Any, prefix: str = "") -> S:
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        owner, path = _follow(schema, fault["loc"])
        key = ".".join(filter(None, [prefix, *path]))
        if fault["type"] == "extra_forbidden":
            close = difflib.get_close_matches(path[-1], owner.model_fields, 1)
            hint = (
                f"Did you mean {close[0]}?" if close else f"Known: {', '.join(owner.model_fields)}"
            )
            raise InputError(f"Unknown key {key}. {hint}") from None
        shown = "" if isinstance(fault["input"], dict) else f"={fault['input']!r}"
        raise InputError(f"{key}{shown}: {fault['msg'].removeprefix('Value error, ')}") from None


def _follow(schema: type[Settings], location: tuple[Any, ...]) -> tuple[type[Settings], list[str]]:
    """The schema that holds the last key, and the keys."""
    candidates, path = [schema], []
    for part in location[:-1]:
        if field := candidates[0].model_fields.get(part):
            candidates = _schemas_in(field.annotation) or candidates
        path.append(str(part))
    return candidates[0], [*path, *map(str, location[-1:])]


def _schemas_in(annotation: Any) -> list[type[Settings]]:
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        return [annotation]
    return [schema for argument in get_args(annotation) for schema in _schemas_in(argument)]
