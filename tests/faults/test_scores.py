"""Scores that must not mislead: merged runs, mixed baselines, missing codes, and regions that saw the test rows."""

import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table
from polars.testing import assert_frame_equal

import pmtools
from pmtools.report.office.page import report
from pmtools.report.plots.timelines.forecasts import forecast_timeline
from pmtools.scoring.evaluation import scores
from pmtools.scoring.rows.scorable import scorable

START, DAY = datetime(2020, 1, 1), timedelta(days=1)
TIME = pl.col("time")


def days(levels, count):
    """A yearly cycle with noise, at a station for each level."""
    rng = np.random.default_rng(0)
    times = [START + number * DAY for number in range(count)]
    cycle = 1 + 0.3 * np.sin(np.arange(count) * 2 * np.pi / 365)
    return pl.concat(
        pl.DataFrame({"time": times, "station": f"s{level}", "pm25": level * cycle * rng.uniform(0.5, 1.5, count)})
        for level in levels
    )


def run(model="a", horizon=1, **columns):
    """Four forecasts as `predict` lays them out."""
    issued = pl.Series([START + number * DAY for number in range(4)])
    keys = {"model": model, "station": "s", "issued": issued, "horizon": horizon, "time": issued + horizon * DAY}
    values = {"forecast": [22.0, 32, 42, 52], "observed": [20.0, 30, 40, 50], "baseline": [10.0, 20, 30, 40]}
    return pl.DataFrame(keys | values | {"status": "ok", "split": "test", "target": "pm25"} | columns)


def together(*tables):
    return pl.concat(tables, how="diagonal_relaxed")


TWO_RUNS = together(run(), run(forecast=0.0))
ARCHIVE = pl.DataFrame({"time": [START + n * DAY for n in range(5)], "station": "s", "pm25": [10.0, 20, 30, 40, 50]})
YEAR_AHEAD = run("year", baseline=35.0, last_year=30.0)


@pytest.mark.parametrize("command", ["evaluate", "plot forecast -o a.png", "plot scores -o a.png", "report -o a.html"])
def test_two_runs_in_one_pipe_are_refused(command):
    assert "a forecasts the same times twice" in error(f"pmtools {command}", TWO_RUNS.write_csv())


@pytest.mark.parametrize("opened", [pl.DataFrame.clone, pl.DataFrame.lazy])
@pytest.mark.parametrize(
    "rows",
    [
        TWO_RUNS.sort("issued"),
        TWO_RUNS.reverse(),
        TWO_RUNS.drop("issued"),
        together(run()[:3], run("b"), run()[2:]),
        together(run()[2:], run("b"), run()[:3]),
    ],
)
def test_a_repeat_is_found_in_any_order(rows, opened):
    with pytest.raises(pmtools.DataError, match="twice"):
        scorable(opened(rows))


@pytest.mark.parametrize(
    "rows",
    [
        together(run(), run(horizon=2)),
        together(run(), run(station="t")).reverse(),
        together(run(fold=1), run(fold=2)),
    ],
)
def test_parts_of_one_run_are_scored_together(rows):
    assert pmtools.evaluate(rows, pool=True)["n"].item() == 8


def test_a_forecast_that_was_published_twice_counts_once():
    ARCHIVE.write_csv("obs.csv")
    scored = table("pmtools evaluate --observations obs.csv", TWO_RUNS.write_csv())
    assert scored.select("n", "rmse", "baseline").row(0) == (4, 2, "persistence")
    assert "Baseline: persistence" in report(TWO_RUNS, ARCHIVE)


def test_tes_and_climatology_share_one_named_baseline():
    pmtools.split(days([50], 1250)).write_csv("obs.csv")
    for model in ("tes", "climatology"):
        sh(f"pmtools train {model} --horizon 1..9 obs.csv | pmtools predict - obs.csv -o {model}.csv")
    tes, climatology = (pl.read_csv(f"{model}.csv", try_parse_dates=True) for model in ("tes", "climatology"))
    alone = together(pmtools.evaluate(tes, pool=True), pmtools.evaluate(climatology, pool=True))
    assert alone["baseline"].to_list() == ["training mean", "persistence"]

    both = table("pmtools evaluate tes.csv climatology.csv --pool --metrics rmse,skill")
    hardest = alone.sort("baseline_rmse").row(0, named=True)
    assert both.select("baseline", "baseline_rmse").unique().rows() == [(hardest["baseline"], hardest["baseline_rmse"])]
    assert both["rmse"].to_list() == alone.sort("model")["rmse"].to_list()

    board = table("pmtools compare tes --horizon 1..9 obs.csv --forecasts all.csv")
    assert set(board["baseline"]) == set(table("pmtools evaluate all.csv")["baseline"]) == {"persistence"}


@pytest.mark.parametrize("opened", [pl.DataFrame.clone, pl.DataFrame.lazy])
def test_persistence_reaches_other_horizons_of_the_same_issue(opened):
    later = run("year", horizon=30, baseline=90.0, last_year=30.0)
    scored = scores(scorable(opened(together(later, run()))))
    assert scored.select("baseline", "baseline_rmse", "skill").unique().rows() == [("persistence", 10, 0.8)]


def test_a_model_beyond_the_shared_baseline_keeps_its_errors_but_has_no_skill(caplog):
    scored = pmtools.evaluate(together(run(), YEAR_AHEAD.with_columns(station=pl.lit("t"))))
    assert scored.select("rmse", "skill", "baseline").rows() == [(2, 0.8, "persistence"), (2, None, None)]
    assert "unknown for 4 forecasts" in caplog.text


def test_classes_follow_the_shared_baseline():
    classes = {"target": "pm25:class_th-2018", "class": [1, 2, 3, 4], "observed_class": [1, 2, 3, 3]}
    mixed = together(
        run(**classes, baseline_class=[1, 1, 2, 3]),
        run("year", **classes, baseline=95.0, baseline_class=5, last_year=30.0),
    )
    assert pmtools.evaluate(mixed)["baseline_accuracy"].to_list() == [0.5, 0.5]


def test_an_estimate_is_never_scored_against_its_own_answer():
    mixed = together(run("now", horizon=0, baseline=35.0), run("other", horizon=0, baseline=0.0), run())
    scored = pmtools.evaluate(mixed)
    assert set(scored["baseline"]) == {"persistence (training mean at horizon 0)"}
    assert scored["baseline_mae"].to_list() == [10, 10, 10]
    assert (
        pmtools.compare(["climatology"], days([50], 60), pmtools.Request(horizon="0"))["baseline"][0] == "training mean"
    )


def test_another_tools_baseline_is_not_called_persistence():
    theirs = run("theirs", baseline=[0.0, 1, 2, 3]).drop("status", "split", "target")
    assert pmtools.evaluate(theirs)["baseline"].item() == "given"
    assert pmtools.evaluate(theirs.with_columns(baseline_name=pl.lit("CAMS")))["baseline"].item() == "CAMS"
    assert pmtools.evaluate(theirs.drop("baseline"), observations=ARCHIVE)["baseline"].item() == "persistence"
    both = pmtools.evaluate(together(theirs, run()))
    assert both.select("baseline", "skill").rows() == [("persistence", 0.8)] * 2
    assert_frame_equal(both, pmtools.evaluate(together(run(), theirs)))


CODED = run(observed=[20.0, -999, 40, 50], baseline=[10.0, 20, 9999, 40])


def test_missing_codes_are_not_scored():
    done = sh("pmtools evaluate", CODED.write_csv())
    assert pl.read_csv(done.stdout).select("n", "rmse", "skill").row(0) == (2, 2, 0.8)
    assert re.fullmatch(r".*`observed`.*-999.*\n.*`baseline`.*9999.*\n", done.stderr)


@pytest.mark.parametrize("command", ["plot forecast -o a.png", "plot scatter -o a.png", "report -o a.html"])
def test_missing_codes_are_reported_once_by_pictures(command):
    assert sh(f"pmtools {command}", CODED.write_csv()).stderr.count("-999") == 1


def test_what_is_impossible_depends_on_the_target():
    assert np.nanmin(forecast_timeline(CODED).panels[0].lines[0].values) == 20
    falls = {"observed": [-99.0, -300, 40, 50]}
    assert pmtools.evaluate(run(**falls))["n"].item() == 2
    assert pmtools.evaluate(run(**falls, target="pm25:diff1d"))["n"].item() == 4
    assert pmtools.evaluate(run(forecast=[-999.0, -30, 30_000, 50]))["n"].item() == 3
    # The archive knows what the baseline was.
    assert pmtools.evaluate(CODED, observations=ARCHIVE).select("n", "skill").row(0) == (4, 0.8)


NETWORK = days([10, 12, 50, 55, 90], 60)


@pytest.mark.parametrize("last", ["split", "compare mlr", "compare mlr --folds 2", "compare mlr --repeats 2"])
def test_regions_that_saw_the_test_rows_are_refused(last):
    assert "before `cluster`" in error(f"pmtools cluster --average | pmtools {last}", NETWORK.write_csv())


def test_the_advice_on_folds_works():
    NETWORK.write_csv("obs.csv")
    rest = "pmtools cluster -k 4 --average | pmtools compare climatology --folds 2"
    advice = re.search(r"`(pmtools split.*?)`", error(f"pmtools split obs.csv | {rest}"))[1]
    sh(f"{advice} obs.csv | {rest}")


def test_regions_that_no_data_chose_may_be_split():
    listed = NETWORK.with_columns(region=pl.when(station="s10").then(pl.lit("North")).otherwise(pl.lit("South")))
    listed.write_csv("listed.csv")
    sh("pmtools cluster --regions listed.csv --average listed.csv | pmtools split")
    sh("pmtools cluster -k 1 --average listed.csv | pmtools split")
    pmtools.split(NETWORK.with_columns(region=pl.lit("HPR")))
    pmtools.split(NETWORK.with_columns(region="station"))


def test_a_misspelled_unit_draws_nothing():
    with pytest.raises(pmtools.UsageError, match="weeks"):
        pmtools.split(NETWORK, random="week")
