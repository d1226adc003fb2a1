"""From the cells of a text column to numbers, booleans or text, with no quiet guess."""

import re
from dataclasses import astuple, dataclass
from typing import Any

import polars as pl

from recolab.runtime.errors import InputError

MISSING = ["", "na", "n/a", "#n/a", "nan", "-nan", "null", "none"]


def _grouped(thousands: str, decimal: str) -> str:
    """The pattern of numbers such as 1,234, which may be a thousand or one and a bit."""
    return rf"^[-+]?[1-9]\d{{0,2}}([{thousands}]\d{{3}})+([{decimal}]\d*)?$"


@dataclass(frozen=True)
class CellCounts:
    filled: int = 0
    numbers: int = 0
    integers: int = 0
    unsigned: int = 0
    booleans: int = 0
    decimal_commas: int = 0
    padded: int = 0

    def __add__(self, other: CellCounts) -> CellCounts:
        return CellCounts(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def is_numeric(self) -> bool:
        return 2 * self.numbers >= self.filled

    @property
    def dtype(self) -> pl.DataType:
        if self.booleans == self.filled > 0:
            return pl.Boolean()
        if self.integers == self.filled > 0:
            return pl.Int64()
        if self.unsigned == self.filled > 0:  # 64-bit ids, which a double would round
            return pl.UInt64()
        return pl.Float64() if self.is_numeric else pl.String()


def _cleaned(cells: Any) -> Any:
    return cells.str.strip_chars().str.replace("−", "-", literal=True).str.to_lowercase()


def count_cells(block: pl.DataFrame) -> dict[str, CellCounts]:
    return {column.name: _count(column) for column in block}


def _count(cells: pl.Series) -> CellCounts:
    plain = cells.cast(pl.Float64, strict=False).is_not_null()
    numbers, integers = int(plain.sum()), cells.cast(pl.Int64, strict=False).count()
    unsigned = cells.cast(pl.UInt64, strict=False).count()
    padded = int(cells.str.contains(r"^\s*0\d+\s*$").sum()) if integers or not numbers else 0
    counts = CellCounts(numbers, numbers, integers, unsigned, padded=padded)
    odd = _cleaned(cells.filter(~plain).drop_nulls())
    if odd.is_empty():
        return counts
    odd = odd.filter(~odd.is_in(MISSING))
    is_number = odd.str.replace_all(r"[,.'\s]", "").cast(pl.Float64, strict=False).is_not_null()
    is_date = (odd.str.count_matches(r"\.") > 1) & ~odd.str.contains(_grouped(".", ","))
    is_number &= ~is_date
    has_decimal_comma = odd.str.contains(",") & ~odd.str.contains(_grouped(",", "."))
    return counts + CellCounts(
        filled=len(odd),
        numbers=int(is_number.sum()),
        integers=odd.cast(pl.Int64, strict=False).count(),
        booleans=int(odd.is_in(["true", "false"]).sum()),
        decimal_commas=int((is_number & has_decimal_comma).sum()),
    )


def typed(
    cells: pl.Series, counts: CellCounts, decimal: str | None, lines: list[int], path: object
) -> pl.Series:
    """The column in the type that its counts give. A cell that does not fit is an error."""
    dtype = counts.dtype
    if dtype == pl.String:
        return cells.str.strip_chars().replace("", None)
    if dtype.is_numeric() and decimal != ",":
        values = cells.cast(dtype, strict=False)
        if values.null_count() == cells.null_count():
            return values
    text = _cleaned(cells)
    text = text.set(text.is_in(MISSING), None)
    if dtype == pl.Boolean:
        return text == "true"
    if decimal is not None:
        thousands = "," if decimal == "." else "."
        is_grouped = text.str.contains(_grouped(thousands, decimal)).fill_null(False)
        # Beside decimal commas, a point that groups no thousands is a slip.
        text = text.set(
            text.str.contains(thousands, literal=True).fill_null(False) & ~is_grouped, "?"
        )
        ungrouped = text.str.replace_all(thousands, "", literal=True)
        text = ungrouped.zip_with(is_grouped, text).str.replace(decimal, ".", literal=True)
    values = text.cast(dtype, strict=False)
    stray = (values.is_null() & text.is_not_null()).arg_true()
    if len(stray):
        raise InputError(_complaint(cells[stray[0]], cells.name, lines[stray[0]], path))
    return values


def as_vectors(cells: pl.Series, separator: str, lines: list[int], path: object) -> pl.Series:
    texts = cells.fill_null("").str.split(separator).list.filter(pl.element() != "")
    values = texts.cast(pl.List(pl.Float64), strict=False)
    for stray in (values.list.drop_nulls().list.len() < texts.list.len()).arg_true():
        raise InputError(_complaint(cells[stray], cells.name, lines[stray], path))
    return values


def _complaint(cell: str, column: str, line: int, path: object) -> str:
    hint = "Mend the cell or leave it empty."
    if re.fullmatch(r"[-+]?\d[\d.,]*", cell.strip()):
        hint = "Its decimal mark is unclear: set dataset.decimal or --decimal to '.' or ','."
    return f"{path}: line {line} has {cell!r} in the numeric column {column!r}. {hint}"
