"""Rows that lie far before or after all the others, as one with a mistyped year does."""

from datetime import timedelta

import numpy as np
import polars as pl

from pmtools.table.grid import ENOUGH_INTERVALS
from pmtools.table.time.steps import MICROSECOND

# A gap sets times apart if it is this long, and this many times the usual interval.
_FAR = timedelta(days=20)
_FAR_INTERVALS = 100
# The times beyond it are lone if there is one, or at most this share of all.
_MAX_LONE_SHARE = 0.01


def without_lone_times(times: pl.Series) -> pl.Series:
    """Distinct, sorted times without the lone ones at either end."""
    intervals = np.diff(times.dt.epoch("us").to_numpy())
    if len(intervals) < ENOUGH_INTERVALS:
        return times
    far = max(_FAR // MICROSECOND, _FAR_INTERVALS * int(np.median(intervals)))
    few = max(1, _MAX_LONE_SHARE * len(times))
    after_gaps = (np.flatnonzero(intervals > far) + 1).tolist()
    start = max((row for row in after_gaps if row <= few), default=0)
    stop = min((row for row in after_gaps if len(times) - row <= few), default=len(times))
    return times[start:stop]
