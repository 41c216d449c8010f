"""The `auto` model: its settings, the tasks it takes, and what it reads."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pmtools.errors import UsageError
from pmtools.features.task import Task
from pmtools.models.auto.forecast import forecast
from pmtools.models.auto.inputs.clock import history_steps
from pmtools.models.auto.inputs.view import steps_read
from pmtools.models.auto.state import AutoState
from pmtools.models.filling import FILL_STEPS
from pmtools.models.panels.forecasts import track_record
from pmtools.models.pretrained.running import serves
from pmtools.models.pretrained.weights import SHIPPED, load_weights
from pmtools.models.protocol import Details, Model, Needs, Prediction
from pmtools.models.settings import setting
from pmtools.table.grid import Table

MAX_HORIZONS = 400
MAX_STEPS_AHEAD = 4000


class Auto(Model[AutoState]):
    """The most accurate forecast here, with calibrated intervals and probabilities."""

    @dataclass(frozen=True)
    class Settings:
        effort: Literal["quick", "normal", "best"] = setting("normal", "How many networks, and how long each trains.")
        weights: str = setting(SHIPPED, "The pretrained weights to build on: a file of others, or `none`.")
        device: str = setting("cpu", "Where to train, such as cuda. Forecasts always run on the CPU.")

    settings: Settings
    takes_guidance = True

    @classmethod
    def accept(cls, task: Task, name: str) -> Task:
        if len(task.horizons) > MAX_HORIZONS or task.steps_ahead > MAX_STEPS_AHEAD:
            raise UsageError(f"{name} takes at most {MAX_HORIZONS} horizons, up to {MAX_STEPS_AHEAD} steps ahead")
        return task

    def fit(self, training: Table) -> AutoState:
        return self._fit(training, leader=None)

    def fit_after(self, leader: AutoState, training: Table) -> AutoState:
        return self._fit(training, leader)

    def _fit(self, training: Table, leader: AutoState | None) -> AutoState:
        # Imported here so that a forecast does not wait for them.
        from pmtools.models.auto.guided.fitting import fit_correction
        from pmtools.models.auto.training.effort import EFFORTS
        from pmtools.models.auto.training.fitting import fit_auto

        settings = self.settings
        pretrained = None
        if serves(self.task) and settings.weights != "none":
            pretrained = load_weights(settings.weights, self.task.step)
        effort = EFFORTS[settings.effort]
        state = fit_auto(training, self.task, pretrained, effort, self.seed, settings.device, leader)
        looks_ahead = self.guidance is not None or self.task.future
        if not (looks_ahead and self.task.reads_target):
            return state
        correction = fit_correction(state, training, self.task, self.guidance, self.seed, settings.device)
        return replace(state, correction=correction)

    def predict(self, state: AutoState, table: Table, rows: np.ndarray) -> Prediction:
        return forecast(state, self.task, table, rows, self.guidance)

    def needs(self, state: AutoState) -> Needs:
        task = self.task
        covariates = tuple(state.layout.covariates)
        return Needs(
            columns=(task.target, *covariates) if task.reads_target else covariates,
            steps_before=steps_read(task, state.pretrained) + track_record.trial_steps(task),
            steps_after=task.steps_ahead if task.future else 0,
            min_record=history_steps(task) - FILL_STEPS + 1,
            optional_columns=covariates,
            every_station=True,
            guidance=state.correction.variables if state.correction else (),
            usual_wind=state.correction.usual_wind if state.correction else None,
        )

    def details(self, state: AutoState) -> Details:
        details = {"validation": state.calibration.validation}
        if state.correction is not None:
            title = "with simulated guidance" if state.correction.is_simulated else "with guidance"
            details[title] = state.correction.validation
        if state.pretrained is not None:
            details["pretrained on"] = state.pretrained.credits()
        return details

    def learnt_beforehand(self, state: AutoState, stations: Collection[str]) -> str | None:
        return state.pretrained.learnt_until(stations) if state.pretrained else None
