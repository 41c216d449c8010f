"""Each station as a linear function of its companions at the same step and the steps beside it.

Air takes time to travel, so a neighbour upwind says more an hour earlier than it does now.
"""

from dataclasses import dataclass

import numpy as np

from pmtools.models.filler.first_guess import AFTER, FirstGuess
from pmtools.models.panels.threads import side_by_side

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

        def weights_of(station: int) -> np.ndarray:
            times = np.flatnonzero(first.is_known[station])[-MAX_READINGS:]
            around = first.completed[first.companion_rows[station]].T.copy()
            x = np.hstack([around[(times + shift).clip(0, last_time)] for shift in shifts])
            penalty = RIDGE_PER_READING * len(times) + RIDGE_PER_WEIGHT * x.shape[1]
            solved = np.linalg.solve(x.T @ x + penalty * np.eye(x.shape[1]), x.T @ first.completed[station, times])
            return solved.reshape(len(shifts), around.shape[1])

        return cls(shifts, np.array(list(side_by_side(weights_of, range(len(first.companion_rows)))), np.float32))

    def backwards(self) -> "Regression":
        """For a record that runs backwards."""
        return Regression(tuple(-shift for shift in self.shifts), self.weights)

    def estimate(self, stations: np.ndarray, around: np.ndarray) -> np.ndarray:
        """(stations, times), from those stations' companions, which are (stations, companions, times)."""
        by_shift = self.weights[stations] @ around
        times = np.arange(around.shape[2])
        parts = [
            by_shift[:, number].take(times + shift, axis=1, mode="clip") for number, shift in enumerate(self.shifts)
        ]
        estimate: np.ndarray = np.sum(parts, axis=0)
        return estimate
