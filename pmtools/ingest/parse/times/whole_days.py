"""Daily rows of which some have a time of day, such as the 01:00 that daylight saving leaves behind."""

from dataclasses import replace
from datetime import timedelta

import polars as pl

from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.table.time.steps import DAY

# A day is this short when the clocks go forward.
_SHORTEST_DAY = timedelta(hours=23)
# Summer time lasts for up to two thirds of a year.
_MIN_SHARE_AT_MIDNIGHT = 1 / 3


def with_whole_days(table: RawTable, min_days: int, context: FileContext) -> RawTable:
    """Take the times of day off a table of days."""
    times = table.rows["time"]
    is_odd = times.dt.truncate(DAY) != times
    # For speed, the rows are counted before their distinct times are found.
    may_be_days = 0 < is_odd.sum() <= (1 - _MIN_SHARE_AT_MIDNIGHT) * len(times)
    if not may_be_days or not _are_days(times.unique().sort(), min_days):
        return table

    first = is_odd.arg_true()[0]
    problem = f"{table.locate(first)}: {times[first]} has a time of day, but the rows are daily"
    keys = table.rows.select("time", series=table.series_ids())
    # 23:00 may be its own day's, or the next midnight by another clock.
    for days in (times.dt.truncate(DAY), times.dt.round(DAY)):
        if keys.with_columns(days).n_unique() == keys.n_unique():
            context.warn(f"{problem}, so it was read as {days[first]:%Y-%m-%d} ({is_odd.sum():,} such rows); check it")
            seconds = pl.when(~is_odd).then("seconds")
            return replace(table, rows=table.rows.with_columns(days, seconds))
    context.reject(problem, "keep one row for each day, and finer readings in a file of their own")
    return table.filter(~is_odd)


def _are_days(times: pl.Series, min_days: int) -> bool:
    midnights = (times.dt.truncate(DAY) == times).sum()
    if midnights < min_days:
        return False
    days_apart = (times.diff() >= _SHORTEST_DAY).sum()
    return days_apart > len(times) / 2
