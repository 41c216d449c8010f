"""A day's highest mean over some hours, such as ozone's highest 8-hour mean. Over all 24, it is the day's mean.

Only hours of the calendar day count, so last evening's ozone is not held against today.
"""

import numpy as np

from pmtools.table.measurements.resampling import COVERAGE

WHOLE_DAY = 24


def daily_step(hours: int) -> str:
    """The step that names this statistic in a derived column."""
    return "daily" if hours == WHOLE_DAY else f"dailymax{hours}h"


def daily_words(hours: int) -> str:
    """The statistic for a person."""
    if hours == WHOLE_DAY:
        return "daily mean"
    return "highest hour" if hours == 1 else f"highest {hours}-hour mean"


def highest_means(days: np.ndarray, window: int, coverage: float = COVERAGE) -> np.ndarray:
    """From (days, steps of a day), each day's highest mean over `window` steps in a row.

    A mean needs three quarters of its steps, and a day needs the share `coverage` of its means. Otherwise it is NaN.
    """
    is_measured = ~np.isnan(days)
    sums = _window_sums(np.where(is_measured, days, 0), window)
    counts = _window_sums(is_measured, window)
    is_valid = counts >= COVERAGE * window
    means = np.where(is_valid, sums / np.maximum(counts, 1), np.nan)
    means_needed = round(coverage * means.shape[1])
    return np.where(is_valid.sum(axis=1) >= means_needed, np.fmax.reduce(means, axis=1), np.nan)


def _window_sums(days: np.ndarray, window: int) -> np.ndarray:
    window_count = days.shape[1] - window + 1
    sums = np.zeros((len(days), window_count))
    for offset in range(window):
        sums += days[:, offset : offset + window_count]
    return sums
