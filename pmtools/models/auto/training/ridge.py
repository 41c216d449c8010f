"""Fit the ridge regression, on all examples and without each fold."""

import numpy as np

from pmtools.models.auto.ensemble import Ridge
from pmtools.models.panels.threads import side_by_side, threads_for

# The penalty has a part for each example and a part for each input, since few examples need more shrinking.
PENALTY_PER_EXAMPLE = 0.02
PENALTY_PER_INPUT = 2
# Standardised changes are held within this, since least squares would chase the spikes.
CHANGE_LIMIT = 6


class RidgeFitter:
    """Keeps each fold's normal equations, so that leaving a fold out is a subtraction rather than another pass."""

    def __init__(self, x: np.ndarray, changes: np.ndarray, fold_of_row: np.ndarray) -> None:
        def products_in(fold: int) -> tuple[np.ndarray, np.ndarray]:
            """X'X and X'y. The last column of X is for the intercept."""
            in_fold = fold_of_row == fold
            design = np.column_stack([x[in_fold], np.ones(in_fold.sum(), np.float32)])
            y = np.nan_to_num(changes[in_fold]).clip(-CHANGE_LIMIT, CHANGE_LIMIT)
            return (design.T @ design).astype(float), (design.T @ y).astype(float)

        with threads_for(len(x)):
            self._grams, self._moments = zip(*side_by_side(products_in, range(fold_of_row.max() + 1)), strict=True)
        self._gram = np.sum(self._grams, axis=0)
        self._moment = np.sum(self._moments, axis=0)
        example_count, input_count = x.shape
        self._penalty = PENALTY_PER_EXAMPLE * example_count + PENALTY_PER_INPUT * input_count

    def fit_all(self) -> Ridge:
        return self._solve(self._gram, self._moment)

    def fit_without(self, fold: int) -> Ridge:
        return self._solve(self._gram - self._grams[fold], self._moment - self._moments[fold])

    def _solve(self, gram: np.ndarray, moment: np.ndarray) -> Ridge:
        coefficients = np.linalg.solve(gram + self._penalty * np.eye(len(gram)), moment).astype(np.float32)
        return Ridge(slopes=coefficients[:-1], intercept=coefficients[-1])
