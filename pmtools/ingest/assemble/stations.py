"""The table's stations: their ids, and their facts from a list of stations."""

from collections.abc import Iterable, Sequence

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.ingest.assemble.row_store import RowStore
from pmtools.ingest.parse.stations import read_degrees
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.spelling import fold, fold_id, per_value, tidy
from pmtools.ingest.zones import UTC_OFFSET, has_daylight_saving, is_iana
from pmtools.progress import log
from pmtools.table.grid import NO_STATION
from pmtools.table.schema import FACTS

# Marks the columns of the other frame during a join. No real name holds this character.
_OTHER = "\0"


def station_ids(stores: Iterable[RowStore]) -> list[str]:
    return sorted({station for store in stores for station in store.stations})


def report_near_duplicates(stations: Sequence[str]) -> None:
    """Warn of ids that differ only in case, punctuation or leading zeros."""
    spellings: dict[str, list[str]] = {}
    for station in stations:
        spellings.setdefault(fold_id(station), []).append(station)
    alike = [" and ".join(map(repr, names)) for names in spellings.values() if len(names) > 1]
    if alike:
        log.warning(f"stations {listing(alike, 3)} were kept apart; if they are one, spell them alike")


def with_whole_facts(frame: pl.DataFrame) -> pl.DataFrame:
    """Give rows that lack a fact the one that their station has elsewhere."""
    incomplete = [name for name in FACTS if name in frame.columns and frame[name].has_nulls()]
    if not incomplete:
        return frame
    return frame.with_columns(pl.col(incomplete).forward_fill().backward_fill().over("station"))


def find_places(station_lists: Sequence[RawTable], stations: Sequence[str]) -> pl.DataFrame:
    """The facts of each `station` that the lists hold. A later list wins."""
    places = _facts_in(station_lists, stations)
    absent = sorted(set(stations) - set(places["station"]))
    if absent:
        log.warning(f"the list of stations lacks {listing(map(repr, absent))}; add them to give them a place")
    return places


def find_names(name_lists: Sequence[RawTable], stations: Sequence[str]) -> pl.DataFrame | None:
    """Each `station`'s `name`, from sheets that came along with the readings. They need not name every station."""
    if not name_lists:
        return None
    facts = _facts_in(name_lists, stations)
    return facts.select("station", "name") if "name" in facts.columns else None


def _facts_in(station_lists: Sequence[RawTable], stations: Sequence[str]) -> pl.DataFrame:
    facts = pl.concat((_places_in(table, stations) for table in station_lists), how="diagonal_relaxed")
    return facts.group_by("station").agg(pl.all().last(ignore_nulls=True))


def report_unmoved_times(places: pl.DataFrame, stores: Iterable[RowStore]) -> None:
    """A list's zone is only a fact, so a file in wall-clock time would pass for one in standard time."""
    if "zone" not in places.columns:
        return
    for store in stores:
        if UTC_OFFSET in store.rows.collect_schema():
            continue
        for zone in places["zone"].drop_nulls().unique().sort():
            if has_daylight_saving(zone, store.times[-1].year):
                log.warning(
                    f"the list of stations has the zone {zone}, but the times were left as they are; "
                    f"add --zone {zone}, and --clock standard if they ignore daylight saving"
                )
                return


def with_places(frame: pl.DataFrame, places: pl.DataFrame) -> pl.DataFrame:
    return joined(frame, places, ["station"], prefer_other=True)


def joined(frame: pl.DataFrame, other: pl.DataFrame, keys: list[str], prefer_other: bool) -> pl.DataFrame:
    """A left join. In a column that both frames have, one's values win and the other's fill its gaps."""
    shared = [name for name in other.columns if name in frame.columns and name not in keys]
    if prefer_other:
        merged = [pl.coalesce(name + _OTHER, name).alias(name) for name in shared]
    else:
        merged = [pl.coalesce(name, name + _OTHER).alias(name) for name in shared]
    both = frame.join(other, keys, "left", suffix=_OTHER, maintain_order="left")
    return both.with_columns(merged).drop(name + _OTHER for name in shared)


def _places_in(table: RawTable, stations: Sequence[str]) -> pl.DataFrame:
    roles = table.header.roles
    has_coordinates = "lat" in roles and "lon" in roles
    if not has_coordinates and not roles.keys() & {"region", "name"} and not table.header.has_only_facts:
        raise DataError(f"the list of stations has no lat and lon among {listing(table.header.names)}; name them so")
    row_of_station = _match_stations(table, stations)
    places = {"station": pl.Series(list(row_of_station), dtype=pl.String)}
    for role in ("lat", "lon", "region", "name", "zone", "iana_zone", "credit"):
        cells = _names_in(table) if role == "name" else table.role(role)
        if cells is None:
            continue
        cells = cells.gather(list(row_of_station.values()))
        if role in ("lat", "lon"):
            places[role] = read_degrees(cells, role)
        elif role in ("zone", "iana_zone"):
            # A list's zones may also be districts, or offsets.
            zones = per_value(tidy(cells), lambda zone: zone if is_iana(zone) else None)
            if zones.count():
                places["zone"] = zones
        else:
            places[role] = tidy(cells)
    if "name" in places and _are_ids(places["name"], places["station"]):
        del places["name"]
    return pl.DataFrame(places)


def _are_ids(names: pl.Series, stations: pl.Series) -> bool:
    return all(name is None or fold_id(name) == fold_id(station) for name, station in zip(names, stations, strict=True))


def _names_in(table: RawTable) -> pl.Series | None:
    """The column for names, or else one such as `Estacion` if it holds words, as when the ids stand under `Codigo`."""
    if "name" in table.header.roles:
        return table.role("name")
    cells = table.role("station")
    if cells is None or fold(table.header.name_of("station")) == "city":
        return None
    texts = tidy(cells).drop_nulls()
    is_words = texts.str.contains(r"\p{L}{3}") & (texts.str.contains(" ") | ~texts.str.contains(r"\d"))
    return cells if is_words.sum() > len(texts) / 2 else None


def _match_stations(table: RawTable, stations: Sequence[str]) -> dict[str, int]:
    """Each station's row in the list, by whichever of its columns names most of the stations."""
    if list(stations) == [NO_STATION] and len(table.rows) == 1:
        return {NO_STATION: 0}
    header = table.header
    fact_positions = header.positions_of(["lat", "lon", "region"])
    # The column that is named for stations comes first, so that it wins a tie.
    candidates = [table.role("station")]
    for position, name in enumerate(header.names):
        if name.strip() and position not in fact_positions:
            candidates.append(table.cells(position))
    return max((_rows_naming(ids, stations) for ids in candidates if ids is not None), key=len, default={})


def _rows_naming(ids: pl.Series, stations: Sequence[str]) -> dict[str, int]:
    """The row of each station that is among the ids: spelled exactly so, or else nearly so."""
    exact = {name: row for row, name in enumerate(tidy(ids)) if name}
    folded = {fold_id(name): row for name, row in exact.items()}
    rows = {}
    for station in stations:
        if station in exact:
            rows[station] = exact[station]
        elif fold_id(station) in folded:
            rows[station] = folded[fold_id(station)]
    return rows
