"""The names that formulas may use, and formulas' values for a chunk of rows.

Every step and every derived column is computed once, so the cost follows the length of the text.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from recolab.data.formulas import lists
from recolab.data.formulas.objects import Objects, object_columns
from recolab.data.formulas.operations import OPERATIONS, SYNONYMS, doubles, narrowed, truth
from recolab.runtime.errors import InputError, unknown

CONSTANTS = {"nan": math.nan, "null": math.nan, "pi": math.pi, "true": True, "false": False}
CALLED_CONSTANTS = {"pi": math.pi, "twopi": math.tau, "e": math.e}
CALLED_CONSTANTS |= {"radtodeg": math.degrees(1), "degtorad": math.radians(1)}
TAKE_TEXT = ("==", "!=", "in", "if", "alt")
MAX_DERIVED_DEPTH = 250


class Scope:
    """A file's columns and the derived ones.

    With `per_object`, each element of the matching lists is a row. `event_id` serves messages.
    """

    def __init__(
        self,
        schema: pl.Schema,
        derived: Mapping[str, str],
        where: str,
        per_object: Sequence[str] = (),
        event_id: Sequence[str] = (),
    ) -> None:
        self.schema, self.derived, self.where = schema, dict(derived), where
        self.of_objects, self.event_id = object_columns(schema, per_object, where), event_id

    def __contains__(self, name: str) -> bool:
        return name in self.derived or name in self.schema

    def on(self, frame: pl.DataFrame, first: int = 0) -> Columns:
        """For the file's rows from `first` on."""
        return Columns(self, frame, first)

    @cached_property
    def blank(self) -> Columns:
        """The values for no rows, which show their types and every fault of a formula."""
        return Columns(self, None, 0)

    def sources(self, texts: Iterable[str]) -> list[str]:
        """The file's columns that these names or formulas need."""
        return list({name: None for text in texts for name in self.blank.result(text).sources})


class Result(NamedTuple):
    """`values` has one for each event unless it is `of_objects`, so no list is repeated early."""

    values: pl.Series
    sources: dict[str, None]
    of_objects: bool = False


class Columns:
    def __init__(self, scope: Scope, frame: pl.DataFrame | None, first: int) -> None:
        self._scope, self._frame, self._first = scope, frame, first
        self._derived: dict[tuple[str, frozenset[str]], Result] = {}
        anchor = next((n for n in scope.of_objects if frame is None or n in frame), None)
        self.objects = None if anchor is None else Objects(self._stored(anchor))
        self.n_entries = 0 if frame is None else len(frame)

    @property
    def entries(self) -> np.ndarray:
        """Each row's entry in the file."""
        return self._first + (self.objects.events if self.objects else np.arange(self.n_entries))

    def describe(self, entry: Any) -> str:
        frame, scope = self._frame, self._scope
        ids = [
            f"{name} {frame[name][int(entry) - self._first]}"
            for name in scope.event_id
            if frame is not None and name in frame
        ]
        return f"row {entry + 1} of {scope.where}" + (f" ({', '.join(ids)})" if ids else "")

    def column(self, name: str) -> pl.Series:
        return narrowed(self._in_rows(self._named(name, ()))).alias(name)

    def number(self, text: str) -> pl.Series:
        """As doubles, with NaN where missing."""
        return pl.Series(text, doubles(self._single(text)))

    def input(self, name: str) -> pl.Series:
        """A model's input. It keeps its type, since a double would round a 64-bit clock."""
        values = self.column(name)
        return values if values.dtype.is_numeric() else self.number(name)

    def numbers(self, text: str) -> pl.Series:
        """A list of them in each row."""
        values = self._in_rows(result := self.result(text))
        inner: Any = getattr(values.dtype, "inner", pl.Object)
        if not (inner.is_numeric() or inner in (pl.Boolean, pl.Null)):
            raise InputError(
                f"{text!r} in {self._scope.where} holds {values.dtype} for each "
                f"{'object' if result.of_objects else 'row'}, where a set needs a list of numbers."
            )
        return values.alias(text)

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
            return self._operand(stack[0], False, inside, sources)._replace(sources=sources)
        except (SyntaxError, TypeError, ValueError, pl.exceptions.PolarsError) as error:
            shown = text if len(text) < 200 else f"{text[:200]}…"
            if isinstance(error, lists.UnequalLengths) and (place := self._place_of(error)):
                raise InputError(f"In {shown!r}, for {place}, {error}") from error
            raise InputError(f"In {shown!r}: {str(error).splitlines()[0]}") from error

    def _place_of(self, error: lists.UnequalLengths) -> str | None:
        if error.rows == self.n_entries:
            return self.describe(self._first + error.row)
        return self.describe(self.entries[error.row]) if error.rows == len(self.entries) else None

    def _in_rows(self, result: Result) -> pl.Series:
        objects = self.objects
        return (
            objects.repeated(result.values) if objects and not result.of_objects else result.values
        )

    def _single(self, text: str) -> pl.Series:
        values, where = self._in_rows(self.result(text)), self._scope.where
        if values.dtype.is_nested():
            raise InputError(
                f"{text!r} holds a list in each row of {where}. Derive one value from it, such as "
                f"{values.name}[0], length({values.name}) or sum({values.name}), or make each "
                "element a row with dataset.per_object."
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
                found = self.result(scope.derived[name], (*inside, name))
                self._derived[key] = found._replace(values=found.values.alias(name))
            return self._derived[key]
        if name == "*" or (name.startswith("^") and name.endswith("$")):
            raise InputError(f"Rename the column {name!r}: polars reads it as a pattern.")
        values, objects = self._stored(name), self.objects
        if not (objects and name in scope.of_objects):
            return Result(values, {name: None})
        try:
            return Result(objects.own(values), {name: None}, of_objects=True)
        except lists.UnequalLengths as error:
            raise InputError(f"In {self.describe(self._first + error.row)}, {error}") from error

    def _stored(self, name: str) -> pl.Series:
        frame = self._frame
        values = pl.Series(name, dtype=self._scope.schema[name]) if frame is None else frame[name]
        return values.cast(_as_lists(values.dtype))

    def _indexed_name(self, operands: list[Any], inside: tuple[str, ...]) -> str | None:
        """A column may be called v[0]."""
        values, index = operands
        if getattr(values, "kind", "") == "name" and getattr(index, "kind", "") == "number":
            name = f"{values.value}[{index.value}]"
            return name if self._knows(name, inside) else None
        return None

    def _operand(
        self, operand: Any, takes_text: bool, inside: tuple[str, ...], sources: dict[str, None]
    ) -> Result:
        if isinstance(operand, Result):
            return operand
        if operand.kind == "number":
            return self._constant(operand.value)
        if not self._knows(operand.value, inside):
            if operand.kind == "quoted" and takes_text:
                return self._constant(operand.value)
            if operand.kind == "name" and operand.value.lower() in CONSTANTS:
                return self._constant(CONSTANTS[operand.value.lower()])
        result = self._named(operand.value, inside)
        sources |= result.sources
        return result

    def constant(self, value: Any) -> pl.Series:
        return self._in_rows(self._constant(value))

    def _constant(self, value: Any) -> Result:
        return Result(pl.Series(str(value), [value]).new_from_index(0, self.n_entries), {})

    def _applied(self, step: Any, name: str, operands: list[Result]) -> Result:
        """What needs a list, and gets one value for each object, takes the event's objects."""
        if objects := self.objects:
            for n in _taken_as_lists(name, operands):
                operands[n] = Result(objects.by_event(operands[n].values), {})
        if not (objects and any(one.of_objects for one in operands)):
            return Result(self._operated(step, name, [one.values for one in operands]), {})
        if name == "[]" and not operands[0].of_objects and operands[1].values.dtype.is_numeric():
            found = lists.picked(operands[0].values, objects.by_event(operands[1].values))
            return Result(lists.elements(found), {}, of_objects=True)
        values = self._operated(step, name, list(map(self._in_rows, operands)))
        return Result(values, {}, of_objects=True)

    def _operated(self, step: Any, name: str, operands: list[pl.Series]) -> pl.Series:
        match name, len(operands):
            case "text", 0 if step.kind == "text":
                return self._constant(step.value).values
            case _, 0 if name in CALLED_CONSTANTS:
                return self._constant(CALLED_CONSTANTS[name]).values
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


def _taken_as_lists(name: str, operands: list[Result]) -> list[int]:
    """The operands that stand for all the event's objects: in sum(pt), pt[0] or pt[eta > 0]."""
    single = [n for n, o in enumerate(operands) if o.of_objects and not lists.is_list(o.values)]
    if name in ("[]", "from end"):
        if 1 in single and operands[1].values.dtype == pl.Boolean:
            return [n for n, one in enumerate(operands) if one.of_objects]
        return [0] if 0 in single else []
    is_reduction = name in ("maxif", "minif") or (name in lists.REDUCTIONS and len(operands) == 1)
    return single if is_reduction and not any(lists.is_list(o.values) for o in operands) else []


def _function_name(step: Any) -> str:
    name = step.value.lower().removesuffix("$") if step.kind == "call" else step.kind
    return SYNONYMS.get(name, name)


def _as_lists(dtype: Any) -> Any:
    """Arrays of fixed size become lists."""
    return pl.List(_as_lists(dtype.inner)) if dtype in (pl.List, pl.Array) else dtype
