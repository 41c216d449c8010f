"""From forecast tables to a bulletin, in one straight path."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.ingest.zones import as_duration
from pmtools.progress import log
from pmtools.report.bulletin.contents import OLD_AFTER, Bulletin, risk
from pmtools.report.bulletin.making.assembly import assemble_areas, assemble_stations
from pmtools.report.bulletin.making.classes import air_classes
from pmtools.report.bulletin.making.days import station_days
from pmtools.report.bulletin.making.forecasts import Forecasts, newest_forecasts, time_made
from pmtools.report.bulletin.making.pollutants import pollutant_days
from pmtools.report.bulletin.making.present import last_readings, measured_now
from pmtools.report.bulletin.making.stations import WallClock, in_utc, stations_of, wall_clocks
from pmtools.scoring.published import ESTIMATED, STATION, TIME
from pmtools.standards.index import Standard
from pmtools.standards.latest import latest_reach
from pmtools.table.inputs import AnyTable, as_source, folder_of
from pmtools.table.schema import FACTS, PARTICLES, PM25_RAW, POLLUTANTS, RUN_ETL, conform, require
from pmtools.table.source import Source
from pmtools.table.stations.credits import SEPARATOR, joined_credits
from pmtools.table.time.clock import CLOSED_AFTER
from pmtools.table.time.steps import DAY, HOUR

# `age_hours` is rounded, and `predict` takes a moment. Forecasts as fresh as this were made just now.
JUST_NOW = timedelta(minutes=10)
# From today on. Days go by their weekday's name, and no forecast has skill beyond a week.
MAX_DAYS = 7
# The columns that the index, the checks of readings and the page rest on.
_READ = ("time", "station", PM25_RAW, *POLLUTANTS, *FACTS)


@dataclass(frozen=True)
class Outlook:
    """A bulletin without its messages, and what only the office is told."""

    bulletin: Bulletin
    # Why some stations could not be judged, if that is so.
    doubt: str | None
    # Whether the forecasts are so old that the bulletin is of their own day.
    is_replay: bool


def make_outlook(
    standard: Standard, source: Source, archive: AnyTable | None, title: str, now: datetime | None, for_site: bool
) -> Outlook:
    forecasts = newest_forecasts(standard, source, now)
    observations = _recent(archive, forecasts)
    stations = stations_of(forecasts.rows, observations)
    clocks = wall_clocks(stations)
    main_clock = Counter(clocks.values()).most_common(1)[0][0]
    made = time_made(forecasts, stations)
    now, is_replay = _present_moment(now, made, main_clock)
    if made > now - JUST_NOW:
        made = now
    stations = _with_own_time(stations, forecasts, clocks, now)

    if observations is not None:
        observations = _known_by(observations, stations)

    doubt = _doubt(forecasts, stations)
    if not forecasts.rows["is_trusted"].any():
        raise DataError(f"no bulletin: {doubt}")
    for_days = standard.for_days()
    by_pollutant = pollutant_days(for_days, forecasts, observations)
    days = station_days(for_days, _days_to_show(by_pollutant, stations, for_site), forecasts)
    doubt = doubt or _lacking_days(days, stations)
    if now > made + OLD_AFTER:
        doubt = f"the forecasts are from {main_clock.show(made):%Y-%m-%d %H:%M}, so they are out of date; predict again"
    if observations is None:
        readings = last_readings(standard, forecasts, stations, now)
    else:
        readings = measured_now(standard, observations, forecasts, now)
    hours = forecasts.rows.filter("is_trusted", ~pl.col("is_daily"))
    hours = hours.join(stations.select("station", "now"), on="station", maintain_order="left").filter(
        pl.col("now") < TIME + HOUR
    )

    classes = air_classes(standard)
    assembled = assemble_stations(stations, days, readings, hours, clocks)
    rated = set(days["pollutants"].explode())
    pollutants = [name for name in POLLUTANTS if name in rated]
    bulletin = Bulletin(
        title=title,
        standard=standard.name,
        standard_title=standard.title or standard.name,
        issued=main_clock.show(made),
        updated=main_clock.show(now),
        old_after=main_clock.show(made + OLD_AFTER),
        pollutants=pollutants,
        particles_only=all(name in PARTICLES for name in pollutants),
        credits=[credit for credit in joined_credits(*stations["credit"]).split(SEPARATOR) if credit],
        classes=classes,
        dates=sorted({*days["date"], main_clock.show(now).date()}),
        areas=assemble_areas(assembled, clocks, partial(risk, classes)),
        stations=assembled,
        messages=[],
    )
    return Outlook(bulletin, doubt, is_replay)


def _recent(archive: AnyTable | None, forecasts: Forecasts) -> Source | None:
    """In memory: as much of the archive as the class now and the checks of its readings rest on."""
    if archive is None:
        return None
    last = forecasts.rows.select(pl.max("known_at")).item()
    is_from_days = forecasts.rows.select((pl.col("known_at") - pl.col("issued") == DAY).all()).item()
    before = latest_reach(DAY if is_from_days else HOUR)
    folder = folder_of(archive)
    source = as_source(folder.around(last, before, CLOSED_AFTER) if folder else archive)
    require(source.columns, ["time"], RUN_ETL)
    columns = [name for name in source.columns if name in _READ]
    rows = source.data.lazy().filter(TIME.is_between(last - before, last + CLOSED_AFTER)).select(columns).collect()
    if rows.is_empty():
        raise DataError(f"--observations has no rows near {last:%Y-%m-%d}, when the forecasts were issued")
    return source.with_data(conform(rows))


def _known_by(observations: Source, stations: pl.DataFrame) -> Source:
    """In a replay, the archive has hours that had not been measured yet."""
    now = pl.lit(stations["now"].max())
    if "station" in observations.columns:
        now = STATION.replace_strict(stations["station"], stations["now"], default=now)
    return observations.with_data(observations.data.filter(now >= TIME + observations.step()))


def _present_moment(asked: datetime | None, made: datetime, clock: WallClock) -> tuple[datetime, bool]:
    """Now, and whether this is a replay. No service is weeks behind, so such forecasts are shown on their own day."""
    now = clock.show(asked or datetime.now(UTC)).replace(microsecond=0)
    if asked is None and now > made + CLOSED_AFTER:
        return made, True
    return now, False


def _with_own_time(
    stations: pl.DataFrame, forecasts: Forecasts, clocks: dict[str, WallClock], now: datetime
) -> pl.DataFrame:
    """With `now` in each station's standard time, its `today` by the wall clock, and `estimated`."""
    places = forecasts.rows.filter(status=ESTIMATED)["station"].unique()
    return stations.with_columns(
        now=pl.lit(in_utc(now)) + as_duration(pl.col("utc_offset")),
        today=pl.Series(clocks[station].show(now).date() for station in stations["station"]),
        estimated=STATION.is_in(places.implode()),
    )


def _days_to_show(by_pollutant: pl.DataFrame, stations: pl.DataFrame, for_site: bool) -> pl.DataFrame:
    """The coming week's whole days. The rest of today will do, and on a terminal so will the start of tomorrow."""
    days = by_pollutant.join(stations.select("station", "today"), on="station")
    days_ahead = (pl.col("date") - pl.col("today")).dt.total_days()
    days = days.filter(days_ahead.is_between(0, MAX_DAYS - 1))
    days = days.filter(pl.col("start").is_null() | (days_ahead <= (0 if for_site else 1)))
    if days.is_empty():
        raise DataError("no bulletin: the forecasts cover no day from today on; predict again, with a longer --horizon")
    if for_site and days["start"].count() == days.height:
        log.warning(
            "the forecasts cover no whole day, so the site rates only the rest of today; "
            "add --observations, and forecast 48 hours or more"
        )
    return days


def _doubt(forecasts: Forecasts, stations: pl.DataFrame) -> str | None:
    """Name the monitors that have no forecast to trust."""
    rows = forecasts.rows.filter(~pl.col("is_trusted").any().over("station", "pollutant"))
    cause = pl.coalesce("reason", "status", pl.lit("no value"))
    failed = rows.group_by("station").agg(cause=cause.sort_by("known_at").last())
    failed = failed.join(stations.select("station", "name"), on="station").sort("name")
    if failed.is_empty():
        return None
    causes = [f"{name or 'the station'} ({cause})" for name, cause in failed.select("name", "cause").iter_rows()]
    return f"cannot judge the air at {listing(causes)}"


def _lacking_days(days: pl.DataFrame, stations: pl.DataFrame) -> str | None:
    names = stations.join(days, on="station", how="anti")["name"]
    return f"the forecasts at {listing(names)} cover no day from today on" if len(names) else None
