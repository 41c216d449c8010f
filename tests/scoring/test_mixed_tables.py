"""Forecast tables that hold several models, targets or time steps."""

from dataclasses import replace
from datetime import datetime, timedelta

import polars as pl
import pytest
from commands import error, table
from polars.testing import assert_frame_equal

from pmtools.errors import DataError, UsageError
from pmtools.report.office.page import report
from pmtools.report.plots.scores import bars
from pmtools.report.plots.timelines.forecasts import forecast_timeline
from pmtools.report.plots.timelines.observations import series_timeline
from pmtools.scoring.evaluation import confusion_matrix, evaluate, scores
from pmtools.scoring.index.forecast_rating import rate_forecasts
from pmtools.scoring.published import targets_of
from pmtools.scoring.rows.scorable import scorable
from pmtools.scoring.verification import with_observations
from pmtools.standards.index import load_standard
from pmtools.table.source import Source

START, HOUR, DAY = datetime(2024, 1, 1), timedelta(hours=1), timedelta(days=1)
ARCHIVE = pl.DataFrame({"time": [START + n * HOUR for n in range(99)], "station": "a", "pm25": 10.0, "pm10": 50.0})


def forecasts(model, target="pm25", step=HOUR, **columns):
    issued = pl.Series([START + n * step for n in range(3)])
    keys = {"model": model, "station": "a", "issued": issued, "horizon": 1, "time": issued + step, "target": target}
    return pl.DataFrame(keys | columns)


def together(*tables):
    return pl.concat(tables, how="diagonal_relaxed")


NUMBERS = {"forecast": [12.0, 32, 62], "observed": [10.0, 30, 60]}
OURS = forecasts("ours", **NUMBERS, baseline=[14.0, 34, 64], split="test")
THEIRS = forecasts("theirs", **NUMBERS)
CLASSES = forecasts("classes", "pm25:class_th-2018", observed_class=[1, 2, 4], split="test", **{"class": [1, 2, 3]})


@pytest.mark.parametrize("opened", [pl.DataFrame.clone, pl.DataFrame.lazy])
def test_each_model_scores_as_it_does_alone(opened):
    mixed = scorable(opened(together(CLASSES, THEIRS, OURS)))
    for alone in map(evaluate, (CLASSES, THEIRS, OURS)):
        own = scores(mixed).filter(model=alone["model"][0])
        assert_frame_equal(own.select(alone.columns), alone)
        assert not any(own.drop(*alone.columns, "target").count().row(0))
    assert confusion_matrix(mixed).select("model", "n").rows() == [("classes", 1)] * 3


def test_a_model_without_test_rows_is_named(caplog):
    assert evaluate(together(OURS, THEIRS.with_columns(split=pl.lit("train"))))["model"].to_list() == ["ours"]
    assert "theirs has no test row" in caplog.text


def test_beside_a_classifier_concentrations_are_drawn_as_its_classes():
    mixed = together(CLASSES, OURS)
    drawn = {line.name: line.values.tolist() for line in forecast_timeline(mixed).panels[0].lines}
    assert drawn == {"observed": [1, 2, 4], "classes": [1, 2, 3], "ours": [1, 2, 4]}
    assert all(heading in report(mixed) for heading in ("Baseline RMSE", "Right class"))
    assert [axes.get_title("left") for axes in bars.scores(mixed).axes] == ["RMSE (µg/m³)", "Accuracy"]


@pytest.mark.parametrize("horizon", ["1h", 1.5])
def test_a_horizon_must_count_steps(horizon):
    wrong = OURS.with_columns(horizon=pl.lit(horizon))
    for use in (evaluate, forecast_timeline, lambda rows: with_observations(Source(rows), Source(ARCHIVE))):
        with pytest.raises(DataError, match=f"'horizon' holds '{horizon}'"):
            use(wrong)


def test_pooling_keeps_targets_apart():
    mixed = together(*(forecasts("auto", target, **NUMBERS) for target in ("pm10", "pm25")))
    assert evaluate(mixed, pool=True).select("target", "n").rows() == [("pm10", 3), ("pm25", 3)]
    with pytest.raises(UsageError, match="drop --target"):
        with_observations(Source(mixed), Source(ARCHIVE), "pm10")


def test_daily_forecasts_are_never_scored_as_hourly_ones():
    with pytest.raises(DataError, match="ours has both daily and hourly"):
        evaluate(together(OURS, forecasts("ours", step=DAY, **NUMBERS)), pool=True)
    with pytest.raises(DataError, match="both daily and hourly"):
        with_observations(Source(together(OURS, forecasts("daily", step=DAY, **NUMBERS))), Source(ARCHIVE))


def test_a_plot_takes_the_standard_that_aqi_used():
    source = Source(OURS)
    rated = pl.concat(rate_forecasts(load_standard("us-2024"), source, targets_of(source, None)))
    assert forecast_timeline(rated).bands.scale == "us-2024"
    assert forecast_timeline(rated, scale="cn-2012").bands.scale == "cn-2012"
    assert series_timeline(ARCHIVE.with_columns(aqi_standard=pl.lit("in-2014"))).bands.scale == "in-2014"


def test_aqi_labels_a_classifier_beside_concentrations():
    source, standard = Source(together(CLASSES, OURS)), load_standard("th-2018")
    rated = pl.concat(rate_forecasts(replace(standard, averaging="hour"), source, targets_of(source, None)))
    assert rated["aqi_class"].to_list() == [1, 2, 3, 1, 2, 4]
    with pytest.raises(UsageError, match="--averaging hour"):
        list(rate_forecasts(standard, source, targets_of(source, None)))


def test_two_runs_of_one_model_are_not_scored_as_one():
    OURS.write_csv("a.csv")
    OURS.with_columns(forecast=0.0).write_csv("b.csv")
    assert "ours forecasts the same times twice" in error("pmtools evaluate a.csv b.csv")


@pytest.mark.parametrize("command", ["etl", "describe"])
def test_forecasts_given_as_observations_are_called_so(command):
    rows = together(OURS, OURS.with_columns(horizon=2, forecast=0.0))
    assert "these are forecasts" in error(f"pmtools {command}", rows.write_csv())


def test_averaging_drops_the_hourly_index():
    daily = table("pmtools aqi --standard us-2024 | pmtools etl --every 1d", ARCHIVE.write_csv())
    assert daily.columns == ARCHIVE.columns
