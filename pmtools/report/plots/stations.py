"""What a figure calls its stations, and the order in which it lists them."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import polars as pl

from pmtools.features.regions.clustering import LEVEL_NAMES
from pmtools.table.stations.facts import station_facts

# From the most polluted down, which is not the order of the alphabet.
_REGIONS = LEVEL_NAMES[3]


def station_names(*tables: pl.DataFrame | None) -> dict[str, str]:
    """The `name` of each station that has one in any of the tables. Those that share a name keep their ids too."""
    names: dict[str, str] = {}
    for table in tables:
        if table is None or not {"station", "name", "time"} <= set(table.columns):
            continue
        facts = station_facts(table.lazy().select("station", "name", "time"))
        names |= {str(station): name for station, name in facts.iter_rows() if name and name.strip()}
    uses = Counter(names.values())
    return {station: name if uses[name] == 1 else f"{name} ({station})" for station, name in names.items()}


def in_order(stations: Iterable[str]) -> list[str]:
    """Regions from high to low pollution, and ids by their numbers, so that 6 comes before 12."""

    def position(station: str) -> tuple[int, list[str], str]:
        level = _REGIONS.index(station) if station in _REGIONS else len(_REGIONS)
        parts = [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", station)]
        return level, parts, station

    return sorted(stations, key=position)


def sorted_by(rows: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """As a plain sort, but with stations and regions `in_order`."""
    order = []
    for key in keys:
        if key in ("station", "region"):
            ordered = pl.Enum(in_order(rows[key].drop_nulls().unique().cast(pl.String)))
            order.append(pl.col(key).cast(pl.String).cast(ordered))
        else:
            order.append(pl.col(key))
    return rows.sort(order, maintain_order=True) if order else rows
