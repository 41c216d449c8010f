"""Bring inputs and targets to a common scale, and back."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scaler:
    """scaled = (value - offset) / width, with one offset and width for each column."""

    offset: np.ndarray
    # 0 for a column that was constant in training.
    width: np.ndarray

    @classmethod
    def standard(cls, values: np.ndarray) -> "Scaler":
        """To a mean of 0 and a standard deviation of 1."""
        # The deviation of equal floats can be rounding error rather than 0.
        varies = np.ptp(values, axis=0) > 0
        return cls(np.asarray(values.mean(axis=0)), np.where(varies, values.std(axis=0), 0))

    @classmethod
    def to_range(cls, values: np.ndarray, low: float = 0) -> "Scaler":
        """The smallest value to `low`, and the largest to 1."""
        width = np.ptp(values, axis=0) / (1 - low)
        return cls(np.asarray(values.min(axis=0) - low * width), np.asarray(width))

    def scale(self, values: np.ndarray) -> np.ndarray:
        """A column that was constant in training scales to 0. Nothing is clipped."""
        return self.per_width(values - self.offset)

    def per_width(self, values: np.ndarray) -> np.ndarray:
        """Scale without the offset. This also turns slopes on scaled inputs into slopes on the inputs themselves."""
        divided: np.ndarray = values / np.where(self.width > 0, self.width, np.inf)
        return divided

    def unscale(self, values: np.ndarray) -> np.ndarray:
        restored: np.ndarray = values * self.width + self.offset
        return restored
