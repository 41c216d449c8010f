"""Means over periods, also of a logger that changes its step, with an account of the values that go into none."""

import logging
from datetime import timedelta

import numpy as np
import polars as pl

from pmtools.ingest.accounting.ledger import Ledger, value_counts
from pmtools.progress import log
from pmtools.table.measurements.resampling import COVERAGE, KEYS, resample
from pmtools.table.time.steps import HOUR

# This many equal intervals in a row are a logger's step. Fewer may be lost readings.
_MIN_RUN = 5
_SECONDS = "_seconds_per_reading"


def means_of(frame: pl.DataFrame, step: timedelta, min_values: pl.Expr, ledger: Ledger) -> pl.DataFrame:
    means = resample(frame, step, min_values)
    dropped = 0
    # For speed, only -v tells the values that are in no mean from those that are.
    if log.isEnabledFor(logging.DEBUG):
        periods = frame.select("station", pl.col("time").dt.truncate(step))
        mean_of_row = periods.join(means, KEYS, "left", maintain_order="left")
        for name in value_counts(means):
            count = int((frame[name].is_not_null() & mean_of_row[name].is_null()).sum())
            ledger.drop(count, f"values in periods that have under {COVERAGE:.0%} of their readings", name)
            dropped += count
    ledger.merge_difference(frame, means)
    ledger.merged -= dropped
    return means


def with_one_step_each(frame: pl.DataFrame, period: timedelta, ledger: Ledger) -> pl.DataFrame:
    """Average the stations whose step changes over each `period`, judging each by the step that they had then.

    Longer means are made from those, so that the hours with more readings do not count for more.
    """
    runs = _regular_runs(frame)
    changing = runs.filter(pl.col(_SECONDS).n_unique().over("station") > 1)
    if changing.is_empty():
        return frame
    is_changing = pl.col("station").is_in(changing["station"].implode())
    rows = frame.filter(is_changing).join_asof(changing, on="time", by="station", check_sortedness=False)
    seconds = pl.col(_SECONDS).backward_fill().over("station")
    rows = rows.with_columns(seconds).with_columns(
        pl.col(_SECONDS).mean().over("station", pl.col("time").dt.truncate(period))
    )
    needed = COVERAGE * period.total_seconds() / rows[_SECONDS]
    ledger.note("", "some stations change their step, and each period was judged by the step that it had")
    means = means_of(rows.drop(_SECONDS), period, pl.lit(needed), ledger)
    return pl.concat([frame.filter(~is_changing), means], how="diagonal_relaxed").sort(KEYS)


def _regular_runs(frame: pl.DataFrame) -> pl.DataFrame:
    """The `station`, first `time` and step of each run of evenly spaced rows in a sorted frame."""
    intervals = np.diff(frame["time"].dt.epoch("s").to_numpy())
    intervals[(frame["station"][1:] != frame["station"][:-1]).to_numpy()] = 0
    starts = np.flatnonzero(np.diff(intervals, prepend=-1))
    lengths = np.diff(starts, append=len(intervals))
    steps = intervals[starts]
    # Anything longer than an hour is a gap.
    starts = starts[(lengths >= _MIN_RUN) & (steps > 0) & (steps <= HOUR.total_seconds())]
    return frame.select(KEYS)[starts].with_columns(pl.Series(_SECONDS, intervals[starts]))
