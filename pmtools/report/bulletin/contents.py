"""What a bulletin says. `bulletin.json` is exactly this, and docs/bulletin.md describes it.

Times are on the wall clock of their station, and concentrations are in µg/m³.
"""

from datetime import date, datetime, timedelta
from typing import Literal

from msgspec import Struct

from pmtools.standards.definitions import Health

Level = Literal["watch", "warning"]
Change = Literal["new", "raised", "all_clear"]
# The chances of passing the limit at which each level begins.
WATCH_FROM = 0.3
WARNING_FROM = 0.5
# A morning's bulletin is old once the next morning's is overdue.
OLD_AFTER = timedelta(hours=26)


class AirClass(Struct, frozen=True):
    aqi_class: int
    label: str
    colour: str
    health: Health
    is_over_limit: bool
    # The range of the index, if the standard has one. The last class has no top.
    aqi_from: int | None
    aqi_to: int | None


class Reading(Struct, frozen=True):
    """The air now. One hour alone has no class, unless the standard rates single hours."""

    station: str
    # The end of the newest period that was measured.
    until: datetime
    # 'hour' or 'day' for one period alone, else 'recent' for the standard's mean of the last hours.
    period: Literal["hour", "day", "recent"]
    pollutant: str
    concentration: float
    aqi: int | None = None
    aqi_class: int | None = None

    @property
    def day(self) -> date:
        """The one that a daily reading is for. Its noon is in that day on any clock."""
        return (self.until - timedelta(hours=12)).date()


class Day(Struct, frozen=True):
    """A calendar day at one station, rated by its worst pollutant."""

    date: date
    station: str
    aqi: int | None
    aqi_class: int
    pollutant: str
    concentration: float
    # All that went in.
    pollutants: list[str]
    # The likeliest pollutant to pass its limit. A model without an interval gives no chance.
    risk_pollutant: str
    limit: float
    chance: float | None
    # If the forecasts cover too little of the day for the official mean: the part that they do cover.
    start: datetime | None = None
    end: datetime | None = None


class Hours(Struct, frozen=True):
    """One pollutant's hourly forecasts, with their 80% interval."""

    pollutant: str
    time: list[datetime]
    forecast: list[float]
    q10: list[float | None]
    q90: list[float | None]


class Station(Struct, frozen=True):
    station: str
    name: str
    region: str | None
    lat: float | None
    lon: float | None
    # A place without a monitor.
    estimated: bool
    now: Reading | None
    days: list[Day]
    hours: list[Hours]

    def on(self, day: date) -> Day | None:
        return next((each for each in self.days if each.date == day), None)

    def hours_of(self, pollutant: str) -> Hours | None:
        """That pollutant's, or else any that there are."""
        return max(self.hours, key=lambda hours: hours.pollutant == pollutant, default=None)


class AreaDay(Struct, frozen=True):
    date: date
    # At the station with the highest index, and at the one that is likeliest to pass a limit.
    worst: Day
    riskiest: Day
    # When the day begins and ends.
    onset: datetime
    expires: datetime
    # What the advice is for. Today it is the air now, if that is worse than the day's.
    advice_class: int
    advice_pollutant: str
    # The watch or warning in force, and the stations that it was for and that now have no forecast.
    level: Level | None = None
    silent_stations: list[str] = []


class Area(Struct, frozen=True):
    """A region, or all the stations that have none."""

    region: str | None
    stations: list[str]
    # At the worst station.
    now: Reading | None
    days: list[AreaDay]

    def on(self, day: date) -> AreaDay | None:
        return next((each for each in self.days if each.date == day), None)


class Wording(Struct, frozen=True):
    """A message in one language."""

    language: str
    area: str
    event: str
    headline: str
    description: str
    instruction: str


class Reference(Struct, frozen=True):
    """What CAP knows a message by."""

    sender: str
    id: str
    sent: datetime


class Message(Struct, frozen=True):
    """A watch, a warning or an all clear. Once sent, it never changes."""

    id: str
    sender: str
    sent: datetime
    change: Change
    # None for an all clear.
    level: Level | None
    region: str | None
    date: date
    onset: datetime
    expires: datetime
    health: Health
    # The stations at risk, each with the pollutant.
    stations: dict[str, str]
    # The latitude and longitude of those that have a place.
    places: list[tuple[float, float]]
    # The earlier messages that this one takes the place of.
    replaces: list[Reference]
    wordings: list[Wording]

    def wording(self, language: str) -> Wording:
        """In that language, or else in the first that it was sent in."""
        return next((each for each in self.wordings if each.language == language), self.wordings[0])


class Bulletin(Struct, frozen=True, kw_only=True):
    title: str
    standard: str
    standard_title: str
    # When the newest of the forecasts was made.
    issued: datetime
    # The time that the bulletin takes for now.
    updated: datetime
    old_after: datetime
    pollutants: list[str]
    particles_only: bool
    credits: list[str]
    classes: list[AirClass]
    dates: list[date]
    areas: list[Area]
    stations: list[Station]
    # The last week's, oldest first.
    messages: list[Message]

    def air_class(self, number: int) -> AirClass:
        return self.classes[number - 1]

    def stations_by_id(self) -> dict[str, Station]:
        return {station.station: station for station in self.stations}


def risk(classes: list[AirClass], day: Day) -> float:
    """The chance of passing the limit. A model that gives none is taken at its word."""
    is_over_limit = classes[day.aqi_class - 1].is_over_limit
    if day.chance is None:
        return float(is_over_limit)
    # However wide the interval, a class over the limit has at least a watch.
    return max(day.chance, WATCH_FROM) if is_over_limit else day.chance


def severity(rated: Day | Reading) -> tuple[int, int, float]:
    """For finding the worst."""
    return rated.aqi_class or 0, rated.aqi or 0, rated.concentration
