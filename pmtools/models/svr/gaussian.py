"""libsvm's method for a Gaussian kernel, arranged for speed on many samples.

libsvm spends its time computing the kernel one value at a time. Here its steps (sequential minimal optimisation, with
the pairs of Fan, Chen and Lin, 2005) are taken within a small working set, and the kernel comes in whole blocks.
The problem and the rule for stopping are libsvm's.
"""

import numpy as np

from pmtools.parallel import single_threaded

# libsvm's tolerance.
TOLERANCE = 1e-3
WORKING_SET = 512
# A working set is changed once this share of its first violation is left.
SHARE_LEFT = 0.1
# Rows of the kernel that are computed together: few enough to stay in the processor's cache.
ROWS_AT_ONCE = 16
# libsvm is quicker on fewer samples, and at a higher cost, which takes many more steps.
MIN_SAMPLES = 2_000
MAX_COST = 2
MAX_STEPS_PER_SAMPLE = 5
# The kernel is in float32, as libsvm keeps it. Beyond this exponent, too few digits of a distance would be left.
MAX_EXPONENT = 1000


# The blocks are too small to share among threads.
@single_threaded()
def solve_gaussian(
    x: np.ndarray, y: np.ndarray, gamma: float, cost: float, epsilon: float
) -> tuple[np.ndarray, float] | None:
    """Each sample's weight, and the intercept. None if the problem is better left to libsvm."""
    if len(y) < MIN_SAMPLES or cost > MAX_COST:
        return None
    x = (x - x.mean(axis=0)) * np.sqrt(2 * gamma)
    half_squares = (x * x).sum(axis=1) / 2
    if half_squares.max() > MAX_EXPONENT:
        return None
    # With two more columns, the product of these is the exponent, -gamma |x - v|².
    ones = np.ones(len(x))
    left = np.column_stack([x, -half_squares, ones]).astype(np.float32)
    right = np.vstack([x.T, ones, -half_squares]).astype(np.float32)

    weights = np.zeros(len(y))
    residuals = y.astype(float)
    # The draws change only the way to the solution.
    rng = np.random.default_rng(0)
    steps = 0
    while steps < MAX_STEPS_PER_SAMPLE * len(y):
        up, down = _offsets(weights, cost, epsilon)
        rising = residuals + up
        falling = residuals + down
        if rising.max() - falling.min() < TOLERANCE:
            return weights, float(rising.max() + falling.min()) / 2

        is_free = (weights != 0) & (np.abs(weights) < cost)
        chosen = _working_set(rising, falling, is_free, rng)
        kernel = np.exp(left[chosen] @ right[:, chosen]).astype(float)
        improved, steps_taken = _improve(kernel, weights[chosen], residuals[chosen], cost, epsilon)
        steps += steps_taken

        changes = (improved - weights[chosen]).astype(np.float32)
        weights[chosen] = improved
        changed = np.flatnonzero(changes)
        for start in range(0, len(changed), ROWS_AT_ONCE):
            block = changed[start : start + ROWS_AT_ONCE]
            exponents = left[chosen[block]] @ right
            residuals -= changes[block] @ np.exp(exponents, out=exponents)
    return None


def _working_set(rising: np.ndarray, falling: np.ndarray, is_free: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The worst pair, a random choice of the samples whose weight should move, and then those nearest to that.

    The worst samples alone would lie close together, where a few steps settle them all.
    """
    intercept = np.median(rising[is_free]) if is_free.any() else (rising.max() + falling.min()) / 2
    violations = np.maximum(rising - intercept, intercept - falling)
    priority = np.where(violations >= 0, rng.random(len(violations)), violations)
    priority[[rising.argmax(), falling.argmin()]] = np.inf
    return np.argpartition(-priority, WORKING_SET)[:WORKING_SET]


def _offsets(weights: np.ndarray, cost: float, epsilon: float) -> tuple[np.ndarray, np.ndarray]:
    """Added to a residual: the gain from raising that sample's weight, and the loss from lowering it."""
    up = np.where(weights < 0, epsilon, -epsilon)
    down = np.where(weights > 0, -epsilon, epsilon)
    return np.where(weights >= cost, -np.inf, up), np.where(weights <= -cost, np.inf, down)


def _improve(
    kernel: np.ndarray, weights: np.ndarray, residuals: np.ndarray, cost: float, epsilon: float
) -> tuple[np.ndarray, int]:
    """Move weight from one sample to another, again and again, in place. Gives the weights and the count of steps."""
    up, down = _offsets(weights, cost, epsilon)
    curvatures = np.maximum(2 - 2 * kernel, 1e-12)
    inverse_roots = 1 / np.sqrt(curvatures)
    enough = max(TOLERANCE / 2, SHARE_LEFT * ((residuals + up).max() - (residuals + down).min()))
    steps = 0
    while steps < WORKING_SET:
        rising = residuals + up
        raised = rising.argmax()
        violations = rising[raised] - (residuals + down)
        if violations[violations.argmax()] < enough:
            break
        lowered = (violations * inverse_roots[raised]).argmax()

        # A weight stops at 0, where its slope changes, and at the cost.
        ceiling = 0.0 if weights[raised] < 0 else cost
        floor = 0.0 if weights[lowered] > 0 else -cost
        room_above = ceiling - weights[raised]
        room_below = weights[lowered] - floor
        step = min(violations[lowered] / curvatures[raised, lowered], room_above, room_below)
        weights[raised] = ceiling if step == room_above else weights[raised] + step
        weights[lowered] = floor if step == room_below else weights[lowered] - step
        residuals -= step * (kernel[raised] - kernel[lowered])
        # `_offsets` for these two, which is quicker without arrays.
        for sample in (raised, lowered):
            weight = weights[sample]
            up[sample] = epsilon if weight < 0 else -epsilon
            down[sample] = -epsilon if weight > 0 else epsilon
            if weight >= cost:
                up[sample] = -np.inf
            elif weight <= -cost:
                down[sample] = np.inf
        steps += 1
    return weights, steps
