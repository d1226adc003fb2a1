"""Cuts, weights and derived columns: parsed by sqlglot, run by polars, meaning what ROOT means."""

import math
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import polars as pl

from recolab.base.errors import InputError, unknown
from recolab.data.elementwise import element_schema, for_each_element

NAN = float("nan")
ARITHMETIC: dict[str, Callable[..., pl.Expr]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pow": operator.pow,
}
COMPARISONS: dict[str, Callable[..., pl.Expr]] = {
    "eq": operator.eq,
    "neq": operator.ne,
    "gt": operator.gt,
    "gte": operator.ge,
    "lt": operator.lt,
    "lte": operator.le,
}
BITWISE = {"bitwiseand": operator.and_, "bitwiseor": operator.or_}
FUNCTIONS: dict[str, Callable[..., pl.Expr]] = {
    **{
        name: operator.methodcaller(name)
        for name in "abs sqrt exp log log10 sin cos tan sinh cosh tanh floor ceil sign".split()  # noqa: SIM905
    },
    **{
        f"a{name}": operator.methodcaller(f"arc{name}")
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")
    },
    "ln": lambda x: x.log(),
    "log2": lambda x: x.log(2),
    "fabs": lambda x: x.abs(),
    "sq": lambda x: x * x,
    "pow": operator.pow,
    "power": operator.pow,
    "atan2": lambda y, x: pl.arctan2(y, x),
    "hypot": lambda x, y: (x * x + y * y).sqrt(),
    "min": lambda x, y: (
        pl.when(x.is_nan() | y.is_nan()).then(NAN).otherwise(pl.min_horizontal(x, y))
    ),
    "max": lambda x, y: (
        pl.when(x.is_nan() | y.is_nan()).then(NAN).otherwise(pl.max_horizontal(x, y))
    ),
    "if": lambda test, yes, no: pl.when(test.fill_nan(0) != 0).then(yes).otherwise(no),
    "isnan": lambda x: x.is_nan(),
    "pi": lambda: pl.lit(math.pi),
}
LIST_FUNCTIONS = {"length": "len", "len": "len", "sum": "sum", "min": "min", "max": "max"}


def _name(column: Any) -> str:
    return ".".join(part.name for part in column.parts)


class Scope:
    """The names that an expression may use: a file's columns and the derived ones."""

    def __init__(self, schema: pl.Schema, derived: Mapping[str, str], where: str) -> None:
        self.schema, self.derived, self.where = schema, dict(derived), where

    def __contains__(self, name: str) -> bool:
        return name in self.derived or name in self.schema

    def column(self, name: str) -> pl.Expr:
        if name in self.derived:
            # Inside its own formula a name means the file's column, so no cycle can form.
            others = {key: text for key, text in self.derived.items() if key != name}
            return Scope(self.schema, others, self.where).formula(self.derived[name])
        if name not in self.schema:
            raise unknown("column", name, [*self.schema, *self.derived], self.where)
        is_pattern = name == "*" or (name.startswith("^") and name.endswith("$"))
        if is_pattern:
            raise InputError(f"Rename the column {name!r}: polars reads it as a pattern.")
        return pl.col(name)

    def formula(self, text: str) -> pl.Expr:
        """One value per row. A column's exact name needs no quotes, whatever it holds."""
        if text in self:
            return self.column(text)
        from recolab.data.grammar import parse

        try:
            expression = self._translate(parse(text))
            self.dtype(expression)
        except (SyntaxError, ValueError, pl.exceptions.PolarsError) as error:
            raise InputError(f"In {text!r}: {str(error).splitlines()[0]}") from error
        return expression

    def number(self, expression: pl.Expr) -> pl.Expr:
        """As a double, with NaN where a cell is empty."""
        dtype = self.dtype(expression)
        name = (expression.meta.root_names() or ["the value"])[0]
        if dtype.is_nested():
            raise InputError(
                f"{name!r} in {self.where} holds a list in each row. "
                f"Derive one value from it: {name}[0], length({name}) or sum({name})."
            )
        if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
            raise InputError(f"{name!r} in {self.where} holds {dtype}, where numbers are needed.")
        return expression.cast(pl.Float64).fill_null(NAN)

    def input(self, name: str) -> pl.Expr:
        """A model's input. A plain numeric column is passed as it is, which saves a copy."""
        is_plain = name not in self.derived and name in self.schema
        if is_plain and self.schema[name].is_numeric():
            return self.column(name)
        return self.number(self.column(name))

    def condition(self, expression: pl.Expr) -> pl.Expr:
        return self.number(expression).fill_nan(0) != 0

    def dtype(self, expression: pl.Expr) -> pl.DataType:
        if expression.meta.is_column():
            return self.schema[expression.meta.output_name()]
        used = {name: self.schema[name] for name in expression.meta.root_names()}
        return pl.LazyFrame(schema=used).select(expression).collect_schema().dtypes()[0]

    def _translate(self, node: Any) -> pl.Expr:
        kind = node.key
        if kind in ARITHMETIC:
            return ARITHMETIC[kind](self._number(node.left), self._number(node.right))
        if kind in COMPARISONS:
            return self._compare(COMPARISONS[kind], node.left, node.right)
        if kind in BITWISE:
            sides = (self._integer(side) for side in (node.left, node.right))
            return BITWISE[kind](*sides)
        match kind:
            case "paren":
                return self._translate(node.this)
            case "column":
                return self._named(_name(node))
            case "literal" if node.is_string:
                return pl.lit(node.this)
            case "literal":
                is_integer = node.this.isdigit() and int(node.this) < 2**63
                return pl.lit(int(node.this), pl.Int64) if is_integer else pl.lit(float(node.this))
            case "hexstring":
                return pl.lit(int(node.this, 16), pl.Int64)
            case "boolean":
                return pl.lit(node.this)
            case "null":
                return pl.lit(NAN)
            case "neg":
                return -self._number(node.this)
            case "mod":  # the sign follows the dividend, as in C
                left, right = self._integer(node.left), self._integer(node.right)
                return left.sign() * (left.abs() % right.abs())
            case "not":
                return ~self._condition(node.this)
            case "and":
                return self._condition(node.left) & self._condition(node.right)
            case "or":
                return self._condition(node.left) | self._condition(node.right)
            case "between":
                low = self._compare(operator.ge, node.this, node.args["low"])
                return low & self._compare(operator.le, node.this, node.args["high"])
            case "in" if node.expressions:
                tests = (self._compare(operator.eq, node.this, item) for item in node.expressions)
                return reduce(operator.or_, tests)
            case "bracket" if len(node.expressions) == 1:
                return self._element(node)
            case "anonymous":
                return self._call(node.name, node.expressions)
        raise SyntaxError(f"{node.sql()!r} is not supported.")

    def _named(self, name: str) -> pl.Expr:
        return pl.lit(NAN) if name.lower() == "nan" and name not in self else self.column(name)

    def _number(self, node: Any) -> pl.Expr:
        return self.number(self._translate(node))

    def _condition(self, node: Any) -> pl.Expr:
        return self.condition(self._translate(node))

    def _integer(self, node: Any) -> pl.Expr:
        value = self._translate(node)
        exact = value if self.dtype(value).is_integer() else self.number(value)
        return exact.cast(pl.Int64, strict=False)

    def _compare(self, compare: Callable[..., pl.Expr], *nodes: Any) -> pl.Expr:
        """False where either side is NaN or empty."""
        sides = [self._translate(node) for node in nodes]
        dtypes = [self.dtype(side) for side in sides]
        if all(dtype in (pl.String, pl.Categorical, pl.Enum) for dtype in dtypes):
            sides = [side.cast(pl.String) for side in sides]
        elif not all(dtype.is_integer() for dtype in dtypes):  # long ids do not fit a double
            sides = [self.number(side).fill_nan(None) for side in sides]
        return compare(*sides).fill_null(False)

    def _element(self, node: Any) -> pl.Expr:
        """Counted from 0; missing where the list is too short."""
        index = node.expressions[0]
        if (literal_name := f"{node.this.sql()}[{index.sql()}]") in self:
            return self.column(literal_name)
        return self._list(node.this).list.get(self._integer(index), null_on_oob=True)

    def _list(self, node: Any) -> pl.Expr:
        value = self._translate(node)
        dtype = self.dtype(value)
        if not dtype.is_nested():
            raise SyntaxError(f"{node.sql()} is not a list column.")
        return value.arr.to_list() if dtype == pl.Array else value

    def _elements(self, node: Any) -> pl.Expr:
        """A list column, or a formula of such columns element by element."""
        if node.key == "column":
            return self._list(node).cast(pl.List(pl.Float64))
        names = [_name(part) for part in node.walk() if part.key == "column"]
        columns = {name: self._named(name) for name in names}
        schema = pl.Schema({name: self.dtype(column) for name, column in columns.items()})
        if not any(dtype.is_nested() for dtype in schema.dtypes()):
            raise SyntaxError(f"{node.sql()} holds no list column.")
        formula = Scope(element_schema(schema), {}, self.where)._number(node)
        return for_each_element(formula, columns)

    def _call(self, spelled: str, arguments: list[Any]) -> pl.Expr:
        name = spelled.lower().removesuffix("$")
        if name in LIST_FUNCTIONS and len(arguments) == 1:
            values = self._elements(arguments[0])
            result = getattr(values.list, LIST_FUNCTIONS[name])()
            return result.fill_null(0) if spelled.endswith("$") else result  # ROOT: 0 if empty
        if name not in FUNCTIONS:
            raise unknown("function", spelled, {*FUNCTIONS, *LIST_FUNCTIONS})
        if name == "sign" and len(arguments) == 2:
            raise SyntaxError("write Sign(a, b) as abs(a) * if(b >= 0, 1, -1).")
        values_given = [self._number(argument) for argument in arguments]
        try:
            return FUNCTIONS[name](*values_given)
        except TypeError as error:
            raise SyntaxError(f"{spelled}() does not take {len(arguments)} values.") from error
