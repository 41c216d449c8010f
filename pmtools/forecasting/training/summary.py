"""What a trained model remembers of its training data, and of the libraries that fitted it."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version

import numpy as np
import polars as pl

from pmtools import __version__
from pmtools.features.names import parse
from pmtools.table.grid import PRESENT, Table

_LIBRARIES = ("numpy", "polars", "scipy", "scikit-learn", "statsmodels", "torch", "xgboost-cpu", "xgboost")


def last_time(training: Table) -> str:
    """The newest time whose value a fit can have seen. A target column may reach past the last row."""
    time = pl.col("time")
    candidates = [time.max()]
    for recipe in map(parse, training.columns):
        if recipe.has("lead"):
            last_written = time.filter(pl.col(recipe.name).is_not_null()).max()
            candidates.append(last_written + recipe.total("lead"))
    last: datetime = training.frame.select(pl.max_horizontal(candidates)).item()
    return last.isoformat()


def held_out_runs(rows: pl.LazyFrame) -> np.ndarray:
    """The first and last time of each run of test times that has a training time after it."""
    if "split" not in rows.collect_schema():
        return np.empty((0, 2), "datetime64[us]")
    if PRESENT in rows.collect_schema():
        # An hour at which the whole network was silent is no training time.
        rows = rows.filter(PRESENT)
    by_time = rows.drop_nulls("split").group_by("time").agg(is_test=(pl.col("split") == "test").all())
    times = by_time.sort("time").collect().with_columns(run=pl.col("is_test").rle_id())
    inner_test_times = times.filter("is_test", pl.col("run") < pl.col("run").max())
    runs = inner_test_times.group_by("run", maintain_order=True).agg(
        first=pl.col("time").first(), last=pl.col("time").last()
    )
    return np.column_stack([runs["first"].to_numpy(), runs["last"].to_numpy()])


def input_ranges(training: Table, inputs: Iterable[str]) -> dict[str, list[float]]:
    """The lowest and highest value of each column that the inputs are built from."""
    ranges = {}
    for name in dict.fromkeys(parse(name).root for name in inputs):
        if name != "time" and name in training.columns and training.frame[name].count():
            values = training.values(name)
            ranges[name] = [float(np.nanmin(values)), float(np.nanmax(values))]
    return ranges


def absolute_changes(table: Table, values: np.ndarray) -> np.ndarray:
    """How far each row's value lies from the one before it at the same station."""
    changes: np.ndarray = np.abs(np.diff(values, prepend=np.nan))
    changes[table.station_starts] = np.nan
    return changes


@cache
def library_versions() -> dict[str, str]:
    found = {"pmtools": __version__}
    for library in _LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found
