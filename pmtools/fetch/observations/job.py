"""What is asked of every source, and the rows that have come."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date

import polars as pl

from pmtools.fetch.archive import UpdateTarget
from pmtools.fetch.download import Download
from pmtools.fetch.gaps import days_with_values, empty_days
from pmtools.fetch.period import Period, StoredHours
from pmtools.fetch.station import Station
from pmtools.fetch.tables import with_values
from pmtools.table.time.steps import HOUR


@dataclass
class Job:
    download: Download
    period: Period
    variables: list[str]
    archive: UpdateTarget | None
    keep_flagged: bool
    # What has come, in standard time and with the stations' facts.
    parts: list[pl.DataFrame] = field(default_factory=list)
    # The labels of the stations that had days to ask for, and of those that had readings.
    asked: dict[str, None] = field(default_factory=dict)
    answered: set[str] = field(default_factory=set)
    _stored: dict[tuple[str, ...], dict[str, dict[date, int]]] = field(default_factory=dict)
    # The days that were asked for, by variables and station.
    _days: dict[tuple[str, ...], dict[Station, list[date]]] = field(default_factory=dict)

    def days(self, station: Station, variables: Sequence[str]) -> list[date]:
        key = tuple(variables)
        days = self.period.days(station.today(), self._stored_hours(station, key))
        if days:
            self.asked[station.label] = None
            self._days.setdefault(key, {})[station] = days
        return days

    def _stored_hours(self, station: Station, variables: tuple[str, ...]) -> StoredHours | None:
        if self.archive is None:
            return None
        if variables not in self._stored:
            self._stored[variables] = self.archive.hours_by_day(variables)
        return self._stored[variables].get(station.id, {})

    def gaps(self, rows: pl.DataFrame) -> dict[str, set[date]]:
        """The days that came empty, by the label of each station that had no failure to explain them."""
        gaps: dict[str, set[date]] = {}
        for variables, days_of_station in self._days.items():
            received = days_with_values(rows, variables)
            for station, days in days_of_station.items():
                if not self.download.has_failure_at(station):
                    stored = self._stored_hours(station, variables)
                    empty = empty_days(days, received.get(station.id, ()), stored, self.period)
                    gaps.setdefault(station.label, set()).update(empty)
        return gaps

    def add(self, station: Station, rows: pl.DataFrame) -> None:
        """An hour that is not over has only some of its readings."""
        rows = with_values(rows, self.variables).filter(pl.col("time") + HOUR <= station.now())
        if not rows.is_empty():
            self.parts.append(station.with_facts(rows))
            self.answered.add(station.label)
