"""The names that formulas may use, and formulas' values for a chunk of rows.

Every step and every derived column is computed once, so the cost follows the length of the text.
"""

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from recolab.data.formulas import lists
from recolab.data.formulas.operations import OPERATIONS, SYNONYMS, doubles, narrowed, truth
from recolab.runtime.errors import InputError, unknown

CONSTANTS = {"nan": math.nan, "null": math.nan, "pi": math.pi, "true": True, "false": False}
CALLED_CONSTANTS = {"pi": math.pi, "twopi": math.tau, "e": math.e}
CALLED_CONSTANTS |= {"radtodeg": math.degrees(1), "degtorad": math.radians(1)}
TAKE_TEXT = ("==", "!=", "in", "if", "alt")
MAX_DERIVED_DEPTH = 250


class Scope:
    """A file's columns and the derived ones."""

    def __init__(self, schema: pl.Schema, derived: Mapping[str, str], where: str) -> None:
        self.schema, self.derived, self.where = schema, dict(derived), where

    def __contains__(self, name: str) -> bool:
        return name in self.derived or name in self.schema

    def on(self, frame: pl.DataFrame) -> "Columns":
        return Columns(self, frame)

    @cached_property
    def blank(self) -> "Columns":
        """The values for no rows, which show their types and every fault of a formula."""
        return Columns(self, None)

    def sources(self, texts: Iterable[str]) -> list[str]:
        """The file's columns that these names or formulas need."""
        return list({name: None for text in texts for name in self.blank.result(text).sources})


class Result(NamedTuple):
    values: pl.Series
    sources: dict[str, None]


class Columns:
    def __init__(self, scope: Scope, frame: pl.DataFrame | None) -> None:
        self._scope, self._frame = scope, frame
        self._length = 0 if frame is None else len(frame)
        self._derived: dict[tuple[str, frozenset[str]], Result] = {}

    def column(self, name: str) -> pl.Series:
        return narrowed(self._named(name, ()).values).alias(name)

    def number(self, text: str) -> pl.Series:
        """As doubles, with NaN where missing."""
        return pl.Series(text, doubles(self._single(text)))

    def input(self, name: str) -> pl.Series:
        """A model's input. It keeps its type, since a double would round a 64-bit clock."""
        values = self.column(name)
        return values if values.dtype.is_numeric() else self.number(name)

    def condition(self, text: str) -> pl.Series:
        """True, false, or null where undefined."""
        return truth(self._single(text)).alias(text)

    def derived(self) -> dict[str, pl.Series]:
        """The derived columns that have been needed so far."""
        return {name: result.values for (name, _), result in self._derived.items()}

    def result(self, text: str, inside: tuple[str, ...] = ()) -> Result:
        """A column's exact name needs no quotes, whatever it holds."""
        if self._knows(text, inside):
            return self._named(text, inside)
        from recolab.data.formulas.grammar import parse

        stack: list[Any] = []  # values, and names that the step which takes them will look up
        sources: dict[str, None] = {}
        try:
            for step in parse(text):
                operands = [stack.pop() for _ in range(step.operands)][::-1]
                if step.kind == "[]" and (whole := self._indexed_name(operands, inside)):
                    stack.append(step._replace(kind="name", value=whole))
                elif step.kind in ("name", "quoted", "number"):
                    stack.append(step)
                else:
                    name = _function_name(step)
                    found = [self._operand(o, name in TAKE_TEXT, inside, sources) for o in operands]
                    with np.errstate(all="ignore"):
                        stack.append(self._applied(step, name, found))
            return Result(self._operand(stack[0], False, inside, sources), sources)
        except (SyntaxError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
            shown = text if len(text) < 200 else f"{text[:200]}…"
            raise InputError(f"In {shown!r}: {str(error).splitlines()[0]}") from error

    def _single(self, text: str) -> pl.Series:
        values, where = self.result(text).values, self._scope.where
        if values.dtype.is_nested():
            raise InputError(
                f"{text!r} holds a list in each row of {where}. Derive one value from it, such as "
                f"{values.name}[0], length({values.name}) or sum({values.name})."
            )
        if not (values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null)):
            raise InputError(f"{text!r} in {where} holds {values.dtype}, where numbers are needed.")
        return values

    def _knows(self, name: str, inside: tuple[str, ...]) -> bool:
        return name in self._scope.schema or (name in self._scope.derived and name not in inside)

    def _named(self, name: str, inside: tuple[str, ...]) -> Result:
        """Inside its own formula a name means the file's column, so no cycle can form."""
        scope = self._scope
        if not self._knows(name, inside):
            known = [*scope.schema, *(n for n in scope.derived if n not in inside)]
            raise unknown("column", name, known, scope.where)
        if name in scope.derived and name not in inside:
            key = name, frozenset(outer for outer in inside if outer in scope.schema)
            if len(inside) >= MAX_DERIVED_DEPTH:
                raise InputError(f"Derived columns may nest {MAX_DERIVED_DEPTH} deep at most.")
            if key not in self._derived:
                values, sources = self.result(scope.derived[name], (*inside, name))
                self._derived[key] = Result(values.alias(name), sources)
            return self._derived[key]
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            raise InputError(f"Rename the column {name!r}: polars reads it as a pattern.")
        frame = self._frame
        values = pl.Series(name, dtype=scope.schema[name]) if frame is None else frame[name]
        return Result(values.cast(_as_lists(values.dtype)), {name: None})

    def _indexed_name(self, operands: list[Any], inside: tuple[str, ...]) -> str | None:
        """A column may be called v[0]."""
        values, index = operands
        if getattr(values, "kind", "") == "name" and getattr(index, "kind", "") == "number":
            name = f"{values.value}[{index.value}]"
            return name if self._knows(name, inside) else None
        return None

    def _operand(
        self, operand: Any, takes_text: bool, inside: tuple[str, ...], sources: dict[str, None]
    ) -> pl.Series:
        if isinstance(operand, pl.Series):
            return operand
        if operand.kind == "number":
            return self.constant(operand.value)
        if not self._knows(operand.value, inside):
            if operand.kind == "quoted" and takes_text:
                return self.constant(operand.value)
            if operand.kind == "name" and operand.value.lower() in CONSTANTS:
                return self.constant(CONSTANTS[operand.value.lower()])
        result = self._named(operand.value, inside)
        sources |= result.sources
        return result.values

    def constant(self, value: Any) -> pl.Series:
        return pl.Series(str(value), [value]).new_from_index(0, self._length)

    def _applied(self, step: Any, name: str, operands: list[pl.Series]) -> pl.Series:
        match name, len(operands):
            case "text", 0 if step.kind == "text":
                return self.constant(step.value)
            case _, 0 if name in CALLED_CONSTANTS:
                return self.constant(CALLED_CONSTANTS[name])
            case "()", 1:
                return operands[0]
            case "[]", 2:
                return lists.picked(*operands)
            case "from end", 2:
                return lists.picked_from_end(*operands)
            case "maxif" | "minif", 2:
                return lists.reduced_if(name[:3], *operands)
            case _, 1 if name in lists.REDUCTIONS:
                return lists.reduced(name, operands[0], empty_is_zero=step.value.endswith("$"))
        functions = {*filter(str.isidentifier, OPERATIONS), *lists.REDUCTIONS, "maxif", "minif"}
        if name not in OPERATIONS and name not in functions:
            raise unknown("function", step.value, functions)
        operation, count = OPERATIONS.get(name, (None, -1))
        if not operation or len(operands) not in (count if isinstance(count, range) else [count]):
            raise SyntaxError(f"{step.value}() does not take {len(operands)} values.")
        return lists.for_each_element(operation, *operands)


def _function_name(step: Any) -> str:
    name = step.value.lower().removesuffix("$") if step.kind == "call" else step.kind
    return SYNONYMS.get(name, name)


def _as_lists(dtype: Any) -> Any:
    """Arrays of fixed size become lists."""
    return pl.List(_as_lists(dtype.inner)) if dtype in (pl.List, pl.Array) else dtype
