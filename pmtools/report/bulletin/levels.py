"""When a watch or a warning is sent. Each is for one area and one day: new, raised, or all clear."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import get_args

from pmtools.report.bulletin.contents import (
    WARNING_FROM,
    WATCH_FROM,
    AirClass,
    Area,
    AreaDay,
    Bulletin,
    Change,
    Level,
    Message,
    Station,
    risk,
)
from pmtools.standards.definitions import Health

# Lower than WATCH_FROM, or a chance that hovers there would send a message every hour.
ALL_CLEAR_BELOW = 0.2
_HEALTH_RANKS = {health: rank for rank, health in enumerate(get_args(Health))}


@dataclass(frozen=True)
class Decision:
    """A message that is to be sent."""

    day: AreaDay
    change: Change
    level: Level | None
    # The class whose advice it gives.
    air_class: AirClass
    replaced: Sequence[Message] = ()


def newest_messages(messages: Sequence[Message]) -> dict[tuple[str | None, date], Message]:
    """By region and day."""
    return {(message.region, message.date): message for message in messages}


def in_force(bulletin: Bulletin) -> list[Message]:
    """The watches and warnings that have neither ended nor been called off, by day."""
    regions = {area.region for area in bulletin.areas}
    stations = bulletin.stations_by_id()
    standing = []
    for message in newest_messages(bulletin.messages).values():
        # Once the regions are drawn anew, the new ones' messages speak for the same stations.
        is_taken_over = message.region not in regions and not unjudged_stations(stations, message, message.date)
        if message.level and message.expires > bulletin.updated and not is_taken_over:
            standing.append(message)
    return sorted(standing, key=lambda message: message.date)


def unjudged_stations(stations: Mapping[str, Station], warned: Message, day: date) -> list[str]:
    """The stations that were warned of, and now have no forecast of that pollutant for the day."""
    unjudged = []
    for name, pollutant in warned.stations.items():
        own = stations[name].on(day) if name in stations else None
        if own is None or pollutant not in own.pollutants:
            unjudged.append(name)
    return unjudged


def decide(bulletin: Bulletin, area: Area, earlier: Sequence[Message]) -> Iterator[Decision]:
    """What is to be sent for one area, after its own `earlier` messages."""
    last_by_date = {message.date: message for message in earlier}
    standing = {day for day, last in last_by_date.items() if last.level and last.expires > bulletin.updated}
    for day in area.days:
        last = last_by_date.get(day.date)
        replaced = [message for message in earlier if message.date == day.date and message.level]
        level = _level(risk(bulletin.classes, day.riskiest))
        forecast_class = bulletin.air_class(day.worst.aqi_class)
        warned_class = _class_warned_of(bulletin, forecast_class)
        if last is None or last.level is None:
            if level:
                standing.add(day.date)
                yield Decision(day, "new", level, warned_class)
        elif level == "warning" and _is_graver(warned_class, last):
            yield Decision(day, "raised", level, warned_class, replaced)
        elif _is_clear(bulletin, day, last):
            standing.discard(day.date)
            yield Decision(day, "all_clear", None, forecast_class, replaced)

    # An episode that runs its course ends with an all clear too.
    if standing or not area.days or area.days[0].date in last_by_date:
        return
    today = area.days[0]
    last_day = max((day for day in last_by_date if day < today.date), default=None)
    if last_day and last_by_date[last_day].level and _is_clear(bulletin, today, last_by_date[last_day]):
        yield Decision(today, "all_clear", None, bulletin.air_class(today.worst.aqi_class), [last_by_date[last_day]])


def _level(chance: float) -> Level | None:
    if chance >= WARNING_FROM:
        return "warning"
    if chance >= WATCH_FROM:
        return "watch"
    return None


def _class_warned_of(bulletin: Bulletin, forecast_class: AirClass) -> AirClass:
    """A watch is of what may come, so it gives the advice for that."""
    if forecast_class.is_over_limit:
        return forecast_class
    return next(each for each in bulletin.classes if each.is_over_limit)


def _is_graver(warned_class: AirClass, last: Message) -> bool:
    """Whether a warning says more than the last message did. 'Take more breaks' must not stand on a hazardous day."""
    return last.level == "watch" or _HEALTH_RANKS[warned_class.health] > _HEALTH_RANKS[last.health]


def _is_clear(bulletin: Bulletin, day: AreaDay, warned: Message) -> bool:
    """A station that has gone silent is no sign of clean air, and nor is a forecast that has lost a pollutant."""
    if risk(bulletin.classes, day.riskiest) >= ALL_CLEAR_BELOW:
        return False
    return not unjudged_stations(bulletin.stations_by_id(), warned, day.date)
