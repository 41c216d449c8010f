"""What `pmtools fill` wrote is missing to every command, so none can take it for a measurement.

The gate sets those values aside in a column of their own. They are put back when the table is written, and for the
few readers that ask: a model's inputs, `describe` and `plot series`.
"""

from collections.abc import Collection
from typing import TypeVar, cast

import polars as pl

from pmtools.errors import DataError
from pmtools.table.schema import MEASUREMENTS

Frame = TypeVar("Frame", bound=pl.DataFrame | pl.LazyFrame)

# The column that only a table filled from both sides has.
BOTH_SIDES = "filled_both_sides"
# Of the interval that `fill --interval` gives.
INTERVAL_PERCENTS = (10, 90)

_ASIDE = "_filled_"
# As R, pandas, a spreadsheet or a database may have rewritten a mark.
_TRUE = ["true", "t", "yes", "1", "1.0"]
_FALSE = ["false", "f", "no", "0", "0.0", "", "na", "nan", "null"]


def mark_column(name: str) -> str:
    return f"{name}_filled"


def interval_columns(name: str) -> list[str]:
    return [f"{name}_q{percent}" for percent in INTERVAL_PERCENTS]


def is_aside(column: str) -> bool:
    return column.startswith(_ASIDE)


def is_filled(name: str) -> pl.Expr:
    return _spelled_mark(name).is_in(_TRUE).fill_null(False)


def _spelled_mark(name: str) -> pl.Expr:
    return pl.col(mark_column(name)).cast(pl.String).str.strip_chars().str.to_lowercase()


def marked_measurements(rows: pl.DataFrame | pl.LazyFrame) -> list[str]:
    """Those that have a column of marks. A user's own `pm25_filled` may hold concentrations, and is not one."""
    schema = rows.collect_schema()

    def holds_marks(name: str) -> bool:
        if schema[mark_column(name)] == pl.Boolean:
            return True
        return bool(rows.lazy().select(_spelled_mark(name).is_in([*_TRUE, *_FALSE]).all()).collect().item())

    return [name for name in MEASUREMENTS if name in schema and mark_column(name) in schema and holds_marks(name)]


def with_filled_aside(rows: Frame) -> Frame:
    """The rows with their filled values missing. If there are no marks, it is the same object."""
    columns = rows.collect_schema()
    names = [name for name in marked_measurements(rows) if _ASIDE + name not in columns]
    if not names:
        return rows
    measured = [pl.when(~is_filled(name)).then(name) for name in names]
    aside = [pl.when(is_filled(name)).then(name).cast(pl.Float64, strict=False).alias(_ASIDE + name) for name in names]
    return cast(Frame, rows.with_columns(*measured, *aside))


def names_aside(columns: Collection[str]) -> list[str]:
    """The measurements whose filled values have been set aside."""
    return [name for name in MEASUREMENTS if name in columns and _ASIDE + name in columns]


def with_filled_back(rows: Frame) -> Frame:
    columns = rows.collect_schema().names()
    aside = [column for column in columns if is_aside(column)]
    if not aside:
        return rows
    whole = [pl.col(name).cast(pl.Float64).fill_null(pl.col(_ASIDE + name)) for name in names_aside(columns)]
    return cast(Frame, rows.with_columns(whole).drop(aside))


def without_filled(rows: Frame) -> Frame:
    """The measurements alone, with no trace of `fill`."""
    names = marked_measurements(rows)
    if not names:
        return rows
    traces = [trace for name in names for trace in (_ASIDE + name, mark_column(name), *interval_columns(name))]
    return cast(Frame, with_filled_aside(rows).drop(*traces, BOTH_SIDES, strict=False))


def refuse_both_sides(columns: Collection[str]) -> None:
    if BOTH_SIDES in columns:
        raise DataError(
            "the table comes from `pmtools fill --both-sides`, so its gaps hold what came later; "
            "to forecast, fill it again without --both-sides"
        )
