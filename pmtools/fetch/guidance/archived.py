"""Forecasts of the past, from the two archives that say which run a value came from.

The reanalysis and the historical-forecast API are close to what happened, so they are never asked here.
"""

import math
from dataclasses import dataclass
from datetime import date, datetime, time

import polars as pl

from pmtools.errors import listing
from pmtools.fetch import clock
from pmtools.fetch.archive import UpdateTarget
from pmtools.fetch.download import Download
from pmtools.fetch.guidance.issues import DELAY, VARIABLES, WeatherModel, as_issued
from pmtools.fetch.http.errors import NotFound
from pmtools.fetch.period import UNSETTLED, Period, Window, stations_by_window
from pmtools.fetch.services import open_meteo
from pmtools.fetch.station import Station
from pmtools.fetch.tables import with_values
from pmtools.progress import log, track
from pmtools.table.time.steps import DAY, HOUR

# The runs that reach furthest ahead, in UTC.
RUN_TIMES = (time(0), time(12))
FIRST_PREVIOUS_RUN = date(2024, 1, 1)
MAX_PREVIOUS_DAYS = 7
NOT_IN_PREVIOUS_RUNS = ("blh",)
WINDOW_DAYS = 56


@dataclass
class PastForecasts:
    download: Download
    stations: list[Station]
    model: WeatherModel
    ahead: int
    archive: UpdateTarget | None
    # Whether anything was asked for. The archive may have it all.
    has_asked: bool = False

    def single_runs(self, days: list[date]) -> list[pl.DataFrame]:
        """Whole runs that started on these days of UTC."""
        now = clock.now()
        runs = [datetime.combine(day, start) for day in days for start in RUN_TIMES]
        runs = [run for run in runs if run + DELAY <= now]
        stored = self._stored_runs()
        cost = open_meteo.cost_per_place(len(self.model.variables), self.ahead / 24)
        requests = []
        for run in runs:
            is_recent = run > now - UNSETTLED
            lacking = [station for station in self.stations if is_recent or (station.id, run) not in stored]
            requests += [(run, batch) for batch in open_meteo.batches(lacking, cost)]

        parts = []
        absent = {}
        for run, batch in track(requests, "Runs", len(requests)):
            self.has_asked = True
            with self.download.attempt(f"the run of {run:%Y-%m-%d %H:%M}"):
                try:
                    parts += self._single_run(run, batch, cost)
                except NotFound as error:
                    absent[f"{run:%Y-%m-%d %H:%M}"] = error
        if absent:
            reason = next(iter(absent.values()))
            log.warning(f"no run of {listing(absent, 3)}: {reason}; --runs previous may have those days")
        return parts

    def _single_run(self, run: datetime, stations: list[Station], cost: float) -> list[pl.DataFrame]:
        names = self.model.variables
        query = {
            "hourly": ",".join(names.values()),
            "models": self.model.name,
            "run": f"{run:%Y-%m-%dT%H:%M}",
            # The last row's totals are stamped at its end.
            "forecast_hours": str(DELAY // HOUR + self.ahead + 1),
        }
        client = open_meteo.client_of(self.download)
        replies = open_meteo.ask(client, "single-runs-api", stations, query, cost, Window(run.date(), run.date()).keep)
        return [
            as_issued(open_meteo.hourly_rows(station, reply, names), station, run + DELAY, self.ahead)
            for station, reply in replies
        ]

    def _stored_runs(self) -> set[tuple[str, datetime]]:
        """The stations and starts of the runs that the archive has for every hour ahead."""
        if self.archive is None or self.archive.rows is None:
            return set()
        within_reach = self.archive.rows.filter(pl.col("time") < pl.col("issued") + self.ahead * HOUR)
        issues = within_reach.group_by("station", "issued").len().filter(pl.col("len") >= self.ahead)
        issued_at = issues.collect().partition_by("station", as_dict=True)
        stored = set()
        for station in self.stations:
            if (station.id,) in issued_at:
                issued = issued_at[station.id,]["issued"]
                offsets = station.standard_times(issued) - issued
                stored |= {(station.id, run) for run in issued - offsets - DELAY}
        return stored

    def previous_runs(self, days: list[date]) -> list[pl.DataFrame]:
        """What had been forecast one, two and more days before each hour of these days."""
        if not days:
            return []
        days_ahead = range(1, min(math.ceil((self.ahead + DELAY / HOUR) / 24), MAX_PREVIOUS_DAYS) + 1)
        last_day = days[-1]
        if last_day >= clock.now().date():
            # Runs that are out already reach into the coming days.
            last_day += days_ahead[-1] * DAY
        period = Period(days[0], last_day)
        stored = self._stored_previous_runs(days_ahead)
        days_of_station = {station: period.days(last_day, stored.get(station.id)) for station in self.stations}

        variable_count = len(self._previous_names(1)) * len(days_ahead)
        requests = []
        for window, stations in stations_by_window(days_of_station, WINDOW_DAYS).items():
            cost = open_meteo.cost_per_place(variable_count, open_meteo.utc_days(window).day_count)
            requests += [(window, batch, cost) for batch in open_meteo.batches(stations, cost)]
        parts = []
        for window, batch, cost in track(requests, "Previous runs", len(requests)):
            self.has_asked = True
            with self.download.attempt(*(station.label for station in batch)):
                parts += self._previous_runs(window, batch, days_ahead, cost)
        return parts

    def _previous_runs(
        self, window: Window, stations: list[Station], days_ahead: range, cost: float
    ) -> list[pl.DataFrame]:
        utc_days = open_meteo.utc_days(window)
        query = {
            "hourly": ",".join(name for count in days_ahead for name in self._previous_names(count).values()),
            "models": self.model.name,
            "start_date": str(utc_days.first),
            "end_date": str(utc_days.last),
        }
        client = open_meteo.client_of(self.download)
        parts = []
        for station, reply in open_meteo.ask(client, "previous-runs-api", stations, query, cost, window.keep):
            for count in days_ahead:
                rows = open_meteo.hourly_rows(station, reply, self._previous_names(count))
                rows = rows.with_columns(issued=_issued_before(count), station=pl.lit(station.id))
                # For a run that is not out yet, the service gives an older one's values.
                rows = rows.filter(window.holds_time, pl.col("issued") <= station.now())
                parts.append(with_values(rows, VARIABLES))
        return parts

    def _previous_names(self, days_before: int) -> dict[str, str]:
        return {
            ours: f"{theirs}_previous_day{days_before}"
            for ours, theirs in self.model.variables.items()
            if ours not in NOT_IN_PREVIOUS_RUNS
        }

    def _stored_previous_runs(self, days_ahead: range) -> dict[str, dict[date, int]]:
        """An hour counts as stored only if it has what was forecast on each of the days before."""
        if self.archive is None or self.archive.rows is None:
            return {}
        is_asked = pl.any_horizontal(pl.col("issued") == _issued_before(count) for count in days_ahead)
        has_all = pl.col("issued").n_unique().over("station", "time") == len(days_ahead)
        return self.archive.hours_by_day(VARIABLES, self.archive.rows.filter(is_asked).filter(has_all))


def _issued_before(days: int) -> pl.Expr:
    """The latest time at which a row's values of that many days before can have appeared.

    Each comes from a run that started at least so many days before its stamp, and a row's last stamp is its end.
    """
    return pl.col("time") + HOUR - days * DAY + DELAY
