"""ARIMA and ARIMAX: fitted once, then filtered through whatever table they are given."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pmtools.errors import DataError, UsageError
from pmtools.features.derive import matrix, series
from pmtools.features.names import parse
from pmtools.features.task import Task
from pmtools.models.arima.estimate import Order
from pmtools.models.arima.fitting import ArimaFit, fit_arima
from pmtools.models.filling import filled, missing, with_filled_inputs
from pmtools.models.protocol import (
    Details,
    Model,
    Needs,
    Pooling,
    Prediction,
    State,
    details_by_horizon,
    refuse_estimates,
)
from pmtools.models.settings import setting
from pmtools.models.tabular import TabularState, usable_features
from pmtools.parallel import parallel_map
from pmtools.table.grid import Table

LARGEST_ORDER = (5, 2, 5)


class _ArimaModel(Model[State]):
    """What ARIMA and ARIMAX share."""

    @dataclass(frozen=True)
    class Settings:
        order: tuple[int, ...] | None = setting(None, "P,D,Q; auto takes D by KPSS, and P and Q up to 2 by AIC.", 0)
        paper: bool = setting(False, "The exact likelihood for every order and slope, which is slow on hourly data.")

        def __post_init__(self) -> None:
            if self.order is None:
                return
            if len(self.order) != len(LARGEST_ORDER) or np.greater(self.order, LARGEST_ORDER).any():
                raise UsageError("order takes P,D,Q, such as 1,1,1; at most 5,2,5")

    settings: Settings
    pooling = Pooling.ONE_SERIES

    @classmethod
    def accept(cls, task: Task, name: str) -> Task:
        task = super().accept(task, name)
        refuse_estimates(task, name)
        return task

    def _fit_series(self, y: np.ndarray, x: np.ndarray) -> ArimaFit:
        order = Order(*self.settings.order) if self.settings.order else None
        return fit_arima(y, x, order, always_exact=self.settings.paper)


class Arima(_ArimaModel[ArimaFit]):
    """ARIMA on the target's own past, with its order chosen by AIC."""

    @classmethod
    def accept(cls, task: Task, name: str) -> Task:
        return super().accept(task, name).without_features()

    def fit(self, training: Table) -> ArimaFit:
        y = series(training, self.task.target)
        no_regressors = np.empty((len(y), 0))
        return self._fit_series(y, no_regressors)

    def needs(self, state: ArimaFit) -> Needs:
        # The whole record: a differenced series keeps its level over any gap, and filtering years of it is quick.
        return Needs((self.task.target,), steps_before=None)

    def predict(self, state: ArimaFit, table: Table, rows: np.ndarray) -> Prediction:
        y = series(table, self.task.target)
        errors_ahead = state.forecast_errors(y - state.intercept, rows, self.task.horizons)
        return Prediction(missing([self.task.target], np.isnan(y[rows, None])), value=state.intercept + errors_ahead)

    def details(self, state: ArimaFit) -> Details:
        return state.details(regressor_names=[])


class Arimax(_ArimaModel[TabularState[ArimaFit]]):
    """Regression on the other variables at the issue time, with ARIMA errors."""

    def fit(self, training: Table) -> TabularState[ArimaFit]:
        names, x = usable_features(training, self._task_with_regressors())
        y = series(training, self.task.target)
        horizons = self.task.horizons
        fits = list(parallel_map(partial(self._fit_horizon, y, x), horizons, "horizons", len(horizons)))
        return TabularState(names, np.nanmean(x, axis=0), fits)

    def needs(self, state: TabularState[ArimaFit]) -> Needs:
        columns = tuple(dict.fromkeys([self.task.target, *state.features]))
        return Needs(columns, steps_before=None)

    def predict(self, state: TabularState[ArimaFit], table: Table, rows: np.ndarray) -> Prediction:
        y = series(table, self.task.target)
        with_gaps = matrix(table, state.features)
        x = filled(with_filled_inputs(with_gaps, state.features, table, self.task), table, state.means)
        by_horizon = []
        for horizon, fit in zip(self.task.horizons, state.horizons, strict=True):
            # Row t holds the regression's part of y[t + horizon].
            regression_ahead = fit.intercept + x @ fit.slopes
            # Before the table begins the regressors are unknown, and take their means as in any long gap.
            regression_at_means = fit.intercept + state.means @ fit.slopes
            errors = y - _lagged(regression_ahead, horizon, fill=regression_at_means)
            errors_ahead = fit.forecast_errors(errors, rows, (horizon,))[:, 0]
            by_horizon.append(regression_ahead[rows] + errors_ahead)
        degraded = missing([self.task.target, *state.features], np.isnan(np.column_stack([y, with_gaps])[rows]))
        return Prediction(degraded, value=np.stack(by_horizon, axis=1))

    def details(self, state: TabularState[ArimaFit]) -> Details:
        return details_by_horizon(self.task.horizons, (fit.details(state.features) for fit in state.horizons))

    def _task_with_regressors(self) -> Task:
        """Unless the user named the features, leave out the target's own past, which the ARIMA part models."""
        if self.task.features_named:
            return self.task
        others = tuple(name for name in self.task.features if parse(name).source != self.task.pollutant)
        if not others:
            raise DataError(f"arimax needs a variable beside {self.task.pollutant}; add one, or use arima")
        return replace(self.task, features=others)

    def _fit_horizon(self, y: np.ndarray, x: np.ndarray, horizon: int) -> ArimaFit:
        """The regressors of y[t] are those that were known at t − horizon, so each horizon has its own fit."""
        return self._fit_series(y, _lagged(x, horizon, fill=np.nan))


def _lagged(values: np.ndarray, steps: int, fill: float) -> np.ndarray:
    """Each row's values from `steps` rows before, and `fill` where there is no such row."""
    lagged = np.full(values.shape, fill)
    lagged[steps:] = values[:-steps]
    return lagged
