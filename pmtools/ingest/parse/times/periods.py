"""Tables whose rows each say how long they last, and so may mix hours, days and other periods."""

from dataclasses import replace

import polars as pl

from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.parse.times.dates import holds_dates
from pmtools.ingest.parse.times.wall_times import stamps_in_column
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.spelling import matches
from pmtools.table.time.steps import DAY, HOUR, MICROSECOND, MINUTE

# Whether a row covers a whole day. It is null in all rows of a table that cannot tell.
DAILY = "_daily"
# In guidance: the length of each row's period.
PERIOD_HOURS = "_period_hours"
# A day has 23 or 25 hours when the clocks change.
_DAY_TOLERANCE = HOUR + MINUTE


def cut_by_period(table: RawTable, time_roles: list[str], context: FileContext) -> list[RawTable]:
    """Set apart the days of a table that tells them from its hours only by each row's end.

    Other rows that span shorter ones, such as a year's mean or a running one, are left out.
    """
    roles = table.header.roles
    # A provider that mixes periods has a column for them.
    if table.provider.detect or "duration" in roles or "end" not in roles or "end" in time_roles:
        return [table]
    if not holds_dates(table.first_column_of("end")):
        return [table]
    lengths = lengths_to_ends(table, context)
    if lengths.dt.total_hours().n_unique() == 1:
        return [table]

    kinds = _kinds_of_rows(table.rows.select("time", length=lengths, series=table.series_ids()))
    if kinds["is_left_out"].all():
        # Months differ in length.
        return [table]
    left_out = table.filter(kinds["is_left_out"])
    if len(left_out.rows):
        context.warn(
            f"left out {len(left_out.rows):,} rows that last longer than the others, first {left_out.locate(0)}"
        )
        context.ledger.drop(left_out.cell_count, "cells in rows that last longer than the others")

    days = table.filter(kinds["is_day"])
    dates = days.rows.with_columns(date_of_day(pl.col("time")), seconds=pl.lit(None, pl.Int64))
    finer = table.filter(~kinds["is_day"] & ~kinds["is_left_out"])
    return [part for part in (finer, replace(days, rows=dates)) if len(part.rows)]


def _kinds_of_rows(periods: pl.DataFrame) -> pl.DataFrame:
    """`is_day` and `is_left_out`, from each row's `time`, `length` and `series`."""
    time = pl.col("time")
    length = pl.col("length")
    is_day = (length - DAY).abs() <= _DAY_TOLERANCE
    # Of rows that begin together the longest comes first, so the next row shows whether it spans a shorter one.
    in_order = periods.with_row_index().sort("series", "time", "length", descending=[False, False, True])
    next_is_inside = (pl.col("series").shift(-1) == pl.col("series")) & (time.shift(-1) < time + length - MINUTE)
    spans_another = next_is_inside & (length.shift(-1) < length / 2)
    is_left_out = ~is_day & ((length > DAY) | spans_another)
    return in_order.with_columns(is_day=is_day.fill_null(False), is_left_out=is_left_out.fill_null(False)).sort("index")


def date_of_day(start: pl.Expr) -> pl.Expr:
    """A day that is stamped by another clock may begin at 23:00. It is the date that holds most of it."""
    return (start + (DAY / 2 - MICROSECOND)).dt.truncate(DAY)


def with_stated_periods(table: RawTable, context: FileContext) -> RawTable:
    """Add DAILY from the `duration` of each row. Where that says neither hour nor day, the row's end decides."""
    provider = table.provider
    durations = table.role("duration")
    assert durations is not None
    is_day = matches(durations, provider.daily)
    table = replace(table, rows=table.rows.with_columns(pl.Series(DAILY, is_day)))
    if not provider.hourly:
        return table
    is_other = pl.Series(~is_day & ~matches(durations, provider.hourly))
    if not is_other.any():
        return table

    lengths = lengths_to_ends(table, context)
    # Some networks begin a period one second late, or end it one second early.
    lasts_an_hour = is_other & ((lengths - HOUR).abs() <= MINUTE).fill_null(False)
    lasts_a_day = is_other & ((lengths - DAY).abs() <= _DAY_TOLERANCE).fill_null(False)
    time = pl.when(lasts_an_hour).then(pl.col("time").dt.round(HOUR)).otherwise("time")
    table = replace(table, rows=table.rows.with_columns(time, pl.col(DAILY) | lasts_a_day))

    is_left_out = is_other & ~lasts_an_hour & ~lasts_a_day
    if is_left_out.any():
        first = is_left_out.arg_true()[0]
        context.warn(
            f"left out {is_left_out.sum():,} rows that last neither an hour nor a day, "
            f"first {table.locate(first)} ('{durations[first]}')"
        )
    return table.filter(~is_left_out)


def lengths_to_ends(table: RawTable, context: FileContext) -> pl.Series:
    """From each row's start to its end; null if it has none."""
    if "end" not in table.header.roles:
        return pl.repeat(None, len(table.rows), dtype=pl.Duration("us"), eager=True)
    return stamps_in_column(table, "end", context)["time"] - table.rows["time"]
