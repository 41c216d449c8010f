"""What a table says about each of its stations."""

import polars as pl

from pmtools.table.schema import FACTS, NUMERIC_FACTS

# Whether a station has coordinates, and they are on Earth.
HAS_PLACE = (pl.col("lat").is_between(-90, 90) & pl.col("lon").is_between(-180, 180)).fill_null(False)


def station_facts(rows: pl.LazyFrame) -> pl.DataFrame:
    """A row for each station, with the newest value of each fact that the table has."""
    columns = rows.collect_schema().names()
    facts = []
    for name in FACTS:
        if name not in columns:
            continue
        fact = pl.col(name).cast(pl.Float64).fill_nan(None) if name in NUMERIC_FACTS else pl.col(name).cast(pl.String)
        facts.append(fact.sort_by("time").last(ignore_nulls=True))
    return rows.group_by("station").agg(facts).sort("station").collect()


def completed_facts(own: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
    """The stations of `own`, with the facts that they lack taken from `other`. Both are from `station_facts`.

    So forecasts keep the place and clock that they were made for, and a credit that names their guidance too.
    """
    lacking = [pl.lit(None, dtype).alias(name) for name, dtype in other.schema.items() if name not in own.columns]
    return own.with_columns(lacking).update(other, on="station").update(own, on="station")
