"""The bulletin for other programs: GeoJSON (RFC 7946), Atom (RFC 4287) and the Common Alerting Protocol 1.2."""

import uuid
from datetime import datetime
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from pmtools.report.bulletin.contents import Message, Station, Wording
from pmtools.report.bulletin.phrases import Phrases
from pmtools.report.bulletin.site.folder import FEED, MESSAGES
from pmtools.report.bulletin.text import as_text

# A message's area is a circle of this radius around each station at risk.
STATION_RADIUS_KM = 10
_MESSAGE_TYPES = {"new": "Alert", "raised": "Update", "all_clear": "Cancel"}
_SEVERITIES = {"sensitive": "Moderate", "unhealthy": "Severe", "very_unhealthy": "Severe", "hazardous": "Extreme"}
# CAP's Likely is a chance above about a half.
_CERTAINTIES = {"warning": "Likely", "watch": "Possible", None: "Unlikely"}


def geojson(phrases: Phrases) -> dict[str, Any]:
    features = [_feature(phrases, station) for station in phrases.bulletin.stations]
    return {"type": "FeatureCollection", "features": features}


def _feature(phrases: Phrases, station: Station) -> dict[str, Any]:
    """Today's class is among the plain properties, which a GIS can colour by."""
    bulletin = phrases.bulletin
    today = station.on(bulletin.updated.date())
    properties = {
        "station": station.station,
        "name": station.name,
        "region": station.region,
        "estimated": station.estimated,
        "issued": bulletin.issued,
        "date": bulletin.updated.date(),
        "aqi": today and today.aqi,
        "aqi_class": today and today.aqi_class,
        "aqi_label": today and phrases.label(today),
        "aqi_colour": today and bulletin.air_class(today.aqi_class).colour,
        "aqi_pollutant": today and today.pollutant,
        "now": station.now,
        "days": station.days,
    }
    point = None if station.lat is None else {"type": "Point", "coordinates": [station.lon, station.lat]}
    return {"type": "Feature", "id": station.station, "geometry": point, "properties": properties}


def atom(phrases: Phrases, sender: str, address: str) -> bytes:
    """The day's outlook, which later runs on that day update, and then each message, newest first."""
    bulletin = phrases.bulletin
    code = phrases.language.code
    feed = Element("feed", {"xmlns": "http://www.w3.org/2005/Atom", "xml:lang": code})
    _add(feed, id=_urn(sender), title=phrases.title(), updated=_stamp(bulletin.updated))
    _add(SubElement(feed, "author"), name=phrases.title())
    if bulletin.credits:
        _add(feed, rights="; ".join(bulletin.credits))
    SubElement(feed, "link", rel="self", href=address + FEED)
    SubElement(feed, "link", rel="alternate", href=address + "index.html")

    today = bulletin.updated.date()
    outlook = SubElement(feed, "entry")
    title = f"{phrases.title()}: {phrases.language.date(today)}"
    _add(outlook, id=_urn(f"{sender} {today}"), title=title, updated=_stamp(bulletin.updated))
    _add(outlook, content=as_text(phrases))
    SubElement(outlook, "link", rel="alternate", href=address + "index.html")
    for message in reversed(bulletin.messages):
        wording = message.wording(code)
        entry = SubElement(feed, "entry")
        _add(entry, id=f"urn:uuid:{message.id}", title=wording.headline, updated=_stamp(message.sent))
        _add(entry, content=f"{wording.description}\n{wording.instruction}")
        SubElement(entry, "category", term=message.level or "all_clear")
        SubElement(entry, "link", rel="alternate", type="application/cap+xml", href=address + cap_file(message))
    return _document(feed)


def cap_file(message: Message) -> str:
    return f"{MESSAGES}/{message.id}.xml"


def cap(message: Message, address: str) -> bytes:
    """The schema fixes the order of the elements."""
    alert = Element("alert", xmlns="urn:oasis:names:tc:emergency:cap:1.2")
    _add(alert, identifier=message.id, sender=message.sender, sent=_stamp(message.sent), status="Actual")
    _add(alert, msgType=_MESSAGE_TYPES[message.change], scope="Public")
    if message.replaces:
        _add(alert, references=" ".join(f"{each.sender},{each.id},{_stamp(each.sent)}" for each in message.replaces))
    for wording in message.wordings:
        _add_info(SubElement(alert, "info"), message, wording, address)
    return _document(alert)


def _add_info(info: Element, message: Message, wording: Wording, address: str) -> None:
    _add(info, language=wording.language, category="Health")
    _add(info, category="Env", event=wording.event)
    if message.level is None:
        _add(info, responseType="AllClear", urgency="Past", severity="Minor")
    else:
        urgency = "Expected" if message.onset <= message.sent else "Future"
        _add(info, responseType="Execute", urgency=urgency, severity=_SEVERITIES.get(message.health, "Moderate"))
    _add(info, certainty=_CERTAINTIES[message.level], onset=_stamp(message.onset), expires=_stamp(message.expires))
    _add(info, headline=wording.headline, description=wording.description, instruction=wording.instruction)
    if address:
        _add(info, web=address)
    area = SubElement(info, "area")
    _add(area, areaDesc=wording.area)
    for lat, lon in message.places:
        _add(area, circle=f"{lat:.4f},{lon:.4f} {STATION_RADIUS_KM}")


def _add(parent: Element, **texts: str) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = text


def _stamp(moment: datetime) -> str:
    """CAP spells UTC as -00:00, and takes no fraction of a second."""
    return moment.isoformat(timespec="seconds").replace("+00:00", "-00:00")


def _urn(name: str) -> str:
    return uuid.uuid5(uuid.NAMESPACE_URL, name).urn


def _document(root: Element) -> bytes:
    indent(root)
    content: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return content + b"\n"
