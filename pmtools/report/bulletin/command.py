"""`pmtools bulletin`: what an office publishes each morning, and what a household wants to know."""

import re
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from urllib.parse import urlsplit

from pmtools.errors import CheckTripped, DataError, UsageError, at_stations
from pmtools.flags import as_list
from pmtools.progress import log
from pmtools.report.bulletin.contents import Bulletin, Message
from pmtools.report.bulletin.language import load_languages
from pmtools.report.bulletin.levels import in_force, unjudged_stations
from pmtools.report.bulletin.making.classes import require_public
from pmtools.report.bulletin.making.outlook import make_outlook
from pmtools.report.bulletin.making.stations import without_unprintable
from pmtools.report.bulletin.messages import with_messages
from pmtools.report.bulletin.phrases import Phrases
from pmtools.report.bulletin.site.folder import check_site_folder, earlier_messages, locked, replace_site
from pmtools.report.bulletin.text import as_text
from pmtools.report.maps.outline import read_outline
from pmtools.standards.index import load_standard
from pmtools.standards.scales import no_standard_chosen
from pmtools.table.inputs import AnyTable, as_source


@dataclass(frozen=True)
class Issued:
    # What bulletin.json holds.
    contents: Bulletin
    text: str
    # The messages that had not been sent before.
    sent: list[Message]
    # Why some stations could not be judged, if that is so.
    doubt: str | None

    def raise_unless_clear(self) -> None:
        """A new watch or warning comes first, so that one broken station cannot hide another's smoke."""
        headlines = [message.wordings[0].headline for message in self.sent if message.level]
        if headlines:
            if self.doubt:
                log.warning(self.doubt)
            raise CheckTripped("\n".join(headlines))
        if self.doubt:
            raise DataError(self.doubt)


def bulletin(
    forecasts: AnyTable,
    standard: str | Path | None = None,
    *,
    observations: AnyTable | None = None,
    output: str | Path | None = None,
    language: str | list[str] | None = None,
    title: str | None = None,
    url: str | None = None,
    outline: str | Path | None = None,
    now: datetime | None = None,
) -> Issued:
    """Rate the newest forecasts by day, and with `output` publish them as a site. The keywords are the flags."""
    if not standard:
        raise no_standard_chosen()
    if output is None and (outline or url):
        raise UsageError("--outline and --url are for a site; add -o FOLDER")
    chosen = load_standard(str(standard))
    require_public(chosen)
    languages = load_languages(as_list(language))
    title = without_unprintable(title or "")
    sender = _sender(url, title)
    borders = read_outline(Path(outline)) if outline else []
    if output is not None:
        check_site_folder(Path(output))

    outlook = make_outlook(chosen, as_source(forecasts), observations, title, now, for_site=output is not None)
    if output is None:
        contents, sent = with_messages(outlook.bulletin, [], languages, sender)
    else:
        from pmtools.report.bulletin.site.files import site_files

        with locked(Path(output)):
            earlier = earlier_messages(Path(output), outlook.bulletin)
            contents, sent = with_messages(outlook.bulletin, earlier, languages, sender)
            replace_site(Path(output), site_files(contents, languages, borders, sender, url))
        if outlook.is_replay:
            log.warning(f"the forecasts are from {contents.issued:%Y-%m-%d %H:%M}, so the page shows as out of date")
    phrases = Phrases(contents, languages[0])
    return Issued(contents, as_text(phrases, outlook.is_replay), sent, outlook.doubt or _unchecked_warnings(contents))


def _unchecked_warnings(contents: Bulletin) -> str | None:
    by_id = contents.stations_by_id()
    for message in in_force(contents):
        if stations := unjudged_stations(by_id, message, message.date):
            return f"the {message.level} for {message.date} stands, as its forecast{at_stations(stations)} has gone"
    return None


def _sender(url: str | None, title: str) -> str:
    """Who the feed and the messages are from. CAP allows no space, comma, < or & in it."""
    if url is None:
        return re.sub(r"[\s,<&]+", "-", title) or "pmtools"
    if not re.fullmatch(r"https?://[^\s/,<>&?#\[\]]+(/[^\s,<>&?#]*)?", url):
        raise UsageError(f"--url is the site's address, such as https://air.example.org/, not '{url}'")
    parts = urlsplit(url)
    return f"{parts.hostname}{parts.path.rstrip('/')}"
