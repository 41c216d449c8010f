"""Every file of the site, from one bulletin."""

from collections.abc import Sequence

import msgspec

from pmtools.report.bulletin.contents import Bulletin
from pmtools.report.bulletin.language import Language
from pmtools.report.bulletin.phrases import Phrases
from pmtools.report.bulletin.site.feeds import atom, cap, cap_file, geojson
from pmtools.report.bulletin.site.folder import DATA, FEED, STATIONS
from pmtools.report.bulletin.site.page import page
from pmtools.report.maps.outline import Border


def site_files(
    bulletin: Bulletin, languages: Sequence[Language], borders: Sequence[Border], sender: str, url: str | None
) -> dict[str, bytes]:
    """By name. The first language has index.html, the feed and the labels in the GeoJSON."""
    address = url.rstrip("/") + "/" if url else ""
    first = Phrases(bulletin, languages[0])
    pages = {"index.html": languages[0]} | {f"index.{language.code}.html": language for language in languages[1:]}
    files = {name: page(Phrases(bulletin, language), borders, pages).encode() for name, language in pages.items()}
    files[DATA] = msgspec.json.encode(bulletin)
    files[STATIONS] = msgspec.json.encode(geojson(first))
    files[FEED] = atom(first, sender, address)
    for message in bulletin.messages:
        files[cap_file(message)] = cap(message, address)
    return files
