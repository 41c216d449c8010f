"""What a figure calls its stations, and the order in which it lists them."""

from collections.abc import Iterable, Sequence

import polars as pl

from pmtools.features.regions.clustering import LEVEL_NAMES
from pmtools.table.stations.facts import station_facts
from pmtools.table.stations.names import natural_key, told_apart

# From the most polluted down, which is not the order of the alphabet.
_REGIONS = LEVEL_NAMES[3]


def given_names(*tables: pl.DataFrame | None) -> dict[str, str]:
    """The `name` of each station that has one in any of the tables. A later table wins."""
    names: dict[str, str] = {}
    for table in tables:
        if table is None or not {"station", "name", "time"} <= set(table.columns):
            continue
        facts = station_facts(table.lazy().select("station", "name", "time"))
        names |= {str(station): name for station, name in facts.iter_rows() if name and name.strip()}
    return names


def station_names(*tables: pl.DataFrame | None) -> dict[str, str]:
    """As `given_names`, but stations that share a name keep their ids too."""
    named = pl.DataFrame(list(given_names(*tables).items()), {"station": pl.String, "name": pl.String}, orient="row")
    return dict(named.select("station", told_apart(pl.col("name"), pl.col("station"))).iter_rows())


def in_order(stations: Iterable[str]) -> list[str]:
    """Regions from high to low pollution, and ids by their numbers, so that 6 comes before 12."""

    def position(station: str) -> tuple[int, str, str]:
        level = _REGIONS.index(station) if station in _REGIONS else len(_REGIONS)
        return level, natural_key(station), station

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
