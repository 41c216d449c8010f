"""Improve the first guess by a linear model for each kind of gap. It has few weights, so it holds in another season."""

from dataclasses import dataclass

import numpy as np

from pmtools.models.filler.inputs import KINDS_OF_GAP, Cases
from pmtools.models.filler.record import TINY

# Least squares, reweighted this many times, comes close to the least absolute error.
ROUNDS = 6
# In the variable's spread. No error weighs more than one of this size.
SMALL_ERROR = 0.03
# The penalty on the slopes: a share of the errors' weighted squares, plus what keeps a rare kind near the guess.
RIDGE = 0.001
MIN_PENALTY = 20
# A kind's typical error counts that of all kinds in, with the weight of this many cases.
PRIOR_CASES = 20


@dataclass(frozen=True)
class Adjuster:
    # (kinds, adjustments)
    slopes: np.ndarray
    # (kinds,): the mean absolute error that is left.
    typical_errors: np.ndarray

    @classmethod
    def of(cls, cases: Cases, answers: np.ndarray, weights: np.ndarray) -> "Adjuster":
        slopes = np.zeros((KINDS_OF_GAP, cases.adjustments.shape[1]), np.float32)
        errors = answers - cases.guess
        for kind in np.unique(cases.kind):
            own = cases.kind == kind
            slopes[kind] = _least_absolute(cases.adjustments[own].astype(float), errors[own], weights[own])
        left = np.abs(errors - (slopes[cases.kind] * cases.adjustments).sum(axis=1))
        totals = np.bincount(cases.kind, left, KINDS_OF_GAP) + PRIOR_CASES * left.mean()
        counts = np.bincount(cases.kind, minlength=KINDS_OF_GAP) + PRIOR_CASES
        return cls(slopes, totals / counts + TINY)

    def estimate(self, cases: Cases) -> np.ndarray:
        estimate: np.ndarray = cases.guess + (self.slopes[cases.kind] * cases.adjustments).sum(axis=1)
        return estimate


def _least_absolute(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    slopes = np.zeros(x.shape[1])
    for _ in range(ROUNDS):
        reweighted = weights / np.maximum(np.abs(y - x @ slopes), SMALL_ERROR)
        penalty = RIDGE * reweighted.sum() * np.mean(y**2) + MIN_PENALTY
        weighted = x.T * reweighted
        slopes = np.linalg.solve(weighted @ x + penalty * np.eye(len(slopes)), weighted @ y)
    return slopes
