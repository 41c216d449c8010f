"""Hand fetched rows to `ingest/`, so that they meet the units, clocks and checks of any other file."""

from typing import Any

import polars as pl

from pmtools.ingest.downloads import collect_reply
from pmtools.ingest.options import Options
from pmtools.ingest.pipeline import clean
from pmtools.ingest.read.files import InputFrame
from pmtools.table.schema import MEASUREMENTS
from pmtools.table.time.steps import HOUR


def hourly_readings(rows: pl.DataFrame, title: str, source: str, **overrides: Any) -> pl.DataFrame:
    """`time`, `station` and the measurements, from rows as the provider `source` lays them out."""
    options = Options(source=source, overrides=overrides, every=HOUR, is_download=True)
    table = pl.concat(clean(collect_reply(InputFrame(title, rows), options), options))
    return table.select("time", "station", *(name for name in MEASUREMENTS if name in table.columns))


def merged(parts: list[pl.DataFrame], keys: list[str]) -> pl.DataFrame:
    """One row for each key, without the columns that hold nothing. Parts may share rows, but not values."""
    parts = [part for part in parts if not part.is_empty()]
    if not parts:
        return pl.DataFrame()
    rows = pl.concat(parts, how="diagonal_relaxed")
    rows = rows.group_by(keys).agg(pl.all().first(ignore_nulls=True)).sort(keys)
    return rows.select(name for name in rows.columns if rows[name].count())


def with_values(rows: pl.DataFrame, variables: list[str]) -> pl.DataFrame:
    """The rows in which one of the variables has a value."""
    present = [name for name in variables if name in rows.columns]
    if not present:
        return rows.clear()
    return rows.filter(pl.any_horizontal(pl.col(present).is_not_null()))
