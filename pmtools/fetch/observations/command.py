"""`pmtools fetch observations`: each station's hourly readings, from the service that has them."""

import re
from dataclasses import replace
from datetime import date
from pathlib import Path

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.fetch.archive import UpdateTarget, deliver
from pmtools.fetch.download import TIMEOUT_SECONDS, Download
from pmtools.fetch.gaps import report_gaps
from pmtools.fetch.observations.from_air4thai import from_air4thai
from pmtools.fetch.observations.from_openaq import from_openaq, from_openaq_archive
from pmtools.fetch.observations.job import Job
from pmtools.fetch.period import Period
from pmtools.fetch.services import air4thai
from pmtools.fetch.services.open_meteo import is_modelled
from pmtools.fetch.services.openaq import api as openaq
from pmtools.fetch.services.openaq import day_files
from pmtools.fetch.station import Station
from pmtools.fetch.station_table.stations import StationTable, read_stations
from pmtools.fetch.tables import merged
from pmtools.flags import AnyPath, Names, as_list, check_choice
from pmtools.progress import log
from pmtools.table.schema import MEASUREMENTS
from pmtools.table.stations.credits import joined_credits

_FETCH_FROM = {air4thai.SOURCE: from_air4thai, openaq.SOURCE: from_openaq, day_files.SOURCE: from_openaq_archive}
SOURCES = tuple(_FETCH_FROM)


def fetch_observations(
    stations: StationTable,
    *,
    days: int | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    variables: Names = None,
    update: AnyPath | None = None,
    keyless: bool = False,
    keep_flagged: bool = False,
    timeout: float = TIMEOUT_SECONDS,
    ca_file: str | Path | None = None,
) -> pl.DataFrame:
    """The observation table of these stations. With `update`, it is also merged into that archive."""
    period = Period.of(since, until, days)
    wanted = as_list(variables) or list(MEASUREMENTS)
    for name in wanted:
        check_choice("--variables", name, MEASUREMENTS)
    archive = UpdateTarget(update) if update else None
    if archive and is_modelled(archive.credits().values()):
        raise DataError(f"{update} holds a model's weather, which would pass for measured; use another archive")

    with Download(timeout, ca_file) as download:
        job = Job(download, period, wanted, archive, keep_flagged)
        by_source = _by_source(read_stations(stations), download, keyless, period)
        for source, of_source in by_source.items():
            if of_source:
                _FETCH_FROM[source](job, of_source)

        rows = merged(job.parts, ["station", "time"])
        silent = [label for label in job.asked if label not in job.answered and not download.has_failed(label)]
        if silent and not rows.is_empty():
            log.warning(f"no readings came for these days from {listing(silent)}")
        report_gaps(job.gaps(rows))
        is_up_to_date = archive is not None and archive.rows is not None and not job.asked
        if_empty = "the services have no readings of these stations for these days; check the ids, or give more --days"
        return deliver(rows, download, archive, period, None if is_up_to_date else if_empty)


def _by_source(stations: list[Station], download: Download, keyless: bool, period: Period) -> dict[str, list[Station]]:
    by_source: dict[str, list[Station]] = {source: [] for source in SOURCES}
    for station in stations:
        if station.source and station.source.lower() not in SOURCES:
            log.warning(f"{station.label} is left out, as its source '{station.source}' is not {listing(SOURCES)}")
            continue
        with download.attempt(station.label):
            source = _source_of(station)
            by_source[source].append(_with_credit_to(source, station))

    if by_source[openaq.SOURCE] and (keyless or not download.client(openaq.SERVICE).has_key):
        by_source[day_files.SOURCE] += by_source[openaq.SOURCE]
        by_source[openaq.SOURCE] = []
        if not keyless and period.last is None:
            log.warning(
                f"without a key, OpenAQ's readings end over 3 days ago; {openaq.GET_A_KEY}, or accept it with --keyless"
            )
    return by_source


def _with_credit_to(source: str, station: Station) -> Station:
    """A credit in the user's table is added to the service's, and does not replace it."""
    credit = air4thai.CREDIT if source == air4thai.SOURCE else openaq.CREDIT
    if not station.credit or credit in station.credit:
        return station
    return replace(station, credit=joined_credits(station.credit, credit))


def _source_of(station: Station) -> str:
    """The one in the table, else the one whose ids look like this."""
    source = (station.source or "").lower()
    is_openaq_id = re.fullmatch(openaq.ID_PATTERN, station.id)
    if source == air4thai.SOURCE and re.fullmatch(r"\w+", station.id, re.ASCII):
        return source
    if is_openaq_id:
        return source or openaq.SOURCE
    if not source and re.fullmatch(air4thai.ID_PATTERN, station.id):
        return air4thai.SOURCE
    raise DataError("an id is like OpenAQ's 8118 or Air4Thai's 35t; `pmtools fetch stations --near PLACE` gives them")
