"""Values in a forecast table that no instrument can have measured, such as -999. They count as missing."""

import math

import polars as pl

from pmtools.features.names import parse
from pmtools.progress import log
from pmtools.table.grid import Frame
from pmtools.table.measurements.validity import LIMITS, sentinels

# The columns that hold measurements, or means of them.
_MEASURED = ("observed", "baseline", "last_year")
# A class that was made from an impossible value goes with it.
_CLASS_COLUMNS = {"observed": "observed_class", "baseline": "baseline_class", "forecast": "class"}
# A table that names no target is given the widest limits that particles have.
_UNNAMED_TARGET = "pm10"
# A smaller code, such as -99, can be a true change or a true forecast.
_SMALLEST_SURE_CODE = 999


def without_impossible_values(forecasts: Frame, stored: pl.LazyFrame | None = None) -> Frame:
    """Make null what is impossible for its row's target, and say so. The numeric columns must be typed.

    `stored` is the scan that they were typed from. A Parquet file's own statistics can show that it is clean.
    """
    schema = forecasts.collect_schema()
    names = [name for name in (*_MEASURED, "forecast") if name in schema]
    if not names:
        return forecasts
    if stored is None or stored.select(names).collect_schema() != forecasts.select(names).collect_schema():
        stored = forecasts.lazy()
    target = pl.col("target") if "target" in schema else pl.lit(None, pl.String)
    targets = stored.select(target.unique()).collect().to_series().to_list()
    conditions = {
        name: pl.any_horizontal(False, *(target.eq_missing(each) & _is_impossible(name, each) for each in targets))
        for name in names
    }
    if stored.filter(pl.any_horizontal(conditions.values())).select(pl.len()).collect().item() == 0:
        return forecasts
    for name, is_impossible in conditions.items():
        forecasts = _remove(forecasts, name, is_impossible.fill_null(False))
    return forecasts


def _limits(name: str, target: str | None) -> tuple[float, float]:
    """Only a plain reading or its daily mean has limits. A wild forecast is an error, and is scored as one."""
    quantity = parse(target or _UNNAMED_TARGET).without("daily", "class", "fit").name
    if name in _MEASURED and quantity in LIMITS:
        return LIMITS[quantity]
    return -math.inf, math.inf


def _codes(target: str | None) -> list[float]:
    source = parse(target or _UNNAMED_TARGET).source
    return [code for code in sentinels(source) if abs(code) >= _SMALLEST_SURE_CODE]


def _is_impossible(name: str, target: str | None) -> pl.Expr:
    """In plain comparisons, which a Parquet scan can settle without reading."""
    low, high = _limits(name, target)
    value = pl.col(name)
    # Unlike `value > high`, a range is false for NaN.
    is_outside = (value < low) | value.is_between(high, math.inf, closed="right")
    return pl.any_horizontal(is_outside, *(value == code for code in _codes(target) if low <= code <= high))


def _remove(forecasts: Frame, name: str, is_impossible: pl.Expr) -> Frame:
    found = forecasts.lazy().filter(is_impossible).select(pl.len(), pl.col(name).min())
    count, example = found.collect().row(0)
    if count == 0:
        return forecasts
    log.warning(f"`{name}` is impossible in {count:,} of the forecasts, such as {example:g}; it counts as missing")
    removed = [column for column in forecasts.collect_schema() if column in (name, _CLASS_COLUMNS.get(name))]
    return forecasts.with_columns(pl.when(~is_impossible).then(pl.col(removed)))
