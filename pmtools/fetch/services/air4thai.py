"""Air4Thai, of Thailand's Pollution Control Department. It needs no key, and publishes no contract."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec
import polars as pl

from pmtools.fetch.http.client import Client
from pmtools.fetch.http.service import Service
from pmtools.fetch.period import Window
from pmtools.fetch.station import Listed, Station
from pmtools.fetch.tables import hourly_readings, with_values
from pmtools.table.time.steps import DAY, HOUR

SOURCE = "air4thai"
SERVICE = Service("Air4Thai", "PMTOOLS_AIR4THAI_URL")
HOST = "air4thai.pcd.go.th"
CREDIT = "Air4Thai, Pollution Control Department of Thailand"
ZONE = "Asia/Bangkok"
OFFSET = 7 * HOUR
# Such as 35t, bkp118t and o10.
ID_PATTERN = r"[0-9]{1,3}t|[a-z]{1,4}[0-9]{1,3}t?"
KEPT = timedelta(days=92)
WINDOW_DAYS = 31
STATIONS_PER_REQUEST = 25
# Our names, and the service's.
PARAMETERS = {name: name.upper() for name in ("pm25", "pm10", "o3", "no2", "so2", "co", "temp", "rh", "ws", "wd")}
_MISSING = -1


class _Entry(msgspec.Struct, rename={"id": "stationID", "english": "nameEN", "thai": "nameTH", "latest": "AQILast"}):
    id: str
    lat: str | float | None = None
    long: str | float | None = None
    english: str | None = None
    thai: str | None = None
    latest: Any = None


class _List(msgspec.Struct):
    stations: list[_Entry]


class _Series(msgspec.Struct, rename={"id": "stationID"}):
    id: str
    data: list[dict[str, str | float | None]] = []


class _History(msgspec.Struct):
    result: str
    error: str | None = None
    stations: list[_Series] = []


def all_stations(client: Client) -> list[Listed]:
    """The list's values are means of up to 24 hours. They show only what a station measures, and are never stored."""
    reply = client.get(HOST, "/services/getNewAQI_JSON.php", {}, msgspec.json.Decoder(_List).decode)
    return [_listed(entry) for entry in reply.stations]


def _listed(entry: _Entry) -> Listed:
    name = (entry.english or entry.thai or "").strip() or None
    station = Station(entry.id, name, _number(entry.lat), _number(entry.long), ZONE, SOURCE, credit=CREDIT)
    latest = entry.latest if isinstance(entry.latest, dict) else {}
    measures = [name for name, parameter in PARAMETERS.items() if _has_value(latest.get(parameter))]
    try:
        last_reading = datetime.fromisoformat(f"{latest.get('date')}T{latest.get('time')}") - OFFSET
    except ValueError:
        last_reading = None
    return Listed(station, measures, is_monitor=True, last_reading=last_reading)


def _has_value(reading: object) -> bool:
    value = _number(reading.get("value")) if isinstance(reading, dict) else None
    return value is not None and value >= 0


def _number(cell: str | float | None) -> float | None:
    try:
        return None if cell is None else float(cell)
    except ValueError:
        return None


def hours(client: Client, ids: Sequence[str], variables: Sequence[str], window: Window) -> pl.DataFrame:
    """The stations' readings, in our units and on our clock."""
    query = {
        "stationID": ",".join(ids),
        "param": ",".join(PARAMETERS[name] for name in variables),
        "type": "hr",
        "sdate": str(window.first),
        # Stamps end their hour, so a day's last hour has the next day's date.
        "edate": str(window.last + DAY),
        "stime": "00",
        "etime": "23",
    }
    reply = client.get(HOST, "/forweb/getHistoryData.php", query, _parse_history, window.keep)
    rows = [{**row, "stationID": series.id} for series in reply.stations for row in series.data]
    columns = ["DATETIMEDATA", "stationID", *(PARAMETERS[name] for name in variables)]
    cells = {name: [_as_text(row.get(name)) for row in rows] for name in columns}
    as_sent = with_values(pl.DataFrame(cells, dict.fromkeys(columns, pl.String)), columns[2:])
    if as_sent.is_empty():
        return pl.DataFrame()
    return hourly_readings(as_sent, SERVICE.name, SOURCE).filter(window.holds_time)


def _parse_history(body: bytes) -> _History:
    reply = msgspec.json.decode(body, type=_History)
    if reply.result != "OK":
        raise ValueError(reply.error or reply.result)
    return reply


def _as_text(cell: str | float | None) -> str | None:
    if cell is None or _number(cell) == _MISSING:
        return None
    return str(cell)
