"""Diebold and Mariano's test of equal accuracy, and Holm's correction for making many such tests.

The test runs on blocks of time, not on single forecasts. A block holds all stations and horizons, and is longer than
the horizons overlap. Weather makes errors persist well beyond the horizon, and the usual test on single forecasts
then finds differences that are not there. Blocks are still correlated, since one model may lead for a whole season.
"""

import math
from dataclasses import dataclass

import numpy as np

from pmtools.studies.ranking.bootstrap import Blocks


@dataclass(frozen=True)
class Outcome:
    """Each (entries,): the test of every entry against one of them."""

    # Above 0 if the entry's loss is the greater.
    statistic: np.ndarray
    # Two-sided.
    p_value: np.ndarray
    # How many times larger the standard error is than if the blocks were independent. At least 1.
    widening: np.ndarray


def mean_losses(blocks: Blocks) -> np.ndarray:
    """(entries, blocks): each block's mean loss, if all blocks have as many forecasts.

    Otherwise a block departs from the overall mean in proportion to its size, so the series still has that mean.
    Folds weigh the same, as they do in the scores.
    """
    block_count = blocks.counts.shape[1]
    # (folds, 1)
    fold_sizes = blocks.counts.sum(axis=1, keepdims=True)
    # (entries, folds, 1)
    fold_means = blocks.losses.sum(axis=2, keepdims=True) / fold_sizes
    departures = (blocks.losses - fold_means * blocks.counts) * block_count / fold_sizes
    return np.asarray((fold_means + departures).mean(axis=1))


def diebold_mariano(losses: np.ndarray, reference: int) -> Outcome:
    """Test each row of `losses`, which is (entries, blocks), against the row `reference`."""
    # Student's t distribution, without scipy.stats, which is slow to load.
    from scipy.special import stdtr

    differences = losses - losses[reference]
    count = differences.shape[1]
    mean = differences.mean(axis=1)
    centred = differences - mean[:, None]
    plain_variance = (centred**2).mean(axis=1)
    variance = plain_variance.copy()
    # As h in the papers. With a fixed window, the test would find too many differences however long it was.
    window = math.ceil(math.sqrt(count))
    for lag in range(1, window):
        autocovariance = (centred[:, lag:] * centred[:, :-lag]).sum(axis=1) / count
        # Bartlett's weights keep the sum from being negative.
        variance += 2 * (1 - lag / window) * autocovariance

    # Harvey, Leybourne and Newbold's correction for small samples.
    correction = np.sqrt((count + 1 - 2 * window + window * (window - 1) / count) / count)
    # Twins differ by float noise at most, which is no evidence. Nor can a constant difference be divided by zero.
    noise = 1e-12 * max(float(np.abs(losses[reference]).max()), 1.0)
    standard_error = np.maximum(np.sqrt(variance / count), noise)
    statistic = np.where(np.abs(mean) > noise, correction * mean / standard_error, 0.0)
    plain_error = np.maximum(np.sqrt(plain_variance / (count - 1)), noise)
    widening = np.maximum(standard_error / correction / plain_error, 1)
    return Outcome(statistic, 2 * stdtr(count - 1, -np.abs(statistic)), widening)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Adjusted so that, of all that lie below 0.05, even one is a false finding with a chance of 5% at most."""
    order = np.argsort(p_values)
    tests_left = np.arange(len(p_values), 0, -1)
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * tests_left)
    return np.minimum(adjusted, 1)


def corrected_p_values(losses: np.ndarray, reference: int, among_all_pairs: bool) -> np.ndarray:
    """(entries,): the p-values against `reference`, by Holm's method. Its own is NaN.

    If the reference was picked for its score on these same blocks, then any pair might have been the one tested.
    """
    entry_count = len(losses)
    is_tested = np.zeros((entry_count, entry_count), bool)
    if among_all_pairs:
        is_tested[np.triu_indices(entry_count, 1)] = True
    else:
        is_tested[reference] = np.arange(entry_count) != reference
    p_values = np.array([diebold_mariano(losses, entry).p_value for entry in range(entry_count)])
    adjusted = np.full((entry_count, entry_count), np.nan)
    adjusted[is_tested] = holm(p_values[is_tested])
    # A pair was tested in only one of its two orders.
    return np.asarray(np.fmin(adjusted[reference], adjusted[:, reference]))
