"""Watches and warnings. Each is for one area and one day, and is sent once: new, raised, or all clear."""

import uuid
from collections.abc import Iterator, Sequence
from datetime import date, timedelta

from msgspec.structs import replace

from pmtools.report.bulletin.contents import (
    WARNING_FROM,
    WATCH_FROM,
    AirClass,
    Area,
    AreaDay,
    Bulletin,
    Change,
    Day,
    Level,
    Message,
    Reference,
    Wording,
    risk,
)
from pmtools.report.bulletin.language import Language
from pmtools.report.bulletin.phrases import Phrases

# Lower than WATCH_FROM, or a chance that hovers there would send a message every hour.
ALL_CLEAR_BELOW = 0.2
# How long a message stays in the feed after its day.
KEPT_FOR = timedelta(days=7)
NAMED_STATIONS = 10


def in_force(bulletin: Bulletin) -> list[Message]:
    """The watches and warnings that have neither ended nor been called off, by day."""
    newest = _newest(bulletin.messages).values()
    standing = [message for message in newest if message.level and message.expires > bulletin.updated]
    return sorted(standing, key=lambda message: message.date)


def _newest(messages: Sequence[Message]) -> dict[tuple[str | None, date], Message]:
    return {(message.region, message.date): message for message in messages}


def with_messages(
    bulletin: Bulletin, earlier: Sequence[Message], languages: Sequence[Language], sender: str
) -> tuple[Bulletin, list[Message]]:
    """The bulletin with the messages that it remembers, and those among them that are to be sent now."""
    kept = [message for message in earlier if message.expires + KEPT_FOR > bulletin.updated]
    phrases = [Phrases(bulletin, language) for language in languages]
    sent: list[Message] = []
    for area in bulletin.areas:
        own = [message for message in kept if message.region == area.region]
        for day, change, level, replaced in _changes(phrases[0], area, own):
            sent.append(_message(phrases, sender, area, day, change, level, replaced))
    messages = [*kept, *sent]
    levels = {key: message.level for key, message in _newest(messages).items()}
    areas = [
        replace(area, days=[replace(day, level=levels.get((area.region, day.date))) for day in area.days])
        for area in bulletin.areas
    ]
    return replace(bulletin, areas=areas, messages=messages), sent


def _changes(
    phrases: Phrases, area: Area, earlier: list[Message]
) -> Iterator[tuple[AreaDay, Change, Level | None, list[Message]]]:
    """What is to be sent for one area, each with the messages that it replaces."""
    by_date = {message.date: message for message in earlier}
    standing = {day for day, message in by_date.items() if message.level and message.expires > phrases.bulletin.updated}
    for day in area.days:
        last = by_date.get(day.date)
        replaced = [message for message in earlier if message.date == day.date and message.level]
        level = _level(risk(phrases.bulletin.classes, day.riskiest))
        if last is None or last.level is None:
            if level:
                standing.add(day.date)
                yield day, "new", level, []
        elif last.level == "watch" and level == "warning":
            yield day, "raised", level, replaced
        elif _is_clear(phrases, day, last):
            standing.discard(day.date)
            yield day, "all_clear", None, replaced

    # An episode that runs its course ends with an all clear too.
    if standing or not area.days or area.days[0].date in by_date:
        return
    today = area.days[0]
    last_day = max((day for day in by_date if day < today.date), default=None)
    if last_day and by_date[last_day].level and _is_clear(phrases, today, by_date[last_day]):
        yield today, "all_clear", None, [by_date[last_day]]


def _level(chance: float) -> Level | None:
    if chance >= WARNING_FROM:
        return "warning"
    if chance >= WATCH_FROM:
        return "watch"
    return None


def _is_clear(phrases: Phrases, day: AreaDay, warned: Message) -> bool:
    """A station that has gone silent is no sign of clean air, and nor is a forecast that has lost a pollutant."""
    if unjudged_stations(phrases, warned, day.date):
        return False
    return risk(phrases.bulletin.classes, day.riskiest) < ALL_CLEAR_BELOW


def unjudged_stations(phrases: Phrases, warned: Message, day: date) -> list[str]:
    """The stations that were warned of, and now have no forecast of that pollutant for the day."""
    unjudged = []
    for name, pollutant in warned.stations.items():
        station = phrases.stations.get(name)
        own = station.on(day) if station else None
        if own is None or pollutant not in own.pollutants:
            unjudged.append(name)
    return unjudged


def _message(
    phrases: list[Phrases],
    sender: str,
    area: Area,
    day: AreaDay,
    change: Change,
    level: Level | None,
    replaced: list[Message],
) -> Message:
    bulletin = phrases[0].bulletin
    stations = phrases[0].stations
    days = [own for name in area.stations if (own := stations[name].on(day.date))]
    days = sorted(
        (own for own in days if risk(bulletin.classes, own) >= WATCH_FROM), key=lambda own: -risk(bulletin.classes, own)
    )
    at_risk = [stations[own.station] for own in days]
    places = [(each.lat, each.lon) for each in at_risk if each.lat is not None and each.lon is not None]
    air_class = bulletin.air_class(day.worst.aqi_class)
    if level and not air_class.is_over_limit:
        # A watch is of what may come, so it gives the advice for that.
        air_class = next(each for each in bulletin.classes if each.is_over_limit)
    name = f"{sender} {area.region} {day.date} {level} {bulletin.updated}"
    return Message(
        id=str(uuid.uuid5(uuid.NAMESPACE_URL, name)),
        sender=sender,
        sent=bulletin.updated,
        change=change,
        level=level,
        region=area.region,
        date=day.date,
        onset=day.onset,
        expires=day.expires,
        health=air_class.health,
        stations={own.station: own.risk_pollutant for own in days},
        # An all clear must reach wherever the warning did.
        places=places if level else list(dict.fromkeys(place for each in replaced for place in each.places)),
        replaces=[Reference(message.sender, message.id, message.sent) for message in replaced],
        wordings=[_wording(each, area, day, level, air_class, days) for each in phrases],
    )


def _wording(
    phrases: Phrases, area: Area, day: AreaDay, level: Level | None, air_class: AirClass, at_risk: list[Day]
) -> Wording:
    # A message is read on later days too, so it never says 'tomorrow'.
    when = phrases.language.date(day.date)
    event = phrases.say(f"messages.{level or 'all_clear'}")
    worst = day.worst
    forecast = phrases.say(
        "messages.description",
        day=f"{when} {phrases.part_of_day(worst)}".strip(),
        label=phrases.rating(worst),
        amount=phrases.amount(worst.pollutant, worst.concentration),
        station=phrases.station(worst.station),
    )
    if level is None:
        description = [phrases.say("messages.cleared", day=when), forecast]
    else:
        description = [forecast, phrases.chance(day.riskiest), _stations_at_risk(phrases, area, at_risk)]
    everyone, sensitive = phrases.advice(air_class, day.riskiest.risk_pollutant)
    return Wording(
        language=phrases.language.code,
        area=phrases.area(area),
        event=event,
        headline=phrases.say("messages.headline", event=event, area=phrases.area(area), day=when),
        description="\n".join(line for line in description if line),
        instruction=f"{everyone}\n{phrases.say('page.sensitive')}: {sensitive}",
    )


def _stations_at_risk(phrases: Phrases, area: Area, at_risk: list[Day]) -> str:
    if len(area.stations) == 1:
        return ""
    names = ", ".join(phrases.station(day.station) for day in at_risk[:NAMED_STATIONS])
    if len(at_risk) > NAMED_STATIONS:
        names = phrases.say("messages.more", stations=names, count=len(at_risk) - NAMED_STATIONS)
    return phrases.say("messages.at_risk", stations=names)
