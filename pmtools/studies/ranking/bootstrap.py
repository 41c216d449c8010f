"""How sure the winner's lead is, by a paired block bootstrap.

A block of time is drawn with all its stations, horizons, folds and entries. Errors within a block are correlated,
so drawing them one by one would make the interval too narrow.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np
import polars as pl

from pmtools.studies.measure import Measure
from pmtools.table.time.steps import DAY

RESAMPLES = 2000
CONFIDENCE = 0.95
# Errors follow weather systems, which last about a week.
USUAL_BLOCK_DAYS = 7
# Blocks are shortened until there are this many.
WANTED_BLOCKS = 10
# With fewer than this, there is no interval.
MIN_BLOCKS = 5
# Blocks are counted from a Monday, so that they match the weeks of a random split.
A_MONDAY = date(1970, 1, 5)


@dataclass(frozen=True)
class Blocks:
    # (entries, folds, blocks): the summed loss. The winner is the first entry.
    losses: np.ndarray
    # (folds, blocks): the number of forecasts, which is the same for every entry.
    counts: np.ndarray


@dataclass(frozen=True)
class Leads:
    """Each (entries,): by how much an entry's loss exceeds the reference's, and the ends of the interval of that."""

    observed: np.ndarray
    # NaN where there are too few blocks.
    low: np.ndarray
    high: np.ndarray


def bootstrap_leads(blocks: Blocks, measure: Measure, seed: int, reference: int = 0) -> Leads:
    """The lead of the entry at the position `reference` over each entry, with its confidence interval."""
    entry_count, _, block_count = blocks.losses.shape
    # (blocks, 1 + resamples): how often each block is taken. The test as it was comes first, with every block once.
    resamples = np.random.default_rng(seed).multinomial(block_count, np.full(block_count, 1 / block_count), RESAMPLES)
    weights = np.column_stack([np.ones(block_count), resamples.T])

    losses = _weighted_losses(blocks, weights, measure)
    leads = losses - losses[reference]
    observed = leads[:, 0]
    resampled = leads[:, 1:]
    if block_count < MIN_BLOCKS:
        return Leads(observed, low=np.full(entry_count, np.nan), high=np.full(entry_count, np.nan))
    tail = _expanded_tail(block_count)
    low, high = np.quantile(resampled, [tail, 1 - tail], axis=1)
    return Leads(observed, low, high)


def _weighted_losses(blocks: Blocks, weights: np.ndarray, measure: Measure) -> np.ndarray:
    """(entries, weightings): the mean of the folds' losses. A matrix product sums all the resamples at once."""
    # (folds, weightings)
    counts = blocks.counts @ weights
    # A fold from which no block was drawn has a loss of 0, and is not counted.
    folds_drawn = np.count_nonzero(counts, axis=0)
    losses = []
    for entry_losses in blocks.losses:
        fold_losses = measure.loss_from_mean(entry_losses @ weights / np.maximum(counts, 1))
        losses.append(fold_losses.sum(axis=0) / folds_drawn)
    return np.array(losses)


def _expanded_tail(block_count: int) -> float:
    """The share to cut off at each end, by Hesterberg's expanded percentiles. Plain ones are too narrow."""
    # Student's t quantile and the normal distribution function, without scipy.stats, which is slow to load.
    from scipy.special import ndtr, stdtrit

    t_quantile = stdtrit(block_count - 1, (1 - CONFIDENCE) / 2)
    return float(ndtr(np.sqrt(block_count / (block_count - 1)) * t_quantile))


def sum_by_block(daily_losses: Sequence[pl.DataFrame], best_first: list[str], longest_horizon: timedelta) -> Blocks:
    """Add up each fold's table of `entry`, `day`, `loss` and `n` in blocks of days."""
    daily = pl.concat(days.with_columns(fold=fold) for fold, days in enumerate(daily_losses))
    # A fixed order of adding, so that every run gives the same last digits.
    daily = daily.sort("entry", "fold", "day")
    block_days = _block_days(daily["day"].n_unique(), longest_horizon)
    calendar_block = (pl.col("day") - A_MONDAY).dt.total_days() // block_days
    # Number the entries and the blocks from 0. A block with no test day gets no number.
    daily = daily.with_columns(
        entry=pl.col("entry").cast(pl.Enum(best_first)).to_physical(),
        block=calendar_block.rank("dense") - 1,
    )

    shape = (len(best_first), len(daily_losses), daily["block"].n_unique())
    cells = (daily["entry"].to_numpy(), daily["fold"].to_numpy(), daily["block"].to_numpy())
    losses = np.zeros(shape)
    counts = np.zeros(shape)
    np.add.at(losses, cells, daily["loss"].to_numpy())
    np.add.at(counts, cells, daily["n"].to_numpy())
    return Blocks(losses, counts[0])


def _block_days(test_days: int, longest_horizon: timedelta) -> int:
    """A week, or less for a short test, but never under a day or under twice the longest horizon."""
    preferred = min(USUAL_BLOCK_DAYS, test_days // WANTED_BLOCKS)
    return max(preferred, 1, math.ceil(2 * longest_horizon / DAY))
