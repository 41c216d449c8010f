"""`aqi --latest`: which rows count as now."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from pmtools.errors import DataError, at_stations
from pmtools.progress import log
from pmtools.table.gate.suspect import lookback
from pmtools.table.grid import NO_STATION
from pmtools.table.inputs import AnyTable, folder_of
from pmtools.table.measurements.resampling import AQI_COLUMNS
from pmtools.table.schema import conform
from pmtools.table.source import Source
from pmtools.table.time.clock import ASK_FOR_ZONE, CLOSED_AFTER, Clock, utc_offset
from pmtools.table.time.steps import DAY


def latest_reach(step: timedelta) -> timedelta:
    """How much of a station's record its class now rests on: which monitors are in service, and what the gate reads."""
    return max(CLOSED_AFTER, lookback(step)) + 2 * DAY


def near_now(table: AnyTable, clock: Clock, max_age: timedelta | None) -> AnyTable:
    """For speed: of an archive folder, only the months that a class now can rest on."""
    folder = folder_of(table)
    if folder is None:
        return table
    until = clock.latest_station_time()
    before = latest_reach(folder.glimpse(until).step()) + max(CLOSED_AFTER, max_age or DAY)
    return folder.around(folder.newest_time(until), before, DAY)


@dataclass(frozen=True)
class Latest:
    clock: Clock
    max_age: timedelta | None = None

    def known_rows(self, source: Source, step: timedelta, readings: Sequence[str]) -> Source:
        """In memory: of the rows whose period has ended, those that lead up to each station's newest of `readings`."""
        known = source.data.lazy().filter(self.clock.has_ended(source.columns, step) | pl.col("time").is_null())
        station = pl.col("station") if "station" in source.columns else pl.lit(NO_STATION)
        has_reading = pl.any_horizontal(pl.col(readings).is_not_null())
        newest = pl.coalesce(pl.when(has_reading).then("time").max(), pl.max("time"))
        starts = known.group_by(station=station).agg(start=newest - latest_reach(step)).collect()
        if starts.is_empty():
            raise DataError("no period in the table has ended yet; check its dates and zone")
        # The first condition follows from the second. It is a plain one, which lets a scan skip most of a file.
        is_recent = pl.col("time") >= pl.lit(starts["start"].min())
        is_recent &= pl.col("time") >= station.replace_strict(starts["station"], starts["start"], default=None)
        return source.with_data(conform(known.filter(is_recent.fill_null(True)).collect()))

    def without_old_classes(self, newest: pl.DataFrame, reading_times: pl.Series, step: timedelta) -> pl.DataFrame:
        """Given each station's newest row and its reading's time: leave out the closed, and give the late no class."""
        stations = newest.select("station", since=reading_times, utc_offset=utc_offset(newest.columns))
        ages = self.clock.with_ages(stations, step, self.max_age)
        closed = ages.filter("is_closed")["station"].to_list()
        if closed:
            log.warning(f"no row{at_stations(closed)}, as the data stops over {CLOSED_AFTER.days} days before the rest")
        newest = newest.filter(~ages["is_closed"])
        ages = ages.filter(~ages["is_closed"])
        late = ages.filter("is_late")["station"].to_list()
        # As in `predict`, only an age that was asked for needs the zone.
        undated = [] if self.max_age is None else ages.filter("lacks_zone", ~pl.col("is_late"))["station"].to_list()
        if late:
            hours = ages.filter("is_late").select(pl.col("age_hours").min()).item()
            age = f"{hours:.1f}h old" if len(late) == 1 else f"{hours:.1f}h old or more"
            log.warning(f"no class{at_stations(late)}, as the data is {age}; check the feed")
        if undated:
            log.warning(f"no class{at_stations(undated)}, as the data's age needs a time zone; {ASK_FOR_ZONE}")
        is_current = ~pl.col("station").is_in([*late, *undated])
        return newest.with_columns(pl.when(is_current).then(name) for name in AQI_COLUMNS if name != "aqi_standard")
