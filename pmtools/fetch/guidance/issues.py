"""The weather models on offer, and the rows of one issue."""

from dataclasses import dataclass
from datetime import date, datetime

import polars as pl

from pmtools.fetch.services import open_meteo
from pmtools.fetch.station import Station
from pmtools.fetch.tables import with_values
from pmtools.table.time.steps import HOUR

# A global model's run appears four to six hours after its start.
DELAY = 6 * HOUR
KEYS = ["station", "issued", "time"]
VARIABLES = [*open_meteo.WEATHER, *open_meteo.AIR]


@dataclass(frozen=True)
class WeatherModel:
    name: str
    # From this day on, the service has its whole runs.
    first_run: date
    lacks: tuple[str, ...] = ()

    @property
    def variables(self) -> dict[str, str]:
        return {ours: theirs for ours, theirs in open_meteo.WEATHER.items() if ours not in self.lacks}


MODELS = {
    "ecmwf_ifs": WeatherModel("ecmwf_ifs", date(2024, 3, 14)),
    "ecmwf_ifs025": WeatherModel("ecmwf_ifs025", date(2026, 4, 2), lacks=("blh",)),
    "gfs_seamless": WeatherModel("gfs_seamless", date(2026, 4, 2)),
}


def as_issued(rows: pl.DataFrame, station: Station, instant: datetime, ahead: int) -> pl.DataFrame:
    """The station's rows as they could be had at this instant of UTC, for the hours that had not yet begun."""
    issued = instant + station.offset_at(instant)
    rows = rows.filter(pl.col("time").is_between(issued, issued + ahead * HOUR, closed="left"))
    return with_values(rows, VARIABLES).with_columns(issued=pl.lit(issued), station=pl.lit(station.id))
