import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table
from contract_cases import CASES, network
from pipes import at_terminal
from polars.testing import assert_frame_equal

from pmtools.errors import DataError, UsageError
from pmtools.features.request import Request
from pmtools.forecasting.model_file.container import save, to_bytes
from pmtools.forecasting.targets.prediction import predict
from pmtools.forecasting.training.fitting import task_for
from pmtools.models.mlr import Mlr
from pmtools.models.registry import MODELS
from pmtools.scoring.evaluation import evaluate
from pmtools.studies.candidates import parse_candidates
from pmtools.studies.comparison.command import compare, run_comparison
from pmtools.studies.folds import repeated_folds, rolling_folds
from pmtools.studies.measure import Measure
from pmtools.studies.plan import Plan
from pmtools.studies.ranking.bootstrap import Blocks, bootstrap_leads
from pmtools.studies.search import best_settings, draws
from pmtools.studies.training.command import train
from pmtools.table.grid import Table

pytestmark = pytest.mark.usefixtures("in_one_process")
HOURLY, DAILY = network(False), network(True)
ESTIMATE = Request(horizon="0", features=["weather"])
TEST = pl.col("split") == "test"


def board(words, observations=HOURLY, request=None, **plan):
    return compare(words.split(), observations, request, Plan(**plan), no_times=True)


def row(leaderboard, model):
    return leaderboard.filter(model=model).row(0, named=True)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_can_be_compared(name):
    case = CASES[name]
    # The years that a seasonal model needs must remain beside the validation rows.
    observations = network(case.daily_data).with_columns(
        split=pl.when(pl.col("time").rank("dense", descending=True) < 100)
        .then(pl.lit("test"))
        .otherwise(pl.lit("train"))
    )
    request = Request(None, case.horizon, case.scale, case.features)
    leaderboard = compare([name], observations, request, settings=case.settings)
    assert set(leaderboard.drop_nulls("rank")["model"]) == {name, "persistence", "climatology"}
    assert leaderboard["n"].n_unique() == 1


def test_scores_equal_those_of_train_predict_evaluate():
    request = Request(horizon="1,3", scale="30,50")
    with run_comparison(["mlr"], HOURLY, request, keep_winner=True) as study:
        found, forecasts, winner = row(study.leaderboard, "mlr"), pl.concat(study.forecasts()), study.winning_model()
    expected = evaluate(predict(train("mlr", HOURLY, request), HOURLY), pool=True).row(0, named=True)
    for name in ("n", "rmse", "skill", "mae", "mape", "r2", "ia", "nmb", "accuracy", "f1", "mcc"):
        assert found[name] == pytest.approx(expected[name])
    assert row(evaluate(forecasts, pool=True), "mlr")["rmse"] == pytest.approx(found["rmse"])
    assert to_bytes(winner) == to_bytes(train(study.leaderboard["model"][0], HOURLY, request))
    training = predict(train("mlr", HOURLY, request), HOURLY.filter(~TEST).drop("split"))
    assert found["train_rmse"] == pytest.approx(evaluate(training, pool=True)["rmse"].item())


def test_test_rows_change_no_choice():
    spoilt = DAILY.with_columns(pl.when(TEST).then(pl.col("ws") * 40).otherwise("pm25").alias("pm25"))
    plan = {"scenarios": "pearson", "keep": 2, "search": 2, "outliers": True}
    first, second = (board("anfis:epochs=2 mlr", each, ESTIMATE, **plan) for each in (DAILY, spoilt))
    choices = ["model", "scenario", "validation_rmse", "train_rmse", "features", "settings"]
    assert_frame_equal(first.select(choices), second.select(choices))
    assert first.height == 6 and not first["rmse"].equals(second["rmse"])
    assert first["validation_rmse"].is_sorted()


@pytest.mark.parametrize("plan", [{}, {"repeats": 2, "random": "rows", "select": "pearson", "keep": 4}])
def test_a_shuffled_target_gives_no_skill(plan):
    shuffled = DAILY.with_columns(pl.col("pm25").shuffle(0))
    words = "rf:trees=20 xgb:trees=50 svr anfis:epochs=5"
    assert board(words, shuffled, ESTIMATE, **plan)["skill"].max() < 0.01
    assert row(board("svr", DAILY, ESTIMATE, **plan), "svr")["skill"] > 0.03


def test_selection_is_made_anew_in_each_fold():
    early = pl.col("time").rank("dense") < 300
    noise = pl.Series(np.random.default_rng(0).normal(35, 15, DAILY.height))
    planted = DAILY.select(
        "time",
        "station",
        "pm25",
        ws=pl.when(early).then("pm25").otherwise(noise),
        rh=pl.when(early).then(noise).otherwise("pm25"),
    )
    plan = Plan(folds=3, test=0.75, select="pearson", keep=1)
    with run_comparison(["mlr"], planted, ESTIMATE, plan) as study:
        skills = evaluate(pl.concat(study.forecasts()).filter(model="mlr"), by=["fold"])["skill"]
        assert skills[0] < 0 < skills[2]
        assert row(study.leaderboard, "mlr")["features"] in ("ws", "rh")


def test_after_several_folds_the_winner_learns_from_every_row():
    plan = Plan(repeats=2, select="pearson", keep=1)
    with run_comparison(["mlr"], DAILY, Request(horizon="0"), plan, keep_winner=True) as study:
        winner = study.winning_model()
    assert (winner.name, len(winner.needs.columns), winner.rows) == ("mlr", 1, DAILY["pm25"].count())


def test_rolling_folds_train_only_on_the_past_and_repeats_hold_out_whole_weeks():
    rows = Table.of(DAILY)
    folds = rolling_folds(DAILY["time"], 3, 0.5)
    assert pl.concat(fold.test_times for fold in folds).equals(
        DAILY["time"].unique().sort().tail(sum(len(fold.test_times) for fold in folds))
    )
    for fold in folds:
        assert fold.for_test(rows).rows().filter(split="train")["time"].max() < fold.test_times.min()
        assert fold.for_validation(rows).rows()["time"].max() < fold.test_times.min()
    first, second = repeated_folds(DAILY["time"], 2, 0.3, "weeks", 0)
    weeks = first.for_test(rows).rows().group_by(pl.col("time").dt.truncate("1w")).agg(TEST.mean())["split"]
    assert set(weeks) == {0, 1} and weeks.mean() == pytest.approx(0.3, abs=0.01)
    assert not first.test_times.equals(second.test_times)
    assert not first.for_validation(rows).rows()["time"].is_in(first.test_times.implode()).any()


def test_the_interval_covers_a_true_lead_of_zero():
    rng, misses = np.random.default_rng(0), 0
    for seed in range(300):
        leads = bootstrap_leads(Blocks(rng.gamma(8, size=(2, 1, 10)), np.ones((1, 10))), Measure.RMSE, seed)
        misses += not leads.low[1] <= 0 <= leads.high[1]
    assert 5 <= misses <= 27


def test_a_clear_lead_is_real_and_a_twins_is_not():
    found = board("svr:samples=200 svr:samples=200:c=1", DAILY, Request(horizon="0"))
    assert found["lead_is_real"].to_list() == [None, False, True, True]
    assert (found["rmse"] - found["rmse"][0])[1:].to_list() == pytest.approx(found["lead"][1:].to_list())


def test_one_failure_leaves_the_rest_and_all_failing_is_an_error(monkeypatch):
    monkeypatch.setattr(Mlr, "fit_samples", lambda *_: 1 / 0)
    found = board("mlr anfis:start=grid anfis:epochs=1")
    assert found["rank"].to_list() == [1, 2, 3, None, None]
    assert "ZeroDivisionError" in row(found, "mlr")["error"] and "256 rules" in row(found, "anfis:start=grid")["error"]
    with pytest.raises(DataError, match="mlr failed"):
        board("mlr")


def test_an_interrupted_study_resumes_unless_its_data_changed(monkeypatch, cache):
    expected, fit, calls = board("mlr", folds=3), Mlr.fit_samples, []

    def interrupted(self, samples):
        calls.append(len(samples))
        if len(calls) == 5:
            raise KeyboardInterrupt
        return fit(self, samples)

    monkeypatch.setattr(Mlr, "fit_samples", interrupted)
    with pytest.raises(KeyboardInterrupt):
        board("mlr", folds=3)
    board("mlr", HOURLY.with_columns(pl.col("ws") + 1), folds=3)
    assert len(calls) == 5 + 6
    assert_frame_equal(board("mlr", folds=3), expected)
    assert len(calls) == 5 + 6 + 2 and not list(cache.iterdir())


def test_only_long_abandoned_journals_are_deleted(cache):
    for name in ("old", "recent"):
        (cache / name).mkdir(parents=True)
    os.utime(cache / "old", (0, 0))
    board("persistence")
    assert [path.name for path in cache.iterdir()] == ["recent"]


def test_saved_models_are_scored_only_on_rows_that_none_has_seen():
    plain, times = HOURLY.drop("split"), HOURLY["time"].unique().sort()
    for name, end in (("live", 300), ("new", 500)):
        save(train("mlr", plain.filter(pl.col("time") <= times[end])), f"{name}.model")
    recent = plain.filter(pl.col("time") >= times[500])
    expected = evaluate(predict(train("mlr", plain.filter(pl.col("time") <= times[300])), recent))
    for observations in (plain, recent):
        found = row(board("live.model new.model", observations), "live.model")
        assert (found["n"], found["skill"]) == (expected["n"].item(), pytest.approx(expected["skill"].item()))
    assert row(board("live.model new.model anfis:epochs=1"), "live.model")["n"] == expected["n"].item()
    with pytest.raises(DataError, match="give later data"):
        board("live.model new.model", plain.filter(pl.col("time") <= times[500]))
    with pytest.raises(UsageError, match="cannot be fitted again"):
        board("live.model", folds=2)


def test_fitted_columns_are_refused_in_folds():
    with pytest.raises(DataError, match="comes from a model that may have seen the new test rows"):
        board("mlr", HOURLY.with_columns(pl.col("pm25").alias("pm25:fit")), repeats=2)


@pytest.mark.parametrize("stage", ["select --pearson --keep 2", "fuzzify --mep"])
def test_what_has_learnt_from_the_new_test_rows_is_refused(stage):
    HOURLY.write_parquet("obs.parquet")
    learnt = table(f"pmtools {stage} obs.parquet")
    assert row(board("mlr", learnt), "mlr")["rank"]
    for observations, plan in ((learnt, {"folds": 2}), (learnt, {"repeats": 2}), (learnt.drop("split"), {})):
        with pytest.raises(DataError, match="has seen the new test rows"):
            board("mlr", observations, **plan)


def test_variants_and_shared_settings():
    ann, svr, *_ = parse_candidates(["ann:hidden=8,4:device=cuda:0", "svr:kernel=poly,degree=2"], {"epochs": 3})
    assert ann.settings == {"epochs": 3, "hidden": "8,4", "device": "cuda:0"}
    assert svr.settings == {"kernel": "poly", "degree": "2"}
    with pytest.raises(UsageError, match="did you mean 'trees'"):
        parse_candidates(["rf"], {"tres": 3})


@pytest.mark.parametrize("name", ["rf", "xgb", "svr", "ann", "cnn", "grnn"])
def test_draws_are_distinct_seeded_and_keep_what_was_given(name):
    given = {} if name == "grnn" else {"paper": True}
    found = draws(name, given, 5, 0)
    assert found[0] == given and len({str(each) for each in found}) == 6
    assert found == draws(name, given, 5, 0) != draws(name, given, 5, 1)
    assert {each["c"] for each in draws("svr", {"c": 7}, 5, 0)} == {7}


def test_a_search_finds_the_better_setting():
    rows = Table.of(DAILY.with_columns(pm25=50 + 30 * (pl.col("temp") / 3).sin()))
    task = task_for("anfis", Request(horizon="0", features=["temp"]), rows.columns, rows.step)
    assert best_settings("anfis", rows, task, {"epochs": 2}, 20) == {"clusters": 8, "epochs": 2}


def test_the_command_from_a_pipe_to_files():
    DAILY.drop("split").write_parquet("daily.parquet")
    done = sh("pmtools compare mlr ann-ovr:epochs=5 --save best.model --forecasts all.csv -o board.csv < daily.parquet")
    assert "latest 20%" in done.stderr
    found = pl.read_csv("board.csv")
    assert found["validation_accuracy"].is_sorted(descending=True) and row(found, "ann-ovr:epochs=5")["rmse"] is None
    assert set(pl.read_csv("all.csv", columns=["model"])["model"]) == set(found["model"])
    again = table("pmtools compare best.model daily.parquet")
    assert row(again, "best.model")["accuracy"] == pytest.approx(found["accuracy"][0], abs=0.005)


def test_the_command_on_a_terminal_and_its_refusals():
    DAILY.write_csv("daily.csv")
    seen = at_terminal("pmtools compare mlr daily.csv")
    assert "fits" in seen and "95% interval" in seen
    assert "did you mean 'xgb'" in error("pmtools compare xgbb daily.csv", code=2)
    assert "gone.csv" in error("pmtools compare mlr gone.csv")
    assert "no setting left" in error("pmtools train persistence --search 3 daily.csv", code=2)
    sh("pmtools train anfis --search 2 --set epochs=2 daily.csv -o tuned.model")
    assert Path("tuned.model").stat().st_size
