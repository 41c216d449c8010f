"""The public's page. It is one file that loads nothing else; templates/ has its markup."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cache
from pathlib import Path

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from pmtools.report.bulletin.contents import AirClass, Bulletin, Hours, Station, severity
from pmtools.report.bulletin.language import Language
from pmtools.report.bulletin.levels import in_force
from pmtools.report.bulletin.phrases import Phrases
from pmtools.report.bulletin.site import charts
from pmtools.report.colours import text_colour_on
from pmtools.report.labels import quantity
from pmtools.report.maps import markers
from pmtools.report.maps.markers import Marker, place_markers
from pmtools.report.maps.outline import Border
from pmtools.report.maps.view import View
from pmtools.table.schema import PARTICLES

OPEN_STATIONS = 3
# On a phone, a longer name needs a line of its own.
SHORT_NAME = 14
# The sources whose terms ask for a link.
_LINKS = {"Open-Meteo": "https://open-meteo.com/", "OpenAQ": "https://openaq.org/"}


@dataclass(frozen=True)
class StationMap:
    view: View
    # Each an SVG path, and whether it is filled.
    borders: list[tuple[str, bool]]
    stations: list[Station]
    markers: dict[date, list[Marker]]


def page(phrases: Phrases, borders: Sequence[Border], pages: dict[str, Language]) -> str:
    """`pages` has the file of each language."""
    bulletin = phrases.bulletin
    anchors = {station.station: f"station-{number}" for number, station in enumerate(bulletin.stations, 1)}
    warnings = in_force(bulletin)
    return _template().render(
        bulletin=bulletin,
        phrases=phrases,
        language=phrases.language,
        say=phrases.say,
        pages=pages,
        warnings=warnings,
        levels={(message.region, message.date): message.level for message in warnings},
        has_long_names=any(len(phrases.station(name)) > SHORT_NAME for name in anchors),
        advised=_advised(bulletin),
        map=_station_map(phrases, borders),
        worst_stations=_worst_stations(bulletin),
        anchors=anchors,
        credits={credit: _link(credit) for credit in bulletin.credits},
    )


@cache
def _template() -> Template:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals.update(
        markers=markers, text_colour_on=text_colour_on, charts=charts, quantity=quantity, shown_hours=_shown_hours
    )
    environment.filters["unbroken"] = _unbroken
    return environment.get_template("page.html")


def _advised(bulletin: Bulletin) -> list[tuple[AirClass, str, list[date]]]:
    """Each class and pollutant to give advice for, with its days: today's, and any worse that is still to come."""
    advised: dict[tuple[int, str], list[date]] = defaultdict(list)
    for area in bulletin.areas:
        for day in area.days:
            if day.advice_class < area.days[0].advice_class:
                continue
            # Within the limit the advice is the same for every pollutant, and so it is for all particles.
            is_own = bulletin.air_class(day.advice_class).is_over_limit and day.advice_pollutant not in PARTICLES
            advised[day.advice_class, day.advice_pollutant if is_own else PARTICLES[0]].append(day.date)
    keys = list(advised) if len(bulletin.areas) == 1 else sorted(advised, reverse=True)
    return [(bulletin.air_class(number), pollutant, advised[number, pollutant]) for number, pollutant in keys]


def _shown_hours(station: Station) -> list[Hours]:
    """Those of the pollutants that set a day's class."""
    leading = {day.pollutant for day in station.days}
    return [hours for hours in station.hours if hours.pollutant in leading] or station.hours[:1]


def _worst_stations(bulletin: Bulletin) -> list[str]:
    """Their hours stand first, and open."""
    today = [station.days[0] for station in bulletin.stations if station.days and station.hours]
    return [day.station for day in sorted(today, key=severity, reverse=True)[:OPEN_STATIONS]]


def _unbroken(text: str) -> str:
    """A line must not break between a number and its unit."""
    return re.sub(r"(?<=\d) (?=\S+/)", "\N{NO-BREAK SPACE}", text)


def _station_map(phrases: Phrases, borders: Sequence[Border]) -> StationMap | None:
    bulletin = phrases.bulletin
    stations = [station for station in bulletin.stations if station.lat is not None]
    # One dot on an empty map tells nothing.
    if len(stations) < (1 if borders else 2):
        return None
    places = np.array([(station.lat, station.lon) for station in stations])
    view = View.around(places, borders)
    names = [phrases.station(station.station) for station in stations]
    by_day = {}
    for day in bulletin.dates:
        forecasts = [station.on(day) for station in stations]
        severities = [severity(forecast) if forecast else (0, 0, 0) for forecast in forecasts]
        worst_first = sorted(range(len(stations)), key=severities.__getitem__, reverse=True)
        by_day[day] = place_markers(view, places, names, worst_first)
    paths = [(_path(view.lines(border), border.is_closed), border.is_closed) for border in borders]
    return StationMap(view, [path for path in paths if path[0]], stations, by_day)


def _path(lines: list[np.ndarray], is_closed: bool) -> str:
    ending = "Z" if is_closed else ""
    return "".join("M" + " ".join(f"{x:g},{y:g}" for x, y in line.tolist()) + ending for line in lines)


def _link(credit: str) -> str | None:
    return next((address for source, address in _LINKS.items() if credit.startswith(source)), None)
