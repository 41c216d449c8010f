"""A bulletin as a few plain lines."""

from rich.cells import cell_len

from pmtools.report.bulletin.contents import Area, Day, Level, Reading, Station
from pmtools.report.bulletin.phrases import Phrases
from pmtools.table.grid import NO_STATION

_INDENT = "  "


def as_text(phrases: Phrases, is_replay: bool = False) -> str:
    bulletin = phrases.bulletin
    is_old = is_replay or bulletin.updated > bulletin.old_after
    lines = [phrases.issued("air.old" if is_old else "air.issued")]
    for area in bulletin.areas:
        is_nameless = area.stations == [NO_STATION] and not bulletin.title
        heading = [] if is_nameless else [phrases.area(area)]
        lines += ["", *heading, *_aligned(_area_rows(phrases, area))]
    counted = {name for area in bulletin.areas for name in area.stations}
    for place in bulletin.stations:
        if place.station not in counted:
            rows = []
            for day in place.days:
                rows += _day_rows(phrases, day, level=None, risk=phrases.chance(day), is_named=False)
            lines += ["", phrases.station(place.station), *_aligned(rows)]
    lines += ["", phrases.say("page.standard", standard=phrases.standard()), phrases.pollutants()]
    if bulletin.credits:
        lines.append(f"{phrases.say('page.credits')}: {'; '.join(bulletin.credits)}")
    return "\n".join(lines) + "\n"


def _area_rows(phrases: Phrases, area: Area) -> list[tuple[str, str]]:
    """Each a heading and its text."""
    stations = [phrases.stations[name] for name in area.stations]
    is_named = len(stations) > 1
    rows = []
    if area.now:
        rows.append((phrases.when_measured(area.now), _air(phrases, area.now, is_named)))
    elif not stations[0].estimated:
        rows.append((phrases.say("dates.now"), phrases.say("air.no_reading")))
    if not area.days:
        return [*rows, (phrases.say("dates.today"), phrases.say("air.no_forecast"))]

    for day in area.days:
        rows += _day_rows(phrases, day.worst, day.level, phrases.risk(day), is_named)
    first = area.days[0]
    # The station that is missing may be the dirtiest, so the lines above must not pass for the whole area.
    if missing := [station.station for station in stations if station.on(first.date) is None]:
        rows.append((phrases.say("air.no_forecast"), phrases.listed(missing)))
    rows += _hour_rows(phrases, phrases.stations[first.worst.station], first.worst.pollutant)
    everyone, sensitive = phrases.advice(phrases.bulletin.air_class(first.advice_class), first.advice_pollutant)
    return [*rows, (phrases.say("page.everyone"), everyone), (phrases.say("page.sensitive"), sensitive)]


def _day_rows(phrases: Phrases, day: Day, level: Level | None, risk: str, is_named: bool) -> list[tuple[str, str]]:
    heading = f"{phrases.day(day.date)} {phrases.part_of_day(day)}".strip()
    rows = [(heading, _air(phrases, day, is_named))]
    parts = [phrases.say(f"messages.short_{level}").upper() if level else "", risk]
    if any(parts):
        rows.append(("", ": ".join(part for part in parts if part)))
    return rows


def _air(phrases: Phrases, rated: Day | Reading, is_named: bool) -> str:
    parts = [phrases.rating(rated), phrases.amount(rated.pollutant, rated.concentration)]
    text = ", ".join(part for part in parts if part)
    if not is_named:
        return text
    return f"{text}. {phrases.say('air.at_station', station=phrases.station(rated.station))}"


def _hour_rows(phrases: Phrases, station: Station, pollutant: str) -> list[tuple[str, str]]:
    hours = station.hours_of(pollutant)
    return phrases.best_and_worst(hours) if hours else []


def _aligned(rows: list[tuple[str, str]]) -> list[str]:
    # Thai vowel marks take no room of their own, so this is not `len`.
    width = max((cell_len(heading) for heading, _ in rows), default=0)
    return [f"{_INDENT}{heading}{' ' * (width - cell_len(heading))}  {text}" for heading, text in rows]
