"""What formulas do to single values, a column at a time.

What is undefined is missing: NaN among doubles and null among the rest. It carries through every
operation, except where `&&`, `||`, `if` or `Alt$` do not need the value.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from importlib import import_module
from typing import Any

import numpy as np
import polars as pl

from recolab.data.splits import event_keys, normal

Operation = Callable[..., pl.Series]
LARGEST_EXACT = 1e37  # well inside Int128


def is_text(values: pl.Series) -> bool:
    return values.dtype in (pl.String, pl.Categorical, pl.Enum)


def doubles(values: pl.Series) -> np.ndarray:
    if not (values.dtype.is_numeric() or values.dtype in (pl.Boolean, pl.Null)):
        raise TypeError(f"{values.name!r} holds {values.dtype}, where numbers are needed.")
    return values.cast(pl.Float64).to_numpy()


def is_missing(values: pl.Series) -> pl.Series:
    return values.is_nan().fill_null(True) if values.dtype.is_float() else values.is_null()


def count_gaps(values: pl.Series) -> int:
    """How many values are missing or infinite."""
    infinite = int((~values.is_finite()).sum()) if values.dtype.is_float() else 0
    return values.null_count() + infinite


def integers(values: pl.Series) -> pl.Series:
    """The whole parts, in a type that holds any sum or difference of 64-bit integers."""
    exact = values if values.dtype.is_integer() else pl.Series(doubles(values))
    return exact.cast(pl.Int128, strict=False)


def narrowed(values: pl.Series) -> pl.Series:
    """A result in a type that NumPy and the file formats have."""
    if values.dtype != pl.Int128:
        return values
    options = (values.cast(dtype, strict=False) for dtype in (pl.Int64, pl.UInt64, pl.Float64))
    return next(option for option in options if option.null_count() == values.null_count())


def truth(values: pl.Series) -> pl.Series:
    return values if values.dtype == pl.Boolean else _nullable(values) != 0


def _nullable(values: pl.Series) -> pl.Series:
    return pl.Series(doubles(values), nan_to_null=True)


def _alike(*columns: pl.Series) -> list[pl.Series]:
    """In one type, with null for missing. Long ids and clocks do not fit a double."""
    if all(map(is_text, columns)):
        return [column.cast(pl.String) for column in columns]
    if all(column.dtype == pl.Boolean for column in columns):
        return list(columns)
    are_whole = all(column.dtype.is_integer() for column in columns)
    return [integers(column) if are_whole else _nullable(column) for column in columns]


def _real(function: Callable[..., np.ndarray], count: int = 1) -> tuple[Operation, int]:
    return lambda *columns: pl.Series(function(*map(doubles, columns))), count


def _whole_or_real(on_integers: Operation, function: np.ufunc) -> tuple[Operation, int]:
    def operation(*columns: pl.Series) -> pl.Series:
        real = function(*map(doubles, columns))
        are_whole = all(column.dtype.is_integer() for column in columns)
        if are_whole and not (np.abs(real) > LARGEST_EXACT).any():
            return on_integers(*map(integers, columns))
        return pl.Series(real)

    return operation, function.nin


def _except_at(is_pole: Callable[..., np.ndarray], function: np.ufunc) -> tuple[Operation, int]:
    return _real(lambda *xs: np.where(is_pole(*xs), np.nan, function(*xs)), function.nin)


def _compared(compare: Operation) -> tuple[Operation, int]:
    return lambda a, b: compare(*_alike(a, b)), 2


def _on_integers(function: Operation) -> tuple[Operation, int]:
    return lambda a, b: function(integers(a), integers(b)), 2


def _chosen(test: pl.Series, yes: pl.Series, no: pl.Series) -> pl.Series:
    condition, (yes, no) = pl.lit(truth(test)), _alike(yes, no)
    return pl.select(pl.when(condition).then(yes).when(~condition).then(no)).to_series()


def _among(value: pl.Series, *items: pl.Series) -> pl.Series:
    return reduce(operator.or_, (operator.eq(*_alike(value, item)) for item in items))


def _between(value: pl.Series, low: pl.Series, high: pl.Series) -> pl.Series:
    return operator.ge(*_alike(value, low)) & operator.le(*_alike(value, high))


def _power_of_two(bits: pl.Series) -> pl.Series:
    count = doubles(bits)
    return integers(pl.Series(np.where((count >= 0) & (count < 64), 2**count, np.nan)))


def _sign(*values: np.ndarray) -> np.ndarray:
    """TMath::Sign(a, b) is a with the sign of b. Zero counts as positive."""
    sign = np.sign(values[-1]) + (values[-1] == 0)
    return sign if len(values) == 1 else np.abs(values[0]) * sign


def _hash(*columns: pl.Series) -> pl.Series:
    are_missing = reduce(operator.or_, map(is_missing, columns))
    rows = (~are_missing).arg_true()
    ids = pl.DataFrame({str(n): narrowed(column)[rows] for n, column in enumerate(columns)})
    blank = pl.Series(dtype=pl.UInt64).extend_constant(None, len(are_missing))
    return blank.scatter(rows, event_keys(ids, "hash()"))


def _seeded_gauss(*columns: pl.Series) -> pl.Series:
    keys = _hash(*columns)
    return pl.Series(np.where(keys.is_null(), np.nan, normal(keys.fill_null(0).to_numpy())))


def _special() -> Any:
    return import_module("scipy.special")


def _delta_phi(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first - second + np.pi) % (2 * np.pi) - np.pi


def _delta_r(eta1: np.ndarray, phi1: np.ndarray, eta2: np.ndarray, phi2: np.ndarray) -> np.ndarray:
    return np.hypot(eta1 - eta2, _delta_phi(phi1, phi2))


def _mass(*values: np.ndarray) -> np.ndarray:
    """From pt, eta, phi and mass of each. No large terms cancel, so collinear pairs stay exact."""
    pt1, eta1, phi1, m1, pt2, eta2, phi2, m2 = values
    p1, p2 = pt1 * np.cosh(eta1), pt2 * np.cosh(eta2)
    opening = 2 * pt1 * pt2 * (np.sinh((eta1 - eta2) / 2) ** 2 + np.sin((phi1 - phi2) / 2) ** 2)
    excess = (m1 * m2) ** 2 + (m1 * p2) ** 2 + (m2 * p1) ** 2
    total = np.hypot(p1, m1) * np.hypot(p2, m2) + p1 * p2
    return np.sqrt(m1**2 + m2**2 + 2 * (opening + excess / np.where(total == 0, 1, total)))


POLES: dict[str, tuple[Callable[..., np.ndarray], np.ufunc]] = {
    "div": (lambda _, divisor: divisor == 0, np.divide),
    "pow": (lambda x, power: (x == 0) & (power < 0) | np.isnan(x) | np.isnan(power), np.power),
    "atanh": (lambda x: np.abs(x) == 1, np.arctanh),
    **{name: (partial(np.equal, 0), getattr(np, name)) for name in ("log", "log10", "log2")},
}
PLAIN = "sqrt exp floor ceil sin cos tan sinh cosh tanh asin acos atan asinh acosh"
SYNONYMS = {"ln": "log", "fabs": "abs", "power": "pow", "/": "div", "^": "pow", "!": "not"}
SYNONYMS |= {"float": "double"}

# Each with its number of operands, or all the numbers that it takes.
OPERATIONS: dict[str, tuple[Operation, int | range]] = {
    "+": _whole_or_real(operator.add, np.add),
    "-": _whole_or_real(operator.sub, np.subtract),
    "*": _whole_or_real(operator.mul, np.multiply),
    "negative": _whole_or_real(lambda a: a - a - a, np.negative),  # polars negates no Int128
    "abs": _whole_or_real(abs, np.abs),
    "min": _whole_or_real(lambda a, b: _chosen(a < b, a, b), np.minimum),
    "max": _whole_or_real(lambda a, b: _chosen(a > b, a, b), np.maximum),
    "%": _on_integers(lambda a, b: a.sign() * (a.abs() % b.abs())),  # the dividend's sign, as in C
    "&": _on_integers(operator.and_),
    "|": _on_integers(operator.or_),
    "<<": _on_integers(lambda a, bits: a * _power_of_two(bits)),
    ">>": _on_integers(lambda a, bits: a // _power_of_two(bits)),
    "int": (integers, 1),
    "double": _real(np.positive),
    "hash": (_hash, range(1, 100)),
    "seeded_gauss": (_seeded_gauss, range(2, 100)),
    "==": _compared(operator.eq),
    "!=": _compared(operator.ne),
    "<": _compared(operator.lt),
    "<=": _compared(operator.le),
    ">": _compared(operator.gt),
    ">=": _compared(operator.ge),
    "in": (_among, range(2, 10**6)),
    "between": (_between, 3),
    "not": (lambda a: ~truth(a), 1),
    "&&": (lambda a, b: truth(a) & truth(b), 2),
    "||": (lambda a, b: truth(a) | truth(b), 2),
    "if": (_chosen, 3),
    "alt": (lambda value, other: _chosen(is_missing(value), other, value), 2),
    "isnan": (is_missing, 1),
    **{name: _real(getattr(np, name)) for name in PLAIN.split()},
    **{name: _except_at(*pole) for name, pole in POLES.items()},
    **{f"ieee_{name}": _real(function, function.nin) for name, (_, function) in POLES.items()},
    "sq": _real(np.square),
    "round": _real(lambda x: np.trunc(x + np.copysign(0.5, x))),
    "nint": _real(np.rint),
    "sign": (_real(_sign)[0], range(1, 3)),
    "atan2": _real(np.arctan2, 2),
    "hypot": _real(np.hypot, 2),
    "fmod": _real(np.fmod, 2),
    "erf": _real(lambda x: _special().erf(x)),
    "prob": _real(lambda chi2, ndf: _special().chdtrc(ndf, chi2), 2),
    "finite": (lambda x: pl.Series(np.isfinite(doubles(x))), 1),
    "phi_mpi_pi": _real(lambda phi: _delta_phi(phi, np.zeros(1))),
    "delta_phi": _real(_delta_phi, 2),
    "delta_r": _real(_delta_r, 4),
    "mass": _real(_mass, 8),
}
