"""The air now, at each station."""

from dataclasses import replace
from datetime import datetime

import polars as pl

from pmtools.progress import warnings_as_summaries
from pmtools.report.bulletin.making.forecasts import Forecasts
from pmtools.scoring.published import ESTIMATED, STATION, SUSPECT
from pmtools.standards.averaging import is_single_hour
from pmtools.standards.index import Standard
from pmtools.standards.latest import Latest
from pmtools.standards.monitors import LEADING
from pmtools.standards.rating import rate, rate_observations
from pmtools.table.grid import NO_STATION
from pmtools.table.source import Source
from pmtools.table.time.clock import Clock
from pmtools.table.time.steps import DAY

_NONE = pl.DataFrame(schema={"station": pl.String})
_RATING = {"aqi": "aqi", "aqi_class": "aqi_class", "pollutant": "aqi_pollutant", "concentration": "aqi_concentration"}


def measured_now(standard: Standard, observations: Source, forecasts: Forecasts, now: datetime) -> pl.DataFrame:
    """As `aqi --latest` rates it: a row for each station with a class, with the columns of `Reading`."""
    if not observations.height:
        return _NONE
    step = observations.step()
    if standard.averaging == "day":
        # Today is not over, so its mean cannot be the class now.
        standard = replace(standard, averaging="running")
    names = forecasts.rows["station"].unique()
    if "station" in observations.columns and names[0] != NO_STATION:
        # The stations that `predict --skip` left out are not asked after.
        observations = observations.with_data(observations.data.filter(STATION.is_in(names.implode())))
    if not observations.height:
        return _NONE
    # No warning rests on this class, and `predict` has already named the monitors that the forecasts have lost.
    with warnings_as_summaries():
        rated = pl.concat(rate_observations(standard, observations, Latest(Clock(now)))).drop_nulls("aqi_class")
    if "station" not in rated.columns or names[0] == NO_STATION:
        rated = rated.with_columns(station=pl.lit(names[0]))
    rated = rated.join(forecasts.rows.filter(status=SUSPECT), on="station", how="anti")
    if step == DAY:
        period = "day"
    elif standard.averaging == "hour":
        period = "hour"
    else:
        period = "recent"
    return rated.select("station", until=pl.col("time") + step, period=pl.lit(period), **_RATING)


def last_readings(standard: Standard, forecasts: Forecasts, stations: pl.DataFrame, now: datetime) -> pl.DataFrame:
    """The same from the forecasts alone, whose `baseline` is the reading that they were issued from."""
    is_from_its_own_step = ~pl.col("is_daily") | (pl.col("known_at") - pl.col("issued") == DAY)
    is_measured = pl.col("status").ne_missing(ESTIMATED) & pl.col("baseline").is_not_null()
    rows = forecasts.rows.filter("is_trusted", is_from_its_own_step, is_measured, pl.col("time") > pl.col("issued"))
    # One pollutant for each station: PM2.5, if it is there.
    rows = rows.filter(pl.col("is_daily") | pl.col("pollutant").is_in(list(standard.pollutants)))
    rows = rows.sort(pl.col("pollutant") != LEADING, "pollutant").unique("station", keep="first", maintain_order=True)
    rows = rows.select("station", "pollutant", "is_daily", "baseline", "known_at", since="issued")
    rows = rows.join(stations.select("station", "utc_offset"), on="station")
    parts = []
    for (pollutant, is_daily), part in rows.group_by("pollutant", "is_daily"):
        step = part.select((pl.col("known_at") - pl.col("since")).first()).item()
        part = Clock(now).with_ages(part, step, None).filter(~pl.col("is_late"))
        own = standard.for_days() if is_daily else standard
        rating = rate(own, part.select(pl.col("baseline").alias(str(pollutant)))).select(**_RATING)
        if not is_daily and not is_single_hour(standard, str(pollutant)):
            rating = rating.with_columns(pl.lit(None, pl.Int64).alias(name) for name in ("aqi", "aqi_class"))
        period = pl.lit("day" if is_daily else "hour")
        parts.append(part.select("station", until="known_at", period=period).hstack(rating))
    return pl.concat(parts) if parts else _NONE
