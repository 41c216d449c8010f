"""Read the table of stations that a command is to fetch for. It may be made by hand, or be a bare list of ids."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

import polars as pl

from pmtools.errors import DataError, UsageError, listing
from pmtools.fetch.station import SAME_STATION_KM, Station
from pmtools.fetch.station_table.cells import read_cells
from pmtools.fetch.station_table.columns import column_names, folded_header, is_header, typed_fact
from pmtools.flags import AnyPath
from pmtools.ingest.parse.stations import read_degrees
from pmtools.table.files.read import label, reading

StationTable = pl.DataFrame | AnyPath | Sequence[AnyPath]

_SAME_PLACE_KM = 0.1


def read_stations(table: StationTable) -> list[Station]:
    """Each station once, as its last row has it. So an observation table serves too."""
    stations = _read_each(table, _stations_in, "give a table with columns such as station, lat and lon")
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
    places = _read_each(table, _places_in, "give a table with columns such as name, lat and lon")
    if not places:
        raise DataError("the list of places has no rows")
    if unplaced := [place.id for place in places if not place.has_place]:
        raise DataError(f"the list of places has no possible lat and lon for {listing(unplaced)}; give them in degrees")
    by_id: dict[str, Station] = {}
    for place in places:
        if by_id.setdefault(place.id, place).km_apart(place) > _SAME_PLACE_KM:
            raise DataError(f"two places are called '{place.id}'; give each its own name or id")
    return list(by_id.values())


def _read_each(table: StationTable, parse: Callable[[pl.DataFrame], list[Station]], advice: str) -> list[Station]:
    if isinstance(table, pl.DataFrame):
        return parse(table)
    paths = [table] if isinstance(table, str | PathLike) else table
    stations = []
    for path in map(Path, paths):
        with reading(label(path), advice):
            stations += parse(read_cells(path))
    return stations


def _places_in(cells: pl.DataFrame) -> list[Station]:
    return _stations_in(_with_ids(cells))


def _with_ids(cells: pl.DataFrame) -> pl.DataFrame:
    """If no header is one for ids, they are the most varied text that means nothing else, or the coordinates."""
    by_name = {folded_header(values.name): values for values in cells.iter_columns()}
    if not is_header(cells.columns) and "x" in by_name and "y" in by_name:
        # As map programs save points.
        cells = cells.with_columns(lon=by_name["x"], lat=by_name["y"])
    names = column_names()
    headers = {fact: [name for name in cells.columns if folded_header(name) in names[fact]] for fact in names}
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


def _stations_in(cells: pl.DataFrame) -> list[Station]:
    by_name = {folded_header(values.name): values for values in cells.iter_columns()}
    facts = {}
    for fact, names in column_names().items():
        present = [name for name in names if name in by_name]
        if present:
            facts[fact] = typed_fact(fact, by_name[present[0]])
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


def stations_named(ids: Sequence[str]) -> pl.DataFrame:
    """The table for ids that were typed."""
    if not ids:
        raise UsageError("--station takes ids such as 8118,35t")
    return pl.DataFrame({"station": ids})
