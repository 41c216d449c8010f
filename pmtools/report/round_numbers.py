"""Numbers for ticks, classes and scale bars: 1, 2 or 5 times a power of ten."""

import math


def round_at_least(size: float) -> float:
    return min(number for number in _round_numbers_near(size) if number >= size)


def round_at_most(size: float) -> float:
    return max(number for number in _round_numbers_near(size) if number <= size)


def _round_numbers_near(size: float) -> list[float]:
    """On both sides of a positive size, even if its logarithm is rounded up to a whole number."""
    power = 10.0 ** math.floor(math.log10(size))
    return [power * factor for factor in (0.5, 1, 2, 5, 10, 20)]
