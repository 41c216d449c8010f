"""Widen intervals that have lately been missed too often, and narrow those that have been missed too seldom."""

import numpy as np

from pmtools.models.distribution import TINY, Distribution, logit
from pmtools.models.panels.forecasts.estimate import Estimate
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


def widened(estimate: Estimate, factors: np.ndarray, floor: np.ndarray) -> Estimate:
    """With its interval made `factors` times as wide, but by less on a side that has little room above the floor.

    The factor goes on the odds of the share of that room which the interval takes. On the share itself, a week of
    misses above the interval would take its lower end down to zero, even in thick smoke. The width that does not fit
    below goes above, or the interval would still be missed too often.
    """
    room = np.maximum(estimate.mean - floor, TINY)
    share = np.minimum(estimate.lower_width / room, 1)
    lower_factors = factors / (1 + (factors - 1) * share)
    left_over = np.maximum(factors - lower_factors, 0) * estimate.lower_width
    return Estimate(estimate.mean, lower_factors * estimate.lower_width, factors * estimate.upper_width + left_over)
