"""Each pollutant's forecast for each station and calendar day, with its chance of passing the limit."""

import polars as pl

from pmtools.report.bulletin.contents import WARNING_FROM
from pmtools.report.bulletin.making.chances import chance_by_interval, in_whole_percents, stated_chance
from pmtools.report.bulletin.making.forecasts import Forecasts
from pmtools.report.bulletin.making.hours import (
    caught_up,
    days_of_hours,
    further_columns,
    rest_of_overtaken_days,
    trusted_hours,
)
from pmtools.scoring.published import TIME, Target
from pmtools.standards.index import Standard
from pmtools.standards.scales import FLOAT_NOISE
from pmtools.table import schema
from pmtools.table.grid import Table
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY

KEYS = ["station", "date"]


def pollutant_days(standard: Standard, forecasts: Forecasts, observations: Source | None) -> pl.DataFrame:
    """A row for each `station`, `date` and `pollutant`, with the columns of `days_of_hours`, `limit` and `chance`."""
    parts = []
    for target in forecasts.targets:
        rows = forecasts.of(target)
        if rows.height:
            parts.append(_of_target(standard, rows, target, trusted_hours(rows, target, observations)))
    # Of several forecasts for a day: a whole day's, then the one from newer readings, then a daily model's.
    preference = [pl.col("start").is_null(), pl.col("known_at"), pl.col("is_daily")]
    days = pl.concat(parts, how="diagonal").sort(preference, maintain_order=True)
    return days.unique([*KEYS, "pollutant"], keep="last", maintain_order=True)


def _of_target(standard: Standard, rows: pl.DataFrame, target: Target, past: Table | None) -> pl.DataFrame:
    pollutant = target.measured
    last_within = standard.classes_over_limit.start - 1
    limit = standard.limits(pollutant)[last_within - 1]
    # A standard that truncates has its true edge a little above the limit that it publishes: 35.49 is within 35.4.
    edge = standard.edges(pollutant)[last_within - 1]
    if target.step == DAY:
        class_limits = standard.limits(pollutant) if target.scale == standard.name else ()
        chance = pl.coalesce(stated_chance(rows.columns, limit, class_limits), chance_by_interval(edge))
        days = rows.with_columns(date=TIME.dt.date(), chance=chance, start=None, end=None)
        if past is not None:
            days = _no_better_than_measured(standard, days, past, pollutant, edge)
    else:
        hours = caught_up(rows, past, pollutant)
        # Forecasts whose hours have all been measured since are of days that are over, or nearly.
        days = days_of_hours(standard, hours if hours.height else rows, past, pollutant)
        days = days.with_columns(chance=chance_by_interval(edge))

    days = days.with_columns(in_whole_percents(pl.col("chance")))
    # A model's mean can lie just under the limit while its median is over. The class must not contradict the warning.
    over = pl.max_horizontal("forecast", edge + FLOAT_NOISE)
    days = days.with_columns(forecast=pl.when(pl.col("chance") >= WARNING_FROM).then(over).otherwise("forecast"))
    return days.select(
        *KEYS,
        *("known_at", "forecast", "chance"),
        *further_columns(standard, days.columns),
        pl.col("start", "end").cast(schema.TIME),
        pollutant=pl.lit(pollutant),
        is_daily=target.step == DAY,
        limit=pl.lit(limit, pl.Float64),
        is_over_limit=pl.col("forecast") > edge,
    )


def _no_better_than_measured(
    standard: Standard, days: pl.DataFrame, past: Table, pollutant: str, edge: float
) -> pl.DataFrame:
    """Smoke that came after a daily forecast was issued must not leave the day looking clean."""
    rest = rest_of_overtaken_days(days, past, pollutant)
    if rest.is_empty():
        return days
    by_now = days_of_hours(standard, rest, past, pollutant).filter("is_whole")
    by_now = by_now.select(*KEYS, forecast_by_now="forecast", chance_by_now=chance_by_interval(edge))
    return days.join(by_now, on=KEYS, how="left").with_columns(
        forecast=pl.max_horizontal("forecast", "forecast_by_now"),
        chance=pl.max_horizontal("chance", "chance_by_now"),
    )
