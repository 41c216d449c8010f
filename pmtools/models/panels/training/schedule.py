"""Which rows each update of a network learns from, and at what rate."""

from collections.abc import Iterator

import numpy as np

# The rate rises to its peak over this share of the updates, and then falls to zero.
WARM_UP_SHARE = 0.1


def endless_batches(rows: np.ndarray, size: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Full batches, shuffled anew for each epoch."""
    rows_in_full_batches = len(rows) // size * size
    while True:
        yield from rng.permutation(rows)[:rows_in_full_batches].reshape(-1, size)


def learning_rate(update: int, updates: int, peak: float) -> float:
    rising = (update + 1) / WARM_UP_SHARE
    falling = (updates - update) / (1 - WARM_UP_SHARE)
    return peak * min(rising, falling) / updates
