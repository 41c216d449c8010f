"""Columns that go beside a feed's values, so that an archive can tell which may replace its own.

Each is named by one of these prefixes and its variable, as in `_invalid_pm25`. None is ever written to a table.
"""

from datetime import timedelta

import polars as pl

from pmtools.table.measurements.resampling import KEYS, expected_readings
from pmtools.table.schema import FACTS

# The source has flagged the reading as invalid. For a mean, the number of such readings.
INVALID = "_invalid_"
# The cell holds a code for missing, such as -999. For a mean, the number of such cells.
CODED = "_coded_"
# How many readings a mean accounts for: those that it is made from, and those flagged as invalid.
READINGS = "_readings_"
# The mean accounts for every reading of its period.
WHOLE = "_whole_"
# The feed runs from the start of the mean's period to its end.
SPANNED = "_spanned_"


def is_mark(name: str) -> bool:
    return name.startswith((INVALID, CODED, READINGS, WHOLE, SPANNED))


def value_columns(frame: pl.DataFrame) -> list[str]:
    """The columns that hold readings, whether pmtools knows them or not."""
    numeric = [name for name, dtype in frame.schema.items() if dtype.is_numeric()]
    return [name for name in numeric if name not in FACTS and not name.startswith("_")]


def mark(frame: pl.DataFrame, name: str) -> pl.Expr:
    """A mark as a number, which is null in a frame that lacks it."""
    if name in frame.columns:
        return pl.col(name).cast(pl.Int64)
    return pl.lit(None, pl.Int64)


def without_withdrawn(frame: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """Of repeated rows in the order of their files, remove the values that a later row flags as invalid."""
    for name in frame.columns:
        if INVALID + name in frame.columns:
            is_flagged = pl.when(pl.col(name).is_null(), mark(frame, INVALID + name) > 0).then(True)
            is_withdrawn = is_flagged.backward_fill().over(keys).is_not_null()
            frame = frame.with_columns(pl.when(~is_withdrawn).then(name))
    return frame


def with_counts(
    means: pl.DataFrame, readings: pl.DataFrame, spacing: timedelta | None, step: timedelta
) -> pl.DataFrame:
    """Mark each mean with what it was made from. `spacing` is the readings' own step, or None if they have none."""
    is_regular = spacing is not None and spacing < step
    period = pl.col("time").dt.truncate(step)
    feed_start = pl.col("time").min().over("station")
    feed_end = pl.col("time").max().over("station")
    if spacing is not None and is_regular:
        expected = expected_readings(step, spacing)
        feed_end += spacing
    else:
        expected = pl.lit(None, pl.Float64)
    rows = readings.with_columns(
        period,
        expected.alias("_expected"),
        ((feed_start <= period) & (feed_end >= period + step)).alias("_is_spanned"),
    )

    is_spanned = pl.col("_is_spanned").first()
    counts = []
    for name in value_columns(readings):
        is_missing = pl.col(name).is_null()
        invalid = (is_missing & mark(readings, INVALID + name).is_not_null()).sum()
        coded = (is_missing & mark(readings, CODED + name).is_not_null()).sum()
        accounted = pl.col(name).count() + invalid
        is_whole = accounted >= pl.col("_expected").first() if is_regular else is_spanned
        counts += [
            accounted.alias(READINGS + name),
            is_whole.alias(WHOLE + name),
            is_spanned.alias(SPANNED + name),
            invalid.alias(INVALID + name),
            coded.alias(CODED + name),
        ]
    means = means.drop(name for name in means.columns if is_mark(name))
    return means.join(rows.group_by(KEYS).agg(counts), KEYS, "left", maintain_order="left")


def with_gaps_marked(frame: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Before these columns' gaps are filled from elsewhere: what fills one must not replace a stored measurement."""
    for name in names:
        is_measured = pl.col(name).is_not_null()
        for prefix in (WHOLE, SPANNED):
            holds = mark(frame, prefix + name).fill_null(1) == 1
            frame = frame.with_columns((is_measured & holds).alias(prefix + name))
    return frame
