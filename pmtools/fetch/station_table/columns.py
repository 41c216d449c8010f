"""Which columns of a station table hold which facts, and their values."""

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.parse.stations import read_degrees
from pmtools.ingest.providers.catalogue import load_formats
from pmtools.ingest.providers.description import ORDINARY
from pmtools.ingest.spelling import fold, split_note, tidy, tidy_ids
from pmtools.ingest.zones import fixed_offset, is_iana
from pmtools.progress import log


def is_header(cells: list[str]) -> bool:
    """Whether they name both lat and lon."""
    names = column_names()
    folded = {folded_header(cell) for cell in cells}
    return not folded.isdisjoint(names["lat"]) and not folded.isdisjoint(names["lon"])


def column_names() -> dict[str, list[str]]:
    """The folded names that each fact may have, best first. Most are those that `etl` knows."""
    usual = load_formats(ORDINARY)[0].names
    names = {
        "id": [*usual["station"], "id", "code", "name"],
        "name": usual["name"],
        "lat": usual["lat"],
        "lon": usual["lon"],
        "zone": ["zone", "timezone", "tz"],
        "utc_offset": ["utc_offset"],
        "source": ["source"],
        "provider": ["provider"],
        "credit": ["credit"],
        "region": usual["region"],
    }
    return {fact: [fold(name) for name in spellings] for fact, spellings in names.items()}


def folded_header(header: str) -> str:
    return fold(split_note(header).name)


def typed_fact(fact: str, cells: pl.Series) -> pl.Series:
    if fact == "id":
        return tidy_ids(tidy(cells))
    if fact == "lat":
        return read_degrees(cells, fact).fill_nan(None)
    if fact == "lon":
        # Some lists count from 0 to 360.
        degrees = read_degrees(cells, fact).fill_nan(None)
        return degrees.zip_with(degrees <= 180, degrees - 360)
    if fact == "zone":
        return _time_zones(tidy(cells))
    if fact == "utc_offset":
        return _offsets(tidy(cells))
    return tidy(cells)


def _time_zones(cells: pl.Series) -> pl.Series:
    """A column `zone` may hold districts, whose numbers must not be taken for offsets."""
    others = [zone for zone in cells.drop_nulls().unique(maintain_order=True) if not _is_time_zone(zone)]
    if not others:
        return cells
    log.warning(f"'{others[0]}' is no time zone like Asia/Bangkok or +07:00, so the station's place decides its zone")
    return cells.replace(others, None)


def _is_time_zone(text: str) -> bool:
    return is_iana(text) or (fixed_offset(text) is not None and not text[0].isdigit())


def _offsets(cells: pl.Series) -> pl.Series:
    for offset in cells.drop_nulls().unique():
        if fixed_offset(offset) is None:
            raise DataError(f"'{offset}' is no utc_offset; give it in hours, like 7 or 5.5")
    return cells
