"""Read the table of stations that a command is to fetch for. It may be made by hand, or be a bare list of ids."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import polars as pl

from pmtools.errors import DataError, UsageError, listing
from pmtools.fetch.station import SAME_STATION_KM, Station
from pmtools.ingest.parse.stations import read_degrees
from pmtools.ingest.providers.catalogue import load_formats
from pmtools.ingest.providers.description import ORDINARY
from pmtools.ingest.read.delimited import split_cells, text_rows
from pmtools.ingest.read.files import FileKind, InputFile, input_files
from pmtools.ingest.read.json_records import is_json, json_batches
from pmtools.ingest.read.text import text_chunks
from pmtools.ingest.read.workbook import workbook_sheets
from pmtools.ingest.spelling import fold, split_note, tidy, tidy_ids
from pmtools.ingest.zones import fixed_offset, is_iana
from pmtools.progress import log
from pmtools.table.files.formulas import unescape_formulas
from pmtools.table.files.read import label, read, reading

AnyPath = str | PathLike[str]
StationTable = pl.DataFrame | AnyPath | Sequence[AnyPath]

_SAME_PLACE_KM = 0.1
_SEPARATORS = ",;\t|"
# The header may have so many rows of titles above it.
_MAX_TITLE_ROWS = 10


def read_stations(table: StationTable) -> list[Station]:
    """Each station once, as its last row has it. So an observation table serves too."""
    stations: list[Station] = []
    if isinstance(table, pl.DataFrame):
        stations = _stations_in(table)
    else:
        for path in [table] if isinstance(table, str | PathLike) else table:
            with reading(label(Path(path)), "give a table with columns such as station, lat and lon"):
                stations += _stations_in(_cells(Path(path)))
    if not stations:
        raise DataError("the station table has no rows; find stations with `pmtools fetch stations --near PLACE`")

    by_id: dict[str, Station] = {}
    for station in stations:
        earlier = by_id.get(station.id)
        if earlier and earlier.km_apart(station) > SAME_STATION_KM:
            raise DataError(f"{station.label} is in the table twice, at places far apart; give each its own id")
        by_id[station.id] = station
    return list(by_id.values())


def placed_stations(table: StationTable) -> list[Station]:
    stations = read_stations(table)
    unplaced = [station.id for station in stations if not station.has_place]
    if unplaced:
        raise DataError(f"the station table has no lat and lon for {listing(unplaced)}; add them, in degrees")
    return stations


def read_places(table: StationTable) -> list[Station]:
    """A list of places such as schools, whose column of names may have any header, or be absent."""
    if isinstance(table, pl.DataFrame):
        places = _stations_in(_with_ids(table))
    else:
        places = []
        for path in [table] if isinstance(table, str | PathLike) else table:
            with reading(label(Path(path)), "give a table with columns such as name, lat and lon"):
                places += _stations_in(_with_ids(_cells(Path(path))))
    if not places:
        raise DataError("the list of places has no rows")
    if unplaced := [place.id for place in places if not place.has_place]:
        raise DataError(f"the list of places has no possible lat and lon for {listing(unplaced)}; give them in degrees")
    by_id: dict[str, Station] = {}
    for place in places:
        if by_id.setdefault(place.id, place).km_apart(place) > _SAME_PLACE_KM:
            raise DataError(f"two places are called '{place.id}'; give each its own name or id")
    return list(by_id.values())


def _with_ids(cells: pl.DataFrame) -> pl.DataFrame:
    """If no header is one for ids, they are the most varied text that means nothing else, or the coordinates."""
    by_name = {_folded(values.name): values for values in cells.iter_columns()}
    if not _is_header(cells.columns) and "x" in by_name and "y" in by_name:
        # As map programs save points.
        cells = cells.with_columns(lon=by_name["x"], lat=by_name["y"])
    names = _column_names()
    headers = {fact: [name for name in cells.columns if _folded(name) in names[fact]] for fact in names}
    if cells.is_empty():
        return pl.DataFrame({"station": []})
    if not headers["lat"] or not headers["lon"]:
        raise DataError(f"the list of places has no lat and lon among {listing(cells.columns)}; name them so")
    if headers["id"]:
        return cells
    taken = {name for found in headers.values() for name in found}
    texts = [values for values in cells.select(pl.col(pl.String)) if values.name not in taken]
    with_words = [values for values in texts if values.str.contains(r"\p{L}").any()]
    if with_words:
        # A column such as the kind of school repeats itself, and the names do not.
        return cells.with_columns(station=max(with_words, key=lambda values: values.drop_nulls().n_unique()))
    lat, lon = (read_degrees(cells[headers[fact][0]], fact).cast(pl.String) for fact in ("lat", "lon"))
    return cells.with_columns(station=lat + "_" + lon)


def _cells(path: Path) -> pl.DataFrame:
    if path.is_dir():
        return _without_readings(read([path]).data.lazy())
    return pl.concat((_cells_of_file(file) for file in input_files([path])), how="diagonal_relaxed")


def _cells_of_file(file: InputFile) -> pl.DataFrame:
    if file.kind is FileKind.PARQUET:
        return _without_readings(pl.scan_parquet(file.path, glob=False))
    if file.kind is FileKind.WORKBOOK:
        for _, cells in workbook_sheets(file.path):
            if not cells.is_empty():
                rows = [[cell or "" for cell in row] for row in cells.head(_MAX_TITLE_ROWS + 1).iter_rows()]
                titles = _count_titles(rows)
                return _with_names(cells[titles + 1 :], rows[titles])
        raise DataError("the workbook is empty")
    text = "".join(chunk.text for chunk in text_chunks(file.path, encoding=None))
    if is_json(text):
        return pl.concat(json_batches(iter([text]), file.name, is_feed=False))
    return _cells_of_text(text)


def _without_readings(rows: pl.LazyFrame) -> pl.DataFrame:
    """An archive may be far larger than memory."""
    wanted = {name for names in _column_names().values() for name in names}
    kept = [name for name in rows.collect_schema().names() if _folded(name) in wanted]
    return rows.select(kept).unique(maintain_order=True).collect()


def _cells_of_text(text: str) -> pl.DataFrame:
    lines = text.lstrip().split("\n", _MAX_TITLE_ROWS + 1)
    titles = _count_titles([re.split(f'[{_SEPARATORS}"]', line.strip()) for line in lines[: _MAX_TITLE_ROWS + 1]])
    first_line = lines[titles]
    other_lines = "\n".join(lines[titles + 1 :])
    if not first_line:
        return pl.DataFrame({"station": []})
    separator = max(_SEPARATORS, key=first_line.count)
    if separator not in first_line and '"' not in first_line:
        separator = " "
    names = next(text_rows(first_line, separator)).cells
    # Every service's ids have a digit.
    has_no_header = all(any(character.isdigit() for character in name) for name in names)
    if has_no_header and not any("." in name for name in names):
        return pl.DataFrame({"station": text.replace(",", " ").split()})
    return _with_names(unescape_formulas(split_cells(other_lines, separator, len(names), types={})), names)


def _count_titles(rows: list[list[str]]) -> int:
    """The rows above the header, such as a caption or Excel's `sep=;`."""
    return next((position for position, row in enumerate(rows) if _is_header(row)), 0)


def _is_header(cells: list[str]) -> bool:
    """Whether they name both lat and lon."""
    names = _column_names()
    folded = {_folded(cell) for cell in cells}
    return not folded.isdisjoint(names["lat"]) and not folded.isdisjoint(names["lon"])


def _with_names(cells: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    return pl.DataFrame({name: values for name, values in zip(names, cells.iter_columns(), strict=False) if name})


def _column_names() -> dict[str, list[str]]:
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


def _folded(header: str) -> str:
    return fold(split_note(header).name)


def _stations_in(cells: pl.DataFrame) -> list[Station]:
    by_name = {_folded(values.name): values for values in cells.iter_columns()}
    facts = {}
    for fact, names in _column_names().items():
        present = [name for name in names if name in by_name]
        if present:
            facts[fact] = _typed(fact, by_name[present[0]])
    if "id" not in facts:
        raise DataError(f"there is no column 'station' among {listing(cells.columns)}; name the column of ids so")

    rows = pl.DataFrame(facts).filter(pl.any_horizontal(pl.all().is_not_null())).unique(maintain_order=True)
    if rows["id"].has_nulls():
        raise DataError("a row has no station or name; fill it in")
    stations = []
    for row in rows.iter_rows(named=True):
        zone = row.pop("zone", None)
        offset = row.pop("utc_offset", None)
        stations.append(Station(**row, zone=zone or offset))
    return stations


def _typed(fact: str, cells: pl.Series) -> pl.Series:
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


def stations_named(ids: Sequence[str]) -> pl.DataFrame:
    """The table for ids that were typed."""
    if not ids:
        raise UsageError("--station takes ids such as 8118,35t")
    return pl.DataFrame({"station": ids})
