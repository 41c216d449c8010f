"""The files of the site, read by parsers that are not ours."""

import json
import re
import tomllib
from datetime import datetime
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import feedparser
import pytest

from pmtools.report.bulletin import language
from pmtools.report.bulletin.site import folder
from pmtools.standards.index import load_standard
from pmtools.standards.scales import standard_names

NAME = "<script>alert('&amp;')</script> \"ลำปาง\" ]]> $x {{ 7 }}"
CAP = "{urn:oasis:names:tc:emergency:cap:1.2}"
# The order of OASIS's schema, for the elements that we write.
ALERT = "identifier sender sent status msgType scope references info"
INFO = "language category event responseType urgency severity certainty onset expires headline description"
INFO += " instruction web area"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.text += text


def tags(element):
    return " ".join(dict.fromkeys(child.tag.removeprefix(CAP) for child in element))


def test_names_stay_text_and_the_feeds_parse(office):
    Path("city.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [[[98, 18], [100, 18], [99, 20]]]}))
    flags = "-o www/ --language th,es --url https://air.example.org/cm --outline city.geojson --title 'A, <b> & c'"
    for hour, chance in ((6, 0.4), (7, 0.9)):
        issued = datetime(2024, 3, 10, hour)
        facts = {"name": NAME + "\x07\ufffe", "lat": 18.8, "lon": 99.0, "credit": "Open-Meteo.com (CC BY 4.0); <i>"}
        other = office.hourly([9] * 41, "B", issued, lat=19.0, lon=99.2)
        office.run(office.daily([37], "A", issued, chances=[chance], **facts), other, flags=flags, code=3)

    page = Page(office.read("index.html"))
    assert NAME in page.text and "A, <b> & c" in page.text and "10 มีนาคม 2567" in page.text
    assert [tag for tag, _ in page.tags if tag in ("script", "i", "img", "iframe")] == ["script"]
    links = {attributes["href"] for _, attributes in page.tags if "//" in attributes.get("href", "")}
    assert links == {"https://open-meteo.com/"} and not any("src" in attributes for _, attributes in page.tags)
    assert ("path", "land") in [(tag, attributes.get("class")) for tag, attributes in page.tags]
    assert "37,5 µg/m³" in office.read("index.es.html").replace("\xa0", " ")

    feed = feedparser.parse(Path("www/feed.atom").read_bytes())
    assert (feed.version, feed.bozo, feed.feed.title) == ("atom10", False, "A, <b> & c")
    outlook, raised, new = feed.entries
    assert all(NAME in entry.content[0].value and entry.content[0].type == "text/plain" for entry in feed.entries)
    assert len({outlook.id, raised.id, new.id}) == 3

    alert = ElementTree.parse(raised.links[0].href.replace("https://air.example.org/cm", "www")).getroot()
    assert tags(alert) == ALERT and [tags(info) for info in alert.iter(f"{CAP}info")] == [INFO, INFO]
    texts = {element.tag.removeprefix(CAP): element.text for element in alert.iter()}
    assert texts["references"] == f"air.example.org/cm,{new.id.removeprefix('urn:uuid:')},2024-03-10T07:00:00+07:00"
    assert (texts["msgType"], texts["certainty"], texts["circle"]) == ("Update", "Likely", "18.8000,99.0000 10")
    assert texts["expires"] == "2024-03-11T00:00:00+07:00" and NAME in texts["description"]

    feature = office.read("stations.geojson")["features"][0]
    assert feature["geometry"] == {"type": "Point", "coordinates": [99.0, 18.8]}
    assert (feature["properties"]["name"], feature["properties"]["aqi_class"]) == (NAME, 4)


def test_the_users_own_files_stay_and_a_folder_that_is_not_ours_is_refused(office):
    Path("www").mkdir()
    Path("www/index.html").write_text("mine")
    assert "not a bulletin's" in office.run(office.daily([20]), code=1).stderr
    Path("www/index.html").rename("www/about.html")
    office.run(office.daily([20]), flags="-o www/ --language en,es")
    Path("www/index.old.html").touch()
    office.run(office.daily([20]))
    names = sorted(path.name for path in Path("www").glob("*.*") if path.is_file())
    assert names == ["about.html", "bulletin.json", "feed.atom", "index.html", "index.old.html", "stations.geojson"]


def test_a_full_disk_leaves_the_old_site_whole_and_the_warning_still_to_send(office, monkeypatch):
    office.run(office.daily([20]))
    before = {path: path.read_bytes() for path in Path("www").rglob("*") if path.is_file()}
    really_open = folder.open_output
    with monkeypatch.context() as patch:
        patch.setattr(
            folder, "open_output", lambda path: really_open(Path("/dev/full") if "feed" in path.name else path)
        )
        assert "No space left" in office.run(office.daily([90]), code=1).stderr
    assert {path: path.read_bytes() for path in Path("www").rglob("*") if path.is_file()} == before
    office.run(office.daily([90]), code=3)


def test_a_user_changes_the_advice_and_a_slip_is_named(office):
    Path("ours.toml").write_text('based_on = "es"\n[advice.good]\neveryone = "¡A la calle, por $$0!"', encoding="utf-8")
    text = office.run(office.daily([5]), flags="--language ours.toml").stdout.decode()
    assert "¡A la calle, por $0!" in text and "Muy buena" in text
    slips = {
        "advice.god.everyone = ''": "advice.good.everyone",
        "air.issued = '$when'": "$moment",
        "code = '../x'": "tag",
    }
    for line, cause in slips.items():
        Path("ours.toml").write_text(line)
        assert cause in office.run(office.daily([5]), flags="--language ours.toml", code=1).stderr


@pytest.mark.parametrize("code", ["es", "th"])
def test_a_translation_is_whole(code):
    path = Path(language.__file__).with_name("languages") / f"{code}.toml"
    # As a user's own file, it has its keys and placeholders checked.
    language.load_languages([str(path)])
    words, english = (tomllib.loads(each.read_text("utf-8")) for each in (path, path.with_name("en.toml")))
    for table in ("dates", "air", "page", "messages", "advice", "tips"):
        assert words[table].keys() == english[table].keys()
    assert {label for name in standard_names() for label in load_standard(name).labels} <= words["classes"].keys()


@pytest.mark.parametrize("standard", standard_names())
def test_every_standard_warns_of_thick_smoke(office, standard):
    office.run(office.hourly([400] * 41), standard=standard, code=3)
    bulletin = office.read()
    assert bulletin["areas"][0]["days"][1]["worst"]["aqi_class"] == len(bulletin["classes"])
    assert not re.search(r"\bNone\b", Page(office.read("index.html")).text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("<kml/>", "not GeoJSON"), ('{"type": "LineString", "coordinates": [[500000, 2000000], [1, 1]]}', "WGS 84")],
)
def test_an_outline_that_cannot_be_drawn(office, text, cause):
    Path("city.geojson").write_text(text)
    assert cause in office.run(office.daily([5]), flags="-o www/ --outline city.geojson", code=1).stderr


def test_stations_are_in_order_of_their_numbers_and_equal_names_are_told_apart(office):
    names = {"a": "Ward 12", "b": "ward 6", "c": "100", "d": "35t", "e": "School", "f": "School"}
    office.run(*(office.daily([10, 10], station, name=name) for station, name in names.items()))
    listed = [station["name"] for station in office.read()["stations"]]
    assert listed == ["35t", "100", "School (e)", "School (f)", "ward 6", "Ward 12"]
