"""Each row's station, and the facts about it: its place, region, name, zone, credit, split and monitor."""

import re
from dataclasses import replace
from pathlib import PurePath

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.parse.repeats import MONITOR
from pmtools.ingest.providers.description import names_the_station
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.spelling import per_value, search, tidy, tidy_ids
from pmtools.ingest.zones import has_daylight_saving, is_iana
from pmtools.table.grid import NO_STATION

_MAX_DEGREES = {"lat": 90, "lon": 360}


def with_stations(frame: pl.DataFrame, table: RawTable, context: FileContext) -> pl.DataFrame:
    """Add `station`, and those facts that the table gives, to a frame that has the table's rows."""
    stations = _station_cells(table, context)
    if stations is not None:
        frame = frame.with_columns(station=tidy_ids(stations))
    frame = frame.with_columns(_fact_columns(table))

    provider = table.provider
    if stations is None:
        if provider.weather and "lat" in frame.columns and "lon" in frame.columns:
            return frame.with_columns(station=pl.format("{}_{}", "lat", "lon"))
        return frame.with_columns(station=pl.lit(NO_STATION))
    if frame["station"].has_nulls():
        row = frame["station"].is_null().arg_true()[0]
        # --station would also replace the stations of the other rows.
        fix = "fill it in" if frame["station"].n_unique() > 2 else "fill it in, or name that of all rows with --station"
        context.reject(f"{table.locate(row)} has no station", fix)
    if provider.station_pattern:
        short_ids = per_value(frame["station"], lambda name: search(provider.station_pattern, name) or name)
        frame = frame.with_columns(station=short_ids)
    return frame


def read_degrees(cells: pl.Series, name: str) -> pl.Series:
    """Latitudes or longitudes, for the name 'lat' or 'lon'. Those that are out of range become null."""
    is_text = cells.dtype == pl.String
    if is_text:
        # They are too small for thousands, so a comma is always decimal.
        cells = per_value(cells, lambda cell: cell.strip().replace(",", ".").replace("−", "-").rstrip("°"))
    degrees = cells.cast(pl.Float64, strict=False).rename(name)
    if is_text:
        garbled = cells.filter(degrees.is_null() & cells.str.contains(r"\d"))
        if len(garbled):
            raise DataError(f"'{garbled[0]}' is not a {name}; write it in decimal degrees, like -75.57")
    in_range = (degrees.abs() <= _MAX_DEGREES[name]).fill_null(True)
    return degrees.set(~in_range, None)


def longitudes(table: RawTable) -> pl.Series:
    """Each row's, or nulls if the table gives none."""
    cells = _cells_of(table, "lon", otherwise=table.header.from_titles("lon"))
    if cells is None:
        return pl.repeat(None, len(table.rows), dtype=pl.Float64, eager=True)
    return read_degrees(cells, "lon")


def _fact_columns(table: RawTable) -> list[pl.Series]:
    columns = []
    for role in ("lat", "lon", "region", "name", "credit", "split", "monitor"):
        cells = _cells_of(table, role, otherwise=table.header.from_titles(role))
        if cells is None or (role == "name" and _name_is_the_id(table)):
            continue
        if role in ("lat", "lon"):
            columns.append(read_degrees(cells, role))
        elif role == "split":
            columns.append(per_value(tidy(cells), str.lower).alias(role))
        elif role == "monitor":
            columns.append(tidy(cells).alias(MONITOR))
        else:
            columns.append(tidy(cells).alias(role))
    zones = _zone_facts(table)
    return [*columns, zones] if zones.count() else columns


def _name_is_the_id(table: RawTable) -> bool:
    roles = table.header.roles
    return "name" in roles and roles["name"] == roles.get("station")


def _zone_facts(table: RawTable) -> pl.Series:
    """The zone that each row's time was put in, if it says more than `utc_offset` does; else the table's own."""
    zones = pl.repeat(None, len(table.rows), dtype=pl.String, eager=True)
    if "zone" in table.rows.columns:
        year = table.rows.select(pl.col("time").max().dt.year()).item()
        zones = per_value(table.rows["zone"], lambda zone: zone if has_daylight_saving(zone, year) else None)
    stated = table.role("iana_zone")
    if stated is not None:
        zones = zones.fill_null(tidy(stated))
    return zones.alias("zone")


def with_other_zones_set_apart(table: RawTable, context: FileContext) -> RawTable:
    """A column `zone` may hold districts or kinds of site. It then passes through under another name."""
    cells = table.role("iana_zone")
    if cells is None:
        return table
    others = [zone for zone in tidy(cells).drop_nulls().unique(maintain_order=True) if not is_iana(zone)]
    if not others:
        return table
    context.warn_of_header(
        f"'{others[0]}' is no time zone like Asia/Bangkok, so its column is kept as zone_other; "
        "correct it, or choose a name with --rename 'zone=NAME'"
    )
    names = list(table.header.names)
    names[table.header.position_of("iana_zone")] = "zone_other"
    return replace(table, header=replace(table.header, names=names))


def _station_cells(table: RawTable, context: FileContext) -> pl.Series | None:
    station = _station_of_file(table, context)
    if not names_the_station(context.options.overrides):
        station = table.header.from_titles("station") or station
    return _cells_of(table, "station", otherwise=station)


def _station_of_file(table: RawTable, context: FileContext) -> str:
    """The station that is in the file's name, or that the description gives for all rows; else ''."""
    stem = re.sub(r"(\.[a-z]{2,7})+$", "", PurePath(context.name).name, flags=re.IGNORECASE)
    in_name = search(table.provider.station_from_name, stem)
    if in_name:
        return in_name
    if "station_from_name" in context.options.overrides:
        raise DataError(f"--name-pattern does not match '{stem}'; correct the pattern")
    return table.provider.station.replace("{sheet}", table.sheet_name.strip())


def _cells_of(table: RawTable, role: str, otherwise: str | None) -> pl.Series | None:
    """A role's value in each row: from the table's facts, else from its column, else `otherwise`."""
    if role in table.facts:
        return pl.repeat(table.facts[role], len(table.rows), eager=True)
    if role in table.header.roles:
        return table.role(role)
    if otherwise:
        return pl.repeat(otherwise, len(table.rows), eager=True)
    return None
