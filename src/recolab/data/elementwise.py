"""A formula over the elements of list columns, as inside ROOT's Sum$(jet_pt > 30)."""

from functools import partial

import polars as pl

from recolab.base.errors import InputError

ROW = "\0row"


def element_schema(schema: pl.Schema) -> pl.Schema:
    return pl.Schema({name: getattr(dtype, "inner", dtype) for name, dtype in schema.items()})


def for_each_element(formula: pl.Expr, columns: dict[str, pl.Expr]) -> pl.Expr:
    """One list per row. `formula` sees one element of each list column, beside the flat ones."""
    return pl.struct(column.alias(name) for name, column in columns.items()).map_batches(
        partial(_evaluated, formula), pl.List(pl.Float64), is_elementwise=True
    )


def _evaluated(formula: pl.Expr, rows: pl.Series) -> pl.Series:
    frame = (
        rows.struct.unnest().with_columns(pl.selectors.array().arr.to_list()).with_row_index(ROW)
    )
    lists = [name for name, dtype in frame.schema.items() if dtype == pl.List]
    lengths = frame.select(pl.col(lists).list.len())
    if any(not column.equals(lengths[lists[0]], check_names=False) for column in lengths):
        raise InputError(f"The lists {', '.join(lists)} are used together but differ in length.")
    elements = frame.filter(lengths[lists[0]] > 0).explode(lists).select(ROW, value=formula)
    values = elements.group_by(ROW, maintain_order=True).agg("value")
    return frame.select(ROW).join(values, ROW, "left", maintain_order="left")["value"].fill_null([])
