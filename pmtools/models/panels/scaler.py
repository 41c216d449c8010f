"""Standardise inputs that may be missing or wild."""

from dataclasses import dataclass

import numpy as np

# In standard deviations, so that one wild reading cannot throw a forecast.
LIMIT = 6
# An input that varies less than this is constant but for rounding.
MIN_DEVIATION = 1e-6


@dataclass(frozen=True)
class InputScaler:
    """Unlike `models.scaling.Scaler`, it takes missing values and clips, and it keeps to float32 for speed."""

    # Each (inputs,). An input that was constant in training has an inverse deviation of 0.
    mean: np.ndarray
    inverse_deviation: np.ndarray

    @classmethod
    def fit(cls, x: np.ndarray) -> "InputScaler":
        counts = np.maximum(np.isfinite(x).sum(axis=0), 1)
        mean = np.nansum(x, axis=0, dtype=float) / counts
        deviation = np.sqrt(np.nansum((x - mean) ** 2, axis=0) / counts)
        inverse_deviation = 1 / np.where(deviation > MIN_DEVIATION, deviation, np.inf)
        return cls(mean.astype(np.float32), inverse_deviation.astype(np.float32))

    def scale(self, x: np.ndarray) -> np.ndarray:
        """A missing input becomes 0, its training mean, which the networks learn to expect."""
        scaled: np.ndarray = x - self.mean
        scaled *= self.inverse_deviation
        scaled.clip(-LIMIT, LIMIT, out=scaled)
        scaled[np.isnan(scaled)] = 0
        return scaled
