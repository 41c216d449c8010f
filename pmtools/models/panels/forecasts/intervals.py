"""Widen intervals that have lately been missed too often, and narrow those that have been missed too seldom."""

import numpy as np

from pmtools.models.distribution import Distribution, logit
from pmtools.models.panels.forecasts.track_record import TrackRecord

# An 80% interval should be missed this often.
DUE_MISS_RATE = 0.2
# A week has few trials, so the due rate is averaged in with the weight of this many more.
PRIOR_TRIALS = 30
# Beside a station's own trials, those at all other stations together weigh as much as this many.
OTHER_STATIONS_TRIALS = 120
# A value this close to an end of the interval, as a share of its width, is partly a miss. Then no rounding error can
# make a forecast jump.
MARGIN = 0.02


def width_factors(track_record: TrackRecord, of_trials: Distribution) -> np.ndarray:
    """(issues, horizons)"""
    low = of_trials.quantile(DUE_MISS_RATE / 2)
    high = of_trials.quantile(1 - DUE_MISS_RATE / 2)
    answers = track_record.answers
    # An interval that reaches down to the floor cannot be missed there, however wide it is made.
    below = np.where(low > of_trials.floor, low - answers, -np.inf)
    beyond = np.maximum(below, answers - high) / np.where(high > low, high - low, np.nan)
    misses = (0.5 + beyond / (2 * MARGIN)).clip(0, 1)
    rate, count = track_record.recent_mean(misses, OTHER_STATIONS_TRIALS)
    rate = (rate * count + DUE_MISS_RATE * PRIOR_TRIALS) / (count + PRIOR_TRIALS)
    # The factor that would have given the due rate, were the errors logistic.
    factors = np.float32(logit(DUE_MISS_RATE / 2)) / logit(rate / 2)
    return track_record.at_issues(factors)
