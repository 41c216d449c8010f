"""Jang's hybrid learning: least squares for the consequents, and gradient descent for the premises."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from pmtools.models.anfis.sugeno import Consequents, Premises, SugenoSystem

# This penalty gives the same as Jang's recursive least squares, started from a million times the identity.
JANG_RIDGE = 1e-6
STEP_INCREASE = 1.1
STEP_DECREASE = 0.9


@dataclass(frozen=True)
class Epoch:
    # From 1.
    number: int
    system: SugenoSystem


def hybrid_learning(
    premises: Premises, x: np.ndarray, y: np.ndarray, epochs: int, step: float = 0.01, ridge: float = JANG_RIDGE
) -> Iterator[Epoch]:
    """The system after each epoch's least squares. `step` is the length of the first move of the premises."""
    recent_errors: list[float] = []
    for number in range(1, epochs + 1):
        strengths = premises.strengths(x)
        consequents = LeastSquares(strengths, x, y).solve(ridge)
        conclusions = consequents.conclusions(x)
        outputs = (strengths * conclusions).sum(axis=1, keepdims=True)
        residuals = outputs - y[:, None]
        rmse = float(np.sqrt(np.mean(residuals**2)))
        yield Epoch(number, SugenoSystem(premises, consequents))
        if number == epochs:
            return

        recent_errors.append(rmse)
        factor = step_factor(recent_errors)
        if factor != 1:
            step *= factor
            # The next change of step needs a whole new run of errors.
            recent_errors = [rmse]

        # The derivative of half the squared error by each rule's log firing strength.
        by_log_firing = residuals * strengths * (conclusions - outputs)
        gradient = premises.gradient(x, by_log_firing)
        length = np.linalg.norm(gradient)
        if length != 0:
            premises = replace(premises, sets=premises.sets.moved(-step * gradient / length))


def step_factor(errors: list[float]) -> float:
    """Lengthen the step after four falls of the error in a row, and shorten it after up, down, up, down."""
    up = 1
    down = -1
    last_moves = np.sign(np.diff(errors[-5:])).tolist()
    if last_moves == [down, down, down, down]:
        return STEP_INCREASE
    if last_moves == [up, down, up, down]:
        return STEP_DECREASE
    return 1.0


class LeastSquares:
    """The normal equations of the consequents. With the firing strengths fixed, the output is linear in those."""

    def __init__(self, strengths: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
        self.rule_count = strengths.shape[1]
        terms = np.column_stack([np.ones(len(x)), x])
        # A column for each rule and term: the rule's strength times the term.
        design = np.einsum("sr,st->srt", strengths, terms).reshape(len(x), -1)
        self.gram = design.T @ design
        self.moments = y @ design

    def solve(self, ridge: float) -> Consequents:
        """The best consequents under this ridge penalty."""
        penalised = self.gram + ridge * np.eye(len(self.gram))
        by_rule = np.linalg.solve(penalised, self.moments).reshape(self.rule_count, -1)
        return Consequents(constants=by_rule[:, 0].copy(), coefficients=by_rule[:, 1:].copy())
