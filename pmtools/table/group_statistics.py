"""The columns of `describe`. They are in numpy for speed: it sorts several times as fast as polars finds quantiles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from pmtools.table.measurements.wind import direction_of_sum

QUANTILES = {"min": 0, "median": 0.5, "p95": 0.95, "max": 1}


@dataclass(frozen=True)
class Groups:
    # Group after group, each in time order, with NaN for missing.
    values: np.ndarray
    # (groups,): none is empty.
    lengths: np.ndarray

    @cached_property
    def starts(self) -> np.ndarray:
        starts: np.ndarray = np.cumsum(self.lengths) - self.lengths
        return starts

    @cached_property
    def missing(self) -> np.ndarray:
        """The positions of the missing values."""
        return np.flatnonzero(np.isnan(self.values))

    @cached_property
    def counts(self) -> np.ndarray:
        """(groups,): how many values are not missing."""
        missing_before = np.searchsorted(self.missing, self.starts)
        counts: np.ndarray = self.lengths - np.diff(missing_before, append=len(self.missing))
        return counts

    def sums(self, terms: np.ndarray) -> np.ndarray:
        """Each group's sum of these terms, one for each value. Those of missing values are set to 0."""
        terms[self.missing] = 0
        return np.add.reduceat(terms, self.starts)


def coverage(groups: Groups, times: np.ndarray) -> dict[str, pl.Series]:
    """`times` are those of the values. If there are fewer, they repeat."""
    missing = groups.missing
    group_of_missing = np.searchsorted(groups.starts, missing, "right") - 1
    starts_gap = (np.diff(missing, prepend=-2) > 1) | (np.diff(group_of_missing, prepend=-1) > 0)
    # Each is (gaps,).
    gap_starts = missing[starts_gap]
    gap_groups = group_of_missing[starts_gap]
    gap_lengths = np.diff(np.flatnonzero(starts_gap), append=len(missing))
    longest = np.zeros(len(groups.lengths), int)
    np.maximum.at(longest, gap_groups, gap_lengths)

    # A gap at either end of a group moves its first or last value inwards.
    first = groups.starts.copy()
    last = groups.starts + groups.lengths - 1
    is_leading = gap_starts == first[gap_groups]
    is_trailing = gap_starts + gap_lengths - 1 == last[gap_groups]
    first[gap_groups[is_leading]] += gap_lengths[is_leading]
    last[gap_groups[is_trailing]] -= gap_lengths[is_trailing]
    empty = np.flatnonzero(groups.counts == 0)
    return {
        "first": pl.Series(times[first % len(times)]).scatter(empty, None),
        "last": pl.Series(times[last % len(times)]).scatter(empty, None),
        "n": pl.Series(groups.counts),
        "coverage": pl.Series(groups.counts / groups.lengths),
        "gaps": pl.Series(np.bincount(gap_groups, minlength=len(groups.lengths))),
        "longest_gap": pl.Series(longest),
    }


def statistics(groups: Groups) -> dict[str, pl.Series]:
    counts = groups.counts
    # Sorting puts NaN last.
    ordered = groups.values.copy()
    for start, length in zip(groups.starts.tolist(), groups.lengths.tolist(), strict=True):
        ordered[start : start + length].sort()

    # A group with too few values gives NaN, which becomes null.
    with np.errstate(all="ignore"):
        quantiles = {}
        for name, share in QUANTILES.items():
            rank = share * np.maximum(counts - 1, 0)
            below = ordered[groups.starts + np.floor(rank).astype(int)]
            above = ordered[groups.starts + np.ceil(rank).astype(int)]
            quantiles[name] = below + (above - below) * (rank % 1)
        # The mean of equal floats can be off by rounding, which would pass for variation.
        means = np.clip(groups.sums(groups.values.copy()) / counts, quantiles["min"], quantiles["max"])
        squares = groups.sums((groups.values - np.repeat(means, groups.lengths)) ** 2)
        deviations = np.sqrt(squares / np.maximum(counts - 1, 0))
    columns = {"mean": means, "std": deviations, **quantiles}
    return {name: pl.Series(values, nan_to_null=True) for name, values in columns.items()}


def direction_statistics(groups: Groups) -> dict[str, pl.Series]:
    """Wind directions have a mean, but no order."""
    angles = np.radians(groups.values)
    sums = pl.DataFrame({"sine": groups.sums(np.sin(angles)), "cosine": groups.sums(np.cos(angles))})
    means = sums.select(direction_of_sum(pl.col("sine"), pl.col("cosine"))).to_series()
    return {"mean": means} | dict.fromkeys(["std", *QUANTILES], means.clear(len(means)))
