"""Each station as a linear function of its companions at the same step and the steps beside it.

Air takes time to travel, so a neighbour upwind says more an hour earlier than it does now.
"""

from dataclasses import dataclass

import numpy as np

from pmtools.models.filler.first_guess import AFTER, FirstGuess

# The penalty on the weights is this much for each reading, plus this much for each weight.
RIDGE_PER_READING = 0.003
RIDGE_PER_WEIGHT = 1.0
MAX_READINGS = 10_000


@dataclass(frozen=True)
class Regression:
    # In steps; negative for earlier ones.
    shifts: tuple[int, ...]
    # (stations, shifts, companions)
    weights: np.ndarray

    @classmethod
    def of(cls, first: FirstGuess) -> "Regression":
        """From the first guess of the training record."""
        shifts = (0, -1, 1) if AFTER in first.ends else (0, -1, -2)
        last_time = first.completed.shape[1] - 1
        weights = []
        for station, rows in enumerate(first.companion_rows):
            times = np.flatnonzero(first.is_known[station])[-MAX_READINGS:]
            around = first.completed[rows].T
            x = np.hstack([around[(times + shift).clip(0, last_time)] for shift in shifts]).astype(float)
            penalty = RIDGE_PER_READING * len(times) + RIDGE_PER_WEIGHT * x.shape[1]
            solved = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ first.completed[station, times])
            weights.append(solved.reshape(len(shifts), len(rows)))
        return cls(shifts, np.array(weights, np.float32))

    def backwards(self) -> "Regression":
        """For a record that runs backwards."""
        return Regression(tuple(-shift for shift in self.shifts), self.weights)

    def estimate(self, station: int, around: np.ndarray) -> np.ndarray:
        """(times,), from the station's companions, which are (times, companions)."""
        parts = around @ self.weights[station].T
        times = np.arange(len(around))[:, None] + self.shifts
        estimate: np.ndarray = np.take_along_axis(parts, times.clip(0, len(around) - 1), axis=0).sum(axis=1)
        return estimate
