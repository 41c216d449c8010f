"""NFT-MEP whole and stage by stage, and what any trained model remembers."""

import json
from datetime import datetime

import polars as pl
import pytest
from commands import sh, table

from pmtools.features.request import Request
from pmtools.forecasting.prediction.stacking import with_fit
from pmtools.forecasting.targets.prediction import predict
from pmtools.forecasting.wanted import Wanted
from pmtools.ingest.synthetic import sample
from pmtools.scoring.evaluation import evaluate
from pmtools.studies.training.command import train
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.grid import Table
from pmtools.table.split import split

ROWS = split(sample(2, 60))
STAGES = """
pmtools fuzzify --mep < obs | pmtools train ann-ovr > stage1.model
pmtools predict stage1.model --append < obs | {between} > levels
pmtools lagfeat --columns pm25:fit --lags 0..5 < levels | {between} | pmtools train ann-ovr --features 'pm25:fit*' > stage2.model
pmtools predict stage2.model < levels | {between} | pmtools evaluate
"""  # noqa: E501


@pytest.fixture(scope="module")
def dongsi(testdata):
    return split(pl.read_parquet(testdata / "data/beijing.parquet").filter(station="Dongsi"), datetime(2016, 3, 1))


def forecasts(rows, request, settings=None, seed=0):
    return predict(train("nft-mep", rows, request, settings, seed), rows)


def scores(made):
    return evaluate(made).row(0, named=True)


def middle_class_recall(made):
    """Of the hours that were in the second of three classes, the share that was forecast to be."""
    return (made.filter(observed_class=2)["class"] == 2).mean()


def test_dongsi_is_level_with_the_reference_trial(dongsi):
    three_classes = forecasts(dongsi, Request(scale="th-2018-3"))
    assert scores(three_classes)["mcc"] == pytest.approx(0.829, abs=0.01)
    assert scores(three_classes)["baseline_mcc"] == pytest.approx(0.825, abs=0.003)
    assert scores(three_classes)["f1"] == pytest.approx(0.789, abs=0.015)
    assert middle_class_recall(three_classes) > 0.38

    five_classes = forecasts(dongsi, Request(scale="th-2018"))
    assert scores(five_classes)["mcc"] == pytest.approx(0.759, abs=0.01)


def test_the_default_training_learns_the_middle_class_without_memberships(dongsi):
    plain = forecasts(dongsi, Request(scale="th-2018-3"), {"fuzzy": False})
    assert scores(plain)["f1"] == pytest.approx(0.772, abs=0.015)
    assert middle_class_recall(plain) > 0.32


def test_memberships_rescue_the_middle_class_under_the_papers_training(dongsi):
    # The seed matters: with some, gradient descent finds the middle class without memberships too.
    request = Request(scale="th-2018-3")
    fuzzy = forecasts(dongsi, request, {"paper": True}, seed=0)
    plain = forecasts(dongsi, request, {"paper": True, "fuzzy": False}, seed=0)

    assert scores(fuzzy)["f1"] == pytest.approx(0.805, abs=0.01)
    assert scores(plain)["f1"] == pytest.approx(0.684, abs=0.01)
    assert scores(fuzzy)["f1"] - scores(plain)["f1"] > 0.11
    assert scores(fuzzy)["mcc"] == pytest.approx(0.829, abs=0.01)
    assert scores(plain)["mcc"] == pytest.approx(0.801, abs=0.01)
    assert middle_class_recall(fuzzy) > 0.48
    assert middle_class_recall(plain) < 0.15


@pytest.mark.parametrize("history", [1, 6])
def test_no_seed_loses_the_narrow_middle_class(dongsi, history):
    rows = split(dongsi.filter(split="train"), datetime(2015, 3, 1))
    request = Request(scale="th-2018-3", months="2..5")
    f_scores = [scores(forecasts(rows, request, {"history": history}, seed))["f1"] for seed in range(4)]
    # With that class never chosen, the F-score cannot pass two thirds.
    assert min(f_scores) > 0.72
    assert max(f_scores) - min(f_scores) < 0.05


@pytest.mark.needs("awk")
def test_the_stages_give_the_same_scores_through_parquet_and_through_awk(dongsi):
    dongsi.write_parquet("obs")
    through_parquet = sh("set -e" + STAGES.format(between="cat")).stdout
    dongsi.write_csv("obs")
    assert sh("set -e" + STAGES.format(between="awk 1 | head -n 99999")).stdout == through_parquet
    assert pl.read_csv(through_parquet)["mcc"].item() == pytest.approx(0.759, abs=0.01)


def test_a_model_rebuilds_its_memberships_from_plain_observations():
    ROWS.write_parquet("obs.parquet")
    sh("pmtools fuzzify --mep --horizon 2 --scale 30,50 < obs.parquet | tee fuzzy | pmtools train ann-ovr > m.model")
    plain = table("pmtools predict m.model obs.parquet")
    assert plain.equals(table("pmtools predict m.model fuzzy"))
    assert plain["horizon"].unique().to_list() == [2] and "forecast" not in plain.columns
    assert plain.select(pl.sum_horizontal("p1", "p2", "p3")).to_series().to_list() == pytest.approx([1] * plain.height)
    features = json.loads(sh("pmtools inspect m.model --to json").stdout)["features"]
    assert "pm25" not in features and any(name.startswith("pm25:low_") for name in features)


def test_the_papers_gradient_descent_learns_too():
    model = train("ann-ovr", ROWS, Request(scale="45"), {"paper": True, "epochs": 60})
    assert evaluate(predict(model, ROWS))["mcc"].item() > 0.6


def test_a_season_limits_training_and_issuing():
    rows = sample(1, 90)
    is_january = pl.col("time").dt.month() == 1
    spoiled = rows.with_columns(co=pl.when(is_january).then(-pl.col("co")).otherwise("co"))
    season = Request(months="2..3")
    made = predict(train("mlr", rows, season), rows).filter(status="ok")
    made_from_spoiled = predict(train("mlr", spoiled, season), rows).filter(status="ok")
    assert made["forecast"].equals(made_from_spoiled["forecast"])
    assert made["issued"].dt.month().unique().sort().to_list() == [2, 3]


def test_a_station_without_a_sensor_trains_and_is_degraded():
    lacking = pl.col("station") == "synthetic-02"
    rows = split(sample(3, 40)).with_columns(pl.when(~lacking).then("no2"))
    doubled = rows.with_columns(pl.when(lacking).then(pl.col("pm25") * 2).otherwise("pm25").alias("pm25"))
    made = predict(train("mlr", rows), rows)
    assert made.filter(lacking)["status"].unique().to_list() == ["degraded"]
    assert not made["forecast"].equals(predict(train("mlr", doubled), rows)["forecast"])


def test_forecasts_are_test_only_where_the_model_has_not_looked():
    last = ROWS.filter(split="train")["time"].max()
    made = predict(train("persistence", ROWS), ROWS, Wanted(every_row=True))
    assert ((made["split"] == "test") == (made["issued"] >= last)).all()
    assert evaluate(made)["skill"].item() == 0
    seen_all = train("persistence", ROWS.drop("split"))
    assert predict(seen_all, ROWS).drop_nulls("observed")["split"].unique().to_list() == ["train"]
    fitted = with_fit(seen_all, Table.of(ROWS), Neighbours(ROWS.lazy()), guidance=None)
    assert fitted.rows().filter(split="test")["time"].n_unique() == 0


def test_after_a_random_split_test_means_a_held_out_target():
    rows = split(ROWS, 0.3, "weeks", seed=2)
    made = predict(train("mlr", rows), rows, Wanted(every_row=True)).drop_nulls("observed")
    held = made["time"].is_in(rows.filter(split="test")["time"].implode())
    assert ((made["split"] == "test") == held).all()
    assert "random" in evaluate(made)["caveat"].item()


def test_climatology_recovers_a_daily_cycle():
    rows = ROWS.with_columns(pm25=10.0 + pl.col("time").dt.hour())
    made = predict(train("climatology", rows, Request(horizon="5")), rows)
    assert (made["forecast"] - made["observed"]).abs().max() < 0.3
