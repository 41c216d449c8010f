"""A training table as standardised inputs and answers."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np

from pmtools.features.task import Task
from pmtools.models.auto.inputs.catalogue import make_inputs
from pmtools.models.auto.inputs.pretrained import REGRESSIONS
from pmtools.models.auto.inputs.view import View, batches_of, visible_target
from pmtools.models.auto.layout import Layout
from pmtools.models.auto.records import concatenated
from pmtools.models.auto.targets import answers, auxiliary_basis, change_basis, loss_weights
from pmtools.models.auto.training.horizons import require_examples
from pmtools.models.panels.inputs import PRETRAINED, InputColumns, input_matrix
from pmtools.models.panels.network import Cases
from pmtools.models.panels.panel import Batch
from pmtools.models.panels.scaler import InputScaler
from pmtools.models.panels.training.training_set import TrainingSet, root_mean_squares, scaled_inputs, with_outages
from pmtools.models.pretrained.weights import Weights
from pmtools.parallel import single_threaded, threads
from pmtools.table.grid import Table

# A larger table is sampled down to so many rows, and so many rows times horizons.
MAX_EXAMPLES = 1_000_000
MAX_ANSWERS = 50_000_000
# Batches of this size are made side by side, a thread for each.
BATCH_CELLS = 100_000
BATCH_EXAMPLES = 150_000
# From this many examples on, the scaler is fitted on a part of them.
SCALER_EXAMPLES = 30_000
# For outages of each length in steps, the share of the target's readings that they hide.
OUTAGES = {3: 0.005, 30: 0.01, 300: 0.015}


@dataclass(frozen=True)
class Yardsticks:
    """What calibration measures each example's errors by. Each is (examples, horizons)."""

    # The scale of the `ChangeBasis`.
    scale: np.ndarray
    # In units of that scale: the pretrained widths, and persistence's error.
    lower_width: np.ndarray
    upper_width: np.ndarray
    baseline_error: np.ndarray


@dataclass(frozen=True)
class Examples:
    # Its inputs have been through `scaler`, and its changes are in units of `typical_change`.
    training_set: TrainingSet
    scaler: InputScaler
    # (outputs,)
    typical_change: np.ndarray
    # (examples,)
    issued: np.ndarray
    yardsticks: Yardsticks
    # (examples, outputs): the start less the present value, in the units of the changes.
    start_change: np.ndarray

    def without_pretrained(self) -> TrainingSet:
        """For a network that learns the change from the present value, and from the readings alone."""
        changes = self.training_set.changes + self.start_change
        return replace(self.training_set, changes=changes, hidden_groups=(PRETRAINED, REGRESSIONS))


@dataclass(frozen=True)
class _Part:
    """The examples of one batch, not yet standardised."""

    inputs: InputColumns
    station: np.ndarray
    sqrt_level: np.ndarray
    issued: np.ndarray
    changes: np.ndarray
    start_change: np.ndarray
    yardsticks: Yardsticks


def training_examples(training: Table, task: Task, layout: Layout, pretrained: Weights | None, seed: int) -> Examples:
    rng = np.random.default_rng(seed)
    require_examples(training, task)
    rows = _rows_with_answers(training, task, rng)
    batches = batches_of(training, rows, layout, task, pretrained, max_cells=BATCH_CELLS, max_rows=BATCH_EXAMPLES)
    make_part = partial(_part, layout, task, pretrained)
    workers = threads()
    matrices: list[np.ndarray] = []
    parts: list[_Part] = []
    with single_threaded(), ThreadPoolExecutor(workers) as pool:
        # A few at a time, since each batch holds a copy of its stretch of the table.
        while group := list(islice(batches, 2 * workers)):
            made = pool.map(make_part, group, rng.spawn(len(group)))
            # The pool alone holds the batches now, and lets each go when it is done.
            del group
            for x, part in made:
                matrices.append(x)
                parts.append(part)

    # An odd spacing visits every hour of the day more evenly than an even one.
    spacing = 2 * (len(rows) // SCALER_EXAMPLES) + 1
    scaler = InputScaler.fit(np.concatenate([x[::spacing] for x in matrices]))
    cases = Cases(
        x=scaled_inputs(matrices, scaler),
        station=np.concatenate([part.station for part in parts]),
        sqrt_level=np.concatenate([part.sqrt_level for part in parts]),
    )
    changes = np.concatenate([part.changes for part in parts])
    typical_change = root_mean_squares(changes)
    changes /= typical_change
    training_set = TrainingSet(
        inputs=parts[0].inputs,
        cases=cases,
        station_count=len(layout.stations),
        changes=changes,
        example_weights=np.ones(len(changes), np.float32),
        output_weights=loss_weights(task),
    )
    issued = np.concatenate([part.issued for part in parts])
    yardsticks = concatenated([part.yardsticks for part in parts])
    start_change = np.concatenate([part.start_change for part in parts]) / typical_change
    return Examples(training_set, scaler, typical_change, issued, yardsticks, start_change)


def _rows_with_answers(training: Table, task: Task, rng: np.random.Generator) -> np.ndarray:
    has_nearest = ~np.isnan(task.answers(training, task.horizons[0]))
    has_furthest = ~np.isnan(task.answers(training, task.horizons[-1]))
    rows = np.flatnonzero(has_nearest | has_furthest)
    limit = min(MAX_EXAMPLES, MAX_ANSWERS // len(task.horizons))
    if len(rows) > limit:
        return np.sort(rng.choice(rows, limit, replace=False))
    return rows


def _part(
    layout: Layout, task: Task, pretrained: Weights | None, batch: Batch, rng: np.random.Generator
) -> tuple[np.ndarray, _Part]:
    """The batch's matrix of inputs, and all else of its examples."""
    measured = layout.in_target_units(batch.panel.column(task.target))
    visible = visible_target(with_outages(measured, OUTAGES, rng), task)
    view = View(batch.panel, batch.cells, layout, task, visible, pretrained)
    inputs = list(make_inputs(view))
    columns = InputColumns.of(inputs)
    x = input_matrix(inputs, columns.names)
    del inputs

    values = answers(view, layout.in_target_units(view.panel.column(task.target)))
    own = change_basis(view)
    basis = own.beside(auxiliary_basis(view))
    baseline_error = own.in_changes(values[:, : len(task.horizons)] - own.present)
    yardsticks = Yardsticks(own.scale, own.in_changes(own.lower_width), own.in_changes(own.upper_width), baseline_error)
    changes = basis.in_changes(values - basis.start)
    return x, _Part(columns, view.known_station, view.sqrt_level, view.times, changes, basis.start_change, yardsticks)
