"""An episode begins on a day with a value above the limit, after a day without one.

Persistence foresees every day of an episode but the first, so warnings are also scored on those days alone.
"""

import polars as pl

from pmtools.table.time.steps import DAY

# The column of the highest value that was observed at the row's station on the day before the row's.
DAY_BEFORE = "highest_day_before"


def with_day_before(forecasts: pl.LazyFrame, observed: pl.LazyFrame) -> pl.LazyFrame:
    """Add DAY_BEFORE, from a table that has `time` and `observed`. It is null where that day has no value."""
    columns = observed.collect_schema()
    series = [name for name in ("station", "target") if name in columns]
    day = pl.col("time").dt.truncate(DAY)
    highest = observed.group_by(*series, _day=day + DAY).agg(pl.col("observed").max().alias(DAY_BEFORE))
    # Collected here, so that a large table is read once for it, and as a stream.
    days = highest.collect(engine="streaming").lazy()
    rows = forecasts.with_columns(_day=day)
    return rows.join(days, on=[*series, "_day"], how="left", nulls_equal=True, maintain_order="left").drop("_day")
