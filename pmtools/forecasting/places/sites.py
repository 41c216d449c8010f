"""The places that are asked for, and the stations that are left to estimate them from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from pmtools.errors import DataError, listing
from pmtools.ingest.zones import is_iana
from pmtools.progress import log
from pmtools.spatial.interpolation import NEIGHBOURS, reach_km
from pmtools.spatial.nearest import Nearest, nearest
from pmtools.table.grid import with_station
from pmtools.table.source import Source
from pmtools.table.split import withheld_stations
from pmtools.table.stations.facts import station_facts
from pmtools.table.stations.geography import distance_km

if TYPE_CHECKING:
    from pmtools.fetch.station import Station

# With fewer, no station could be estimated from a choice of others.
MIN_STATIONS = 3
# A place with a station's id is that station, if it lies this near to it.
SAME_SITE_KM = 1
_PLACE_SCHEMA = {"station": pl.String, "lat": pl.Float64, "lon": pl.Float64} | dict.fromkeys(
    ("region", "name", "zone"), pl.String
)


@dataclass(frozen=True)
class Sites:
    # Each has `station`, which is the id, then `lat`, `lon` and any other facts.
    places: pl.DataFrame
    stations: pl.DataFrame
    # The places that are stations of the table. They are scored, and never read.
    withheld: list[str]

    @classmethod
    def of(cls, asked: "Sequence[Station] | None", source: Source, pollutant: str) -> "Sites":
        """Without a list, the places are the stations that `split --stations` has held out."""
        facts = station_facts(with_station(source.data.lazy()))
        if not {"lat", "lon"} <= set(facts.columns):
            raise DataError("--at needs the stations' lat and lon; add them with `pmtools etl --stations FILE`")
        places = _held_out_places(source, facts) if asked is None else _with_own_ids(_as_frame(asked), facts)
        withheld = [name for name in places["station"] if name in facts["station"]]
        if withheld and asked is not None:
            log.warning(f"{listing(withheld)}: in the table as well, so withheld from the forecasts")

        measuring = (
            with_station(source.data.lazy()).filter(pl.col(pollutant).is_not_null()).select(pl.col("station").unique())
        )
        usable = facts.filter(~pl.col("station").is_in(withheld)).join(measuring.collect(), on="station", how="semi")
        stations = usable.drop_nulls(["lat", "lon"]).sort("station")
        if stations.height < MIN_STATIONS:
            raise DataError(
                f"--at needs {MIN_STATIONS} stations with {pollutant}, lat and lon, to learn its errors by withholding "
                f"each in turn; the table has {stations.height}" + (" beside the places" if withheld else "")
            )
        if unplaced := sorted(set(usable["station"]) - set(stations["station"])):
            log.warning(f"--at cannot use {listing(unplaced)}, for lack of lat and lon")
        return cls(places, stations, withheld)._within_reach(may_leave_out=asked is None)

    @cached_property
    def station_coordinates(self) -> np.ndarray:
        return _coordinates(self.stations)

    @cached_property
    def reach_km(self) -> float:
        return reach_km(self.station_coordinates)

    @cached_property
    def around(self) -> Nearest:
        return nearest(_coordinates(self.places), self.station_coordinates, NEIGHBOURS)

    def shares_clock(self, around: Nearest) -> np.ndarray:
        """(points, neighbours): whether each keeps the time of the nearest. Others' times would mean other hours."""
        if "utc_offset" not in self.stations.columns:
            return np.ones(around.station.shape, bool)
        offsets = self.stations["utc_offset"].to_numpy()[around.station]
        # An offset that is not known differs from none.
        differs: np.ndarray = np.abs(offsets - offsets[:, :1]) > 0
        return ~differs

    def _within_reach(self, may_leave_out: bool) -> "Sites":
        km = self.around.km[:, 0]
        is_far = km > self.reach_km
        if not is_far.any():
            return self
        far = zip(self.places["station"].filter(is_far), km[is_far], strict=True)
        problem = (
            f"too far from any station: {listing(f'{name} ({distance:,.1f} km)' for name, distance in far)}; "
            f"this network shows the errors of estimates only up to {self.reach_km:,.1f} km"
        )
        if not may_leave_out or is_far.all():
            raise DataError(f"{problem}. Check that lat and lon are not swapped, or leave those places out")
        log.warning(f"left out as {problem}")
        return Sites(self.places.filter(~is_far), self.stations, self.withheld)

    def without_withheld(self, source: Source) -> Source:
        if not self.withheld:
            return source
        is_kept = ~pl.col("station").is_in(self.withheld)
        data = source.data.filter(is_kept)
        # The readings as they came still show which feeds have gone wrong.
        ungated = data if source.ungated is None or source.ungated is source.data else source.ungated.filter(is_kept)
        return Source(data, source.format, ungated)


def _coordinates(sites: pl.DataFrame) -> np.ndarray:
    return sites.select("lat", "lon").to_numpy()


def _as_frame(places: "Sequence[Station]") -> pl.DataFrame:
    rows = [
        (place.id, place.lat, place.lon, place.region, place.name, place.zone if is_iana(place.zone or "") else None)
        for place in places
    ]
    return pl.DataFrame(rows, _PLACE_SCHEMA, orient="row")


def _held_out_places(source: Source, facts: pl.DataFrame) -> pl.DataFrame:
    places = facts.filter(pl.col("station").is_in(withheld_stations(source))).drop_nulls(["lat", "lon"])
    if places.is_empty():
        raise DataError("no station with lat and lon is held out; choose some with `pmtools split --stations`")
    return pl.concat([pl.DataFrame(schema=_PLACE_SCHEMA), places], how="diagonal").select(_PLACE_SCHEMA.keys())


def _with_own_ids(places: pl.DataFrame, facts: pl.DataFrame) -> pl.DataFrame:
    """School 3 must not pass for station 3. If their ids clash, the places go by their names."""
    both = places.join(facts, on="station", suffix="_of_station")
    km = distance_km(_coordinates(both), both.select("lat_of_station", "lon_of_station").to_numpy())
    clashing = both["station"].filter(km > SAME_SITE_KM).to_list()
    if not clashing:
        return places
    names = places["name"]
    if names.has_nulls() or names.is_duplicated().any() or names.is_in(facts["station"].implode()).any():
        raise DataError(f"{listing(clashing)}: a station elsewhere has that id too; give the places ids of their own")
    return places.with_columns(station="name")
