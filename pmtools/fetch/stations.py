"""`pmtools fetch stations`: the stations near a place."""

from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

from pmtools.errors import DataError
from pmtools.fetch import clock
from pmtools.fetch.download import TIMEOUT_SECONDS, Download
from pmtools.fetch.services import air4thai
from pmtools.fetch.services.geocoding import locate
from pmtools.fetch.services.openaq import api as openaq
from pmtools.fetch.services.openaq.locations import stations_around
from pmtools.fetch.station import Listed, Station
from pmtools.flags import Names, as_list, check_choice, check_number, check_whole_number
from pmtools.progress import log
from pmtools.table.schema import MEASUREMENTS, TIME
from pmtools.table.time.clock import CLOSED_AFTER

RADIUS_KM = 25.0
LIMIT = 10
MAX_RADIUS_KM = 1000
# A whole network may be down for weeks without having closed, but not for this long.
LONGEST_OUTAGE = timedelta(days=365)
_THAILAND_LATITUDES = (5.5, 20.5)
_THAILAND_LONGITUDES = (97.3, 105.7)


def fetch_stations(
    near: str | tuple[float, float],
    *,
    radius: float = RADIUS_KM,
    limit: int = LIMIT,
    variables: Names = None,
    source: str | None = None,
    monitors: bool = False,
    closed: bool = False,
    timeout: float = TIMEOUT_SECONDS,
    ca_file: str | Path | None = None,
) -> pl.DataFrame:
    """The stations within `radius` km of a place's name or of (lat, lon), nearest first."""
    check_number("--radius", radius, 0.001, MAX_RADIUS_KM)
    check_whole_number("--limit", limit, 0)
    check_choice("--source", source, (air4thai.SOURCE, openaq.SOURCE))
    needed = as_list(variables)
    for name in needed:
        check_choice("--variables", name, MEASUREMENTS)

    with Download(timeout, ca_file) as download:
        lat, lon = locate(download, near if isinstance(near, str) else f"{near[0]:f},{near[1]:f}")
        listed = _ask_services(download, lat, lon, radius, source)
        nearby = [entry for entry in listed if entry.station.has_place and entry.station.km_to(lat, lon) <= radius]
        chosen = nearby if closed else _open_ones(nearby)
        chosen = [entry for entry in chosen if set(needed) <= set(entry.measures)]
        if monitors:
            chosen = [entry for entry in chosen if entry.is_monitor]
        if not chosen and not download.has_failures:
            raise _none_found(download, lat, lon, radius, len(nearby))

        chosen.sort(key=lambda entry: (entry.station.km_to(lat, lon), entry.station.id))
        if limit and len(chosen) > limit:
            log.info(f"these are the nearest {limit} of {len(chosen):,} stations; --limit 0 gives all")
            chosen = chosen[:limit]
        return download.finished(_as_table(chosen, lat, lon))


def _ask_services(download: Download, lat: float, lon: float, radius: float, source: str | None) -> list[Listed]:
    listed = []
    asks_air4thai = source == air4thai.SOURCE or (source is None and _km_to_thailand(lat, lon) <= radius)
    if asks_air4thai:
        with download.attempt("Thai stations"):
            listed += air4thai.all_stations(download.client(air4thai.SERVICE))
    if source == air4thai.SOURCE:
        return listed

    client = download.client(openaq.SERVICE)
    if client.has_key:
        with download.attempt("OpenAQ's stations"):
            listed += stations_around(client, lat, lon, radius)
    elif not asks_air4thai:
        raise DataError(f"only Air4Thai's stations, in Thailand, can be found without a key; {openaq.GET_A_KEY}")
    return listed


def _km_to_thailand(lat: float, lon: float) -> float:
    """To the box around it."""
    south, north = _THAILAND_LATITUDES
    west, east = _THAILAND_LONGITUDES
    return Station("", lat=min(max(lat, south), north), lon=min(max(lon, west), east)).km_to(lat, lon)


def _open_ones(listed: list[Listed]) -> list[Listed]:
    """As in `predict --latest`, a station has closed when it is far behind the freshest one."""
    now = clock.now()
    freshest = min(now, max((entry.last_reading or datetime.min for entry in listed), default=datetime.min))
    if freshest < now - LONGEST_OUTAGE:
        return []
    if freshest < now - CLOSED_AFTER:
        log.warning(f"no station here has reported since {freshest.date()}")
    return [entry for entry in listed if entry.last_reading and entry.last_reading >= freshest - CLOSED_AFTER]


def _none_found(download: Download, lat: float, lon: float, radius: float, left_out: int) -> DataError:
    text = f"found no station within {radius:g} km of {lat:g},{lon:g}"
    if left_out:
        text += f", apart from {left_out} that have closed (see --closed) or are not of the kind asked for"
    text += "; try a larger --radius"
    if not download.client(openaq.SERVICE).has_key:
        text += f", or {openaq.GET_A_KEY}"
    return DataError(text)


def _as_table(listed: list[Listed], lat: float, lon: float) -> pl.DataFrame:
    rows = []
    for entry in listed:
        station = entry.station
        last_reading = entry.last_reading
        rows.append(
            {
                "station": station.id,
                "name": station.name,
                "lat": station.lat,
                "lon": station.lon,
                "km": round(station.km_to(lat, lon), 1),
                "zone": station.known_zone,
                "source": station.source,
                "provider": station.provider,
                "kind": "monitor" if entry.is_monitor else "sensor",
                "measures": " ".join(entry.measures) or None,
                "last_reading": last_reading + station.offset_at(last_reading) if last_reading else None,
                "credit": station.credit,
            }
        )
    if not rows:
        return pl.DataFrame()
    text = dict.fromkeys(("name", "provider", "measures"), pl.String)
    return pl.DataFrame(rows, schema_overrides={**text, "last_reading": TIME})
