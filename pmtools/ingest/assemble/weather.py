"""Weather from other sites, joined to the stations' rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.assemble.collection import Stores
from pmtools.ingest.assemble.stations import find_places, joined, station_ids, with_places
from pmtools.ingest.assemble.time_step import batches_on_step, choose_step, usable_stores
from pmtools.ingest.marks import value_columns, with_counts, with_gaps_marked
from pmtools.ingest.options import Options
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.spelling import per_value
from pmtools.ingest.zones import SOLAR, solar_offsets
from pmtools.progress import log
from pmtools.table.measurements.resampling import COVERAGE, KEYS, TOTALS, resample
from pmtools.table.schema import FACTS, NUMERIC_FACTS, PM25_RAW, POLLUTANTS
from pmtools.table.stations.credits import joined_credits
from pmtools.table.stations.geography import distance_km
from pmtools.table.time.steps import DAY, MICROSECOND

# Weather from further away than this gets a warning.
FAR_KM = 100
# Fewer times than this do not show a site's step.
_MIN_TIMES_FOR_STEP = 3
_SHORTEST_MONTH = timedelta(days=28)
# The time of the first row that may see a period's weather.
_FIRST_KNOWN = "_first_known"


@dataclass(frozen=True)
class _Site:
    """A station, or a place that has weather."""

    station: str
    lat: float | None = None
    lon: float | None = None
    utc_offset: float | None = None

    @property
    def has_place(self) -> bool:
        return self.lat is not None and self.lon is not None


class Weather:
    """The weather of one or more sites, cleaned and in memory."""

    def __init__(self, stores: Stores, station_lists: Sequence[RawTable], options: Options) -> None:
        stores = usable_stores(stores, options)
        self.step = choose_step(stores, options)
        frame = pl.concat(batches_on_step(stores, self.step, options))
        site_ids = station_ids(stores.values())
        if len(site_ids) > 1 and "lat" not in frame.columns and station_lists:
            frame = with_places(frame, find_places(station_lists, site_ids))
        self.sites = _sites(frame)
        self._is_solar = all(provider.clock == SOLAR for store in stores.values() for provider in store.providers)
        self._credits = frame["credit"].drop_nulls().unique().sort().to_list() if "credit" in frame.columns else []
        self.frame = frame.drop(*FACTS, *POLLUTANTS, PM25_RAW, "split", strict=False)

    def join(self, frame: pl.DataFrame, step: timedelta, is_feed: bool) -> pl.DataFrame:
        """Fill in whatever the stations did not measure themselves."""
        # For speed, stations that share a site and a shift of its times are joined together.
        stations_served: dict[tuple[str, timedelta], list[str]] = {}
        for station in _sites(frame):
            site = self._site_for(station)
            shift = self._shift(station, site)
            stations_served.setdefault((site.station, shift), []).append(station.station)

        keys_of_station = {
            name: keys for (name,), keys in frame.select(KEYS).partition_by("station", as_dict=True).items()
        }
        pieces = []
        for (site_id, shift), stations in stations_served.items():
            keys = pl.concat(keys_of_station[station] for station in stations).sort("time")
            pieces.append(self._weather_at(keys, site_id, shift, step, is_feed))
        weather = pl.concat(pieces, how="diagonal")

        value_count = weather.drop(KEYS).count().sum_horizontal().item()
        if len(frame) and value_count == 0:
            log.warning("the weather covers none of the stations' times; check its dates")
        if is_feed:
            frame = with_gaps_marked(frame, [name for name in value_columns(weather) if name in frame.columns])
        return self._with_credit(joined(frame, weather, KEYS, prefer_other=False))

    def _with_credit(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The weather's source may ask for credit wherever its values are shown."""
        if not self._credits:
            return frame
        own = frame.get_column("credit", default=pl.repeat("", len(frame), eager=True)).fill_null("")
        return frame.with_columns(credit=per_value(own, lambda credit: joined_credits(credit, *self._credits)))

    def _site_for(self, station: _Site) -> _Site:
        """The only site, else the one with the station's own name, else the nearest."""
        if len(self.sites) == 1:
            return self.sites[0]
        for site in self.sites:
            if site.station == station.station:
                return site

        placed = [site for site in self.sites if site.has_place]
        if not placed or not station.has_place:
            lacking = f"station '{station.station}'" if placed else "the weather sites"
            raise DataError(f"the nearest weather cannot be found without the place of {lacking}; add --stations FILE")
        places = np.array([[site.lat, site.lon] for site in placed])
        distances = distance_km(np.array([station.lat, station.lon]), places)
        nearest = placed[int(distances.argmin())]
        text = f"station '{station.station}' takes its weather from '{nearest.station}', {distances.min():,.0f} km away"
        if distances.min() > FAR_KM:
            log.warning(f"{text}; check both places")
        else:
            log.debug(text)
        return nearest

    def _shift(self, station: _Site, site: _Site) -> timedelta:
        """What turns the site's times into the station's. Days are not shifted."""
        if self.step >= DAY:
            return timedelta()
        if station.utc_offset is None and site.utc_offset == 0 and not self._is_solar_at_greenwich(site):
            raise DataError("the weather is in UTC and the stations' zone is not known; add --zone")
        if station.utc_offset is None or site.utc_offset is None:
            return timedelta()
        return timedelta(hours=station.utc_offset - site.utc_offset)

    def _is_solar_at_greenwich(self, site: _Site) -> bool:
        """Solar time stands in for a zone that is not known, even where it happens to be UTC."""
        return self._is_solar and site.lon is not None and solar_offsets(pl.Series([site.lon]))[0] == 0

    def _weather_at(
        self, keys: pl.DataFrame, site_id: str, shift: timedelta, step: timedelta, is_feed: bool
    ) -> pl.DataFrame:
        """One site's weather for rows with this step. Weather is known only once its period has ended."""
        time = pl.col("time")
        rows = self.frame.filter(station=site_id).with_columns(time + shift)
        site_step = self._step_of_site(rows["time"])
        if site_step > step:
            return _with_coarser_weather(keys, step, rows.drop("station"), site_step)
        if site_step < step:
            # Weather that straddles two periods counts in the one in which it ends.
            last_instants = rows.with_columns(time + (site_step - MICROSECOND))
            means = resample(last_instants, step, pl.lit(COVERAGE * (step / site_step)))
            if is_feed:
                starts = last_instants.with_columns(time.dt.truncate(site_step))
                means = with_counts(means, starts, site_step, step)
            rows = means
        return keys.join_asof(rows.drop("station"), on="time", tolerance=step - MICROSECOND)

    def _step_of_site(self, times: pl.Series) -> timedelta:
        """One site may report less often than the others, and a short file's step is taken for hours with gaps."""
        if len(times) < _MIN_TIMES_FOR_STEP:
            return self.step
        intervals = np.diff(times.dt.epoch("us").to_numpy())
        if int(intervals.min()) * MICROSECOND >= _SHORTEST_MONTH:
            raise DataError("the weather has a row only every month or more; give daily or finer weather")
        return max(self.step, int(np.gcd.reduce(intervals)) * MICROSECOND)


def _with_coarser_weather(
    keys: pl.DataFrame, step: timedelta, weather: pl.DataFrame, weather_step: timedelta
) -> pl.DataFrame:
    """Each row gets the last period that has ended by the row's own end. A total is counted once, and then is 0."""
    weather = weather.with_columns(pl.col("time") + (weather_step - step))
    weather = weather.with_columns(pl.col("time").alias(_FIRST_KNOWN))
    rows = keys.join_asof(weather, on="time", tolerance=weather_step - MICROSECOND)
    is_first_row = pl.col("time") - pl.col(_FIRST_KNOWN) < step
    totals = [pl.col(name) * is_first_row for name in TOTALS if name in rows.columns]
    return rows.with_columns(totals).drop(_FIRST_KNOWN)


def _sites(frame: pl.DataFrame) -> list[_Site]:
    facts = [name for name in NUMERIC_FACTS if name in frame.columns]
    last_rows = frame.group_by("station", maintain_order=True).agg(pl.col(facts).last())
    return [_Site(**row) for row in last_rows.iter_rows(named=True)]
