"""The bins of a histogram."""

import math

import numpy as np

# The spacing of the readings is judged by this many of the commonest, since a few odd ones lie between the rest.
COMMON_VALUES = 20
# Values that are not rounded hardly ever repeat.
MIN_REPEATS = 3


def bin_edges(values: np.ndarray, low: float, high: float, count: int) -> np.ndarray:
    """About `count` bins that cover `low` to `high`.

    Instruments round, as to 100 µg/m³ of CO. Each bin holds the same number of possible readings, or the histogram
    would look like a comb.
    """
    distinct, uses = np.unique(values, return_counts=True)
    commonest = np.argsort(-uses, kind="stable")[:COMMON_VALUES]
    common = distinct[commonest]
    is_rounded = len(common) > 1 and np.median(uses[commonest]) >= MIN_REPEATS
    if not is_rounded:
        return np.histogram_bin_edges([low, high], count)

    spacing = np.quantile(np.diff(np.sort(common)), 0.25, method="lower")
    width = spacing * max(1, round((high - low) / count / spacing))
    # Edges fall halfway between two readings.
    start = low - (low - common[0] - spacing / 2) % spacing
    edges: np.ndarray = start + width * np.arange(math.floor((high - start) / width) + 2)
    return edges
