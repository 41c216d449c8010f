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


def without_impossible_values(forecasts: Frame) -> Frame:
    """Make null what is impossible for its row's target, and say so. The numeric columns must be typed."""
    columns = forecasts.collect_schema().names()
    names = [name for name in (*_MEASURED, "forecast") if name in columns]
    if not names:
        return forecasts
    target = pl.col("target") if "target" in columns else pl.lit(None, pl.String)

    # The extremes are quicker to check than every value.
    ends = [pl.col(names).min().name.prefix("min "), pl.col(names).max().name.prefix("max ")]
    extremes = forecasts.lazy().with_columns(target=target).group_by("target").agg(ends).collect()
    for name in names:
        conditions = [
            target.eq_missing(row["target"]) & _is_impossible(name, row["target"])
            for row in extremes.iter_rows(named=True)
            if _may_hold_impossible(name, row["target"], row[f"min {name}"], row[f"max {name}"])
        ]
        if conditions:
            forecasts = _remove(forecasts, name, pl.any_horizontal(conditions).fill_null(False))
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


def _may_hold_impossible(name: str, target: str | None, lowest: float | None, highest: float | None) -> bool:
    if lowest is None or highest is None:
        return False
    low, high = _limits(name, target)
    return lowest < low or highest > high or any(lowest <= code <= highest for code in _codes(target))


def _is_impossible(name: str, target: str | None) -> pl.Expr:
    low, high = _limits(name, target)
    return ~pl.col(name).is_between(low, high) | pl.col(name).is_in(_codes(target))


def _remove(forecasts: Frame, name: str, is_impossible: pl.Expr) -> Frame:
    found = forecasts.lazy().filter(is_impossible).select(pl.len(), pl.col(name).min())
    count, example = found.collect().row(0)
    if count == 0:
        return forecasts
    log.warning(f"`{name}` is impossible in {count:,} of the forecasts, such as {example:g}; it counts as missing")
    removed = [column for column in forecasts.collect_schema() if column in (name, _CLASS_COLUMNS.get(name))]
    return forecasts.with_columns(pl.when(~is_impossible).then(pl.col(removed)))
