"""What the correction learns from: a sample of the past-only forecasts of the training rows, with their outlooks."""

from dataclasses import dataclass, replace

import numpy as np

from pmtools.features.task import Task
from pmtools.models.auto.guided.correcting import cases_of
from pmtools.models.auto.guided.inputs import Pairs, Scene
from pmtools.models.auto.guided.outlook import outlooks
from pmtools.models.auto.guided.simulation import with_forecast_errors
from pmtools.models.auto.inputs.view import batches_of
from pmtools.models.auto.past_only import past_only_forecast
from pmtools.models.auto.records import concatenated
from pmtools.models.auto.state import AutoState
from pmtools.models.panels.inputs import InputColumns, input_matrix
from pmtools.models.panels.origins import Origins
from pmtools.table.grid import Table
from pmtools.table.guidance import Guidance

MAX_ORIGINS = 50_000
MAX_PAIRS = 300_000


@dataclass(frozen=True)
class GuidedExamples:
    """Each array has a row for each pair of an origin and a horizon that has both an outlook and an answer."""

    inputs: InputColumns
    # Not standardised.
    x: np.ndarray
    sqrt_level: np.ndarray
    issued: np.ndarray
    # Its position among the task's.
    horizon: np.ndarray
    # The past-only forecast's error and its interval's width, in units of its scale, and that scale.
    error: np.ndarray
    width: np.ndarray
    scale: np.ndarray
    # (pairs, variables)
    has_variable: np.ndarray

    def __len__(self) -> int:
        return len(self.x)

    def take(self, rows: np.ndarray) -> "GuidedExamples":
        return replace(self, **{name: array[rows] for name, array in vars(self).items() if name != "inputs"})


@dataclass(frozen=True)
class ExampleMaker:
    state: AutoState
    training: Table
    task: Task
    # As in `Correction`.
    units: dict[str, float]
    rng: np.random.Generator

    def real(self, rows: np.ndarray, guidance: Guidance) -> GuidedExamples:
        return self._from_rows(rows, guidance, ())

    def simulated(self, rows: np.ndarray, observed: tuple[str, ...]) -> GuidedExamples:
        """The guidance is the later rows of the columns `observed`, with simulated errors."""
        return self._from_rows(rows, None, observed)

    def _from_rows(self, rows: np.ndarray, guidance: Guidance | None, observed: tuple[str, ...]) -> GuidedExamples:
        task = self.task
        layout = self.state.layout
        if len(rows) > MAX_ORIGINS:
            rows = np.sort(self.rng.choice(rows, MAX_ORIGINS, replace=False))
        share_of_pairs = MAX_PAIRS / (len(rows) * len(task.horizons))
        parts = []
        for batch in batches_of(self.training, rows, layout, task, self.state.pretrained):
            origins = Origins(batch.panel, batch.cells, task)
            past_only = past_only_forecast(self.state, origins)
            for block, outlook in outlooks(origins, self.units, guidance, observed, layout):
                if guidance is None:
                    outlook = with_forecast_errors(outlook, task.step, self.rng)
                scene = Scene(origins.take(block), past_only.take(block), outlook, layout)
                parts.append(_examples_of(scene, share_of_pairs, self.rng))
        return concatenated(parts)


def _examples_of(scene: Scene, share_of_pairs: float, rng: np.random.Generator) -> GuidedExamples:
    origins = scene.origins
    scale = scene.past_only.scale
    errors = origins.answers(origins.panel.column(origins.task.target)) - scene.past_only.estimate.mean
    is_drawn = ~np.isnan(errors) & (scale > 0) & (rng.random(errors.shape) < share_of_pairs)
    pairs = Pairs(*np.nonzero(is_drawn))
    has_variable = np.column_stack(list(scene.coverage(pairs).values()))
    is_guided = np.flatnonzero(has_variable.any(axis=1))
    pairs = pairs.take(is_guided)

    inputs = list(scene.inputs(pairs))
    columns = InputColumns.of(inputs)
    cases = cases_of(scene, pairs, input_matrix(inputs, columns.names))
    return GuidedExamples(
        inputs=columns,
        x=cases.x,
        sqrt_level=cases.sqrt_level,
        issued=origins.times[pairs.origin],
        horizon=pairs.horizon,
        error=pairs.of(errors) / pairs.of(scale),
        width=pairs.of(scene.past_only.estimate.width) / pairs.of(scale),
        scale=pairs.of(scale),
        has_variable=has_variable[is_guided],
    )


def day_count(times: np.ndarray) -> int:
    return len(np.unique(times.astype("datetime64[D]")))
