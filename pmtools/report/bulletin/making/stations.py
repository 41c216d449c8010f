"""The stations as the public knows them: by name, place and wall clock."""

import re
import time
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

import polars as pl
import tzfpy

from pmtools.errors import CONTROL_CHARACTER
from pmtools.ingest.zones import is_iana, standard_offsets
from pmtools.table.grid import with_station
from pmtools.table.schema import FACTS, NUMERIC_FACTS
from pmtools.table.source import Source
from pmtools.table.stations.facts import HAS_PLACE, completed_facts, station_facts
from pmtools.table.stations.names import told_apart

# These would make XML invalid, or a terminal act.
UNPRINTABLE = rf"{CONTROL_CHARACTER}|[\n\uFFFE\uFFFF]"


def without_unprintable(text: str) -> str:
    return re.sub(UNPRINTABLE, " ", text).strip()


def stations_of(forecasts: pl.DataFrame, observations: Source | None) -> pl.DataFrame:
    """A row for each station, with every fact. `name` and `utc_offset` are never null."""
    stations = station_facts(forecasts.lazy())
    for fact in FACTS:
        if fact not in stations.columns:
            stations = stations.with_columns(
                pl.lit(None, pl.Float64 if fact in NUMERIC_FACTS else pl.String).alias(fact)
            )
    if observations is not None:
        measured = station_facts(with_station(observations.data.lazy()))
        stations = completed_facts(stations, measured)

    texts = pl.col("name", "region", "credit").str.replace_all(UNPRINTABLE, " ").str.strip_chars().replace("", None)
    stations = stations.with_columns(texts, pl.when(HAS_PLACE).then(pl.col("lat", "lon")))
    printable_id = pl.col("station").str.replace_all(UNPRINTABLE, " ")
    stations = stations.with_columns(name=pl.coalesce("name", printable_id))
    stations = stations.with_columns(name=told_apart(pl.col("name"), printable_id))
    return _with_clocks(stations, forecasts["time"].head(1))


def _with_clocks(stations: pl.DataFrame, when: pl.Series) -> pl.DataFrame:
    """A zone that is not given is that of the station's place, as long as it agrees with its `utc_offset`."""
    offset_of_zone: dict[str, float] = {}
    zones = []
    offsets = []
    for zone, offset, lat, lon in stations.select("zone", "utc_offset", "lat", "lon").iter_rows():
        is_given = bool(zone) and is_iana(zone)
        if not is_given:
            zone = tzfpy.get_tz(lon, lat) if lat is not None else None
        if zone and zone not in offset_of_zone:
            offset_of_zone[zone] = standard_offsets(when, zone).item()
        if offset is None:
            # As for the age of a forecast, the last resort is this machine's zone.
            offset = offset_of_zone.get(zone, -time.timezone / 3600)
        zones.append(zone if is_given or offset_of_zone.get(zone) == offset else None)
        offsets.append(offset)
    return stations.with_columns(
        zone=pl.Series(zones, dtype=pl.String), utc_offset=pl.Series(offsets, dtype=pl.Float64)
    )


class WallClock:
    """Turns one station's standard times into what its clocks show."""

    def __init__(self, utc_offset: float, zone: str | None) -> None:
        self.standard = timezone(timedelta(hours=utc_offset))
        self.wall: tzinfo = ZoneInfo(zone) if zone else self.standard
        # Stations share their hours, and so these.
        self._shown: dict[datetime, datetime] = {}

    def show(self, time: datetime) -> datetime:
        """A time without a zone is standard time. The result has a fixed offset, so sums with it are exact."""
        if time not in self._shown:
            instant = time if time.tzinfo else time.replace(tzinfo=self.standard)
            on_wall = instant.astimezone(self.wall)
            self._shown[time] = on_wall.replace(tzinfo=timezone(on_wall.utcoffset() or timedelta(0)), fold=0)
        return self._shown[time]


def wall_clocks(stations: pl.DataFrame) -> dict[str, WallClock]:
    """By station."""
    clocks = {key: WallClock(*key) for key in stations.select("utc_offset", "zone").unique().iter_rows()}
    rows = stations.select("station", "utc_offset", "zone").iter_rows()
    return {station: clocks[offset, zone] for station, offset, zone in rows}


def in_utc(time: datetime) -> datetime:
    """Without a zone, as tables hold times."""
    return time.astimezone(UTC).replace(tzinfo=None)
