"""Filling and averaging for (times, stations) arrays in which NaN is a missing reading."""

import math
from dataclasses import dataclass

import numpy as np

# From so many columns on, `accumulate` is faster than numpy's own.
WIDE = 64
# Cells worked at a time, so that they stay in the processor's cache.
BLOCK_CELLS = 65_536


def fill_nan(values: np.ndarray, fallback: np.ndarray | float) -> np.ndarray:
    return np.where(np.isnan(values), fallback, values)


def accumulate(operation: np.ufunc, values: np.ndarray) -> None:
    """`operation.accumulate` down the rows, in place."""
    if values[:1].size < WIDE:
        operation.accumulate(values, axis=0, out=values)
        return
    # numpy takes one column at a time. For speed, this takes whole rows: within each block, then from block to block.
    block = math.isqrt(len(values))
    for offset in range(1, block):
        rows = values[offset::block]
        operation(rows, values[offset - 1 :: block][: len(rows)], out=rows)
    for start in range(block, len(values), block):
        rows = values[start : start + block]
        operation(rows, values[start - 1], out=rows)


def changes_over(values: np.ndarray, lag: int) -> np.ndarray:
    """Each value less the one `lag` rows before it."""
    changes = np.empty_like(values)
    changes[:lag] = np.nan
    np.subtract(values[lag:], values[:-lag], out=changes[lag:])
    return changes


@dataclass(frozen=True)
class LastReading:
    # NaN where there is none within the limit.
    value: np.ndarray
    # In steps: 0 where there is a reading now, and the limit plus one where there is none within it.
    age: np.ndarray


def last_reading(values: np.ndarray, max_age: int) -> LastReading:
    """Carry each station's readings forward through its gaps, for at most `max_age` steps."""
    too_old = max_age + 1
    slots = np.arange(len(values), dtype=np.int32)[:, None]
    last_slot = np.where(np.isnan(values), -too_old, slots)
    accumulate(np.maximum, last_slot)
    age = np.minimum(slots - last_slot, too_old)
    # For speed, only the gaps are looked up.
    carried = values.copy()
    gaps = np.flatnonzero((age > 0) & (age < too_old))
    carried.ravel()[gaps] = carried.ravel()[gaps - age.ravel()[gaps] * values.shape[1]]
    return LastReading(carried, age)


def row_means(values: np.ndarray) -> np.ndarray:
    """(rows, 1). Unlike `np.nanmean`, it does not warn of an empty row."""
    is_known = ~np.isnan(values)
    sums = np.where(is_known, values, 0).sum(axis=1, keepdims=True)
    return _means(sums, is_known.sum(axis=1, keepdims=True, dtype=np.int32))


def mean_of_stations(values: np.ndarray, members: np.ndarray) -> np.ndarray:
    """For each time and station, the mean over the stations that its row of `members` lists."""
    # Transposed for speed: each station's series then lies together in memory.
    by_station = values.T.copy()
    is_known = ~np.isnan(by_station)
    by_station[~is_known] = 0
    sums = np.zeros(by_station.shape, np.float32)
    counts = np.zeros(by_station.shape, np.uint8)
    for member in members.T:
        sums += by_station[member]
        counts += is_known[member]
    return _means(sums, counts).T.copy()


class Windows:
    """Statistics over the `steps` that end at given cells. With a `stride`, those steps lie so many rows apart.

    Each is a difference of two running totals, so a long window costs no more than a short one.
    """

    def __init__(self, values: np.ndarray, stride: int = 1) -> None:
        self._shape = values.shape
        self._cells_per_step = stride * values.shape[1]
        gaps = np.flatnonzero(np.isnan(values))
        self._running_sums = self._running_total(values, gaps, np.float64)
        self._running_counts = self._running_total(1, gaps, np.int32)

    def mean(self, cells: np.ndarray, steps: int | np.ndarray) -> np.ndarray:
        return _means(self.sum(cells, steps), self.count(cells, steps))

    def sum(self, cells: np.ndarray, steps: int | np.ndarray) -> np.ndarray:
        return self._increase(self._running_sums, cells, steps)

    def count(self, cells: np.ndarray, steps: int | np.ndarray) -> np.ndarray:
        return self._increase(self._running_counts, cells, steps)

    def rolling_mean(self, steps: int) -> np.ndarray:
        """(times, stations): the mean at every cell. The first rows have shorter windows."""
        back = steps * self._cells_per_step
        sums = self._running_sums
        counts = self._running_counts
        means = np.empty(len(sums), np.float32)
        means[:back] = _means(sums[:back], counts[:back])
        for start in range(back, len(means), BLOCK_CELLS):
            stop = min(start + BLOCK_CELLS, len(means))
            now = slice(start, stop)
            before = slice(start - back, stop - back)
            means[now] = _means(sums[now] - sums[before], counts[now] - counts[before])
        return means.reshape(self._shape)

    def _running_total(self, addends: np.ndarray | int, gaps: np.ndarray, dtype: type) -> np.ndarray:
        """By cell. A missing reading adds nothing."""
        size = math.prod(self._shape)
        by_step = np.empty((math.ceil(size / self._cells_per_step), self._cells_per_step), dtype)
        totals, padding = np.split(by_step.ravel(), [size])
        totals[:] = np.ravel(addends)
        totals[gaps] = 0
        padding[:] = 0
        accumulate(np.add, by_step)
        return totals

    def _increase(self, running: np.ndarray, cells: np.ndarray, steps: int | np.ndarray) -> np.ndarray:
        increase: np.ndarray = running.take(cells) - running.take(cells - steps * self._cells_per_step)
        return increase


def _means(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    with np.errstate(divide="ignore", invalid="ignore"):
        means: np.ndarray = (sums / counts).astype(np.float32, copy=False)
    means[counts == 0] = np.nan
    return means
