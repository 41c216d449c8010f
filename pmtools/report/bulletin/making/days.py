"""The one table behind the page, the feed and the warnings: a row for each station and calendar day."""

import polars as pl

from pmtools.report.bulletin.making.forecasts import Forecasts
from pmtools.report.bulletin.making.hours import further_columns
from pmtools.report.bulletin.making.pollutants import KEYS
from pmtools.standards.index import Standard
from pmtools.standards.monitors import LEADING
from pmtools.standards.rating import rate


def station_days(standard: Standard, by_pollutant: pl.DataFrame, forecasts: Forecasts) -> pl.DataFrame:
    """From `pollutant_days`, each day rated by its worst pollutant. It has the columns of `Day`."""
    # Part of a day stands in only where nothing whole is known of it, or for the pollutant that usually sets the class.
    is_part = pl.col("start").is_not_null()
    by_pollutant = by_pollutant.filter(~is_part | is_part.all().over(KEYS) | pl.col("pollutant").eq(LEADING))
    days = _ratings(standard, by_pollutant)
    days = days.join(by_pollutant.select(*KEYS, "pollutant", "start", "end"), on=[*KEYS, "pollutant"])
    days = days.join(_risks(by_pollutant, days), on=KEYS)

    # Without PM2.5, the others' class could be far too good. One that is over the limit is still worth telling.
    measures_leading = pl.col("station").is_in(forecasts.rows.filter(pollutant=LEADING)["station"].unique().implode())
    has_lost_leading = measures_leading & ~pl.col("pollutants").list.contains(LEADING)
    is_over_limit = pl.col("aqi_class") >= standard.classes_over_limit.start
    return days.filter(~has_lost_leading | is_over_limit).sort(KEYS)


def _ratings(standard: Standard, by_pollutant: pl.DataFrame) -> pl.DataFrame:
    statistics = by_pollutant.pivot("pollutant", index=KEYS, values="forecast")
    further = further_columns(standard, by_pollutant.columns)
    further = [name for name in further if standard.columns[name].pollutant in statistics.columns]
    if further:
        statistics = statistics.join(by_pollutant.group_by(KEYS).agg(pl.max(*further)), on=KEYS)
    rated = rate(standard, statistics.drop(KEYS))
    rated = rated.select("aqi", "aqi_class", pollutant="aqi_pollutant", concentration="aqi_concentration")
    return statistics.select(KEYS).hstack(rated)


def _risks(by_pollutant: pl.DataFrame, days: pl.DataFrame) -> pl.DataFrame:
    """The pollutant that is likeliest to pass its limit. Of equals, it is the one that sets the class."""
    rows = by_pollutant.join(days.select(*KEYS, worst="pollutant"), on=KEYS)
    risk = pl.coalesce("chance", pl.col("is_over_limit").cast(pl.Float64))
    likeliest_last = rows.sort(risk, pl.col("pollutant") == pl.col("worst"))
    return likeliest_last.group_by(KEYS).agg(
        pl.col("limit", "chance").last(),
        risk_pollutant=pl.col("pollutant").last(),
        pollutants=pl.col("pollutant").sort(),
    )
