"""A study's unit of work, the trial: one model fitted in one fold, and its forecasts."""

import time
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
import polars as pl

from pmtools.errors import DataError, PmtoolsError, first_line
from pmtools.features.selection.outliers import without_outliers
from pmtools.features.task import Task
from pmtools.forecasting.model_file.container import to_bytes
from pmtools.forecasting.prediction.one_target import forecast
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.training.fitting import fit
from pmtools.forecasting.wanted import Wanted
from pmtools.models.registry import model_class
from pmtools.studies.folds import Fold
from pmtools.table.grid import Table
from pmtools.table.inputs import as_guidance

# Training scores come from at most about this many forecasts.
MAX_TRAINING_FORECASTS = 200_000


class Stage(StrEnum):
    # Hold out a part of the fold's training rows, to choose settings and the winner.
    VALIDATION = "validation"
    # Learn from all of the fold's training rows, and forecast its test rows.
    TEST = "test"


@dataclass(frozen=True)
class Trial:
    # The fold's position in the study's `folds`.
    fold: int
    stage: Stage
    # The model's name in the registry.
    name: str
    task: Task
    settings: dict[str, Any]
    # --outliers and --per-station do not apply to a baseline.
    is_baseline: bool = False
    # A key of the study's `saved`, if that model is to be used in place of a new fit.
    saved: str | None = None


@dataclass(frozen=True)
class Outcome:
    """What a trial that succeeded gives."""

    forecasts: pl.DataFrame
    # How long the fit took. A saved model has none.
    seconds: float | None
    # The model's file, if the study keeps models.
    model: bytes | None


@dataclass(frozen=True)
class Failure:
    message: str


@dataclass(frozen=True)
class Study:
    """The data and the options that all trials share. It is sent to every worker."""

    table: Table
    folds: list[Fold]
    seed: int = 0
    per_station: bool | None = None
    # Under --outliers: the task whose columns are checked for them.
    outlier_task: Task | None = None
    # Models that are scored as they are, by label.
    saved: dict[str, Trained] = field(default_factory=dict)
    # Whether a test's outcome includes its model.
    keep_models: bool = False
    # For those models that take it.
    guidance: pl.DataFrame | None = None

    @property
    def has_validation(self) -> bool:
        """A saved model may have seen the validation rows, so beside one, models are ranked on test rows."""
        return not self.saved

    def run(self, trial: Trial) -> Outcome | Failure:
        """Fit and forecast. One model's failure, whatever it is, must not end the study."""
        try:
            return self._run(trial)
        except PmtoolsError as error:
            return Failure(first_line(error))
        except (Exception, pl.exceptions.PanicException) as error:
            return Failure(f"{type(error).__name__}: {first_line(error)}")

    def _run(self, trial: Trial) -> Outcome:
        fold = self.folds[trial.fold]
        is_test = trial.stage is Stage.TEST
        table = fold.for_test(self.table) if is_test else fold.for_validation(self.table)
        if trial.saved:
            trained = self.saved[trial.saved]
            seconds = None
        else:
            started = time.perf_counter()
            trained = self.fit(trial, table)
            seconds = time.perf_counter() - started

        guidance = self.guidance if trained.needs.guidance else None
        forecasts = _forecasts(trained, table, guidance, trial.task, from_training_rows=is_test)
        if not forecasts.filter(split="test")["observed"].count():
            raise DataError(f"no {trial.stage} row that it has not seen has an observation; give later data")
        model = to_bytes(trained) if is_test and self.keep_models else None
        return Outcome(forecasts, seconds, model)

    def fit(self, trial: Trial, table: Table) -> Trained:
        if trial.is_baseline:
            return fit(trial.name, table, trial.task, trial.settings, self.seed)
        table = self.without_outliers(table)
        guidance = as_guidance(self.guidance, table.step) if model_class(trial.name).takes_guidance else None
        return fit(trial.name, table, trial.task, trial.settings, self.seed, self.per_station, guidance=guidance)

    def without_outliers(self, table: Table) -> Table:
        if self.outlier_task is None:
            return table
        return without_outliers(table, self.outlier_task)


def _forecasts(
    trained: Trained, table: Table, guidance: pl.DataFrame | None, task: Task, from_training_rows: bool
) -> pl.DataFrame:
    """Forecasts from every test row and, if asked, from a sample of the training rows."""
    rows = table.rows()
    is_test = pl.col("split") == "test"
    is_issued_from = is_test
    if from_training_rows:
        is_issued_from = is_test | pl.col("time").is_in(_sample_training_times(rows, task).implode())
    # `predict` issues from the rows that are marked as test. It then marks each forecast by what the model has seen.
    marked = table.with_columns(pl.when(is_issued_from).then(pl.lit("test")).alias("split"))
    forecasts = pl.concat(forecast(trained, marked, Wanted(scale=task.scale), guidance).batches)

    # Keep those whose mark matches their issue row's. The others cross the split, or a saved model has seen them.
    station = pl.selectors.by_name("station", require_all=False)
    issue_rows = rows.select(station, issued="time", split="split")
    forecasts = forecasts.join(issue_rows, on=issue_rows.columns, how="semi", maintain_order="left")
    # No test value may count towards a training score.
    is_due_at_test_time = pl.col("time").is_in(rows.filter(is_test)["time"].unique().implode())
    # A saved model may have more horizons than the task.
    return forecasts.filter(pl.col("horizon").is_in(task.horizons), is_test | ~is_due_at_test_time)


def _sample_training_times(rows: pl.DataFrame, task: Task) -> pl.Series:
    """The seed is fixed, so that every model issues from the same times."""
    times = rows.filter(split="train")["time"].unique().sort()
    share = MAX_TRAINING_FORECASTS / (rows.height * len(task.horizons))
    return times.filter(np.random.default_rng(0).random(len(times)) < share)
