"""Write a model's output back into its input table, for the next model to read."""

import numpy as np
import polars as pl

from pmtools.errors import UsageError
from pmtools.features.derive import with_output
from pmtools.features.names import extend
from pmtools.features.task import with_targets
from pmtools.forecasting.prediction.running import run_model
from pmtools.forecasting.prediction.screening import screened
from pmtools.forecasting.prediction.windows import Window, has_monitor, has_observation
from pmtools.forecasting.trained import Trained
from pmtools.progress import log
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.grid import PRESENT, Table
from pmtools.table.guidance import Guidance


def with_fit(trained: Trained, table: Table, network: Neighbours, guidance: Guidance | None) -> Table:
    """Add `<target>:fit` on the row at which it was issued: a concentration, or a classifier's class."""
    task = trained.task
    if len(task.horizons) > 1 or task.period.steps > 1:
        advice = "add" if trained.is_untrained else "train one with"
        raise UsageError(f"--append needs a model with one horizon and no --daily; {advice}, say, --horizon 1")
    outputs = np.full(table.frame.height, np.nan)
    was_learnt_from = np.zeros(table.frame.height, bool)
    window = Window(table, np.flatnonzero(has_observation(trained, table) & has_monitor(trained, table)))
    window, _ = screened(trained, window, network)
    for run in run_model(trained, window, guidance):
        # A station's own fit numbers its rows from that station's first.
        first_station = next(iter(run.window.table.spans))
        rows = table.spans[first_station].start + run.window.rows
        issued = table.times[rows]
        outputs[rows] = run.prediction.point_forecast[:, 0]
        was_learnt_from[rows] = ~trained.is_unseen(run.fit_key, issued, issued)
    table = _without_leaked_test_rows(table, was_learnt_from, trained.name)
    return with_output(with_targets(table, task), extend(task.measured, "fit"), outputs)


def _without_leaked_test_rows(table: Table, was_learnt_from: np.ndarray, model_name: str) -> Table:
    """A test row that this model has learnt from cannot test the next model either, so it becomes a train row."""
    if "split" not in table.columns:
        return table
    is_test = (table.frame["split"] == "test").fill_null(False) & table.frame[PRESENT]
    leaked = is_test & pl.Series(was_learnt_from)
    if not leaked.any():
        return table
    log.warning(f"{leaked.sum():,} test rows are now marked train: {model_name} has learnt from their times")
    return table.with_columns(pl.when(leaked).then(pl.lit("train")).otherwise("split").alias("split"))
