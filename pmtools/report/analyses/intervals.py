"""Means with 95% intervals that allow for readings that are not independent.

Hours follow one another, and stations move together. So the evidence is not the readings, but how much whole blocks
of time differ, each with all its stations. A block is compared with others of the same month of the year, since the
seasons come round every year and are no uncertainty. This is the cluster-robust variance of a stratified mean, with
Bell and McCaffrey's correction for few clusters.
"""

import numpy as np
import polars as pl

CONFIDENCE = 0.95
MONTHS = 12
QUARTERS = 4
# Longer blocks are nearer to independent. Whole months are tried first, then halves, then quarters.
BLOCKS_PER_MONTH = (1, 2, QUARTERS)
MIN_DEGREES_OF_FREEDOM = 3
# This share of the readings must be in blocks that have another to be compared with.
MIN_SHARE_COMPARED = 0.75
# A mean that is much smaller than its margin has no useful logarithm.
_MAX_LOG_MARGIN = 2


def t_quantile(degrees_of_freedom: np.ndarray | float) -> np.ndarray:
    """How many standard errors an interval reaches to either side."""
    # scipy.stats would be slow to load.
    from scipy.special import stdtrit

    return np.asarray(stdtrit(degrees_of_freedom, (1 + CONFIDENCE) / 2))


def quarter_months(times: pl.Series) -> np.ndarray:
    """For each time, the number of its quarter of a month, from the start of the first year."""
    year = pl.col("time").dt.year().cast(pl.Int64)
    month = (year - year.min()) * MONTHS + pl.col("time").dt.month() - 1
    quarter = (pl.col("time").dt.day().cast(pl.Int64) - 1) * QUARTERS // 31
    return times.to_frame("time").select(month * QUARTERS + quarter).to_series().to_numpy()


def means_with_intervals(values: np.ndarray, cells: np.ndarray, quarters: np.ndarray, is_skewed: bool) -> pl.DataFrame:
    """`cell`, `n`, `mean`, `low` and `high`, for each cell that has values. A short record gets no interval.

    Each argument has one item for each reading. Cells are numbered from 0, and `quarters` is from `quarter_months`.
    """
    years = quarters.max() // (MONTHS * QUARTERS) + 1
    shape = (cells.max() + 1, years, MONTHS, QUARTERS)
    positions = cells * years * MONTHS * QUARTERS + quarters
    counts = np.bincount(positions, minlength=np.prod(shape)).reshape(shape)
    sums = np.bincount(positions, values, minlength=np.prod(shape)).reshape(shape)

    present = np.flatnonzero(counts.any(axis=(1, 2, 3)))
    counts = counts[present]
    sums = sums[present]
    n = counts.sum(axis=(1, 2, 3))
    mean = sums.sum(axis=(1, 2, 3)) / n
    margin = np.full(len(present), np.nan)
    for blocks in BLOCKS_PER_MONTH:
        in_blocks = (len(present), years, MONTHS, blocks, -1)
        margin_by_these = _margins(sums.reshape(in_blocks).sum(axis=-1), counts.reshape(in_blocks).sum(axis=-1))
        margin = np.where(np.isnan(margin), margin_by_these, margin)
    low, high = _skewed_ends(mean, margin) if is_skewed else (mean - margin, mean + margin)
    if values.min() >= 0:
        low = np.maximum(low, 0)
    return pl.DataFrame({"cell": present, "n": n, "mean": mean, "low": low, "high": high}, nan_to_null=True)


def _skewed_ends(mean: np.ndarray, margin: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """On the scale of logarithms. A record that missed the rare episodes has both a low mean and too small a margin."""
    is_clear_of_zero = margin < _MAX_LOG_MARGIN * mean
    factor = np.exp(np.divide(margin, mean, out=np.zeros_like(mean), where=is_clear_of_zero))
    low = np.where(is_clear_of_zero, mean / factor, mean - margin)
    high = np.where(is_clear_of_zero, mean * factor, mean + margin)
    return low, high


def _margins(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """(cells,): half the interval, or NaN if there are too few blocks. From (cells, years, months, blocks)."""
    within_month = (1, 3)
    within_cell = (1, 2, 3)
    month_counts = counts.sum(axis=within_month, keepdims=True)
    month_means = sums.sum(axis=within_month, keepdims=True) / np.maximum(month_counts, 1)
    is_compared = (counts > 0) & (counts < month_counts)
    # A block pulls its month's mean towards itself, by its share of that month's readings.
    share_of_others = np.where(is_compared, 1 - counts / np.maximum(month_counts, 1), np.inf)
    # Both (cells, months)
    squares = ((sums - counts * month_means) ** 2 / share_of_others).sum(axis=within_month)
    freedoms = np.maximum(is_compared.sum(axis=within_month) - 1, 0)

    n = counts.sum(axis=within_cell)
    n_compared = (counts * is_compared).sum(axis=within_cell)
    is_enough = (freedoms.sum(axis=1) >= MIN_DEGREES_OF_FREEDOM) & (n_compared >= MIN_SHARE_COMPARED * n)
    # The blocks that are alone in their month are taken to vary as the others do.
    standard_error = np.sqrt(squares.sum(axis=1) / (n * np.maximum(n_compared, 1)))
    return np.where(is_enough, t_quantile(_degrees_of_freedom(squares, freedoms)) * standard_error, np.nan)


def _degrees_of_freedom(squares: np.ndarray, freedoms: np.ndarray) -> np.ndarray:
    """Satterthwaite's: they are fewer where a few wild months make up most of the variance."""
    uncertainty = (squares**2 / np.maximum(freedoms, 1)).sum(axis=1)
    degrees = squares.sum(axis=1) ** 2 / np.where(uncertainty > 0, uncertainty, 1)
    return np.asarray(np.maximum(degrees, MIN_DEGREES_OF_FREEDOM))
