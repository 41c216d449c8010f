"""The length of each period. A table without `hours` has its step, which merging it with others must not change."""

from collections.abc import Sequence
from datetime import timedelta

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.assemble.row_store import RowStore
from pmtools.table.grid import step_of
from pmtools.table.time.steps import HOUR


def hours_of_step(times: pl.Series, expected: float | None = None) -> float:
    """`expected` decides where the times are too few to tell."""
    try:
        return step_of(times, timedelta(hours=expected) if expected else None) / HOUR
    except DataError:
        raise DataError("the times lie on no one step; add a column hours, with the length of each period") from None


def with_comparable_hours(tables: Sequence[RowStore]) -> list[RowStore]:
    """The tables with `hours` in all, or in none if none has it and they share a step."""
    lacking = [table for table in tables if not _has_hours(table)]
    if not lacking:
        return list(tables)
    stated = {hours for table in tables if _has_hours(table) for hours in _distinct_hours(table)}
    if len(stated) == 1:
        [usual] = stated
    else:
        usual = hours_of_step(pl.concat(table.times for table in lacking))
    steps = {table: hours_of_step(table.times, usual) for table in lacking}
    if not stated and set(steps.values()) == {usual}:
        return list(tables)
    return [with_hours(table, steps[table]) if table in steps else table for table in tables]


def _has_hours(table: RowStore) -> bool:
    return "hours" in table.rows.collect_schema()


def _distinct_hours(table: RowStore) -> pl.Series:
    return table.rows.lazy().select(pl.col("hours").unique()).collect().to_series()


def with_hours(table: RowStore, hours: float) -> RowStore:
    typed = whole_if_all_are(pl.Series([hours]))
    return table.with_rows(table.rows.with_columns(hours=pl.lit(typed[0], typed.dtype)))


def whole_if_all_are(hours: pl.Series) -> pl.Series:
    """3 is written as 3, and only half an hour needs decimals."""
    return hours.cast(pl.Int64) if (hours == hours.round()).all() else hours
