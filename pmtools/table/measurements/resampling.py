"""Averages over clock hours and local days."""

from datetime import timedelta

import polars as pl

from pmtools.table.measurements.wind import mean_of_parts
from pmtools.table.schema import FACTS
from pmtools.table.time.steps import HOUR

KEYS = ["station", "time"]
# The share of a window's or a period's steps that must have a value.
COVERAGE = 0.75
# These are summed over a period, not averaged.
TOTALS = ("rain", "sunshine", "evap")
# What `pmtools aqi` adds.
AQI_COLUMNS = (
    "aqi",
    "aqi_class",
    "aqi_label",
    "aqi_colour",
    "aqi_pollutant",
    "aqi_concentration",
    "aqi_inputs",
    "aqi_standard",
)

_VALUES_NEEDED = "_values_needed"


def resample(frame: pl.DataFrame, every: timedelta, min_values: pl.Expr) -> pl.DataFrame:
    """From sorted rows, one for each station and period. A mean of fewer than `min_values` values is missing."""
    if "aqi_standard" in frame.columns:
        # The index of a mean is not the mean of indices, nor is its label that of the first hour.
        frame = frame.drop(AQI_COLUMNS, strict=False)
    in_periods = frame.rechunk().with_columns(
        pl.col("time").dt.truncate(every),
        min_values.clip(lower_bound=1).alias(_VALUES_NEEDED),
    )
    schema = frame.schema
    if "wd" in schema and schema["wd"].is_numeric():
        # For speed, these are taken once and not in each sum.
        angle = pl.col("wd").radians()
        in_periods = in_periods.with_columns(_sine=angle.sin(), _cosine=angle.cos())
    summaries = [_over_period(name, schema) for name in frame.columns if name not in KEYS]
    # One number is much quicker to group by than a name and a time. In numpy it loses the mark of being sorted, with
    # which polars would add up less exactly, and a mean that lies on a limit could pass it.
    numbers = in_periods.select(pl.struct(KEYS).rle_id()).to_series().to_numpy()
    periods = in_periods.with_columns(_period=numbers).group_by("_period", maintain_order=True)
    return periods.agg(pl.col(KEYS).first(), *summaries).select(frame.columns)


def _over_period(name: str, schema: pl.Schema) -> pl.Expr:
    """One column's value for a period."""
    column = pl.col(name)
    if name == "split":
        # 'test' sorts before 'train', so one held-out row holds out its period.
        return column.min()
    if name in FACTS or not schema[name].is_numeric():
        return column.first(ignore_nulls=True)

    if name == "wd":
        speed = pl.col("ws") if "ws" in schema else None
        value = mean_of_parts(pl.col("_sine"), pl.col("_cosine"), speed)
    elif name in TOTALS:
        value = column.sum()
    else:
        value = column.mean()
    has_enough_values = column.count() >= pl.col(_VALUES_NEEDED).first()
    return pl.when(has_enough_values).then(value).alias(name)


def reading_interval() -> pl.Expr:
    """The seconds between the readings of one series. It is at most an hour: a longer interval is missing data.

    It is the commonest interval if more than half of them have that length, and otherwise the shortest.
    """
    intervals = pl.col("time").unique().sort().diff().dt.total_seconds().drop_nulls()
    commonest = intervals.mode().min()
    is_regular = (intervals == commonest).mean() > 0.5
    seconds = pl.when(is_regular).then(commonest).otherwise(intervals.min())
    return seconds.clip(upper_bound=HOUR.seconds)


def expected_readings(every: timedelta, step: timedelta) -> pl.Expr:
    """How many readings each row's station should make in a period of length `every`."""
    if step >= HOUR:
        return pl.lit(every / step)
    # Stations that report several times an hour may each do so at a rate of their own.
    seconds_per_reading = reading_interval().over("station").fill_null(step.total_seconds())
    return every.total_seconds() / seconds_per_reading
