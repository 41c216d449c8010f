"""How each variable goes with each other one: the correlations of openair's `corPlot`."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from pmtools.errors import UsageError
from pmtools.report.analyses.readings import Readings
from pmtools.table.schema import MEASUREMENTS

# Without --columns, the first so many measurements are paired. Pollutants come before weather.
USUAL_COLUMNS = 6
# Any two points lie on a line.
MIN_READINGS = 3
_SCHEMA = {"x": pl.String, "y": pl.String, "n": pl.Int64, "pearson": pl.Float64, "spearman": pl.Float64}


def pairs(observations: pl.DataFrame, columns: Sequence[str] = ()) -> pl.DataFrame:
    """A row for each two variables, with their correlations over the `n` rows that have both."""
    return correlations(paired_readings(observations, columns))


def paired_readings(observations: pl.DataFrame, columns: Sequence[str]) -> Readings:
    measured = [name for name in MEASUREMENTS if name in observations.columns and observations[name].count()]
    # `weather` and patterns would bring in the wind's direction, which has no order.
    if "wd" in observations.columns and not any(name.startswith("wd") for name in columns):
        observations = observations.drop("wd")
    readings = Readings.of(observations, columns or [name for name in measured if name != "wd"][:USUAL_COLUMNS])
    if len(readings.names) < 2:
        name = readings.names[0]
        raise UsageError(f"`plot pairs` takes two columns or more, as in --columns {name},{name}:lag1d")
    return readings


def correlations(readings: Readings) -> pl.DataFrame:
    values = {name: readings.rows[name].to_numpy() for name in readings.names}
    # Each column is sorted only once. The ranks among any of its rows then follow by counting.
    levels = {name: _levels(readings.rows[name]) for name in readings.names}
    rows = []
    for x, y in combinations(readings.names, 2):
        has_both = (levels[x] > 0) & (levels[y] > 0)
        pearson = _correlation(values[x][has_both], values[y][has_both])
        spearman = _correlation(_ranks(levels[x][has_both]), _ranks(levels[y][has_both]))
        rows.append((x, y, int(has_both.sum()), pearson, spearman))
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _levels(values: pl.Series) -> np.ndarray:
    """1 for the lowest value, 2 for the next, and 0 for missing. Readings repeat, so this beats sorting them all."""
    distinct = values.drop_nulls().unique().sort()
    return values.replace_strict(distinct, pl.int_range(1, len(distinct) + 1, eager=True), default=0).to_numpy()


def _ranks(levels: np.ndarray) -> np.ndarray:
    """Equal values share the mean of their ranks."""
    counts = np.bincount(levels)
    ranks: np.ndarray = (np.cumsum(counts) - (counts - 1) / 2)[levels]
    return ranks


def _correlation(x: np.ndarray, y: np.ndarray) -> float | None:
    if len(x) < MIN_READINGS or np.ptp(x) == 0 or np.ptp(y) == 0:
        return None
    x = x - x.mean()
    y = y - y.mean()
    return float(np.clip(_dot(x, y) / np.sqrt(_dot(x, x) * _dot(y, y)), -1, 1))


def _dot(x: np.ndarray, y: np.ndarray) -> float:
    """`x @ y` would start threads, which cost more than the sum."""
    return float(np.einsum("i,i", x, y))
