"""A regression tree with scikit-learn's splits, grown a whole level at a time.

This is for speed on many samples: one call of numpy's sort orders every node's samples by every candidate input.
"""

from dataclasses import dataclass

import numpy as np

# A key holds, from its highest bits down: the node, the rank of the input's value, and the sample.
SAMPLE_BITS = 18
NODE_SHIFT = 63 - SAMPLE_BITS
SAMPLE_MASK = (1 << SAMPLE_BITS) - 1
MAX_SAMPLES = 1 << SAMPLE_BITS
MAX_RANK = 1 << (NODE_SHIFT - SAMPLE_BITS)
# Residuals are counted in this many parts of the targets' range, since numpy sums whole numbers ten times as fast.
RESIDUAL_PARTS = 2**42


@dataclass(frozen=True)
class Limits:
    # How many inputs each split chooses from.
    candidates: int
    min_leaf: int
    min_split: int
    depth: int | None


@dataclass(frozen=True)
class Tree:
    """Each is (nodes,), named and laid out as in scikit-learn's trees."""

    children_left: np.ndarray
    children_right: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    value: np.ndarray


def ranks_of(column: np.ndarray) -> np.ndarray:
    """Each value's place among the different values, in as few bytes as it needs."""
    different, ranks = np.unique(column, return_inverse=True)
    return ranks.astype(np.min_scalar_type(len(different)))


def grow_tree(x: np.ndarray, ranks: np.ndarray, y: np.ndarray, limits: Limits, random: np.random.RandomState) -> Tree:
    """`x` and its `ranks` are (features, samples)."""
    # The level's samples, node after node, and each node's number of them.
    samples = np.arange(len(y))
    sizes = np.array([len(y)])
    residuals = np.empty(len(y), np.int64)
    parts_per_unit = RESIDUAL_PARTS / (np.ptp(y) or 1)
    # For each level: its nodes' feature, threshold and value.
    levels: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
    while len(sizes):
        starts = np.cumsum(sizes) - sizes
        targets = y[samples]
        means = np.add.reduceat(targets, starts) / sizes
        may_split = sizes >= max(limits.min_split, 2 * limits.min_leaf)
        may_split &= np.maximum.reduceat(targets, starts) > np.minimum.reduceat(targets, starts)
        may_split &= len(levels) != limits.depth
        feature = np.full(len(sizes), -1)
        threshold = np.zeros(len(sizes))
        levels.append((feature, threshold, means))
        if not may_split.any():
            break

        residuals[samples] = np.rint((targets - np.repeat(means, sizes)) * parts_per_unit)
        samples = samples[np.repeat(may_split, sizes)]
        sizes = sizes[may_split]
        candidates = random.random((len(sizes), len(x))).argsort(axis=1)[:, : limits.candidates]
        best, left_sizes, samples = _best_splits(ranks, residuals, samples, sizes, candidates, limits.min_leaf)

        is_split = left_sizes > 0
        nodes = np.flatnonzero(may_split)[is_split]
        feature[nodes] = best[is_split]
        first_right = (np.cumsum(sizes) - sizes + left_sizes)[is_split]
        below = x[feature[nodes], samples[first_right - 1]].astype(float)
        threshold[nodes] = (below + x[feature[nodes], samples[first_right]]) / 2
        samples = samples[np.repeat(is_split, sizes)]
        sizes = np.column_stack([left_sizes, sizes - left_sizes])[is_split].ravel()

    feature, threshold, value = (np.concatenate(parts) for parts in zip(*levels, strict=True))
    # Nodes are in order of level, so the children of the nth split are the nth pair after the root.
    right = np.where(feature >= 0, 2 * np.cumsum(feature >= 0), -1)
    return Tree(np.where(feature >= 0, right - 1, -1), right, feature, threshold, value)


def _best_splits(
    ranks: np.ndarray,
    residuals: np.ndarray,
    samples: np.ndarray,
    sizes: np.ndarray,
    candidates: np.ndarray,
    min_leaf: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each node's best input and its left child's size, or 0 for no split; and the samples in those inputs' order."""
    nodes = np.arange(len(sizes))
    starts = np.cumsum(sizes) - sizes
    positions = np.arange(len(samples))
    # For speed, a node's values are spread over its samples by `take`, which lets other threads run. `repeat` does not.
    node = np.repeat(nodes, sizes)
    # (candidates, samples). These large arrays are changed in place, for speed.
    keys = (candidates.T * ranks.shape[1]).take(node, axis=1)
    keys += samples
    np.left_shift(ranks.take(keys), SAMPLE_BITS, out=keys, dtype=np.int64)
    keys |= (node << NODE_SHIFT) | samples
    keys.sort(axis=1)
    ordered = keys & SAMPLE_MASK
    keys >>= SAMPLE_BITS

    # A split after each position lowers the squared error by (sum of the left's residuals)² × (1 / left + 1 / right).
    left = positions + 1 - starts.take(node)
    right = sizes.take(node) - left
    factors = (np.minimum(left, right) >= min_leaf) * (left + right) / (left * np.maximum(right, 1))
    sums = residuals.take(ordered)
    # A node's residuals add up to 0, so the running sum starts afresh at each node.
    gains = np.cumsum(sums, axis=1, out=sums).astype(np.float32)
    gains *= gains
    # No split can part equal values.
    gains[:, :-1] *= keys[:, 1:] > keys[:, :-1]

    at_position = gains.max(axis=0) * factors
    of_node = np.maximum.reduceat(at_position, starts)
    is_best = at_position == of_node.take(node)
    best_position = np.maximum.reduceat(is_best * positions, starts)
    best = gains[:, best_position].argmax(axis=0)
    left_sizes = np.where(of_node > 0, left[best_position], 0)
    return candidates[nodes, best], left_sizes, ordered.take((best * len(samples)).take(node) + positions)
