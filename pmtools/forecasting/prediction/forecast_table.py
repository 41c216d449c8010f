"""Lay out the forecast table: one row per station, issue time and horizon."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import polars as pl

from pmtools.errors import UsageError
from pmtools.features.task import Task
from pmtools.forecasting.card import caveat
from pmtools.forecasting.prediction.running import ModelRun
from pmtools.forecasting.prediction.status import joined_reasons
from pmtools.forecasting.prediction.windows import Window
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.models.baselines import mean_by_row
from pmtools.models.protocol import Baseline, Prediction
from pmtools.scoring.published import DEGRADED, OK, PROBABILITY_DECIMALS, SUSPECT
from pmtools.standards.scales import class_numbers, classify, parse_scale, spell_number

QUANTILE_DECIMALS = 3
# The ends of the 80% interval, which every forecast with a distribution has.
INTERVAL_PERCENTS = (10.0, 90.0)

# The model's own columns stand between these.
_FIRST_COLUMNS = ("model", "station", "issued", "horizon", "time")
_LAST_COLUMNS = (
    "class",
    "status",
    "reason",
    "observed",
    "observed_class",
    "baseline",
    "baseline_class",
    "split",
    "target",
)
_SCORING_COLUMNS = ("last_year", "mase_scale", "caveat")


def task_with_scale(trained: Trained, wanted: Wanted) -> Task:
    """The model's task, with the scale that its forecasts are to be classed on."""
    scale = parse_scale(wanted.scale) if wanted.scale else trained.task.scale
    if trained.is_classifier and scale != trained.task.scale:
        raise UsageError(
            f"this model gives {trained.task.scale} classes only; train another for --scale {wanted.scale}"
        )
    return replace(trained.task, scale=scale)


def lay_out(trained: Trained, task: Task, wanted: Wanted, run: ModelRun, shares_times: bool = False) -> pl.DataFrame:
    """The rows for one run of the model. `task` comes from `task_with_scale`, and `shares_times` is for `caveat`."""
    table = run.window.table
    rows = run.window.rows
    horizons = np.array(task.horizons)
    issued = table.times[rows, None]
    due = task.target_times(issued, horizons)
    outputs = model_columns(run.prediction, task, wanted, trained.name)
    truth = _truth_columns(trained, run.window, due)

    def flat(by_row_and_horizon: np.ndarray) -> np.ndarray:
        return np.broadcast_to(by_row_and_horizon, due.shape).ravel()

    numbers = {"issued": issued, "horizon": horizons, "time": due, **outputs, **truth}
    frame = pl.DataFrame({name: flat(values) for name, values in numbers.items()}, nan_to_null=True)
    is_test = trained.is_unseen(run.fit_key, issued, due) | _is_withheld(trained, run.window)[:, None]
    station_numbers = flat(table.station_index[rows, None])
    frame = frame.with_columns(
        model=pl.lit(wanted.name or trained.name),
        station=pl.Series(list(table.spans)).gather(station_numbers),
        split=_words(flat(is_test), if_true="test", if_false="train"),
        target=pl.lit(task.label),
    )
    frame = frame.hstack(_statuses(run)[flat(np.arange(len(rows))[:, None])])
    if task.scale:
        frame = with_classes(frame, task.edges)
    if not wanted.is_live:
        # MASE compares with the change over one step, which says nothing of a longer mean.
        if "forecast" in outputs and task.period.steps == 1 and not trained.is_untrained:
            changes = pl.Series([trained.mean_changes.get(station) for station in table.spans], dtype=pl.Float64)
            frame = frame.with_columns(mase_scale=changes.round_sig_figs(10).gather(station_numbers))
        if note := caveat(trained, run.had_guidance, shares_times):
            frame = frame.with_columns(caveat=pl.lit(note))
    return in_table_order(frame, outputs)


def in_table_order(frame: pl.DataFrame, outputs: Iterable[str]) -> pl.DataFrame:
    order = dict.fromkeys([*_FIRST_COLUMNS, *outputs, *_LAST_COLUMNS, *_SCORING_COLUMNS])
    return frame.select(name for name in order if name in frame.columns)


def _is_withheld(trained: Trained, window: Window) -> np.ndarray:
    """Whether each issue row is a test row of a station that the model has never seen."""
    table = window.table
    new_stations = trained.new_stations(table.spans)
    if not new_stations or "split" not in table.columns:
        return np.zeros(len(window.rows), bool)
    is_withheld = pl.col("split").eq_missing("test") & pl.col("station").is_in(new_stations)
    return table.frame.select(is_withheld).to_series().gather(window.rows).to_numpy()


def _statuses(run: ModelRun) -> pl.DataFrame:
    """The `status` and `reason` of each issue row."""
    window = run.window
    reasons = joined_reasons(run.prediction.degraded, len(window.rows))
    statuses = pl.DataFrame({"status": _words(reasons.is_not_null().to_numpy(), DEGRADED, OK), "reason": reasons})
    if window.faults is None:
        return statuses
    faults = window.faults.gather(window.rows)
    suspect = faults.is_not_null().arg_true()
    # That the suspect reading is missing from the inputs goes without saying, so its fault is the only reason.
    return pl.DataFrame(
        [statuses["status"].scatter(suspect, SUSPECT), statuses["reason"].scatter(suspect, faults.drop_nulls())]
    )


def _words(condition: np.ndarray, if_true: str, if_false: str) -> pl.Series:
    return pl.Series([if_false, if_true]).gather(condition.astype(np.uint32))


def model_columns(prediction: Prediction, task: Task, wanted: Wanted, model_name: str) -> dict[str, np.ndarray]:
    """What the model said, each by row and horizon."""
    columns = {}
    if prediction.value is not None:
        columns["forecast"] = prediction.value
    if prediction.probabilities is not None:
        columns |= _class_columns(prediction.probabilities, prediction.probabilities.argmax(axis=-1) + 1)

    distribution = prediction.distribution
    if distribution is None:
        if wanted.quantiles or wanted.thresholds:
            raise UsageError(f"{model_name} gives no quantiles or threshold probabilities; `auto` does")
        return columns
    for percent in sorted({*INTERVAL_PERCENTS, *wanted.quantiles}):
        quantile = distribution.quantile(percent / 100)
        columns[f"q{spell_number(percent)}"] = quantile.astype(float).round(QUANTILE_DECIMALS)
    if task.scale:
        probabilities = distribution.class_probabilities(task.edges)
        columns |= _class_columns(probabilities, _likeliest_class(probabilities, columns["forecast"], task.edges))
    for threshold in wanted.thresholds:
        columns[f"p_over_{spell_number(threshold)}"] = distribution.exceedance(threshold).round(PROBABILITY_DECIMALS)
    return columns


def _likeliest_class(probabilities: np.ndarray, forecast: np.ndarray, edges: list[float]) -> np.ndarray:
    """Of those that are at most one cleaner than the forecast's own.

    In doubt about thick smoke, the chances spread over all the high classes, and clean air could win with a third.
    """
    cleanest_allowed = class_numbers(forecast, edges) - 1
    numbers = np.arange(1, len(edges) + 2)
    is_too_clean = numbers < cleanest_allowed[..., None]
    likeliest: np.ndarray = np.where(is_too_clean, -1, probabilities).argmax(axis=-1) + 1
    return likeliest


def _class_columns(probabilities: np.ndarray, likeliest: np.ndarray) -> dict[str, np.ndarray]:
    """The class, and the probability of each."""
    rounded = probabilities.astype(float).round(PROBABILITY_DECIMALS)
    # The probabilities must still add up to 1, so the likeliest class takes the rounding error.
    rounding_error = (1 - rounded.sum(axis=-1)).round(PROBABILITY_DECIMALS)
    columns = {"class": likeliest}
    for number in range(1, probabilities.shape[-1] + 1):
        corrected = rounded[..., number - 1] + np.where(likeliest == number, rounding_error, 0)
        columns[f"p{number}"] = corrected.round(PROBABILITY_DECIMALS)
    return columns


def _truth_columns(trained: Trained, window: Window, due: np.ndarray) -> dict[str, np.ndarray]:
    """What was measured, and what the baselines said."""
    task = trained.task
    table = window.table
    rows = window.rows
    training_mean = mean_by_row(trained.means, table)[rows]
    # Scores use the readings as they are, so that the gate cannot improve them by leaving out what is hard.
    columns = {"observed": task.observed(window.as_measured, rows)}
    if trained.model.baseline is Baseline.SHORT_RANGE:
        columns["baseline"] = task.baseline(table, rows, training_mean)
        return columns
    columns["baseline"] = training_mean[:, None]
    if task.is_measured_in(table):
        a_year_before = pl.Series(due.ravel()).dt.offset_by("-1y").to_numpy().reshape(due.shape)
        was_known = a_year_before <= table.times[rows, None]
        last_year = task.period.means(table, task.measured, rows, a_year_before)
        columns["last_year"] = np.where(was_known, last_year, np.nan)
    return columns


def with_classes(frame: pl.DataFrame, edges: list[float]) -> pl.DataFrame:
    classes = {
        "observed_class": classify(pl.col("observed"), edges),
        "baseline_class": classify(pl.col("baseline"), edges),
    }
    if "class" not in frame.columns:
        classes["class"] = classify(pl.col("forecast"), edges)
    return frame.with_columns(**classes)
