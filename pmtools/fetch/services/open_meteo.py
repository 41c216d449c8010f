"""Open-Meteo: weather models, their archives, and CAMS's forecast of the air."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from http import HTTPStatus

import msgspec
import polars as pl

from pmtools.errors import listing
from pmtools.fetch import clock
from pmtools.fetch.download import Download
from pmtools.fetch.http.client import Client, Query
from pmtools.fetch.http.errors import NotFound, QuotaSpent, ServiceStopped
from pmtools.fetch.http.journal import Keep
from pmtools.fetch.http.pace import Limit
from pmtools.fetch.http.service import Refusal, Service
from pmtools.fetch.period import Window, in_batches
from pmtools.fetch.station import Station
from pmtools.ingest.units import UNCHANGED, Conversion, conversion
from pmtools.progress import log
from pmtools.table.schema import TIME
from pmtools.table.time.steps import DAY, HOUR, MICROSECOND, MINUTE

CREDIT = "Open-Meteo.com (CC BY 4.0)"
CAMS_CREDIT = "Copernicus Atmosphere Monitoring Service (CAMS)"
# Our names, and the service's.
WEATHER = {
    "temp": "temperature_2m",
    "dewp": "dew_point_2m",
    "rh": "relative_humidity_2m",
    "pres": "surface_pressure",
    "ws": "wind_speed_10m",
    "wd": "wind_direction_10m",
    "rain": "precipitation",
    "solar": "shortwave_radiation",
    "cloud": "cloud_cover",
    "blh": "boundary_layer_height",
    "ws100": "wind_speed_100m",
}
AIR = {
    "pm25": "pm2_5",
    "pm10": "pm10",
    "o3": "ozone",
    "no2": "nitrogen_dioxide",
    "so2": "sulphur_dioxide",
    "co": "carbon_monoxide",
    "dust": "dust",
}
# These cover the hour before their stamp. The others are instants.
_ENDING = ("rain", "solar")
# For those that are not our measurements: one that has the same units.
_UNITS_AS = {"cloud": "rh", "ws100": "ws", "dust": "pm10"}
_METRES_IN = {"m": UNCHANGED, "ft": Conversion(0.3048)}

FREE_LIMITS = (Limit(600, MINUTE), Limit(5000, HOUR), Limit(10_000, DAY))
# A request is kept to half of a minute's calls, and its address to a length that every server takes.
_MAX_COST = 300
_MAX_PLACES = 100
_STREAM_FAILURE = b"Unexpected error while streaming data"


def _judge(refusal: Refusal) -> timedelta | None:
    text = f"Open-Meteo answered {refusal.status} ({refusal.reason})"
    reason = refusal.reason.lower()
    if refusal.status == HTTPStatus.BAD_REQUEST:
        if re.search(r"api.?key", reason):
            raise ServiceStopped(f"{text}; check OPEN_METEO_API_KEY")
        if re.search(r"\bruns?\b", reason):
            raise NotFound(text)
    if refusal.status != HTTPStatus.TOO_MANY_REQUESTS:
        return None
    if reason.startswith(("hourly", "daily", "monthly")):
        raise QuotaSpent(text)
    if refusal.wait is not None:
        return refusal.wait
    if reason.startswith("too many concurrent"):
        return timedelta(seconds=5)
    # The count starts again on the minute.
    return timedelta(seconds=61 - clock.now().second)


SERVICE = Service("Open-Meteo", "PMTOOLS_OPEN_METEO_URL", "OPEN_METEO_API_KEY", FREE_LIMITS, _judge)


def is_modelled(credits: Collection[str | None]) -> bool:
    """Whether an archive with these credits holds this service's values and nothing else."""
    return len(credits) > 0 and all(credit == CREDIT for credit in credits)


def client_of(download: Download) -> Client:
    return download.client(replace(SERVICE, limits=()) if SERVICE.key() else SERVICE)


def host(client: Client, name: str) -> str:
    prefix = "customer-" if client.has_key else ""
    return f"{prefix}{name}.open-meteo.com"


class Reply(msgspec.Struct):
    """One place's values. Outside a model's area there are none."""

    utc_offset_seconds: int
    hourly_units: dict[str, str] = {}
    hourly: dict[str, list[str | float | None]] = {}


def utc_days(window: Window) -> Window:
    """The days of UTC that hold these days in any zone."""
    return Window(window.first - DAY, window.last + DAY)


def cost_per_place(variable_count: int, day_count: float) -> float:
    """How many calls the service counts."""
    return max(1, variable_count / 10 * max(1, day_count / 14))


def batches(stations: list[Station], cost: float) -> list[list[Station]]:
    """The stations of each request, given the cost of one."""
    return in_batches(stations, min(max(1, int(_MAX_COST / cost)), _MAX_PLACES))


def ask(
    client: Client, api: str, stations: Sequence[Station], query: Query, cost: float, keep: Keep
) -> list[tuple[Station, Reply]]:
    """Each station's reply. A reply has the coordinates of the grid cell, so only the order tells whose it is."""
    path = {"archive-api": "/v1/archive", "air-quality-api": "/v1/air-quality"}.get(api, "/v1/forecast")
    whole_query = {
        "latitude": ",".join(f"{station.lat:.4f}" for station in stations),
        "longitude": ",".join(f"{station.lon:.4f}" for station in stations),
        **query,
        # A named zone would put all rows, of any season, at today's offset.
        "timezone": "GMT",
    }
    if api != "air-quality-api":
        whole_query["wind_speed_unit"] = "ms"
    parse = partial(_parse, place_count=len(stations))
    replies = client.get(host(client, api), path, whole_query, parse, keep, cost * len(stations))
    return list(zip(stations, replies, strict=True))


def _parse(body: bytes, place_count: int) -> list[Reply]:
    if _STREAM_FAILURE in body:
        raise ValueError(body[body.index(_STREAM_FAILURE) :].decode(errors="replace"))
    # The service writes a bare nan, which is not JSON.
    body = re.sub(rb"(?<=[:,\[])\s*-?nan\b", b"null", body)
    content = msgspec.json.decode(body, type=list[Reply] | Reply)
    replies: list[Reply] = content if isinstance(content, list) else [content]
    if len(replies) != place_count:
        raise ValueError(f"the number of its places is {len(replies)}, and not {place_count}")
    for reply in replies:
        time_count = len(reply.hourly.get("time", []))
        if any(len(values) != time_count for values in reply.hourly.values()):
            raise ValueError("its variables differ in length")
        try:
            _instants(reply)
        except (TypeError, pl.exceptions.PolarsError):
            raise ValueError("its times are in an unknown form") from None
    return replies


def hourly_rows(station: Station, reply: Reply, names: Mapping[str, str]) -> pl.DataFrame:
    """`time` and the variables, in our units. `names` has the service's name for each of ours.

    An instant belongs to the station's hour in which it falls, and a total to the one in which it ends.
    So no row holds weather from after its own end, even where the zone is half an hour off UTC.
    """
    stamps = station.standard_times(_instants(reply))
    values = pl.DataFrame({ours: _values(reply, ours, theirs, len(stamps)) for ours, theirs in names.items()})
    ending = [name for name in names if name in _ENDING]
    rows = pl.DataFrame({"time": stamps.dt.truncate(HOUR)}).with_columns(values.drop(ending))
    if not ending:
        return rows
    totals = values.select(ending).with_columns(time=(stamps - MICROSECOND).dt.truncate(HOUR))
    return rows.join(totals, "time", "full", coalesce=True).select("time", *names).sort("time")


def _instants(reply: Reply) -> pl.Series:
    stamps = reply.hourly.get("time", [])
    if not stamps:
        return pl.Series([], dtype=TIME)
    if not isinstance(stamps[0], str):
        return pl.from_epoch(pl.Series(stamps).cast(pl.Int64), "s").cast(TIME)
    as_written = pl.Series(stamps).str.to_datetime("%Y-%m-%dT%H:%M", time_unit="us")
    return as_written - timedelta(seconds=reply.utc_offset_seconds)


def _values(reply: Reply, ours: str, theirs: str, length: int) -> pl.Series:
    values = pl.Series(reply.hourly.get(theirs, [None] * length), dtype=pl.Float64, strict=False)
    if not values.count():
        # Its unit is then often 'undefined'.
        return values
    unit = reply.hourly_units.get(theirs, "")
    to_ours = _METRES_IN.get(unit) if ours == "blh" else conversion(_UNITS_AS.get(ours, ours), unit)
    if to_ours is None:
        log.warning(f"left out {ours}, which Open-Meteo gives in the unknown unit '{unit}'")
        return values.clear(length)
    return (values * to_ours.factor + to_ours.offset).round(6)


def report_empty(rows: pl.DataFrame, stations: Sequence[Station], variables: Sequence[str], model: str) -> None:
    """The service answers with nulls, and no error, where a model lacks a variable, a place or a day."""
    if rows.is_empty():
        return
    counts = {row["station"]: row for row in rows.group_by("station").agg(pl.all().count()).iter_rows(named=True)}
    stations_lacking: dict[str, list[str]] = {}
    for station in stations:
        lacking = [name for name in variables if not counts.get(station.id, {}).get(name)]
        if lacking:
            what = "values" if len(lacking) == len(variables) else listing(lacking, 12)
            stations_lacking.setdefault(what, []).append(station.id)
    for what, ids in stations_lacking.items():
        log.warning(f"Open-Meteo's {model} has no {what} at {listing(ids)} for these days")
