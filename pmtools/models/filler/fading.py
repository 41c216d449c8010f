"""Sums over a series' past in which older values count for less."""

import numpy as np

# For speed, this many steps are summed by one product of matrices. Importing scipy's filter alone takes longer.
BLOCK_STEPS = 32


def fading_sums(values: np.ndarray, span: float) -> np.ndarray:
    """At each time, the sum of the values so far, each weighed down by e for every `span` steps. Times come last."""
    *series_shape, time_count = values.shape
    block_count = -(-time_count // BLOCK_STEPS)
    padded = np.zeros((*series_shape, block_count * BLOCK_STEPS), np.float32)
    padded[..., :time_count] = values
    blocks = padded.reshape(-1, BLOCK_STEPS)

    steps = np.arange(BLOCK_STEPS)
    # How much of the value at one step of a block is left at another.
    left = np.triu(np.exp(-np.abs(steps - steps[:, None]) / span)).round(12).astype(np.float32)
    if block_count > 1:
        of_own_block = (blocks @ left[:, -1].copy()).reshape(*series_shape, block_count)
        at_block_ends = fading_sums(of_own_block, span / BLOCK_STEPS)
        # Each block starts with what is left of all the earlier ones.
        padded[..., BLOCK_STEPS::BLOCK_STEPS] += left[0, 1] * at_block_ends[..., :-1]
    sums: np.ndarray = (blocks @ left).reshape(padded.shape)[..., :time_count]
    return sums
