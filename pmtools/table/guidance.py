"""Guidance: another model's forecasts of the weather or the air, each with the time at which it could first be had."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from pmtools.errors import DataError, at_stations
from pmtools.table.grid import NO_STATION, step_of
from pmtools.table.measurements.resampling import TOTALS
from pmtools.table.schema import (
    FACTS,
    RUN_ETL,
    as_numbers,
    conform,
    is_guidance,
    is_numeric,
    refuse_misspelled,
    require,
)
from pmtools.table.source import Source, distinct
from pmtools.table.stations.geography import distance_km
from pmtools.table.time.steps import HOUR

_NOT_VARIABLES = ("issued", "time", "hours", "station", "split", *FACTS)
# The longest period that one row may be for.
MAX_HOURS = 7 * 24
# Older guidance counts as missing. A model that runs once a day may thus be half a day late.
MAX_AGE = 36 * HOUR
# A point serves stations within this distance, which covers a grid of one degree.
MAX_KM = 100
# No standard time is further than this from the sun's, in hours.
MAX_HOURS_FROM_SOLAR_TIME = 4
_LAYOUT = "guidance has the columns issued, time, hours, station and its variables"


@dataclass(frozen=True)
class Selection:
    """The rows of guidance that hold for some stations."""

    # issued, time, hours, place and the variables. A place is a number from 0.
    rows: pl.DataFrame
    # (stations,): each one's place, or -1 if the guidance has none for it.
    place_of_station: np.ndarray


@dataclass(frozen=True)
class Guidance:
    # With `issued`, `time` and `hours`. A large archive stays on disk, and only the stretches that are needed are read.
    data: pl.DataFrame | pl.LazyFrame
    variables: tuple[str, ...]
    # For a live forecast: what stands in where `data` has nothing. See `with_stand_in`.
    stand_in: pl.DataFrame | None = None

    @classmethod
    def of(cls, source: Source, step: timedelta) -> "Guidance":
        """Check a table of guidance. `step` is that of the observations."""
        columns = source.columns
        refuse_misspelled(columns)
        require(columns, ["issued", "time"], f"{_LAYOUT}. If it has them in another form, {RUN_ETL}")
        if not is_guidance(columns):
            raise DataError(f"that is a table of pmtools' own forecasts; {_LAYOUT}")
        schema = source.data.collect_schema()
        candidates = [name for name in columns if name not in _NOT_VARIABLES]
        variables = [name for name in candidates if is_numeric(name) or holds_numbers(schema[name])]
        if not variables:
            raise DataError(f"the guidance has no column of numbers; {_LAYOUT}")
        data = source.data
        if "hours" not in columns:
            data = data.with_columns(hours=step_of(distinct(data, "time"), step) / HOUR)
        return cls(data, tuple(variables))

    def select(
        self, stations: Sequence[str], places: np.ndarray, offsets: np.ndarray, first: datetime, last: datetime
    ) -> Selection:
        """The rows that were issued between two times, for stations with this lat and lon, and this `utc_offset`."""
        is_wanted = pl.col("issued").is_between(first, last) | pl.col("issued").is_null()
        # The condition on `time` changes nothing, but lets a scan of an archive skip its older files.
        is_wanted &= (pl.col("time") >= first - MAX_HOURS * HOUR) | pl.col("time").is_null()
        kept = ["issued", "time", "hours", "utc_offset", *self._place_columns, *self.variables]
        rows = _checked(
            self.data.lazy().filter(is_wanted).select(pl.selectors.by_name(kept, require_all=False)).collect()
        )
        selection = self._by_place(rows, stations, places)
        _require_one_clock(selection, stations, places, offsets)
        return selection

    def stations_named(self) -> list[str]:
        if self._place_columns != ["station"]:
            return []
        return distinct(self.data, "station").to_list()

    def _by_place(self, rows: pl.DataFrame, stations: Sequence[str], places: np.ndarray) -> Selection:
        if self._place_columns == ["station"]:
            known, place_of_station = _by_name(rows, stations)
        elif self._place_columns:
            known, place_of_station = _by_distance(rows, places)
        else:
            return Selection(rows.with_columns(place=0), np.zeros(len(stations), int))
        numbered = rows.join(known.with_row_index("place"), on=self._place_columns, maintain_order="left")
        return Selection(numbered.drop(self._place_columns), place_of_station)

    def only(self, variables: Collection[str]) -> "Guidance":
        """As if it had no others."""
        return replace(self, variables=tuple(name for name in self.variables if name in variables))

    def shifted(self, offset: timedelta) -> "Guidance":
        return replace(self, data=self.data.with_columns(pl.col("issued", "time") + offset))

    def with_stand_in(self, stations: pl.DataFrame) -> "Guidance":
        """Let what was issued since the newest readings stand in where no earlier issue has anything.

        Otherwise a download that is made just before a live forecast would never count. `stations` has each one's
        `end` of those readings, and their `age`. The stand-in is dated back by that age, so none is from after now.
        """
        if stations.is_empty():
            return self
        rows = conform(self.data.lazy().filter(pl.col("issued") > pl.lit(stations["end"].min())).collect())
        age = pl.lit(stations["age"].min())
        if self._place_columns == ["station"]:
            age = pl.col("station").replace_strict(stations["station"], stations["age"], default=age)
        return replace(self, stand_in=rows.with_columns(pl.col("issued") - age))

    @property
    def in_order_of_use(self) -> list["Guidance"]:
        return [self] if self.stand_in is None else [self, Guidance(self.stand_in, self.variables)]

    def credits(self) -> list[str]:
        if "credit" not in self.data.collect_schema():
            return []
        return distinct(self.data, "credit").to_list()

    def days_of_issue(self, stations: Sequence[str]) -> np.ndarray:
        """The days on which anything was issued for these stations."""
        rows = self.data.lazy()
        if self._place_columns == ["station"] and list(stations) != [NO_STATION]:
            rows = rows.filter(pl.col("station").is_in(list(stations)))
        return distinct(rows, pl.col("issued").dt.date()).to_numpy()

    def means(self, step: timedelta, until: datetime = datetime.max) -> dict[str, float]:
        """The mean size of each variable that had any value by that time. A total is taken over a `step`."""
        sizes = []
        for name in self.variables:
            size = pl.selectors.by_name(name).as_expr().cast(pl.Float64, strict=False).fill_nan(None).abs()
            sizes.append((size * (step / HOUR) / pl.col("hours") if name in TOTALS else size).mean())
        means = self.data.lazy().filter(pl.col("issued") <= until).select(sizes).collect().row(0, named=True)
        return {name: mean for name, mean in means.items() if mean is not None}

    @cached_property
    def _place_columns(self) -> list[str]:
        columns = self.data.collect_schema().names()
        if "station" in columns:
            return ["station"]
        return ["lat", "lon"] if {"lat", "lon"} <= set(columns) else []


def holds_numbers(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype == pl.Boolean


def _checked(rows: pl.DataFrame) -> pl.DataFrame:
    rows = conform(rows)
    rows = rows.with_columns(
        as_numbers(rows[name]) for name in rows.columns if name not in ("issued", "time", "station")
    )
    for name in ("issued", "time", "hours", "station", "lat", "lon"):
        if name in rows.columns and rows[name].has_nulls():
            raise DataError(f"some rows of the guidance have no '{name}'; fill it in, or leave those rows out")
    if not rows["hours"].is_between(0, MAX_HOURS, closed="right").all():
        raise DataError(f"the guidance's 'hours' is the length of each row's period: above 0, and at most {MAX_HOURS}")
    return rows


def _require_one_clock(selection: Selection, stations: Sequence[str], places: np.ndarray, offsets: np.ndarray) -> None:
    """Guidance in UTC would count as known hours before it was issued, or after."""
    if "utc_offset" not in selection.rows.columns:
        return
    for place, offset in selection.rows.select("place", "utc_offset").drop_nulls().unique().sort("place").iter_rows():
        from_solar_time = np.abs((offset - places[:, 1] / 15 + 12) % 24 - 12)
        differs = np.where(np.isnan(offsets), from_solar_time > MAX_HOURS_FROM_SOLAR_TIME, offsets != offset)
        if wrong := list(compress(stations, differs & (selection.place_of_station == place))):
            raise DataError(
                f"the guidance is in UTC{offset:+g}, which is not the time{at_stations(wrong)}; "
                "run it through `pmtools etl` with the stations' --zone"
            )


def _by_name(rows: pl.DataFrame, stations: Sequence[str]) -> tuple[pl.DataFrame, np.ndarray]:
    """The places that are needed, and for each station its position among them."""
    names = rows["station"].unique().sort().to_list()
    if list(stations) == [NO_STATION] and len(names) == 1:
        # A table that names no station is taken for the only one there is.
        stations = names
    needed = sorted(set(names) & set(stations))
    position = {name: number for number, name in enumerate(needed)}
    known = pl.DataFrame({"station": needed}, {"station": pl.String})
    return known, np.array([position.get(station, -1) for station in stations])


def _by_distance(rows: pl.DataFrame, places: np.ndarray) -> tuple[pl.DataFrame, np.ndarray]:
    """As `_by_name`, with the nearest point within MAX_KM for each station."""
    points = rows.select("lat", "lon").unique().sort("lat", "lon")
    has_place = ~np.isnan(places).any(axis=1)
    if points.height > 1 and not has_place.any():
        raise DataError("the guidance is by lat and lon, but the stations have none; add them with `etl --stations`")
    # A single point also serves the stations that have no coordinates.
    nearest = np.full(len(places), 0 if points.height == 1 else -1)
    coordinates = points.to_numpy()
    for number in np.flatnonzero(has_place & (points.height > 0)):
        distances = distance_km(places[number], coordinates)
        nearest[number] = distances.argmin() if distances.min() <= MAX_KM else -1
    needed = np.unique(nearest[nearest >= 0])
    return points[needed], np.where(nearest >= 0, np.searchsorted(needed, nearest), -1)
