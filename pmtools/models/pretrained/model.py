"""The `pretrained` model: the tasks it takes, and what it reads."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pmtools.errors import UsageError
from pmtools.features.task import Task
from pmtools.models.filling import RECORD_TOO_SHORT, Reasons
from pmtools.models.panels.forecasts.estimate import Estimate
from pmtools.models.panels.forecasts.forecast import forecast_batches
from pmtools.models.panels.forecasts.track_record import TrackRecord, trial_steps
from pmtools.models.panels.gaps import Windows
from pmtools.models.panels.panel import batches
from pmtools.models.pretrained.pace import PACES
from pmtools.models.pretrained.running import TARGETS, error_shapes, readable_covariates, run_pretrained
from pmtools.models.pretrained.weights import SHIPPED, Weights, load_weights
from pmtools.models.protocol import Details, Model, Needs, Prediction
from pmtools.models.settings import setting
from pmtools.table.grid import Table
from pmtools.table.time.steps import format_steps


class Pretrained(Model[Weights]):
    """Forecasts from two days of readings, with no training: it has learnt from other cities."""

    @dataclass(frozen=True)
    class Settings:
        weights: str = setting(SHIPPED, "A file of other weights, made by tools/pretraining.")

    settings: Settings

    @classmethod
    def accept(cls, task: Task, name: str) -> Task:
        if task.target not in TARGETS:
            raise UsageError(f"{name} forecasts pm25 or pm10; for {task.target}, train `auto`")
        if task.step not in PACES:
            raise UsageError(
                f"{name} reads hourly or daily data, and this table's step is {format_steps(1, task.step)}; "
                + ("pass it through `pmtools etl --every 1h`" if task.step < min(PACES) else "train `auto` on it")
            )
        if task.is_peak:
            raise UsageError(f"{name} forecasts a day's mean, not its peak; train `auto`")
        if task.future:
            raise UsageError(f"{name} takes no --future; `auto` does")
        if not task.reads_target:
            raise UsageError(f"{name} starts at horizon 1; for today's mean add --daily; for estimates, train `auto`")
        pace = PACES[task.step]
        furthest = pace.daily_means - 1 if task.daily else pace.leads[-1]
        if task.horizons[-1] > furthest:
            raise UsageError(f"{name} has learnt horizons up to {furthest}; for further ones, train `auto`")
        return replace(task, features=(task.target, *readable_covariates(task.features, task)))

    def fit(self, training: Table) -> Weights:
        """Nothing is learnt from the table. The saved model holds the weights, so that later ones cannot change it."""
        return self.weights()

    def weights(self) -> Weights:
        return load_weights(self.settings.weights, self.task.step)

    def predict(self, state: Weights, table: Table, rows: np.ndarray) -> Prediction:
        task = self.task
        stations = list(table.spans)
        in_batches = batches(table, rows, stations, self._steps_before(state), task.steps_ahead)
        estimator = partial(self._estimate, state)
        return forecast_batches(in_batches, len(rows), task, estimator, error_shapes(state, task), len(stations))

    def _estimate(self, weights: Weights, track_record: TrackRecord) -> tuple[Estimate, Estimate, Reasons]:
        task = self.task
        origins = track_record.origins
        target = origins.panel.column(task.target)
        covariates = origins.panel.columns(readable_covariates(task.features, task))
        run = run_pretrained(weights, origins, target, covariates, source_count=origins.width)
        pace = weights.pace
        earlier_readings = Windows(target).count(origins.cells_after(1 - pace.min_record), pace.context)
        reasons = {f"{task.target} missing": np.isnan(origins.at(target)), RECORD_TOO_SHORT: earlier_readings == 0}
        estimate = run.for_task()
        return estimate.take(track_record.issues), estimate.take(track_record.trials), reasons

    def needs(self, state: Weights) -> Needs:
        covariates = tuple(readable_covariates(self.task.features, self.task))
        return Needs(
            columns=(self.task.target, *covariates),
            steps_before=self._steps_before(state),
            min_record=state.pace.min_record,
            optional_columns=covariates,
            every_station=True,
        )

    def _steps_before(self, weights: Weights) -> int:
        return weights.pace.history + trial_steps(self.task)

    def details(self, state: Weights) -> Details:
        return {"pretrained on": state.credits()}

    def learnt_beforehand(self, state: Weights, stations: Collection[str]) -> str | None:
        return state.learnt_until(stations)
