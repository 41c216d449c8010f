"""Days from hours: what was measured today, joined to what is forecast."""

from dataclasses import replace

import polars as pl

from pmtools.report.bulletin.making.chances import interval_of_day
from pmtools.scoring.index.forecast_means import hourly_means
from pmtools.scoring.published import ISSUED, TIME, Target, observations_for
from pmtools.standards.index import Standard
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.gate.suspect import find_suspect
from pmtools.table.grid import Table
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY, HOUR


def trusted_hours(rows: pl.DataFrame, target: Target, observations: Source | None) -> Table | None:
    """The hours that the stations of these forecasts measured, without the suspect ones."""
    if observations is None:
        return None
    is_of_days = observations.step() >= DAY or target.measured not in observations.columns
    if target.step == DAY and is_of_days:
        return None
    past = observations_for(rows, observations, target)
    if past is None:
        return None
    return find_suspect(past, Neighbours(observations.data.lazy())).removed_from(past)


def caught_up(rows: pl.DataFrame, past: Table | None, pollutant: str) -> pl.DataFrame:
    """Hourly forecasts as if issued from the newest reading, so that the hours measured since then count."""
    if past is None:
        return rows
    measured = past.frame.filter(pl.col(pollutant).is_not_null()).group_by("station").agg(measured=TIME.max())
    rows = rows.join(measured, on="station", how="left", maintain_order="left")
    rows = rows.filter(pl.col("measured").is_null() | (pl.col("measured") < TIME) | (pl.col("measured") <= ISSUED))
    return rows.with_columns(issued=pl.max_horizontal("issued", "measured")).drop("measured")


def rest_of_overtaken_days(rows: pl.DataFrame, past: Table, pollutant: str) -> pl.DataFrame:
    """Where part of a day was measured after its daily forecast was issued: the other hours, at that forecast."""
    hours = rows.with_columns(time=pl.datetime_ranges(TIME, TIME + DAY, HOUR, closed="left"), first_issued=ISSUED)
    hours = caught_up(hours.explode("time"), past, pollutant)
    return hours.filter(pl.col("first_issued") < ISSUED, TIME.dt.date() == ISSUED.dt.date())


def days_of_hours(standard: Standard, rows: pl.DataFrame, past: Table | None, pollutant: str) -> pl.DataFrame:
    """For each `station` and `date`: the standard's statistic as `forecast`, `q10` and `q90`, and its further ones.

    `start` and `end` are null for a whole day. Otherwise they bound the hours that there are forecasts for.
    """
    whole = _statistics(standard, rows, past, pollutant)
    part = _statistics(replace(standard, valid_hours=1), rows, None, pollutant)
    is_whole = whole["forecast"].is_not_null()
    statistics = [whole[name].zip_with(is_whole, part[name]) for name in whole.columns]
    hours = rows.select("station", "time", "known_at").with_columns(*statistics, is_whole=is_whole)
    by_day = hours.group_by("station", date=TIME.dt.date(), maintain_order=True)
    days = by_day.agg(pl.all().exclude("time").last(), start=TIME.min(), end=TIME.max() + HOUR)
    return days.drop_nulls("forecast").with_columns(
        pl.when(~pl.col("is_whole")).then(pl.col("start", "end")),
        **interval_of_day(pl.col("forecast"), pl.col("q10"), pl.col("q90")),
    )


def _statistics(standard: Standard, rows: pl.DataFrame, past: Table | None, pollutant: str) -> pl.DataFrame:
    """For each row, its day's statistic with every hour at its `forecast`, at its `q10` and at its `q90`."""
    statistics = []
    for name in ("forecast", "q10", "q90"):
        hours = rows.select("station", "issued", "time", forecast=name)
        statistic = pl.Series(hourly_means(standard, hours, past, pollutant), nan_to_null=True)
        # The measured hours alone would give a model without an interval one of no width.
        statistics.append(pl.when(rows[name].is_not_null()).then(statistic).alias(name))
    for name in further_columns(standard, standard.columns_of(pollutant)):
        statistics.append(pl.lit(pl.Series(name, hourly_means(standard, rows, past, name), nan_to_null=True)))
    return pl.select(statistics)


def further_columns(standard: Standard, present: list[str]) -> list[str]:
    """The statistics that can raise a class beside a pollutant's main one, such as ozone's highest hour."""
    return [name for name in standard.columns if name not in standard.pollutants and name in present]
