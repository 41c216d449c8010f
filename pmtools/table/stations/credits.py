"""A station has one `credit`, which must name the source of each of its columns."""

import polars as pl

SEPARATOR = "; "


def joined_credits(*credits: str | None) -> str:
    """Each source once, in the order given."""
    parts = (part for credit in credits if credit for part in credit.split(SEPARATOR))
    return SEPARATOR.join(dict.fromkeys(parts))


def credits_by_station(rows: pl.LazyFrame) -> dict[str, str | None]:
    """Each station's newest."""
    credit = pl.col("credit").last(ignore_nulls=True) if "credit" in rows.collect_schema() else pl.lit(None)
    return dict(rows.group_by("station").agg(credit).collect().iter_rows())
