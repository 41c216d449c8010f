"""Turn the tables of days, readings and hours into a bulletin's stations and areas."""

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, time

import polars as pl

from pmtools.report.bulletin.contents import Area, AreaDay, Day, Hours, Reading, Station, severity
from pmtools.report.bulletin.making.stations import WallClock
from pmtools.table.stations.names import natural_key
from pmtools.table.time.steps import DAY

# No monitor is finer, and the page stays small.
DECIMALS = 1


def assemble_stations(
    facts: pl.DataFrame, days: pl.DataFrame, readings: pl.DataFrame, hours: pl.DataFrame, clocks: dict[str, WallClock]
) -> list[Station]:
    """By region and name, with the places that have no monitor last."""
    days_of = _days(days, clocks)
    reading_of = _readings(readings, clocks)
    hours_of = _hours(hours, clocks)
    stations = []
    by_name = pl.lit(pl.Series(natural_key(name.lower()) for name in facts["name"]))
    ordered = facts.sort("region", "estimated", by_name, nulls_last=True)
    for row in ordered.select("station", "name", "region", "lat", "lon", "estimated").iter_rows(named=True):
        name = row["station"]
        stations.append(Station(**row, now=reading_of.get(name), days=days_of[name], hours=hours_of[name]))
    return stations


def _days(days: pl.DataFrame, clocks: dict[str, WallClock]) -> dict[str, list[Day]]:
    days_of = defaultdict(list)
    days = days.with_columns(pl.col("concentration", "limit").round(DECIMALS))
    for row in days.select(Day.__struct_fields__).iter_rows(named=True):
        if row["start"]:
            clock = clocks[row["station"]]
            row.update(start=clock.show(row["start"]), end=clock.show(row["end"]))
        days_of[row["station"]].append(Day(**row))
    return days_of


def _readings(readings: pl.DataFrame, clocks: dict[str, WallClock]) -> dict[str, Reading]:
    reading_of = {}
    for row in readings.iter_rows(named=True):
        station = row["station"]
        row.update(until=clocks[station].show(row["until"]), concentration=round(row["concentration"], DECIMALS))
        reading_of[station] = Reading(**row)
    return reading_of


def _hours(hours: pl.DataFrame, clocks: dict[str, WallClock]) -> dict[str, list[Hours]]:
    hours_of = defaultdict(list)
    values = pl.col("forecast", "q10", "q90").round(DECIMALS)
    series = hours.group_by("station", "pollutant", maintain_order=True).agg("time", values)
    for row in series.iter_rows(named=True):
        station = row.pop("station")
        row["time"] = [clocks[station].show(each) for each in row["time"]]
        hours_of[station].append(Hours(**row))
    return hours_of


def assemble_areas(stations: list[Station], clocks: dict[str, WallClock], risk: Callable[[Day], float]) -> list[Area]:
    """An area is rated by its monitors. Only one that has none goes by its estimates."""
    has_monitors = not all(station.estimated for station in stations)
    by_region = defaultdict(list)
    for station in stations:
        # A place that names no region must not become an area of its own beside the regions.
        if station.region or not (station.estimated and has_monitors):
            by_region[station.region].append(station)

    areas = []
    for region, members in by_region.items():
        counted = [station for station in members if not station.estimated] or members
        now = max((station.now for station in counted if station.now), key=severity, default=None)
        by_date = defaultdict(list)
        for station in counted:
            for day in station.days:
                by_date[day.date].append(day)
        days = [_area_day(by_date[date], now, clocks, risk) for date in sorted(by_date)]
        areas.append(Area(region, [station.station for station in counted], now, days))
    return areas


def _area_day(
    days: list[Day], now: Reading | None, clocks: dict[str, WallClock], risk: Callable[[Day], float]
) -> AreaDay:
    worst = max(days, key=severity)
    riskiest = max(days, key=lambda day: (risk(day), severity(day)))
    midnight = datetime.combine(worst.date, time())
    onset = clocks[worst.station].show(midnight)
    expires = clocks[worst.station].show(midnight + DAY)
    advice = (worst.aqi_class, worst.pollutant)
    if now and now.aqi_class and now.period != "day" and now.until.date() == worst.date:
        advice = max(advice, (now.aqi_class, now.pollutant), key=lambda pair: pair[0])
    return AreaDay(worst.date, worst, riskiest, onset, expires, *advice)
