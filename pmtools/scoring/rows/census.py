"""What each model's rows hold, found in one pass over a forecast table."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from pmtools.errors import DataError
from pmtools.scoring.published import horizon_counts, unstated_steps
from pmtools.table.time.steps import DAY

# No score reads these, and text is slow to count.
_UNCOUNTED = ("status", "reason")


@dataclass(frozen=True)
class Census:
    # A row for each model, target and split, and for each way in which it fills the columns that scores compare.
    # Those columns are true where its rows have a value, and else null, so a test for values can be put to it.
    kinds: pl.DataFrame
    # For each model and target: its keys, and the columns in which it has at least one value.
    filled_columns: list[tuple[dict[str, str | None], tuple[str, ...]]]
    # Whether any horizon counts days.
    counts_days: bool


def take_census(rows: pl.LazyFrame, model_keys: list[str], compared: Sequence[str]) -> Census:
    """A model that has both daily and hourly forecasts is refused."""
    columns = [name for name in rows.collect_schema() if name not in _UNCOUNTED]
    keys = [name for name in (*model_keys, "split") if name in columns]
    compared = [name for name in compared if name in columns]
    is_daily, is_hourly = unstated_steps(columns)
    counts_days = horizon_counts(DAY) if {"issued", "horizon", "time"} <= set(columns) else pl.lit(False)
    found = rows.group_by(*keys, pl.col(compared).is_not_null()).agg(
        pl.col(columns).count().name.prefix("count of "),
        is_daily=is_daily.any(),
        is_hourly=is_hourly.any(),
        counts_days=counts_days.any(),
    )
    kinds = found.collect().with_columns(pl.when(name).then(True).alias(name) for name in compared)

    filled_columns = []
    for own in kinds.sort(model_keys).partition_by(model_keys) if model_keys else [kinds]:
        model = {key: own[key][0] for key in model_keys}
        if own["is_daily"].any() and own["is_hourly"].any():
            label = model.get("model") or "the table"
            raise DataError(f"{label} has both daily and hourly forecasts; score them apart")
        filled_columns.append((model, tuple(name for name in columns if own[f"count of {name}"].sum() > 0)))
    return Census(kinds, filled_columns, bool(kinds["counts_days"].any()))
