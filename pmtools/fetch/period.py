"""Which days to ask for, and in how many requests."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from itertools import groupby

import polars as pl

from pmtools.errors import UsageError
from pmtools.fetch import clock
from pmtools.fetch.http.journal import Keep
from pmtools.fetch.station import Station
from pmtools.flags import check_whole_number
from pmtools.table.measurements.resampling import COVERAGE
from pmtools.table.time.steps import DAY

DEFAULT_DAYS = 30
# A new archive starts with about all that Air4Thai keeps.
FIRST_UPDATE_DAYS = 90
# Readings arrive late and are corrected, so the last days are asked for again.
UNSETTLED = 3 * DAY
# Open-Meteo's reanalysis begins here, and no service has anything older.
FIRST_DAY = date(1940, 1, 1)
_MAX_DAYS = 30_000

# How many hours an archive has of each day.
StoredHours = Mapping[date, int]


@dataclass(frozen=True, order=True)
class Window:
    """The days of one request. Both ends belong to it."""

    first: date
    last: date

    @property
    def start(self) -> datetime:
        return datetime.combine(self.first, time())

    @property
    def end(self) -> datetime:
        return datetime.combine(self.last + DAY, time())

    @property
    def day_count(self) -> int:
        return (self.end - self.start).days

    @property
    def days(self) -> list[date]:
        return [self.first + number * DAY for number in range(self.day_count)]

    @property
    def holds_time(self) -> pl.Expr:
        return pl.col("time").is_between(self.start, self.end, closed="left")

    @property
    def keep(self) -> Keep:
        return Keep.LONG if self.end < clock.now() - UNSETTLED else Keep.BRIEFLY

    def halves(self) -> tuple["Window", "Window"]:
        middle = self.first + self.day_count // 2 * DAY
        return Window(self.first, middle - DAY), Window(middle, self.last)


@dataclass(frozen=True)
class Period:
    """What --from, --until and --days ask for."""

    first: date | None = None
    last: date | None = None
    day_count: int | None = None

    @classmethod
    def of(cls, since: str | date | None, until: str | date | None, days: int | None) -> "Period":
        first = _as_day("--from", since)
        last = _as_day("--until", until)
        if days is not None:
            check_whole_number("--days", days, 1, _MAX_DAYS)
        if first and days:
            raise UsageError("choose one of --from and --days")
        if first and last and first > last:
            raise UsageError(f"--from {first} is after --until {last}")
        if first and first > clock.now().date() + DAY:
            raise UsageError(f"--from {first} is in the future")
        return cls(first, last, days)

    @property
    def is_given(self) -> bool:
        return self != Period()

    def days(self, today: date, stored: StoredHours | None = None) -> list[date]:
        """The days to ask for. With an archive, those are the ones that it lacks, and its last ones again."""
        last = min(self.last or today, today)
        asked = Window(max(self._first_day(last, today, stored), FIRST_DAY), last).days
        if not stored:
            return asked
        again_from = max(stored) - UNSETTLED
        return [day for day in asked if day >= again_from or stored.get(day, 0) < COVERAGE * 24]

    def _first_day(self, last: date, today: date, stored: StoredHours | None) -> date:
        if self.first:
            return self.first
        if self.day_count:
            day_count = self.day_count
        elif stored:
            return min(max(stored), today) - UNSETTLED
        else:
            day_count = DEFAULT_DAYS if stored is None else FIRST_UPDATE_DAYS
        # Today is not over, so it comes on top.
        last_whole_day = min(last, today - DAY)
        return last_whole_day - (day_count - 1) * DAY


def windows(days: Iterable[date], longest: int) -> list[Window]:
    """Windows that cover the days. Their limits are fixed in the calendar, so a later run asks for the same ones."""
    groups = (list(group) for _, group in groupby(sorted(days), lambda day: day.toordinal() // longest))
    return [Window(group[0], group[-1]) for group in groups]


def stations_by_window(days: Mapping[Station, list[date]], longest: int) -> dict[Window, list[Station]]:
    """The stations that can share each request, oldest window first."""
    by_window: dict[Window, list[Station]] = {}
    for station, of_station in days.items():
        for window in windows(of_station, longest):
            by_window.setdefault(window, []).append(station)
    return dict(sorted(by_window.items()))


def in_batches(stations: list[Station], size: int) -> list[list[Station]]:
    return [stations[start : start + size] for start in range(0, len(stations), size)]


def _as_day(flag: str, value: str | date | None) -> date | None:
    if value is None:
        return None
    try:
        day = date.fromisoformat(str(value).strip())
    except ValueError:
        raise UsageError(f"{flag} takes a day such as 2025-03-01, not '{value}'") from None
    if day < FIRST_DAY:
        raise UsageError(f"{flag} takes a day from {FIRST_DAY.year} on, not '{value}'")
    return day
