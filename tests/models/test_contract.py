"""What every model must do."""

import subprocess
import sys
import warnings
from datetime import datetime
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from contract_cases import CASES, OTHER_TASKS, case_of, fit_case, guidance_of, is_accepted, network, windy_town
from polars.testing import assert_frame_equal

from pmtools.errors import DataError
from pmtools.features.request import Request
from pmtools.forecasting.card import card
from pmtools.forecasting.model_file.container import from_bytes, to_bytes
from pmtools.forecasting.targets.prediction import predict
from pmtools.forecasting.wanted import Wanted
from pmtools.models.registry import MODELS, model_class
from pmtools.report.model_card import card_text
from pmtools.studies.training.command import train
from pmtools.table.files.read import read
from pmtools.table.files.write import write
from pmtools.table.schema import MEASUREMENTS
from pmtools.table.time.steps import HOUR

LABELS = [*MODELS, *filter(is_accepted, (f"{name}+{task}" for name in MODELS for task in OTHER_TASKS))]
every_model = pytest.mark.parametrize("name", LABELS)
VALUES = pl.selectors.by_name(MEASUREMENTS, require_all=False)
LOOKS_AHEAD = ["observed", "observed_class"]


def data(name):
    return network(case_of(name)[1].daily_data)


@cache
def fitted(name):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        return fit_case(name, data(name))


@cache
def forecasts(name):
    return predict(fitted(name), data(name))


def a_test_time(name):
    return data(name).filter(split="test")["time"].unique().sort()[40]


def test_each_kind_of_task_is_covered():
    assert {"auto+daily", "auto+future", "auto+estimate", "persistence+daily", "mlr+estimate"} <= set(LABELS)
    assert not {"mlr+daily", "mlr+future", "arima+estimate"} & set(LABELS)


@every_model
def test_forecasts_are_finite_test_rows_and_never_negative(name):
    made = forecasts(name)
    assert made["split"].unique().to_list() == ["test"]
    assert made["station"].n_unique() == 2
    assert made["horizon"].unique().sort().to_list() == list(fitted(name).task.horizons)
    outputs = made.select(pl.col(r"^(forecast|class|[pq]\d+)$")).to_numpy()
    assert outputs.size and np.isfinite(outputs).all() and (outputs >= 0).all()


@every_model
def test_a_saved_model_forecasts_the_same(name):
    loaded = from_bytes(to_bytes(fitted(name)))
    assert_frame_equal(predict(loaded, data(name)), forecasts(name), check_exact=True)
    assert card(loaded)["model"] == case_of(name)[0] and loaded.name in card_text(loaded)


@every_model
def test_same_seed_same_bytes_whatever_the_row_order_format_or_test_values(name):
    changed = data(name).with_columns(
        pl.when(pl.col("split") == "test").then(VALUES * 3 + 1).otherwise(VALUES).name.keep()
    )
    write(changed.sample(fraction=1, shuffle=True, seed=0), Path("shuffled.csv"), "csv")
    assert to_bytes(fit_case(name, read([Path("shuffled.csv")]).frame())) == to_bytes(fitted(name))


@every_model
@pytest.mark.parametrize("format", ["csv", "parquet"])
def test_forecasts_do_not_depend_on_row_order_or_format(name, format):
    write(data(name).reverse(), Path("table"), format)
    assert_frame_equal(predict(fitted(name), read([Path("table")]).frame()), forecasts(name), check_exact=True)


@every_model
def test_absent_rows_equal_null_rows(name):
    gone = pl.Series(np.random.default_rng(0).random(data(name).height) < 0.03)
    gone[[0, -1]] = True
    absent = data(name).filter(~gone)
    blank = data(name).with_columns(pl.when(~gone).then(VALUES).name.keep())
    model = fit_case(name, absent)
    assert to_bytes(model) == to_bytes(fit_case(name, blank))
    assert_frame_equal(predict(model, absent), predict(model, blank), rel_tol=1e-6, abs_tol=2e-3)


@every_model
def test_nothing_after_the_issue_time_changes_a_forecast(name):
    now = a_test_time(name)
    later = pl.col("time") > now
    expected = forecasts(name).filter(pl.col("issued") <= now).drop(LOOKS_AHEAD, strict=False)
    # What the model is told that it knows ahead is the one exception.
    known_ahead = fitted(name).task.future
    unknown = VALUES - pl.selectors.by_name(known_ahead)
    altered = data(name).with_columns(pl.when(later).then(unknown * 5 + 7).otherwise(unknown).name.keep())
    blank = data(name).with_columns(pl.when(~later).then(unknown).name.keep())
    for observations in (altered, blank if known_ahead else data(name).filter(~later)):
        made = predict(fitted(name), observations).filter(pl.col("issued") <= now)
        assert_frame_equal(made.drop(LOOKS_AHEAD, strict=False), expected, rel_tol=1e-6, abs_tol=2e-3)


@pytest.mark.parametrize("name", MODELS)
def test_the_first_forecasts_read_nothing_of_the_tables_end(name):
    """A shift that wraps round, or runs from one station into the next, would show here."""
    times = data(name)["time"].unique().sort()
    altered = data(name).with_columns(
        pl.when(pl.col("time") > times[-40]).then(VALUES / 2).otherwise(VALUES).name.keep()
    )
    first, again = (
        predict(fitted(name), rows, Wanted(every_row=True)).filter(pl.col("issued") < times[40])
        for rows in (data(name), altered)
    )
    assert_frame_equal(again, first, rel_tol=1e-6, abs_tol=2e-3)


@every_model
def test_the_declared_history_is_enough_for_the_latest_forecast(name):
    model, now = fitted(name), a_test_time(name)
    steps = model.needs.steps_before
    start = data(name)["time"].min() if steps is None else now - steps * model.task.step
    end = now + model.needs.steps_after * model.task.step
    latest = predict(model, data(name).filter(pl.col("time").is_between(start, end)), Wanted(now))
    columns = pl.col(r"^(station|issued|horizon|forecast|class|[pq]\d+)$")
    expected = forecasts(name).filter(issued=now).select(columns)
    assert expected.height
    assert_frame_equal(latest.select(columns), expected, rel_tol=1e-5, abs_tol=2e-3)


@pytest.mark.parametrize("name", [label for label in LABELS if label.endswith("+estimate")])
def test_an_estimate_never_reads_the_target(name):
    altered = data(name).with_columns(pl.col("pm25") * 5 + 7)
    made = predict(fitted(name), altered).drop(LOOKS_AHEAD, strict=False)
    assert_frame_equal(made, forecasts(name).drop(LOOKS_AHEAD, strict=False), check_exact=True)


def test_inputs_that_are_known_ahead_are_read():
    # A model ignores what has been of no use, so it takes a town where the wind matters.
    rows = windy_town(days=40)
    model = fit_case("auto+future", rows)
    now = datetime(2022, 2, 6, 12)
    windier = rows.with_columns(pl.when(pl.col("time") > now).then(pl.col("ws") + 5).otherwise("ws").alias("ws"))
    assert (predict(model, windier, Wanted(now))["forecast"] < predict(model, rows, Wanted(now))["forecast"]).all()


@pytest.mark.parametrize("daily", [False, True])
@pytest.mark.parametrize("name", [name for name in MODELS if model_class(name).takes_guidance])
def test_no_later_issue_of_guidance_changes_a_forecast_or_a_model(name, daily):
    rows = windy_town(days=40)
    request = Request(horizon="0,1" if daily else "1,12", daily=daily)
    guidance = guidance_of(rows)

    def changed_after(time):
        return guidance.with_columns(
            pl.when(pl.col("issued") > time).then(pl.col("ws") + 5).otherwise("ws").alias("ws")
        )

    # A row is known once its hour has ended, and so is the guidance that was issued by then.
    model = train(name, rows, request, CASES[name].settings, guidance=guidance)
    end_of_training = rows.filter(split="train")["time"].max() + HOUR
    again = train(name, rows, request, CASES[name].settings, guidance=changed_after(end_of_training))
    assert to_bytes(again) == to_bytes(model)

    issue = datetime(2022, 2, 6, 12)
    expected = predict(from_bytes(to_bytes(model)), rows, guidance=guidance)
    made = predict(model, rows, guidance=changed_after(issue - HOUR))
    is_earlier = pl.col("issued") + HOUR < issue
    assert_frame_equal(made.filter(is_earlier), expected.filter(is_earlier), check_exact=True)
    is_first_to_know = (pl.col("issued") + HOUR == issue) & (pl.col("time") > issue)
    assert (made.filter(is_first_to_know)["forecast"] != expected.filter(is_first_to_know)["forecast"]).all()


@every_model
def test_another_time_step_is_refused(name):
    with pytest.raises(DataError, match="etl --every"):
        predict(fitted(name), network(not case_of(name)[1].daily_data))


def test_forecasting_imports_no_slow_library():
    for name in LABELS:
        Path(f"{name}.model").write_bytes(to_bytes(fitted(name)))
        data(name).write_parquet(f"{name}.parquet")
    script = """
import sys, polars
from pmtools.forecasting.model_file.container import load
from pmtools.forecasting.targets.prediction import predict
for name in sys.argv[1:]:
    predict(load(name + ".model"), polars.read_parquet(name + ".parquet"))
    slow = {"torch", "sklearn", "statsmodels", "xgboost", "lightgbm", "scipy", "pandas"} & set(sys.modules)
    assert not slow, (name, slow)
"""
    done = subprocess.run([sys.executable, "-c", script, *LABELS], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
