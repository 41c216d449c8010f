"""A long short-term memory network that reads the last few steps and gives classes."""

from dataclasses import dataclass
from functools import partial
from types import ModuleType

import numpy as np

from pmtools.features.derive import matrix
from pmtools.models.filling import RECORD_TOO_SHORT, Reasons, filled, missing, with_filled_inputs
from pmtools.models.neural.layers import Array, Dropout, Layer, activate, glorot_uniform, no_dropout
from pmtools.models.neural.training import Dataset, TrainingSettings, fit_weights
from pmtools.models.protocol import Details, Model, Needs, Output, Prediction, Row, details_by_horizon
from pmtools.models.samples import Samples
from pmtools.models.scaling import Scaler
from pmtools.models.settings import paper_preset, setting
from pmtools.models.tabular import samples_by_horizon, usable_features
from pmtools.parallel import parallel_map
from pmtools.table.grid import Table

VALIDATION_SHARE = 0.15
# Samples times steps times inputs that training holds at once.
MAX_CELLS = 50_000_000
# Rows forecast at a time.
FORECAST_BLOCK = 2048


@dataclass(frozen=True)
class LstmWeights:
    """The first three hold four blocks of columns: the input, forget and output gates, then the candidate."""

    # (features, 4 * units)
    input: np.ndarray
    # (units, 4 * units)
    recurrent: np.ndarray
    # (4 * units,)
    biases: np.ndarray
    # From the last step's units to a logit for each class.
    output_layer: Layer

    @classmethod
    def random(cls, rng: np.random.Generator, feature_count: int, units: int, class_count: int) -> "LstmWeights":
        biases = np.zeros(4 * units)
        # The forget gate starts open, so that the cell remembers.
        biases[units : 2 * units] = 1
        return cls(
            input=glorot_uniform(rng, feature_count, 4 * units),
            recurrent=glorot_uniform(rng, units, 4 * units),
            biases=biases,
            output_layer=Layer.random(rng, units, class_count),
        )


@dataclass(frozen=True)
class LstmFit:
    weights: LstmWeights
    validation: Row


@dataclass(frozen=True)
class LstmState:
    features: list[str]
    # (features,): the training means, which stand in for missing values.
    means: np.ndarray
    scaler: Scaler
    # A fit for each of the task's horizons.
    horizons: list[LstmFit]


class Lstm(Model[LstmState]):
    """Classes from the last few steps of the inputs, by a long short-term memory network."""

    @paper_preset(rate=0.001, batch=64, patience=20)
    @dataclass(frozen=True)
    class Settings(TrainingSettings):
        history: int = setting(6, "How many steps of the inputs it reads.", 1, 168)
        units: int = setting(32, "Units of its one layer.", 1, 512)
        rate: float = setting(0.005, "Adam's learning rate.", 1e-6, 1)
        patience: int = setting(8, "Stop after this many passes without a better validation loss.", 1)
        samples: int = setting(100_000, "Learn from at most this many samples, drawn by the seed.", 20)
        paper: bool = setting(False, "Inputs scaled to 0..1, a rate of 0.001 and batches of 64.")

    settings: Settings
    output = Output.CLASSES

    def fit(self, training: Table) -> LstmState:
        names, with_gaps = usable_features(training, self.task)
        missing = np.isnan(with_gaps)
        means = np.nanmean(with_gaps, axis=0)
        make_scaler = Scaler.to_range if self.settings.paper else Scaler.standard
        scaler = make_scaler(np.where(missing, means, with_gaps))
        sequences = _Sequences(with_gaps, training, means, scaler, self.settings.history)

        # The samples hold row numbers as their `x`, so that windows are built only for those that are kept.
        row_numbers = np.arange(len(with_gaps))
        has_any_input = ~missing.all(axis=1)
        samples = samples_by_horizon(self, training, row_numbers, [], has_any_input, "give more data")
        fits = parallel_map(partial(self._fit_horizon, sequences), samples, "horizons", len(self.task.horizons))
        return LstmState(names, means, scaler, list(fits))

    def _fit_horizon(self, sequences: "_Sequences", samples: Samples) -> LstmFit:
        settings = self.settings
        max_samples = min(settings.samples, MAX_CELLS // (sequences.feature_count * settings.history))
        fitting, validation = samples.at_most(max_samples, self.seed).hold_out(VALIDATION_SHARE)
        fitting_windows = sequences.dataset(fitting)
        validation_windows = sequences.dataset(validation)

        rng = np.random.default_rng(self.seed)
        start = LstmWeights.random(rng, sequences.feature_count, settings.units, len(self.task.edges) + 1)
        best = fit_weights(forward, start, fitting_windows, validation_windows, settings, self.seed)
        score = validation.score_classes(_probabilities(best.weights, validation_windows.x))
        return LstmFit(best.weights, score | {"epoch": best.number})

    def needs(self, state: LstmState) -> Needs:
        return self.needs_columns(state.features, self.settings.history)

    def predict(self, state: LstmState, table: Table, rows: np.ndarray) -> Prediction:
        with_gaps = with_filled_inputs(matrix(table, state.features), state.features, table, self.task)
        sequences = _Sequences(with_gaps, table, state.means, state.scaler, self.settings.history)
        by_block = []
        for block in np.array_split(rows, len(rows) // FORECAST_BLOCK + 1):
            windows = sequences.windows(block)
            by_horizon = [_probabilities(fit.weights, windows) for fit in state.horizons]
            by_block.append(np.stack(by_horizon, axis=1))
        return Prediction(sequences.degraded(rows, state.features), probabilities=np.concatenate(by_block))

    def details(self, state: LstmState) -> Details:
        tables = ({"validation": [fit.validation]} for fit in state.horizons)
        return details_by_horizon(self.task.horizons, tables)


def forward(library: ModuleType, weights: LstmWeights, windows: Array, dropout: Dropout) -> Array:
    """(samples, classes): the logits, from windows of shape (samples, steps, features)."""
    sample_count, step_count, _ = windows.shape
    units = len(weights.recurrent)
    hidden = library.zeros((sample_count, units), dtype=windows.dtype, device=windows.device)
    cell = library.zeros_like(hidden)
    for step in range(step_count):
        sums = windows[:, step] @ weights.input + hidden @ weights.recurrent + weights.biases
        gates = activate(library, "sigmoid", sums[:, : 3 * units])
        input_gate = gates[:, :units]
        forget_gate = gates[:, units : 2 * units]
        output_gate = gates[:, 2 * units :]
        candidate = library.tanh(sums[:, 3 * units :])

        cell = forget_gate * cell + input_gate * candidate
        hidden = output_gate * library.tanh(cell)
    return weights.output_layer(dropout(hidden))


def _probabilities(weights: LstmWeights, windows: np.ndarray) -> np.ndarray:
    """(samples, classes): the softmax of the logits."""
    logits = forward(np, weights, windows, no_dropout).astype(float)
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: np.ndarray = exponentials / exponentials.sum(axis=1, keepdims=True)
    return probabilities


class _Sequences:
    """A table's inputs, filled and scaled, from which the window that ends on any row can be cut."""

    def __init__(self, with_gaps: np.ndarray, table: Table, means: np.ndarray, scaler: Scaler, history: int) -> None:
        self.history = history
        self.feature_count = len(means)
        # One more row, of the training means, stands for every step before a station's record starts.
        self.padding_row = len(with_gaps)
        padded = np.vstack([filled(with_gaps, table, means), means])
        self.values = scaler.scale(padded).astype(np.float32)
        self.is_filled = np.vstack([np.isnan(with_gaps), np.zeros(len(means), bool)])
        # (rows,): the first row of each row's station.
        self.first_rows = table.station_starts[table.station_index]

    def windows(self, rows: np.ndarray) -> np.ndarray:
        """(rows, history, features), with the oldest step first."""
        windows: np.ndarray = self.values[self._window_rows(rows)]
        return windows

    def dataset(self, samples: Samples) -> Dataset:
        """For samples whose `x` is row numbers."""
        classes_from_0 = samples.y.astype(int) - 1
        return Dataset(self.windows(samples.x), classes_from_0)

    def degraded(self, rows: np.ndarray, names: list[str]) -> Reasons:
        """What had to be filled in, anywhere in each row's window."""
        window_rows = self._window_rows(rows)
        gaps = np.zeros((len(rows), len(names)), bool)
        for step_rows in window_rows.T:
            gaps |= self.is_filled[step_rows]
        return missing(names, gaps) | {RECORD_TOO_SHORT: window_rows[:, 0] == self.padding_row}

    def _window_rows(self, rows: np.ndarray) -> np.ndarray:
        earlier = rows[:, None] + np.arange(1 - self.history, 1)
        is_in_record = earlier >= self.first_rows[rows, None]
        return np.where(is_in_record, earlier, self.padding_row)
