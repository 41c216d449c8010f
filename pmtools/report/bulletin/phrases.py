"""A bulletin's facts in words. The text, the page and the messages all take theirs from here."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

import numpy as np

from pmtools.errors import DataError
from pmtools.report.bulletin.contents import AirClass, Area, AreaDay, Bulletin, Day, Hours, Reading, Station
from pmtools.report.bulletin.language import Language
from pmtools.report.bulletin.making.stations import without_unprintable
from pmtools.report.labels import quantity
from pmtools.table.schema import PARTICLES
from pmtools.table.time.steps import DAY, HOUR

# The cleanest and the worst hours are runs of this many, within the next day.
RUN_HOURS = 3
NAMED_STATIONS = 10
_RELATIVE_DAYS = {-1: "dates.yesterday", 0: "dates.today", 1: "dates.tomorrow"}


@dataclass(frozen=True)
class Phrases:
    bulletin: Bulletin
    language: Language

    def say(self, key: str, **values: object) -> str:
        return self.language.say(key, **values)

    @cached_property
    def stations(self) -> dict[str, Station]:
        return self.bulletin.stations_by_id()

    @cached_property
    def labels(self) -> list[str]:
        by_english = [self.language.words.get(f"classes.{each.label}", each.label) for each in self.bulletin.classes]
        labels: list[str] = self.language.of_standard(self.bulletin.standard, "labels", by_english)
        if len(labels) != len(by_english):
            raise DataError(f"{self.bulletin.standard} has {len(by_english)} classes, but {len(labels)} `labels`")
        return labels

    @cached_property
    def index_name(self) -> str:
        return str(self.language.of_standard(self.bulletin.standard, "index", self.say("air.index")))

    def title(self) -> str:
        if self.bulletin.title:
            return self.bulletin.title
        stations = self.bulletin.stations
        if len(stations) == 1 and stations[0].name:
            return self.station(stations[0].station)
        return self.say("air.title")

    def standard(self) -> str:
        return str(self.language.of_standard(self.bulletin.standard, "title", self.bulletin.standard_title))

    def issued(self, key: str = "air.issued") -> str:
        return self.say(key, moment=self.language.moment(self.bulletin.issued))

    def pollutants(self) -> str:
        key = "air.particles_only" if self.bulletin.particles_only else "air.pollutants"
        return self.say(key, pollutants=", ".join(map(quantity, self.bulletin.pollutants)))

    def area(self, area: Area) -> str:
        if area.region:
            return area.region
        if len(self.bulletin.areas) > 1:
            return self.say("air.other_stations")
        if len(area.stations) == 1 and not self.bulletin.title:
            return self.station(area.stations[0])
        return self.bulletin.title or self.say("air.whole_area")

    def station(self, station: str) -> str:
        found = self.stations.get(station)
        if found is None:
            return without_unprintable(station)
        if found.estimated:
            return f"{found.name} ({self.say('air.estimate')})"
        if found.name == station and station[:1].isdigit():
            # 'Highest at 12' would read as a time.
            return self.say("air.numbered_station", station=station)
        return found.name or self.bulletin.title or self.say("air.this_station")

    def listed(self, stations: list[str]) -> str:
        names = ", ".join(map(self.station, stations[:NAMED_STATIONS]))
        if len(stations) <= NAMED_STATIONS:
            return names
        return self.say("messages.more", stations=names, count=len(stations) - NAMED_STATIONS)

    def day(self, day: date, short: bool = False) -> str:
        """'Today', or a weekday."""
        days_ahead = (day - self.bulletin.updated.date()).days
        if days_ahead in _RELATIVE_DAYS:
            return self.say(_RELATIVE_DAYS[days_ahead])
        return self.weekday(day, short)

    def weekday(self, day: date, short: bool = False) -> str:
        weekday = self.language.weekday(day, short)
        return weekday[:1].upper() + weekday[1:]

    def part_of_day(self, day: Day) -> str:
        """Empty for a whole day."""
        if day.start is None or day.end is None:
            return ""
        bounds = []
        if day.start.date() == day.date and day.start.hour > 1:
            bounds.append(self.say("dates.from", time=self.language.time(day.start)))
        if day.end.date() == day.date or not bounds:
            bounds.append(self.say("dates.until", time=self.language.time(day.end)))
        return " ".join(bounds)

    def when_measured(self, reading: Reading) -> str:
        if reading.period == "day":
            return self.day(reading.day)
        return f"{self.say('dates.now')} ({self.language.time(reading.until)})"

    def label(self, rated: Day | Reading | AirClass) -> str:
        return self.labels[rated.aqi_class - 1] if rated.aqi_class else ""

    def index(self, rated: Day | Reading) -> str:
        """The index, or the class's number where the standard has none."""
        if rated.aqi_class is None:
            return ""
        lowest = self.bulletin.air_class(rated.aqi_class).aqi_from
        if lowest is None:
            return str(rated.aqi_class)
        # Some standards give no number, or always the same one, in their last class.
        is_open_ended = rated.aqi_class == len(self.bulletin.classes) and rated.aqi in (None, lowest)
        return f"{lowest}+" if is_open_ended else str(rated.aqi)

    def index_text(self, rated: Day | Reading) -> str:
        """'AQI 78', or nothing where there is no index."""
        if rated.aqi_class is None or self.bulletin.classes[0].aqi_from is None:
            return ""
        return f"{self.index_name} {self.index(rated)}"

    def rating(self, rated: Day | Reading) -> str:
        """'Moderate (AQI 78)'."""
        index = self.index_text(rated)
        return f"{self.label(rated)} ({index})" if index else self.label(rated)

    def amount(self, pollutant: str, concentration: float) -> str:
        number = self.language.number(concentration, decimals=1 if concentration < 100 else 0)
        return self.say("air.amount", pollutant=quantity(pollutant), concentration=number)

    def chance(self, day: Day) -> str:
        """Empty for a model that gives none."""
        if day.chance is None:
            return ""
        # No forecast is certain.
        percent = "<1%" if day.chance < 0.01 else f"{min(day.chance, 0.99):.0%}"
        limit = self.language.number(day.limit, decimals=0 if day.limit >= 100 or day.limit.is_integer() else 1)
        return self.say("air.chance", chance=percent, pollutant=quantity(day.risk_pollutant), limit=limit)

    def risk(self, day: AreaDay) -> str:
        """What stands beside an area's watch or warning."""
        if day.silent_stations:
            return self.say("messages.silent", stations=self.listed(day.silent_stations))
        return self.chance(day.riskiest)

    def advice(self, air_class: AirClass, pollutant: str) -> tuple[str, str]:
        """For everyone, and for sensitive people."""
        everyone = self.say(f"advice.{air_class.health}.everyone")
        sensitive = self.say(f"advice.{air_class.health}.sensitive")
        if not air_class.is_over_limit:
            return everyone, sensitive
        kind = "particles" if pollutant in PARTICLES else "gases"
        tip = self.say("tips.o3" if pollutant == "o3" else f"tips.{kind}")
        if air_class.health == "sensitive":
            return everyone, f"{sensitive} {tip}"
        return f"{everyone} {tip}", sensitive

    def best_and_worst(self, hours: Hours) -> list[tuple[str, str]]:
        """The cleanest and the worst hours of the next day, each as a heading and a text. Level air has neither."""
        times = [time for time in hours.time if time < hours.time[0] + DAY]
        # A model may have horizons with gaps between them.
        has_every_hour = times[-1] - times[0] == (len(times) - 1) * HOUR
        run = RUN_HOURS if has_every_hour and len(times) >= 2 * RUN_HOURS else 1
        means = np.convolve(hours.forecast[: len(times)], np.ones(run) / run, mode="valid")
        if np.ptp(means) < 0.1:
            return []
        extremes = []
        for key, first in (("air.cleanest", int(means.argmin())), ("air.worst", int(means.argmax()))):
            span = self._span(times[first], times[first + run - 1] + HOUR)
            extremes.append((self.say(key), f"{span}, {self.amount(hours.pollutant, means[first])}"))
        return extremes

    def _span(self, start: datetime, end: datetime) -> str:
        times = {"start": self.language.time(start), "end": self.language.time(end)}
        return self.say("dates.span", day=self.language.weekday(start), **times)
