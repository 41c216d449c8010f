"""The base of the models that end in Holt–Winters. Each supplies a series, and this fits it and forecasts it."""

from dataclasses import asdict, dataclass

import numpy as np

from pmtools.errors import DataError
from pmtools.features.derive import series
from pmtools.features.task import Task
from pmtools.models.protocol import Baseline, Details, Model, Pooling, Row, State, refuse_estimates
from pmtools.models.settings import setting
from pmtools.models.smoothing.carry import Residuals
from pmtools.models.smoothing.holt_winters import Start, Weights, one_step_errors, refuse_divergence, smooth
from pmtools.models.smoothing.least_squares import FIRST_GUESS, least_squares_weights
from pmtools.models.smoothing.search import Holdout, best_candidate
from pmtools.models.smoothing.starts import classical_start, smoothed_start
from pmtools.models.smoothing.timeline import YEAR, Timeline
from pmtools.progress import log
from pmtools.table.grid import Table
from pmtools.table.time.steps import format_steps

# Known values, as a share of one period. Two years from a sampler that runs one day in six are enough.
MIN_VALUES_PER_PERIOD = 0.25


@dataclass(frozen=True)
class SmoothingFit:
    # The training series from `start` on, with NaN in its gaps, and the timeline's number for its first step.
    values: np.ndarray
    first_step: int
    start: Start
    weights: Weights[float]
    # The share of the newest residual that is left after a step; 0 with `paper`.
    carry: float
    # Of the Gaussian that smoothed the starting season, in steps; None with `paper`.
    width: float | None
    # For the model card: the error on held-out time or, with `paper`, the one-step error in sample.
    score: Row


class SmoothingModel(Model[State]):
    """A subclass calls `fit_series`, `forecast_series` and `smoothing_details` from its own methods."""

    @dataclass(frozen=True)
    class Settings:
        period: int | None = setting(None, "Steps in a cycle; auto is a year of days, or a day of hours.", 2, 100_000)
        alpha: float | None = setting(None, "How fast the level follows the data.", 0, 1)
        beta: float | None = setting(None, "How fast the trend does.", 0, 1)
        gamma: float | None = setting(None, "How fast the season does.", 0, 1)
        damping: float | None = setting(None, "Trend left after a step; auto is 0.95, or 1 with paper.", 0, 1)
        paper: bool = setting(False, "R's start and one-step least squares, which can fail a year ahead.")

    settings: Settings
    pooling = Pooling.ONE_SERIES

    @classmethod
    def accept(cls, task: Task, name: str) -> Task:
        task = super().accept(task, name)
        refuse_estimates(task, name)
        return task

    @property
    def timeline(self) -> Timeline:
        return Timeline.of(self.task.step, self.settings.period)

    @property
    def baseline(self) -> Baseline:
        """With a cycle shorter than a year this is a short-range forecast, and has to beat persistence."""
        return Baseline.YEAR_AHEAD if self.timeline.cycle_length >= YEAR else Baseline.SHORT_RANGE

    def fit_series(self, training: Table, values: np.ndarray) -> SmoothingFit:
        """Fit to a series that has a value, or NaN, for each row of the table."""
        timeline = self.timeline
        steps = timeline.steps(training.times)
        known_steps = steps.number[~np.isnan(values) & ~steps.is_skipped]
        length = int(np.ptp(known_steps)) + 1 if len(known_steps) else 0
        self._require_two_cycles(length, value_count=len(known_steps))

        first_step = int(known_steps[0])
        record = timeline.lay_out(training.times, values, first_step, length)
        if self.settings.paper:
            return self._fit_as_published(record, first_step)
        measured = timeline.lay_out(training.times, series(training, self.task.measured), first_step, length)
        return self._fit_on_held_out_time(record, first_step, measured)

    def forecast_series(self, fit: SmoothingFit, table: Table, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """(rows, horizons), from a series like that of `fit_series`. The state is updated, and nothing is refitted."""
        timeline = self.timeline
        issued = table.times[rows, None]
        origins = timeline.origins(issued, fit.first_step)
        record = timeline.lay_out(table.times, values, fit.first_step, length=origins.max())
        record = _with_training_values(record, fit.values)
        states = smooth(record, fit.start, fit.weights)
        residuals = Residuals.at(origins, record, states)

        def forecast_for(step_numbers: np.ndarray) -> np.ndarray:
            last_steps_seen = fit.first_step + origins - 1
            horizons = step_numbers - last_steps_seen
            # Before the record begins there is only the starting state, whose cycle repeats.
            horizons = np.where(horizons < 0, horizons % timeline.period, horizons)
            forecasts = states.forecast(origins, horizons)
            if fit.carry > 0:
                forecasts += residuals.carried(fit.carry, horizons)
            return forecasts

        due = timeline.steps(self.task.target_times(issued, np.array(self.task.horizons)))
        forecasts = forecast_for(due.number)
        if not due.is_skipped.any():
            return forecasts
        # 29 February is numbered as 1 March, and is forecast as the mean of that day and of 28 February.
        day_before = forecast_for(due.number - timeline.steps_per_day)
        return np.where(due.is_skipped, (day_before + forecasts) / 2, forecasts)

    def smoothing_details(self, fit: SmoothingFit) -> Details:
        parameters = {"period": self.timeline.period, **asdict(fit.weights)}
        if self.settings.paper:
            return {"smoothing": [parameters], "one-step fit, in sample": [fit.score]}
        return {"smoothing": [parameters | {"width": fit.width, "carry": fit.carry}], "validation": [fit.score]}

    def _require_two_cycles(self, length: int, value_count: int) -> None:
        period = self.timeline.period
        cycle = format_steps(period, self.task.step)
        if length < 2 * period:
            raise DataError(
                f"smoothing needs two whole cycles of {cycle}, and the train rows span "
                f"{format_steps(length, self.task.step)}; give a longer record, or a shorter cycle with --set period=N"
            )
        if value_count < period * MIN_VALUES_PER_PERIOD:
            raise DataError(f"{value_count} values are too few to show a cycle of {cycle}; give a fuller record")

    def _fit_as_published(self, record: np.ndarray, first_step: int) -> SmoothingFit:
        """As R does: the classical start stands at the end of the first cycle, and smoothing begins there."""
        period = self.timeline.period
        if len(record) < 3 * period:
            log.warning("with under three cycles, the published Holt–Winters memorises noise; drop --paper")
        start = classical_start(record, period)
        values = record[period:]

        fixed = self._fixed_weights()
        if len(record) == 2 * period:
            # No updated seasonal term is ever used, so the errors say nothing about gamma.
            fixed.setdefault("gamma", FIRST_GUESS["gamma"])
        weights = least_squares_weights(values, start, fixed)

        errors = one_step_errors(values, start, weights)
        refuse_divergence(errors, values)
        score = {"n": len(errors), "sse": float(errors @ errors), "rmse": float(np.sqrt(np.mean(errors**2)))}
        return SmoothingFit(values, first_step + period, start, weights, carry=0.0, width=None, score=score)

    def _fit_on_held_out_time(self, record: np.ndarray, first_step: int, measured: np.ndarray) -> SmoothingFit:
        """Choose the weights on the latest part of the record, and then take the start from the whole of it."""
        holdout = Holdout.of(record, self.timeline.period, self.task.horizons)
        best = best_candidate(holdout, self._fixed_weights())
        start = smoothed_start(record, self.timeline.period, best.width)
        refuse_divergence(one_step_errors(record, start, best.weights), record)
        score = holdout.score(best.forecasts, measured, self.baseline)
        return SmoothingFit(record, first_step, start, best.weights, best.carry, best.width, score)

    def _fixed_weights(self) -> dict[str, float]:
        """Those that the user has set."""
        settings = self.settings
        weights = {"alpha": settings.alpha, "beta": settings.beta, "gamma": settings.gamma, "damping": settings.damping}
        return {name: value for name, value in weights.items() if value is not None}


def _with_training_values(record: np.ndarray, training_values: np.ndarray) -> np.ndarray:
    """Fill the record's gaps from the training series, so that a table of the rows since training is enough."""
    overlap = min(len(record), len(training_values))
    fallback = np.full(len(record), np.nan)
    fallback[:overlap] = training_values[:overlap]
    return np.where(np.isnan(record), fallback, record)
