"""Readings that `etl` would have removed are missing in every other command too."""

import math
from dataclasses import replace
from functools import reduce
from operator import or_

import polars as pl

from pmtools.errors import at_stations
from pmtools.progress import log
from pmtools.table.grid import with_station
from pmtools.table.measurements.validity import LIMITS, lacks_weather_mast, sentinels
from pmtools.table.schema import WEATHER
from pmtools.table.source import Source


def is_code(name: str) -> pl.Expr:
    """Whether a value is one of the codes for missing, such as -999."""
    return _value(name).is_in(sentinels(name))


def is_impossible(name: str) -> pl.Expr:
    low, high = LIMITS[name]
    value = _value(name)
    return (value.is_finite() & (~value.is_between(low, high) | is_code(name))).fill_null(False)


def _value(name: str) -> pl.Expr:
    # A large table's columns get their types only as each batch is read.
    return pl.col(name).cast(pl.Float64, strict=False)


def gated(source: Source) -> Source:
    """The source with its impossible readings missing, after a warning for each measurement that has any."""
    if source.ungated is not None:
        return source
    conditions = {name: is_impossible(name) for name in _worth_checking(source)}
    if "pres" in conditions and "rh" in source.columns:
        for name in WEATHER:
            if name in source.columns:
                conditions[name] = is_impossible(name) | lacks_weather_mast(_value("pres"), _value("rh"))
    if not conditions:
        return replace(source, ungated=source.data)

    rows = with_station(source.data.lazy())
    queries = [
        rows.filter(condition).select("station", value=_value(name)).drop_nulls("value")
        for name, condition in conditions.items()
    ]
    cleaned = []
    for name, found in zip(conditions, pl.collect_all(queries), strict=True):
        if found.height:
            _warn(name, found)
            cleaned.append(pl.when(~conditions[name]).then(name))
    if not cleaned:
        return replace(source, ungated=source.data)
    return Source(source.data.with_columns(cleaned), source.format, ungated=source.data)


def _worth_checking(source: Source) -> list[str]:
    """The measurements that may hold an impossible value. Finding that none does is much quicker than listing them."""
    schema = source.data.collect_schema()
    names = [name for name in source.columns if name in LIMITS]
    # Plain comparisons let a Parquet scan skip every part of a file whose own statistics rule them out.
    doubts = []
    for name in names:
        low, high = LIMITS[name]
        value = pl.col(name) if schema[name].is_numeric() else _value(name)
        # Unlike `value > high`, a range is false for NaN, which those statistics do not count.
        doubts += [value < low, value.is_between(high, math.inf, closed="right")]
        doubts += [value == code for code in sentinels(name) if low <= code <= high]
    if not doubts:
        return []
    doubtful_rows = source.data.lazy().select(names).filter(reduce(or_, doubts)).collect()
    return [name for name in names if doubtful_rows.select(is_impossible(name).any()).item()]


def _warn(name: str, found: pl.DataFrame) -> None:
    example = found["value"][0]
    stations = found["station"].drop_nulls().unique(maintain_order=True).to_list()
    count = f"1 impossible {name} value" if found.height == 1 else f"{found.height:,} impossible {name} values"
    advice = "`pmtools etl` removes such values"
    if example not in sentinels(name) and example != 0:
        advice = f"if the unit has changed, give `pmtools etl` --unit {name}=UNIT for the new files alone"
    log.warning(f"{count}{at_stations(stations)}, such as {example:g}, taken as missing; {advice}")
