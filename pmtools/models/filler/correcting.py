"""Train the network on hidden readings, and run it on gaps."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from pmtools.models.filler.inputs import Cases
from pmtools.models.filler.network import Batch, Pass, Units, Weights, initial_weights
from pmtools.models.panels.training.schedule import endless_batches, learning_rate
from pmtools.table.gate.filled import INTERVAL_PERCENTS

# Inputs are cut off at this many standard deviations.
MAX_INPUT = 8
CASES_FOR_SPREADS = 20_000

MIN_BATCH = 16
MAX_BATCH = 512
MIN_UPDATES = 150
WEIGHT_DECAY = 1.0
INPUT_DROPOUT = 0.1
LEVELS = np.array([INTERVAL_PERCENTS[0] / 100, 0.5, INTERVAL_PERCENTS[1] / 100], np.float32)

# The usual constants of Adam (Kingma and Ba, 2015).
FIRST_MOMENT_KEPT = 0.9
SECOND_MOMENT_KEPT = 0.999
EPSILON = 1e-8


@dataclass(frozen=True)
class Effort:
    units: Units
    epochs: int
    peak_learning_rate: float


# With few examples, the small network is as accurate and quicker.
SMALL = Effort(Units(gap=64, companion=12, last=32), epochs=3, peak_learning_rate=0.01)
LARGE = Effort(Units(gap=96, companion=24, last=64), epochs=4, peak_learning_rate=0.005)
MIN_EXAMPLES_FOR_LARGE = 45_000


@dataclass(frozen=True)
class InputScales:
    # Each (inputs,).
    gap_means: np.ndarray
    gap_spreads: np.ndarray
    companion_spreads: np.ndarray

    @classmethod
    def of(cls, cases: Cases) -> "InputScales":
        sample = slice(None, None, 1 + len(cases.guess) // CASES_FOR_SPREADS)
        of_gap = cases.of_gap[sample]
        listed = cases.of_companions[sample].reshape(-1, cases.of_companions.shape[2])
        mean_squares = np.einsum("ci,ci->i", listed, listed) / max(1, len(listed))
        return cls(of_gap.mean(axis=0), of_gap.std(axis=0) + 0.01, np.sqrt(mean_squares) + 0.01)

    def scaled(self, cases: Cases) -> Batch:
        of_gap = (cases.of_gap - self.gap_means) / self.gap_spreads
        of_companions = np.divide(cases.of_companions.swapaxes(0, 1), self.companion_spreads, order="C")
        for inputs in (of_gap, of_companions):
            inputs.clip(-MAX_INPUT, MAX_INPUT, out=inputs)
        return Batch(cases.station, of_gap, of_companions)


@dataclass(frozen=True)
class Corrector:
    scales: InputScales
    weights: Weights

    def quantiles(self, cases: Cases) -> np.ndarray:
        """(cases, 3): the interval's lower end, the median and the upper end."""
        return Pass(self.weights, self.scales.scaled(cases)).quantiles()


def train_corrector(
    cases: Cases, errors: np.ndarray, case_weights: np.ndarray, station_count: int, rng: np.random.Generator
) -> Corrector:
    """Minimise the pinball loss, which for the median is the absolute error."""
    effort = LARGE if len(errors) >= MIN_EXAMPLES_FOR_LARGE else SMALL
    scales = InputScales.of(cases)
    examples = scales.scaled(cases)
    weights = initial_weights(examples, station_count, effort.units, rng)
    optimiser = _AdamW(weights)

    draws = effort.epochs * len(errors)
    batch_size = min(max(draws // MIN_UPDATES, MIN_BATCH), MAX_BATCH, len(errors))
    updates = draws // batch_size
    for update, rows in enumerate(islice(endless_batches(np.arange(len(errors)), batch_size, rng), updates)):
        run = Pass(weights, _with_dropout(examples.take(rows), rng))
        is_above = run.quantiles() > errors[rows, None]
        to_quantiles = (is_above - LEVELS) * case_weights[rows, None] / is_above.size
        rate = learning_rate(update, updates, effort.peak_learning_rate)
        optimiser.step(run.gradients(to_quantiles.astype(np.float32)), rate)
    return Corrector(scales, weights)


def _with_dropout(batch: Batch, rng: np.random.Generator) -> Batch:
    is_kept = rng.random(batch.of_gap.shape, np.float32) >= INPUT_DROPOUT
    return replace(batch, of_gap=batch.of_gap * is_kept / (1 - INPUT_DROPOUT))


class _AdamW:
    """Adam with decoupled weight decay. It changes the weights in place."""

    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self._first_moments = {name: np.zeros_like(values) for name, values in weights.items()}
        self._second_moments = {name: np.zeros_like(values) for name, values in weights.items()}
        self._steps = 0

    def step(self, gradients: Weights, rate: float) -> None:
        self._steps += 1
        # The moments are kept as fading sums. These turn them into means.
        first_share = (1 - FIRST_MOMENT_KEPT) / (1 - FIRST_MOMENT_KEPT**self._steps)
        second_share = (1 - SECOND_MOMENT_KEPT) / (1 - SECOND_MOMENT_KEPT**self._steps)
        for name, values in self._weights.items():
            first = self._first_moments[name]
            first *= FIRST_MOMENT_KEPT
            first += gradients[name]
            second = self._second_moments[name]
            second *= SECOND_MOMENT_KEPT
            second += gradients[name] ** 2
            values *= 1 - rate * WEIGHT_DECAY
            values -= rate * first_share * first / (np.sqrt(second_share * second) + EPSILON)
