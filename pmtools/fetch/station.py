"""A station, as a user's table or a service describes it."""

from dataclasses import dataclass, fields, replace
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import tzfpy

from pmtools.errors import DataError
from pmtools.fetch import clock
from pmtools.ingest.zones import UTC_OFFSET, as_duration, is_iana, standard_offsets
from pmtools.table.stations.geography import distance_km
from pmtools.table.time.steps import HOUR

# A user's coordinates may be rough, but further off than this they are another station's.
SAME_STATION_KM = 10


@dataclass(frozen=True)
class Station:
    id: str
    name: str | None = None
    lat: float | None = None
    lon: float | None = None
    # An IANA name, or a fixed offset.
    zone: str | None = None
    # The service that has its readings.
    source: str | None = None
    # Who gave them to OpenAQ.
    provider: str | None = None
    credit: str | None = None
    region: str | None = None

    @property
    def label(self) -> str:
        return f"station {self.id}"

    @property
    def has_place(self) -> bool:
        return self.lat is not None and self.lon is not None

    @property
    def known_zone(self) -> str:
        """The zone that was given, else that of its place."""
        if self.zone:
            return self.zone
        if self.lat is None or self.lon is None:
            raise DataError("its place and time zone are not known; add lat and lon to the station table")
        return tzfpy.get_tz(self.lon, self.lat) or "UTC"

    def km_to(self, lat: float, lon: float) -> float:
        return float(distance_km(np.array([self.lat, self.lon]), np.array([lat, lon])))

    def km_apart(self, other: "Station") -> float:
        """0 unless both places are known."""
        if not self.has_place or other.lat is None or other.lon is None:
            return 0
        return self.km_to(other.lat, other.lon)

    def completed_by(self, other: "Station") -> "Station":
        """With the facts that only the service has. An id that means another station there is refused."""
        if self.km_apart(other) > SAME_STATION_KM:
            raise DataError(
                f"the service's station of that id, '{other.name}', lies {self.km_apart(other):,.0f} km from the "
                "table's place; take the id from `pmtools fetch stations`"
            )
        if self.has_place:
            # `fetch guidance` knows only the table, and must find the same zone.
            other = replace(other, zone=self.known_zone)
        lacking = [field.name for field in fields(self) if getattr(self, field.name) is None]
        return replace(self, **{name: getattr(other, name) for name in lacking})

    def offset_at(self, time: datetime) -> timedelta:
        """Its standard time minus UTC."""
        hours: float = standard_offsets(pl.Series([time]), self.known_zone)[0]
        return hours * HOUR

    def standard_times(self, instants: pl.Series) -> pl.Series:
        offsets = pl.lit(standard_offsets(instants, self.known_zone))
        return instants + pl.select(as_duration(offsets)).to_series()

    def now(self) -> datetime:
        instant = clock.now()
        return instant + self.offset_at(instant)

    def today(self) -> date:
        return self.now().date()

    def with_facts(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Rows in its standard time, with all that is known of the station."""
        zone = self.known_zone
        return rows.with_columns(
            standard_offsets(rows["time"], zone).alias(UTC_OFFSET),
            station=pl.lit(self.id),
            lat=pl.lit(self.lat, pl.Float64),
            lon=pl.lit(self.lon, pl.Float64),
            name=pl.lit(self.name, pl.String),
            zone=pl.lit(zone if is_iana(zone) else None, pl.String),
            credit=pl.lit(self.credit, pl.String),
        )


@dataclass(frozen=True)
class Listed:
    """A station in a service's list."""

    station: Station
    measures: list[str]
    # False for a low-cost sensor.
    is_monitor: bool
    # The end of its newest reading, in UTC.
    last_reading: datetime | None
