"""A pollutant's mean by wind speed and direction, smoothed: the surface of openair's `polarPlot`.

Each point is a weighted mean of the readings in similar winds (the nonparametric wind regression of Henry et al. 2009),
so it never leaves the range of what was measured.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.report.analyses.readings import Readings
from pmtools.report.analyses.wind import CALM_SPEED, is_calm, placed_groups, require_wind

# The surface has a point every so many degrees, at this many speeds above zero.
DIRECTION_STEP = 5
SPEED_STEPS = 40
# It reaches the whole m/s above this quantile of the speeds.
TOP_QUANTILE = 0.998
# The standard deviations of the weights: as a share of the top speed, and in degrees.
SPEED_SPREAD = 0.05
DIRECTION_SPREAD = 10
# A point needs the weight of this many time steps. Twelve stations in one gust are one.
MIN_STEPS = 5

# Readings are first summed in bins much finer than the weights, which is what makes this quick.
_BINS_PER_SPEED_STEP = 5
_BINS_PER_DEGREE = 2


@dataclass(frozen=True)
class Surfaces:
    readings: Readings
    table: pl.DataFrame
    top_speed: int


def polar(
    observations: pl.DataFrame, columns: Sequence[str] = (), by: Sequence[str] = (), calm: float = CALM_SPEED
) -> pl.DataFrame:
    """A row for each `ws` and `wd` of a grid. `weight` counts the readings near it; with too few it has no `mean`."""
    return find_surfaces(observations, columns, by, calm).table


def find_surfaces(observations: pl.DataFrame, columns: Sequence[str], by: Sequence[str], calm: float) -> Surfaces:
    calms = is_calm(calm)
    require_wind(observations, ["wd", "ws"])
    readings = Readings.of(observations, columns, by)
    name = readings.only_name("polar")
    groups = placed_groups(readings, name, calms | (pl.col("wd").is_not_null() & pl.col("ws").is_not_null()))
    placed = pl.concat(group.rows for group in groups)
    top_speed = max(1, math.ceil(np.quantile(placed["ws"].to_numpy(), TOP_QUANTILE)))

    table = pl.concat(group.with_key(_surface(group.rows, name, calms, top_speed)) for group in groups)
    if table["mean"].count() == 0:
        raise DataError(f"no wind came often enough to give a mean of {name}; give more data, or use `plot rose`")
    return Surfaces(replace(readings, rows=placed), table, top_speed)


def _surface(rows: pl.DataFrame, name: str, calms: pl.Expr, top_speed: int) -> pl.DataFrame:
    speeds = np.arange(SPEED_STEPS + 1) * top_speed / SPEED_STEPS
    directions = np.arange(0, 360, DIRECTION_STEP, dtype=float)
    speed_spread = SPEED_SPREAD * top_speed

    bin_width = speeds[1] / _BINS_PER_SPEED_STEP
    # Winds of more than twice the top speed have no weight anywhere.
    bin_speeds = np.arange(2 * SPEED_STEPS * _BINS_PER_SPEED_STEP + 1) * bin_width
    speed_weights = np.exp(-0.5 * ((speeds[:, None] - bin_speeds) / speed_spread) ** 2)
    # (counts and sums, speeds, bins of direction)
    by_speed = speed_weights @ _binned(rows, name, calms, bin_speeds)

    bin_directions = np.arange(360 * _BINS_PER_DEGREE) / _BINS_PER_DEGREE
    # (bins of direction, directions). For small angles, it is half the squared angle.
    apart = 1 - np.cos(np.radians(bin_directions[:, None] - directions))
    weights = np.empty((len(speeds), len(directions)))
    sums = np.empty_like(weights)
    for ring, speed in enumerate(speeds):
        # Light winds from any direction are alike, so the spread in direction grows until it is endless at the centre.
        sharpness = speed**2 / ((speed * math.radians(DIRECTION_SPREAD)) ** 2 + speed_spread**2)
        weights[ring], sums[ring] = by_speed[:, ring] @ np.exp(-sharpness * apart)

    readings_per_step = rows.height / rows["time"].n_unique()
    is_supported = weights >= MIN_STEPS * readings_per_step
    means = np.divide(sums, weights, out=np.full_like(sums, np.nan), where=is_supported)
    grid = {"ws": np.repeat(speeds, len(directions)), "wd": np.tile(directions, len(speeds))}
    table = pl.DataFrame({**grid, "weight": weights.ravel().round(1), "mean": means.ravel()}, nan_to_null=True)
    return table.select(pl.lit(name).alias("variable"), pl.all())


def _binned(rows: pl.DataFrame, name: str, calms: pl.Expr, bin_speeds: np.ndarray) -> np.ndarray:
    """(counts and sums, bins of speed, bins of direction). A calm is shared among all directions."""
    direction_count = 360 * _BINS_PER_DEGREE
    speed_bin = (pl.col("ws") / bin_speeds[1]).round().clip(0, len(bin_speeds) - 1).cast(pl.Int64)
    # Calms are gathered in one more bin.
    direction_bin = (pl.col("wd") * _BINS_PER_DEGREE).round().cast(pl.Int64) % direction_count
    direction_bin = pl.when(calms).then(direction_count).otherwise(direction_bin)
    bins = rows.select(speed_bin * (direction_count + 1) + direction_bin).to_series().to_numpy()

    shape = (len(bin_speeds), direction_count + 1)
    counts = np.bincount(bins, minlength=math.prod(shape)).reshape(shape)
    sums = np.bincount(bins, rows[name].to_numpy(), minlength=math.prod(shape)).reshape(shape)
    both = np.stack([counts, sums])
    shared: np.ndarray = both[..., :-1] + both[..., -1:] / direction_count
    return shared
