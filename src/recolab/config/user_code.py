"""The classes and functions that a config names in `_target_`."""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from typing import Any

from recolab.runtime.errors import InputError


def imported(target: str, key: str) -> Any:
    module, _, name = str(target).rpartition(".")
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"Cannot import {key}._target_ {target!r}: {error}") from error


def with_arguments(settings: Mapping[str, Any], key: str) -> Callable[..., Any]:
    """What `_target_` names, with the other keys as its keyword arguments."""
    arguments = {name: value for name, value in settings.items() if name != "_target_"}
    return partial(imported(settings["_target_"], key), **arguments)
