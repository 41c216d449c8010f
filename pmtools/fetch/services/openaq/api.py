"""Version 3 of OpenAQ's API, which needs a key: its limits, names and paging."""

from datetime import UTC, date, datetime, timedelta
from http import HTTPStatus
from typing import Generic, TypeVar

import msgspec
import polars as pl

from pmtools.fetch.http.client import Client, Query
from pmtools.fetch.http.errors import RequestFailed, TooMuchAsked
from pmtools.fetch.http.journal import Keep
from pmtools.fetch.http.pace import Limit
from pmtools.fetch.http.service import Refusal, Service
from pmtools.fetch.station import Station
from pmtools.ingest.units import conversion
from pmtools.progress import log
from pmtools.table.schema import POLLUTANTS
from pmtools.table.time.steps import HOUR, MINUTE

T = TypeVar("T")

SOURCE = "openaq"
HOST = "api.openaq.org"
KEY_VARIABLE = "OPENAQ_API_KEY"
GET_A_KEY = f"set {KEY_VARIABLE} to a free key from https://explore.openaq.org"
CREDIT = "OpenAQ (openaq.org)"
ID_PATTERN = r"[0-9]{1,12}"
PAGE_SIZE = 1000
_MAX_PAGES = 100
# The service's names and ours.
VARIABLES = {name: name for name in POLLUTANTS} | {
    "temperature": "temp",
    "relativehumidity": "rh",
    "pressure": "pres",
    "wind_speed": "ws",
    "wind_direction": "wd",
}
# Some providers send this for a pollutant that is missing. `etl` knows the other codes.
_MISSING = -1


def _judge(refusal: Refusal) -> timedelta | None:
    if refusal.status == HTTPStatus.REQUEST_TIMEOUT:
        raise TooMuchAsked(f"OpenAQ answered 408 ({refusal.reason})")
    return None


SERVICE = Service("OpenAQ", "PMTOOLS_OPENAQ_URL", KEY_VARIABLE, (Limit(60, MINUTE), Limit(2000, HOUR)), _judge)


class Reply(msgspec.Struct, rename="camel"):
    """The service spells its fields like `datetimeLast`."""


class Instant(Reply):
    utc: datetime

    @property
    def time(self) -> datetime:
        if self.utc.tzinfo is None:
            return self.utc
        return self.utc.astimezone(UTC).replace(tzinfo=None)


class Parameter(Reply):
    name: str
    units: str


class Sensor(Reply):
    id: int
    parameter: Parameter
    datetime_first: Instant | None = None
    datetime_last: Instant | None = None

    @property
    def variable(self) -> str | None:
        return VARIABLES.get(self.parameter.name)

    def may_have(self, day: date) -> bool:
        """The margin is for the station's offset, and for a record of the newest reading that lags behind."""
        margin = timedelta(days=3)
        if self.datetime_first and day < self.datetime_first.time.date() - margin:
            return False
        return not (self.datetime_last and day > self.datetime_last.time.date() + margin)


class _Page(msgspec.Struct, Generic[T]):
    results: list[T]


def all_results(client: Client, path: str, query: Query, kind: type[T], keep: Keep) -> list[T]:
    """All pages. `meta.found` is no total, so only a short page shows the end."""
    parse = msgspec.json.Decoder(_Page[kind]).decode  # type: ignore[valid-type]
    results: list[T] = []
    for number in range(1, _MAX_PAGES + 1):
        page = client.get(HOST, f"/v3/{path}", {**query, "limit": PAGE_SIZE, "page": number}, parse, keep)
        results += page.results
        if len(page.results) < PAGE_SIZE:
            return results
    raise RequestFailed(f"OpenAQ's reply has over {_MAX_PAGES} pages; ask for less")


def readable(rows: pl.DataFrame, station: Station) -> pl.DataFrame:
    """Rows of `parameter`, `unit` and `value`, without missing values and those in a unit that `etl` would refuse."""
    is_code = pl.col("parameter").is_in(POLLUTANTS) & (pl.col("value") == _MISSING)
    rows = rows.drop_nulls("value").filter(~is_code)
    for variable, unit in rows.select("parameter", "unit").unique(maintain_order=True).iter_rows():
        if conversion(variable, unit) is None:
            log.warning(f"{station.label}: left out {variable} in the unknown unit '{unit}'")
            rows = rows.filter((pl.col("parameter") != variable) | (pl.col("unit") != unit))
    return rows
