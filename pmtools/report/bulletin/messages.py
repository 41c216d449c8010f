"""Put the watches, warnings and all clears into words, and into the bulletin."""

import uuid
from collections.abc import Sequence
from datetime import timedelta

from msgspec.structs import replace

from pmtools.report.bulletin.contents import WATCH_FROM, Area, AreaDay, Bulletin, Day, Message, Reference, Wording, risk
from pmtools.report.bulletin.language import Language
from pmtools.report.bulletin.levels import Decision, decide, newest_messages, unjudged_stations
from pmtools.report.bulletin.phrases import Phrases

# How long a message stays in the feed after its day.
KEPT_FOR = timedelta(days=7)


def with_messages(
    bulletin: Bulletin, earlier: Sequence[Message], languages: Sequence[Language], sender: str
) -> tuple[Bulletin, list[Message]]:
    """The bulletin with the messages that it remembers, and those among them that are to be sent now."""
    kept = [message for message in earlier if message.expires + KEPT_FOR > bulletin.updated]
    phrases = [Phrases(bulletin, language) for language in languages]
    sent = []
    for area in bulletin.areas:
        own = [message for message in kept if message.region == area.region]
        sent += [_message(phrases, sender, area, decision) for decision in decide(bulletin, area, own)]
    messages = [*kept, *sent]
    newest = newest_messages(messages)
    areas = []
    for area in bulletin.areas:
        days = [_with_level(phrases[0], day, newest.get((area.region, day.date))) for day in area.days]
        areas.append(replace(area, days=days))
    return replace(bulletin, areas=areas, messages=messages), sent


def _with_level(phrases: Phrases, day: AreaDay, message: Message | None) -> AreaDay:
    """While a station that was warned of is silent, the others' clean air must not soften the advice."""
    if message is None or message.level is None:
        return day
    silent = unjudged_stations(phrases.stations, message, day.date)
    day = replace(day, level=message.level, silent_stations=silent)
    warned = [each.aqi_class for each in phrases.bulletin.classes if each.health == message.health]
    if silent and warned and warned[0] > day.advice_class:
        return replace(day, advice_class=warned[0], advice_pollutant=message.stations[silent[0]])
    return day


def _message(phrases: list[Phrases], sender: str, area: Area, decision: Decision) -> Message:
    bulletin = phrases[0].bulletin
    stations = [phrases[0].stations[name] for name in area.stations]
    day = decision.day
    own_days = [own for station in stations if (own := station.on(day.date))]
    at_risk = [own for own in own_days if risk(bulletin.classes, own) >= WATCH_FROM]
    at_risk.sort(key=lambda own: risk(bulletin.classes, own), reverse=True)
    pollutants = {own.station: own.risk_pollutant for own in at_risk}
    places = []
    for station in stations:
        if station.station in pollutants and station.lat is not None and station.lon is not None:
            places.append((station.lat, station.lon))
    if decision.level is None:
        # An all clear must reach wherever the warning did.
        places = list(dict.fromkeys(place for message in decision.replaced for place in message.places))

    health = decision.air_class.health
    name = f"{sender} {area.region} {day.date} {decision.level} {health} {bulletin.updated}"
    return Message(
        id=str(uuid.uuid5(uuid.NAMESPACE_URL, name)),
        sender=sender,
        sent=bulletin.updated,
        change=decision.change,
        level=decision.level,
        region=area.region,
        date=day.date,
        onset=day.onset,
        expires=day.expires,
        health=health,
        stations=pollutants,
        places=places,
        replaces=[Reference(message.sender, message.id, message.sent) for message in decision.replaced],
        wordings=[_wording(each, area, decision, at_risk) for each in phrases],
    )


def _wording(phrases: Phrases, area: Area, decision: Decision, at_risk: list[Day]) -> Wording:
    day = decision.day
    # A message is read on later days too, so it never says 'tomorrow'.
    when = phrases.language.date(day.date)
    event = phrases.say(f"messages.{decision.level or 'all_clear'}")
    forecast = phrases.say(
        "messages.description",
        day=f"{when} {phrases.part_of_day(day.worst)}".strip(),
        label=phrases.rating(day.worst),
        amount=phrases.amount(day.worst.pollutant, day.worst.concentration),
        station=phrases.station(day.worst.station),
    )
    if decision.level is None:
        description = [phrases.say("messages.cleared", day=when), forecast]
    else:
        description = [forecast, phrases.chance(day.riskiest)]
        if len(area.stations) > 1:
            description.append(
                phrases.say("messages.at_risk", stations=phrases.listed([own.station for own in at_risk]))
            )
    everyone, sensitive = phrases.advice(decision.air_class, day.riskiest.risk_pollutant)
    return Wording(
        language=phrases.language.code,
        area=phrases.area(area),
        event=event,
        headline=phrases.say("messages.headline", event=event, area=phrases.area(area), day=when),
        description="\n".join(line for line in description if line),
        instruction=f"{everyone}\n{phrases.say('page.sensitive')}: {sensitive}",
    )
