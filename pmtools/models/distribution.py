"""A forecast distribution. The mean, the quantiles and the probabilities are read off one curve, so they agree."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

# The probabilities at which a shape is kept. Saved models rely on them.
LEVELS = np.array([0.005, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.995])
# Stands in for a width of 0 as a divisor.
TINY = 1e-12
# Means are integrated over these log odds.
LOG_ODDS = np.linspace(-14, 14, 561)
# A mean at the floor would leave no room for doubt, so it lies at least this share of the upper width above it.
MIN_HEADROOM = 0.02
# No width is more than these multiples of the height above the floor, plus a monitor's noise in µg/m³. Wider ones
# could keep their mean only by piling up at the floor, which would turn doubt about thick smoke into a high chance
# of clean air.
MAX_LOWER_SHARE = 0.97
MAX_UPPER_SHARE = 2.2
NOISE = 2.0
# No tail reaches further than so many times a logistic one with the same 80% interval. Real errors reach about twice.
MAX_TAIL = 3
# What a floor adds to the mean is looked up at so many even depths below the centre. Searching the curve is far slower.
FLOOR_DEPTHS = 4096


def logit(probability: np.ndarray | float) -> np.ndarray:
    log_odds: np.ndarray = np.log(probability) - np.log1p(-probability)
    return log_odds


def logistic(x: np.ndarray) -> np.ndarray:
    """Written with tanh, which is fast and cannot overflow."""
    probability: np.ndarray = 0.5 + 0.5 * np.tanh(0.5 * x)
    return probability


@dataclass(frozen=True)
class Distribution:
    """Each forecast's errors have its horizon's shape, stretched by one width below the centre and one above.

    A shape is straight lines through (logit of level, error), continued beyond the ends as exponential tails.
    """

    # (horizons, levels): the error at each of LEVELS, in widths.
    shapes: np.ndarray
    # Each (rows, horizons).
    mean: np.ndarray
    centre: np.ndarray
    lower_width: np.ndarray
    upper_width: np.ndarray
    # Whatever the curve puts below this lies at it. It is -inf where any value can be.
    floor: np.ndarray

    @classmethod
    def with_mean(
        cls, mean: np.ndarray, shapes: np.ndarray, lower_width: np.ndarray, upper_width: np.ndarray, floor: np.ndarray
    ) -> "Distribution":
        """The distribution of about these shapes and widths that has exactly this mean."""
        integrals = _integrals(tuple(map(tuple, shapes.tolist())))
        mean_below, mean_above = integrals.mean_below, integrals.mean_above
        if np.isneginf(floor).all():
            centre = mean - mean_below * lower_width - mean_above * upper_width
            return cls(shapes, mean, centre, lower_width, upper_width, floor)

        # From here on, heights are above the floor.
        mean_height = np.maximum(mean - floor, np.float32(MIN_HEADROOM) * upper_width)
        lower_width = np.minimum(lower_width, MAX_LOWER_SHARE * mean_height + NOISE)
        upper_width = np.minimum(upper_width, MAX_UPPER_SHARE * mean_height + NOISE)
        skew = mean_below * lower_width + mean_above * upper_width
        # Close to the mean less the skew, but above the floor however long the upper tail is.
        centre_height = mean_height - skew * mean_height / np.maximum(mean_height + np.maximum(skew, 0), TINY)
        lower_width = np.minimum(lower_width, MAX_LOWER_SHARE * centre_height + NOISE)

        # Stretching the whole from the floor then makes the mean exact.
        actual_height = centre_height + mean_below * lower_width + mean_above * upper_width
        actual_height += integrals.gain_from_floor(centre_height, lower_width)
        stretch = mean_height / np.maximum(actual_height, TINY)
        centre = floor + stretch * centre_height
        return cls(shapes, floor + mean_height, centre, stretch * lower_width, stretch * upper_width, floor)

    @classmethod
    def empty(cls, shapes: np.ndarray, row_count: int) -> "Distribution":
        """For `put` to fill."""
        return cls(shapes, *np.empty((5, row_count, len(shapes)), np.float32))

    def take(self, rows: np.ndarray) -> "Distribution":
        return Distribution(self.shapes, *(values[rows] for values in self._by_row))

    def put(self, rows: np.ndarray | slice, part: "Distribution") -> None:
        """Overwrite these rows with those of `part`."""
        for values, of_part in zip(self._by_row, part._by_row, strict=True):
            values[rows] = of_part

    @property
    def _by_row(self) -> tuple[np.ndarray, ...]:
        return self.mean, self.centre, self.lower_width, self.upper_width, self.floor

    def _width(self, errors: np.ndarray) -> np.ndarray:
        return np.where(errors < 0, self.lower_width, self.upper_width)

    def quantile(self, level: float) -> np.ndarray:
        errors = _errors_at(logit(np.array([level])), self.shapes)[:, 0]
        quantiles: np.ndarray = np.maximum(self.centre + errors * self._width(errors), self.floor)
        return quantiles

    def exceedance(self, threshold: float) -> np.ndarray:
        """The probability of a value strictly above the threshold."""
        distances = threshold - self.centre.astype(float)
        errors = distances / np.maximum(self._width(distances), TINY)
        logits_below = [
            _piecewise_linear(errors[:, position], shape, logit(LEVELS)) for position, shape in enumerate(self.shapes)
        ]
        is_certain = (self.upper_width == 0) & (self.lower_width == 0)
        probabilities = np.where(is_certain, distances < 0, logistic(-np.column_stack(logits_below)))
        return np.where(threshold < self.floor, 1.0, probabilities)

    def class_probabilities(self, edges: list[float]) -> np.ndarray:
        """(rows, horizons, classes), for the classes that these edges divide."""
        above_edges = np.stack([self.exceedance(edge) for edge in edges], axis=-1)
        probabilities: np.ndarray = np.abs(np.diff(above_edges, axis=-1, prepend=1.0, append=0.0))
        return probabilities


def logistic_shapes(shapes: np.ndarray) -> np.ndarray:
    """For each shape, the logistic one about 0 whose 80% interval is as wide."""
    half_widths = np.ptp(shapes[:, np.isin(LEVELS, (0.1, 0.9))], axis=1, keepdims=True) / 2
    logistic_ones: np.ndarray = half_widths * logit(LEVELS) / logit(0.9)
    return logistic_ones


def without_wild_tails(shapes: np.ndarray) -> np.ndarray:
    """A shape from few errors has tails that one of them has set, and those would carry all of the mean."""
    medians = shapes[:, LEVELS == 0.5]
    reach = MAX_TAIL * np.abs(logistic_shapes(shapes))
    is_tail = (LEVELS < 0.1) | (LEVELS > 0.9)
    return np.where(is_tail, shapes.clip(medians - reach, medians + reach), shapes)


def _piecewise_linear(x: np.ndarray, knots: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolate, and beyond the knots go on with the last slope."""
    slopes = np.diff(values.astype(float)) / np.maximum(np.diff(knots), TINY)
    below_first = slopes[0] * np.minimum(x - knots[0], 0)
    above_last = slopes[-1] * np.maximum(x - knots[-1], 0)
    result: np.ndarray = np.interp(x, knots, values) + below_first + above_last
    return result


def _errors_at(log_odds: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """(horizons, log odds)"""
    knots = logit(LEVELS)
    return np.array([_piecewise_linear(log_odds, knots, shape) for shape in shapes])


def _masses() -> np.ndarray:
    """The probability that each of LOG_ODDS stands for."""
    density = logistic(LOG_ODDS) * logistic(-LOG_ODDS)
    masses: np.ndarray = density / density.sum()
    return masses


@dataclass(frozen=True)
class _Integrals:
    """Of each horizon's shape, in widths."""

    # Each (horizons,): what the negative errors and the positive ones add to the mean.
    mean_below: np.ndarray
    mean_above: np.ndarray
    # (horizons, FLOOR_DEPTHS + 1): the mean's gain from a floor at each depth, from 0 down to `deepest` (horizons,).
    gains: np.ndarray
    deepest: np.ndarray

    def gain_from_floor(self, centre_height: np.ndarray, lower_width: np.ndarray) -> np.ndarray:
        """What the mean gains as the values below the floor are moved up to it."""
        depths = centre_height / np.maximum(lower_width, TINY)
        # A depth that is not a number has a width or a mean that is none, which is refused later.
        positions = np.fmin(depths / self.deepest, 1) * (FLOOR_DEPTHS - 1)
        whole = np.floor(positions)
        entries = whole.astype(int) + np.arange(len(self.gains)) * self.gains.shape[1]
        shallower = self.gains.take(entries)
        deeper = self.gains.take(entries + 1)
        gain: np.ndarray = lower_width * (shallower + (positions - whole) * (deeper - shallower))
        return gain


@lru_cache(maxsize=4)
def _integrals(shapes: tuple[tuple[float, ...], ...]) -> _Integrals:
    errors = _errors_at(LOG_ODDS, np.array(shapes))
    masses = _masses()
    deepest = np.maximum(-errors[:, 0], TINY)
    gains = np.empty((len(shapes), FLOOR_DEPTHS + 1), np.float32)
    for position, grid in enumerate(errors):
        at_each_error = grid * masses.cumsum() - (grid * masses).cumsum()
        depths = np.arange(FLOOR_DEPTHS + 1) * deepest[position] / (FLOOR_DEPTHS - 1)
        gains[position] = np.interp(-depths, grid, at_each_error)
    return _Integrals(
        mean_below=(np.minimum(errors, 0) @ masses).astype(np.float32),
        mean_above=(np.maximum(errors, 0) @ masses).astype(np.float32),
        gains=gains,
        deepest=deepest.astype(np.float32),
    )
