"""Means over periods."""

import math
from datetime import datetime

import numpy as np
import polars as pl

from pmtools.table.measurements.resampling import resample
from pmtools.table.time.steps import DAY


def test_a_mean_that_lies_on_a_limit_does_not_pass_it_by_rounding():
    tenths = np.random.default_rng(0).integers(0, 370, (200, 12))
    days = np.hstack([375 + tenths, 375 - tenths]) / 10
    days = days[[math.fsum(day) == 24 * 37.5 for day in days]]
    assert (days.mean(axis=1) > 37.5).any()
    times = np.datetime64(datetime(2024, 1, 1)) + np.arange(days.size) * np.timedelta64(1, "h")
    hours = pl.DataFrame({"time": times, "station": "a", "pm25": days.ravel()})
    assert resample(hours, DAY, pl.lit(18))["pm25"].to_list() == [37.5] * len(days)
