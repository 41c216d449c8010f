"""A model's word on each forecast, before its intervals have been fitted to its recent errors."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Estimate:
    """Each is (cells, horizons), in the target's own unit."""

    mean: np.ndarray
    # Roughly from the middle of the distribution down to its 10% quantile, and up to its 90% quantile.
    lower_width: np.ndarray
    upper_width: np.ndarray

    @property
    def width(self) -> np.ndarray:
        """Roughly that of the 80% interval."""
        width: np.ndarray = self.lower_width + self.upper_width
        return width

    def take(self, index: np.ndarray | slice) -> "Estimate":
        return Estimate(self.mean[index], self.lower_width[index], self.upper_width[index])
