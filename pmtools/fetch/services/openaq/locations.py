"""OpenAQ's stations, which it calls locations, and their sensors."""

import math
from collections.abc import Iterator

import msgspec

from pmtools.fetch.http.client import Client, Query
from pmtools.fetch.http.errors import NotFound
from pmtools.fetch.http.journal import Keep
from pmtools.fetch.services.openaq.api import CREDIT, SOURCE, Instant, Reply, Sensor, all_results
from pmtools.fetch.services.openaq.running_means import has_running_means
from pmtools.fetch.station import Listed, Station
from pmtools.ingest.zones import is_iana
from pmtools.table.schema import MEASUREMENTS
from pmtools.table.stations.geography import EARTH_RADIUS_KM

MAX_RADIUS_KM = 25


class _Named(Reply):
    name: str | None = None


class _License(_Named):
    attribution: _Named | None = None


class _Coordinates(Reply):
    latitude: float | None = None
    longitude: float | None = None


class _Location(Reply):
    id: int
    name: str | None = None
    timezone: str | None = None
    coordinates: _Coordinates | None = None
    provider: _Named | None = None
    licenses: list[_License] | None = None
    is_monitor: bool = False
    is_mobile: bool = False
    sensors: list[Sensor] = msgspec.field(default_factory=list)
    datetime_last: Instant | None = None


def stations_around(client: Client, lat: float, lon: float, radius_km: float) -> list[Listed]:
    """The stations within the radius, and perhaps some beyond it, in no order."""
    locations = {}
    for area in _areas(lat, lon, radius_km):
        for location in all_results(client, "locations", area, _Location, Keep.NEVER):
            locations[location.id] = location
    listed = [_listed(location) for location in locations.values() if not location.is_mobile]
    return [entry for entry in listed if not has_running_means(entry.station)]


def _areas(lat: float, lon: float, radius_km: float) -> Iterator[Query]:
    """A circle if the service allows one so large. Otherwise a box, or two where it spans the 180th meridian."""
    if radius_km <= MAX_RADIUS_KM:
        yield {"coordinates": f"{lat:.4f},{lon:.4f}", "radius": math.ceil(radius_km * 1000)}
        return
    half_height = math.degrees(radius_km / EARTH_RADIUS_KM)
    south = max(lat - half_height, -90)
    north = min(lat + half_height, 90)
    half_width = min(half_height / math.cos(math.radians(max(-south, north))), 180)
    for turn in (-360, 0, 360):
        west = max(lon - half_width + turn, -180)
        east = min(lon + half_width + turn, 180)
        if west < east:
            yield {"bbox": f"{west:.4f},{south:.4f},{east:.4f},{north:.4f}"}


def station_of(client: Client, location_id: str) -> Station:
    locations = all_results(client, f"locations/{location_id}", {}, _Location, Keep.BRIEFLY)
    if not locations:
        raise NotFound("OpenAQ has no such location")
    return _listed(locations[0]).station


def _listed(location: _Location) -> Listed:
    place = location.coordinates or _Coordinates()
    provider = location.provider.name if location.provider else None
    station = Station(
        id=str(location.id),
        name=(location.name or "").strip() or None,
        lat=place.latitude,
        lon=place.longitude,
        zone=location.timezone if location.timezone and is_iana(location.timezone) else None,
        source=SOURCE,
        provider=provider,
        credit=credit(provider, location.licenses),
    )
    measured = {sensor.variable for sensor in location.sensors}
    last_reading = location.datetime_last.time if location.datetime_last else None
    return Listed(station, [name for name in MEASUREMENTS if name in measured], location.is_monitor, last_reading)


def credit(provider: str | None, licenses: list[_License] | None = None) -> str:
    text = f"{provider} via {CREDIT}" if provider else CREDIT
    for terms in licenses or []:
        holder = terms.attribution.name if terms.attribution else None
        if holder and holder != provider and not holder.startswith("Unknown"):
            text = f"{holder}, {text}"
        if terms.name:
            text += f", {terms.name}"
    return text


def sensors_of(client: Client, location_id: str) -> list[Sensor]:
    return all_results(client, f"locations/{location_id}/sensors", {}, Sensor, Keep.BRIEFLY)
