"""OpenAQ's archive on S3, which needs no key. It has a file for each location and day, written three days later."""

import gzip
import io
import re
import zlib
from collections.abc import Sequence
from datetime import date
from xml.etree import ElementTree

import polars as pl

from pmtools.fetch.http.client import Client
from pmtools.fetch.http.errors import NotFound, RequestFailed
from pmtools.fetch.http.service import Service
from pmtools.fetch.period import Window
from pmtools.fetch.services.openaq import api as openaq
from pmtools.fetch.station import Station
from pmtools.fetch.tables import hourly_readings
from pmtools.progress import log
from pmtools.table.time.steps import DAY, HOUR, MINUTE

SOURCE = "openaq-archive"
SERVICE = Service("OpenAQ's archive", "PMTOOLS_OPENAQ_ARCHIVE_URL")
HOST = "openaq-data-archive.s3.amazonaws.com"
DELAY = 3 * DAY
# For more days than this, a listing is asked for first, which spares a request for each day that is absent.
_DAYS_WORTH_A_LISTING = 31
_MAX_FILE_BYTES = 64 * 2**20
_COLUMNS = ["sensors_id", "location", "datetime", "lat", "lon", "parameter", "units", "value"]


def days_on_offer(client: Client, station: Station, days: list[date]) -> list[date]:
    if len(days) <= _DAYS_WORTH_A_LISTING:
        return days
    keys: set[str] = set()
    try:
        for year in sorted({day.year for day in days}):
            keys.update(_keys_of_year(client, station, year))
    except RequestFailed as error:
        log.debug(f"{error}; asking for each day instead")
        return days
    return [day for day in days if _key(station, day) in keys]


def _keys_of_year(client: Client, station: Station, year: int) -> list[str]:
    query = {"list-type": "2", "prefix": _folder(station, year)}
    keys: list[str] = []
    while True:
        page = client.get(HOST, "/", query, _parse_listing)
        keys += [key.text or "" for key in page.findall("{*}Contents/{*}Key")]
        token = page.findtext("{*}NextContinuationToken")
        if not token or token == query.get("continuation-token"):
            return keys
        query["continuation-token"] = token


def _parse_listing(body: bytes) -> ElementTree.Element:
    try:
        page = ElementTree.fromstring(body)
    except ElementTree.ParseError as error:
        raise ValueError(error) from None
    if not page.tag.endswith("ListBucketResult"):
        raise ValueError("it is no listing")
    return page


def _folder(station: Station, year: int) -> str:
    return f"records/csv.gz/locationid={station.id}/year={year}/"


def _key(station: Station, day: date) -> str:
    return f"{_folder(station, day.year)}month={day:%m}/location-{station.id}-{day:%Y%m%d}.csv.gz"


def day_file(client: Client, station: Station, day: date) -> pl.DataFrame | None:
    """None if the location has no file for that day."""
    try:
        return client.get(HOST, f"/{_key(station, day)}", {}, _parse_day, Window(day, day).keep)
    except NotFound:
        return None


def _parse_day(body: bytes) -> pl.DataFrame:
    try:
        rows = pl.read_csv(_unpacked(body), infer_schema=False).select(_COLUMNS)
        return rows.with_columns(
            pl.col("lat", "lon", "value").cast(pl.Float64, strict=False),
            instant=pl.col("datetime").str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%#z", time_zone="UTC"),
        )
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        raise ValueError(error) from None


def _unpacked(body: bytes) -> bytes:
    if not body.startswith(b"\x1f\x8b"):
        # The server has called the packing its content encoding, and so the HTTP library has undone it.
        return body
    with gzip.open(io.BytesIO(body)) as file:
        text = file.read(_MAX_FILE_BYTES)
    if len(text) == _MAX_FILE_BYTES:
        raise ValueError("it is far too large for one day")
    return text


def station_in(rows: pl.DataFrame, location_id: str) -> Station:
    name, lat, lon = rows.select("location", "lat", "lon").row(-1)
    # The archive adds the id to the name.
    name = re.sub(r"-[0-9]+$", "", name or "").strip()
    return Station(location_id, name or None, lat, lon)


def readings(rows: pl.DataFrame, station: Station, variables: Sequence[str]) -> list[pl.DataFrame]:
    """Hourly means, in a table for each step at which the station's sensors report."""
    rows = rows.with_columns(
        pl.col("parameter").replace_strict(openaq.VARIABLES, default=None),
        unit=pl.col("units").fill_null(""),
        location_id=pl.lit(station.id),
    )
    rows = rows.filter(pl.col("parameter").is_in(variables)).unique(["sensors_id", "instant"], keep="last")
    # The files do not say how long a reading lasts, so its sensor's stamps must.
    spacing = pl.col("instant").diff()
    rows = rows.sort("sensors_id", "instant").with_columns(
        is_hourly=(spacing.min() <= HOUR + MINUTE).over("sensors_id").fill_null(False),
        step=spacing.median().dt.total_minutes().clip(upper_bound=60).over("sensors_id"),
    )
    for variable in rows.filter(~pl.col("is_hourly"))["parameter"].unique(maintain_order=True):
        log.warning(f"{station.label}: left out a {variable} sensor whose readings are over an hour apart")

    tables = []
    for of_one_step in openaq.readable(rows.filter("is_hourly"), station).partition_by("step"):
        as_filed = of_one_step.select("location_id", "sensors_id", "datetime", "parameter", "unit", "value")
        tables.append(hourly_readings(as_filed, station.label, openaq.SOURCE, zone=station.known_zone))
    return tables
