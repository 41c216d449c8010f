"""The one table behind the page, the feed and the warnings: a row for each station and calendar day."""

from dataclasses import replace

import polars as pl

from pmtools.report.bulletin.contents import WARNING_FROM
from pmtools.report.bulletin.making.chances import chance_by_interval, interval_of_day, stated_chance
from pmtools.report.bulletin.making.classes import classes_over_limit
from pmtools.report.bulletin.making.forecasts import Forecasts
from pmtools.scoring.forecast_means import hourly_means
from pmtools.scoring.published import TIME, Target, observations_for
from pmtools.standards.index import Standard
from pmtools.standards.monitors import LEADING
from pmtools.standards.rating import rate
from pmtools.standards.scales import FLOAT_NOISE
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.gate.suspect import find_suspect
from pmtools.table.grid import Table
from pmtools.table.source import Source
from pmtools.table.steps import DAY, HOUR

KEYS = ["station", "date"]


def pollutant_days(standard: Standard, forecasts: Forecasts, observations: Source | None) -> pl.DataFrame:
    """For each station, day and pollutant: the standard's statistic as `forecast`, its `limit` and its `chance`.

    `start` and `end` are null for a whole day. Otherwise they bound the hours that there are forecasts for.
    """
    parts = []
    over_limit = classes_over_limit(standard)
    for target in forecasts.targets:
        rows = forecasts.of(target)
        if rows.is_empty():
            continue
        limit = standard.limits(target.measured)[over_limit.start - 2]
        edge = standard.edges(target.measured)[over_limit.start - 2]
        if target.step == DAY:
            stated = stated_chance(rows.columns, limit, over_limit if target.scale == standard.name else None)
            days = rows.with_columns(date=TIME.dt.date(), stated=stated, start=None, end=None)
        else:
            days = _days_of_hours(standard, rows, target, observations).with_columns(stated=None)
        parts.append(
            days.select(
                *KEYS,
                *("pollutant", "is_daily", "known_at", "forecast"),
                *further_columns(standard, days.columns),
                pl.col("start", "end").cast(rows.schema["time"]),
                limit=pl.lit(limit, pl.Float64),
                # The public reads whole percents, and the warning must go by what it reads.
                chance=_floored(pl.coalesce("stated", chance_by_interval(edge))),
                edge=pl.lit(edge),
            )
        )
    # Of several forecasts for a day: a whole day's, then the one from newer readings, then a daily model's.
    preferred = pl.concat(parts, how="diagonal").sort(
        pl.col("start").is_null(), "known_at", "is_daily", maintain_order=True
    )
    days = preferred.unique([*KEYS, "pollutant"], keep="last", maintain_order=True)
    # A model's mean can lie just under the limit while its median is over. The class must not contradict the warning.
    over = pl.max_horizontal("forecast", pl.col("edge") + FLOAT_NOISE)
    return days.with_columns(forecast=pl.when(pl.col("chance") >= WARNING_FROM).then(over).otherwise("forecast"))


def further_columns(standard: Standard, present: list[str]) -> list[str]:
    """The statistics that can raise a class beside a pollutant's main one, such as ozone's highest hour."""
    return [name for name in standard.columns if name not in standard.pollutants and name in present]


def _floored(chance: pl.Expr) -> pl.Expr:
    """To a whole percent."""
    return ((chance * 100).round(6).floor() / 100).round(2)


def _days_of_hours(standard: Standard, rows: pl.DataFrame, target: Target, observations: Source | None) -> pl.DataFrame:
    """Join the hours that were measured today to those that are forecast."""
    past = _trusted_past(rows, target, observations)
    whole = _statistics(standard, rows, past, target.measured)
    part = _statistics(replace(standard, valid_hours=1), rows, None, target.measured)
    is_whole = whole["forecast"].is_not_null()
    statistics = [whole[name].zip_with(is_whole, part[name]) for name in whole.columns]
    date = TIME.dt.date()
    days = rows.select("station", "time", "pollutant", "is_daily", "known_at").with_columns(
        *statistics, is_whole=is_whole
    )
    days = days.group_by("station", date=date, maintain_order=True).agg(
        pl.all().exclude("time").last(), start=TIME.min(), end=TIME.max() + HOUR
    )
    return days.drop_nulls("forecast").with_columns(
        pl.when(~pl.col("is_whole")).then(pl.col("start", "end")),
        **interval_of_day(pl.col("forecast"), pl.col("q10"), pl.col("q90")),
    )


def _statistics(standard: Standard, rows: pl.DataFrame, past: Table | None, pollutant: str) -> pl.DataFrame:
    """For each row, its day's statistic with every hour at its `forecast`, at its `q10` and at its `q90`."""
    statistics = []
    for name in ("forecast", "q10", "q90"):
        hours = rows.select("station", "issued", "time", forecast=name)
        statistic = pl.Series(name, hourly_means(standard, hours, past, pollutant), nan_to_null=True)
        # The measured hours alone would give a model without an interval one of no width.
        statistics.append(pl.when(rows[name].is_not_null()).then(statistic).alias(name))
    for name in further_columns(standard, standard.columns_of(pollutant)):
        statistics.append(pl.lit(pl.Series(name, hourly_means(standard, rows, past, name), nan_to_null=True)))
    return pl.select(statistics)


def _trusted_past(rows: pl.DataFrame, target: Target, observations: Source | None) -> Table | None:
    if observations is None:
        return None
    past = observations_for(rows, observations, target)
    if past is None:
        return None
    return find_suspect(past, Neighbours(observations.data.lazy())).removed_from(past)


def station_days(standard: Standard, by_pollutant: pl.DataFrame, forecasts: Forecasts) -> pl.DataFrame:
    """Each day rated by its worst pollutant, with the columns of `Day`."""
    # Part of a day stands in only where nothing whole is known of it, or for the pollutant that usually sets the class.
    is_part = pl.col("start").is_not_null()
    by_pollutant = by_pollutant.filter(~is_part | is_part.all().over(KEYS) | pl.col("pollutant").eq(LEADING))
    statistics = by_pollutant.pivot("pollutant", index=KEYS, values="forecast")
    if further := further_columns(standard, by_pollutant.columns):
        statistics = statistics.join(by_pollutant.group_by(KEYS).agg(pl.max(*further)), on=KEYS)
        statistics = statistics.drop(name for name in further if standard.columns[name].pollutant not in statistics)
    rated = rate(standard, statistics.drop(KEYS)).select(
        "aqi", "aqi_class", pollutant="aqi_pollutant", concentration=pl.col("aqi_concentration")
    )
    days = statistics.select(KEYS).hstack(rated)
    days = days.join(by_pollutant.select(*KEYS, "pollutant", "start", "end"), on=[*KEYS, "pollutant"])

    risk = pl.coalesce("chance", (pl.col("forecast") > pl.col("edge")).cast(pl.Float64))
    is_rated = by_pollutant.join(days.select(*KEYS, rated="pollutant"), on=KEYS)
    risks = is_rated.sort(risk, pl.col("pollutant") == pl.col("rated")).group_by(KEYS).agg(
        pl.col("limit", "chance").last(),
        risk_pollutant=pl.col("pollutant").last(),
        pollutants=pl.col("pollutant").sort(),
    )  # fmt: skip
    expected = forecasts.rows.group_by("station").agg(expected=pl.col("pollutant").unique())
    days = days.join(risks, on=KEYS).join(expected, on="station")
    lacking = pl.col("expected").list.set_difference("pollutants")
    # Without PM2.5, the others' class could be far too good. One that is over the limit is still worth telling.
    is_too_good = lacking.list.contains(LEADING) & (pl.col("aqi_class") < classes_over_limit(standard).start)
    return days.filter(~is_too_good).drop("expected").sort(KEYS)
