"""The means that standards are defined on.

They are taken along one array of consecutive hours, with NaN for missing. For speed, many series are laid end to end
in that array, with enough missing hours between them that no mean reads two.
"""

import math
from datetime import timedelta
from functools import reduce

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.standards.definitions import Nowcast
from pmtools.standards.index import Standard
from pmtools.table.measurements.peaks import highest_means
from pmtools.table.measurements.resampling import COVERAGE
from pmtools.table.time.steps import DAY, HOUR, format_steps

HOURS_PER_DAY = 24
# A mean reads at most this many hours to either side of its own.
REACH = HOURS_PER_DAY - 1

# The EPA's NowCast for particles weighs 12 hours, and needs 2 of the latest 3.
NOWCAST_HOURS = 12
NOWCAST_LATEST_HOURS = 3
NOWCAST_LATEST_NEEDED = 2
NOWCAST_MIN_WEIGHT_FACTOR = 0.5


def standard_means(
    standard: Standard, column: str, hours: np.ndarray, positions: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """The mean for one of the standard's `columns`, at these positions in `hours`, which fall at these times.

    It is NaN where too few hours are there.
    """
    window = standard.columns[column].hours
    means: np.ndarray
    if standard.averaging == "day":
        hour_of_day = times.astype("datetime64[h]").astype(np.int64) % HOURS_PER_DAY
        means = _of_days(standard, standard.day_hours(column), hours, positions - hour_of_day)
    elif is_single_hour(standard, column):
        means = hours[positions]
    elif window is not None:
        means = _running_means(standard, window, hours)[positions]
    elif standard.averaging == "nowcast":
        means = _nowcast(hours, positions, standard.nowcast)
    elif standard.averaging == "running":
        means = _running_means(standard, HOURS_PER_DAY, hours)[positions]
    else:
        raise ValueError(f"unknown averaging '{standard.averaging}'")
    return means


def is_single_hour(standard: Standard, column: str) -> bool:
    """Whether an hourly row is rated as it stands."""
    window = standard.columns[column].hours
    if window is None:
        return standard.averaging == "hour"
    return window == 1 and standard.averaging != "day"


def _running_means(standard: Standard, window: int, hours: np.ndarray) -> np.ndarray:
    needed = standard.valid_hours if window == HOURS_PER_DAY else math.ceil(COVERAGE * window)
    return pl.Series(hours, nan_to_null=True).rolling_mean(window, min_samples=needed).to_numpy()


def _of_days(standard: Standard, window: int, hours: np.ndarray, midnights: np.ndarray) -> np.ndarray:
    """The highest mean over `window` hours, in the days that start at these positions."""
    statistics: np.ndarray
    if window == HOURS_PER_DAY:
        # A calendar day's mean is the running mean at its last hour.
        statistics = _running_means(standard, window, hours)[midnights + HOURS_PER_DAY - 1]
    else:
        distinct, day_numbers = np.unique(midnights, return_inverse=True)
        days = hours[distinct[:, None] + np.arange(HOURS_PER_DAY)]
        statistics = highest_means(days, window, standard.valid_hours / HOURS_PER_DAY)[day_numbers]
    return statistics


def _nowcast(hours: np.ndarray, positions: np.ndarray, formula: Nowcast) -> np.ndarray:
    """A mean that weighs each hour by a factor to the power of its age. The factor falls as the hours vary more."""
    # Newest first, the hours at each age. For speed these are views, and every hour that has a past gets a mean.
    values = np.nan_to_num(hours)
    is_measured = ~np.isnan(hours)
    ages = [slice(NOWCAST_HOURS - 1 - age, len(hours) - age) for age in range(NOWCAST_HOURS)]
    lowest = reduce(np.fmin, (hours[age] for age in ages))
    highest = reduce(np.fmax, (hours[age] for age in ages))
    ratio = np.divide(lowest, highest, out=np.ones(len(lowest)), where=highest > 0)
    weight_factor = np.maximum(ratio, NOWCAST_MIN_WEIGHT_FACTOR)

    # From the oldest hour on, each pass multiplies all earlier hours by the factor once more.
    weighted_sum = np.zeros(len(ratio))
    total_weight = np.zeros(len(ratio))
    for age in reversed(ages):
        weighted_sum *= weight_factor
        weighted_sum += values[age]
        total_weight *= weight_factor
        total_weight += is_measured[age]
    if formula == "vn":
        # At the lowest factor, Vietnam weighs the hours 1/2, 1/4 and so on, whichever of them are there.
        total_weight[weight_factor == NOWCAST_MIN_WEIGHT_FACTOR] = 1 / NOWCAST_MIN_WEIGHT_FACTOR

    has_enough = sum(is_measured[age].astype(np.int8) for age in ages[:NOWCAST_LATEST_HOURS]) >= NOWCAST_LATEST_NEEDED
    means = weighted_sum / np.where(has_enough, total_weight, np.nan)
    at_positions: np.ndarray = means[positions - (NOWCAST_HOURS - 1)]
    return at_positions


def require_step(step: timedelta) -> None:
    """Refuse a time step that no standard can rate."""
    if step not in (HOUR, DAY):
        every = "1h" if step < HOUR else "1d"
        raise DataError(
            f"an index needs hourly or daily values, and the table has {format_steps(1, step)} steps; "
            f"average it with `pmtools etl --every {every}`"
        )
