"""A sensor's hourly values, from OpenAQ's API."""

from collections.abc import Callable
from datetime import timedelta

import polars as pl

from pmtools.fetch.http.client import Client
from pmtools.fetch.http.errors import TooMuchAsked
from pmtools.fetch.period import Window
from pmtools.fetch.services.openaq.api import Instant, Parameter, Reply, Sensor, all_results
from pmtools.fetch.station import Station
from pmtools.progress import log
from pmtools.table.measurements.resampling import COVERAGE
from pmtools.table.schema import TIME
from pmtools.table.time.steps import HOUR, MICROSECOND

# The hours of so many days fit on one page.
WINDOW_DAYS = 41
# Each time-out counts against the key, so a window is halved only so often.
MAX_HALVINGS = 3


class _Period(Reply):
    datetime_from: Instant
    datetime_to: Instant


class _Coverage(Reply):
    percent_complete: float | None = None


class _Flags(Reply):
    has_flags: bool = False


class _Hour(Reply):
    value: float | None
    parameter: Parameter
    period: _Period
    coverage: _Coverage | None = None
    flag_info: _Flags | None = None


def hours(client: Client, station: Station, sensor: Sensor, window: Window, keep_flagged: bool) -> pl.DataFrame:
    """A sensor's usable hours: `time` in standard time, `parameter`, `unit`, `value`, and the sensor as `poc`."""
    results = _hours_in(client, sensor, window, station.offset_at(window.start), MAX_HALVINGS)
    ends = pl.Series([hour.period.datetime_to.time for hour in results], dtype=TIME)
    rows = pl.DataFrame(
        {
            # In a half-hour zone, an hour of UTC counts in the station's hour in which it ends.
            "time": (station.standard_times(ends) - MICROSECOND).dt.truncate(HOUR),
            "length": ends - pl.Series([hour.period.datetime_from.time for hour in results], dtype=TIME),
            "unit": pl.Series([hour.parameter.units for hour in results], dtype=pl.String),
            "value": pl.Series([hour.value for hour in results], dtype=pl.Float64),
            "percent": pl.Series([_percent_complete(hour) for hour in results], dtype=pl.Float64),
            "is_flagged": pl.Series([_is_flagged(hour) for hour in results], dtype=pl.Boolean),
        }
    ).filter(window.holds_time)

    def without(is_unusable: pl.Expr, problem: str, say: Callable[[str], None]) -> pl.DataFrame:
        count = rows.filter(is_unusable).height
        if count:
            values = "value" if count == 1 else "values"
            say(f"{station.label}: left out {count:,} {sensor.variable} {values} {problem}")
        return rows.filter(~is_unusable)

    rows = without(pl.col("length") != HOUR, "not for one hour", log.warning)
    rows = without(pl.col("percent") < 100 * COVERAGE, f"made from under {COVERAGE:.0%} of the readings", log.info)
    if not keep_flagged:
        rows = without(pl.col("is_flagged"), "flagged by OpenAQ; --keep-flagged keeps them", log.warning)
    return rows.select("time", "unit", "value", poc=pl.lit(str(sensor.id)), parameter=pl.lit(sensor.variable))


def _percent_complete(hour: _Hour) -> float:
    if hour.coverage is None or hour.coverage.percent_complete is None:
        return 100
    return hour.coverage.percent_complete


def _is_flagged(hour: _Hour) -> bool:
    return hour.flag_info is not None and hour.flag_info.has_flags


def _hours_in(client: Client, sensor: Sensor, window: Window, offset: timedelta, halvings_left: int) -> list[_Hour]:
    query = {
        "datetime_from": f"{(window.start - offset).isoformat()}Z",
        "datetime_to": f"{(window.end - offset).isoformat()}Z",
    }
    try:
        return all_results(client, f"sensors/{sensor.id}/hours", query, _Hour, window.keep)
    except TooMuchAsked:
        if not halvings_left or window.day_count == 1:
            raise
    return [hour for half in window.halves() for hour in _hours_in(client, sensor, half, offset, halvings_left - 1)]
