"""`auto`. Synthetic rows test its behaviour; only the real ones test its accuracy."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table
from polars.testing import assert_frame_equal

from pmtools.errors import UsageError
from pmtools.features.request import Request
from pmtools.forecasting.model_file.container import from_bytes, to_bytes
from pmtools.forecasting.targets.prediction import predict
from pmtools.forecasting.training.fitting import task_for
from pmtools.forecasting.wanted import LATEST, Wanted
from pmtools.ingest.synthetic import sample
from pmtools.models.pretrained import weights
from pmtools.scoring.evaluation import evaluate
from pmtools.studies.training.command import train
from pmtools.table.split import split
from pmtools.table.time.steps import HOUR

ROWS = split(sample(5, 90))
QUICK = {"effort": "quick"}
FIRST = pl.col("station") == "synthetic-01"


@pytest.fixture(scope="module")
def model():
    return train("auto", ROWS.filter(pl.col("station") != "synthetic-05"), Request(horizon="1,6"), QUICK)


def test_quantiles_classes_and_thresholds_agree(model):
    made = predict(model, ROWS, Wanted(scale="25,50", quantiles=[1, 50], thresholds=[50]))
    ordered = made.select("q1", "q10", "q50", "q90").to_numpy()
    assert (np.diff(ordered) >= 0).all() and ordered.min() >= 0
    assert made.select(pl.col("forecast").is_between("q10", "q90").all()).item()
    np.testing.assert_allclose(made["p3"], made["p_over_50"], atol=1e-5)
    np.testing.assert_allclose(made["p1"] + made["p2"] + made["p3"], 1, atol=1e-9)
    clear = made.filter((pl.col("q90") - 50).abs() > 0.01)
    assert ((clear["q90"] > 50) == (clear["p_over_50"] > 0.1)).all() and 0 < (clear["q90"] > 50).mean() < 1


def test_intervals_cover_what_they_promise_on_a_held_out_year():
    rows = split(sample(3, 730, seed=2).select("time", "station", "pm25", "ws"), 0.5)
    model = train("auto", rows, Request(horizon="1,6"), QUICK)
    made = predict(model, rows, Wanted(quantiles=[2, 50, 98])).drop_nulls("observed")
    for at_horizon in made.partition_by("horizon"):
        observed = at_horizon["observed"]
        assert observed.is_between(at_horizon["q10"], at_horizon["q90"]).mean() == pytest.approx(0.8, abs=0.02)
        for percent, tolerance in {2: 0.007, 10: 0.02, 50: 0.04, 90: 0.02, 98: 0.007}.items():
            assert (observed < at_horizon[f"q{percent}"]).mean() == pytest.approx(percent / 100, abs=tolerance)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"horizon": "1..401"}, "at most 400 horizons"),
        ({"horizon": "4001"}, "up to 4000 steps ahead"),
        ({"horizon": "166", "daily": True}, "up to 4000 steps ahead"),
        ({"horizon": "0,1"}, "train that horizon on its own"),
    ],
)
def test_an_impossible_task_is_refused_before_any_row_is_read(flags, message):
    with pytest.raises(UsageError, match=message):
        task_for("auto", Request(**flags), ROWS.columns, HOUR)


def test_a_dead_sensor_and_a_new_station_get_sensible_degraded_forecasts(model):
    dead = ROWS.with_columns(pl.when(~FIRST).then("pm25"))
    truth = predict(model, ROWS)
    made = (
        predict(model, dead)
        .drop("observed")
        .join(truth.select("station", "issued", "horizon", "observed"), on=["station", "issued", "horizon"])
    )
    blind = made.filter(FIRST)
    assert blind["status"].unique().to_list() == ["degraded"]
    assert blind["reason"].str.contains("pm25 missing").all()
    # The other neighbours stand in for a silent one, so its gap is not held against their stations.
    statuses = ["station", "issued", "horizon", "status", "reason"]
    assert_frame_equal(
        made.filter(~FIRST).select(statuses), truth.filter(~FIRST).select(statuses), check_row_order=False
    )
    own_error = (blind["forecast"] - blind["observed"]).abs().mean()
    error_of_the_mean = (blind["observed"] - blind["observed"].mean()).abs().mean()
    assert own_error < 0.6 * error_of_the_mean
    new = truth.filter(station="synthetic-05")
    assert new["status"].unique().to_list() == ["degraded"] and evaluate(new, pool=True)["skill"].item() > 0
    assert new["reason"].str.contains("station not in training").all()
    assert (truth.filter(FIRST)["status"] == "ok").mean() > 0.8


def test_a_new_station_changes_no_other_forecast(model):
    known = pl.col("station") != "synthetic-05"
    assert_frame_equal(predict(model, ROWS).filter(known), predict(model, ROWS.filter(known)), abs_tol=2e-3)


def test_smoke_far_above_the_training_range_stays_high(model):
    smoke = pl.col("time") > ROWS["time"].max() - pl.duration(hours=8)
    rows = ROWS.with_columns(pl.when(smoke).then(2500.0).otherwise(name).alias(name) for name in ("pm25", "pm10"))
    assert predict(model, rows, Wanted(LATEST))["forecast"].min() > 1800


def test_a_random_walk_falls_back_to_persistence():
    walk = 500 + np.random.default_rng(4).normal(0, 3, 2400).cumsum()
    rows = split(sample(1, 110).head(2400).with_columns(pm25=walk), 0.4)
    assert evaluate(predict(train("auto", rows, Request(horizon="1,6"), QUICK), rows))["skill"].min() > -0.01


def test_daily_means_use_the_hours_already_seen():
    ROWS.write_parquet("obs.parquet")
    sh("pmtools train auto --daily --horizon 0..1 --effort quick obs.parquet -o m.model")
    made = table("pmtools predict m.model obs.parquet")
    days = ROWS.group_by("station", day=pl.col("time").dt.truncate("1d")).agg(
        mean=pl.mean("pm25"), hours=pl.count("pm25")
    )
    days = days.filter(pl.col("hours") >= 18)
    scored = made.join(days, left_on=["station", "time"], right_on=["station", "day"])
    np.testing.assert_allclose(scored["observed"], scored["mean"])
    today = scored.filter(horizon=0).with_columns(
        hour=pl.col("issued").dt.hour(), miss=(pl.col("forecast") - pl.col("mean")).abs()
    )
    misses = [today.filter(hour=hour)["miss"].mean() for hour in (0, 12, 23)]
    assert misses[0] > misses[1] > misses[2] == pytest.approx(0, abs=1e-3)
    before = (
        today.filter(hour=12).with_columns(day=pl.col("time") - pl.duration(days=1)).join(days, on=["station", "day"])
    )
    np.testing.assert_allclose(before["baseline"], before["mean_right"])
    assert "mqi_f" in evaluate(made).columns
    now = datetime(2022, 3, 25, 9)
    ROWS.filter(pl.col("time") <= now).write_parquet("early.parquet")
    early = table("pmtools predict m.model early.parquet --latest --to parquet")
    np.testing.assert_allclose(early["forecast"], made.filter(issued=now)["forecast"], atol=2e-3)


def test_inputs_known_ahead_are_used_and_declared():
    rows = split(sample(2, 90)).with_columns(temp=pl.int_range(pl.len()).shuffle(0) % 30 + 0.0)
    rows = rows.with_columns(pm25=20 + pl.col("temp"))
    model = train("auto", rows, Request(horizon="2", future=["temp"]), QUICK)
    scores = evaluate(predict(model, rows)).row(0, named=True)
    assert scores["skill"] > 0.7 and "observed temp" in scores["caveat"]
    now = datetime(2022, 3, 25, 9)
    ahead = rows.with_columns(
        pl.when(pl.col("time") <= now).then(pl.exclude("time", "station", "temp", "split")).name.keep()
    )
    latest = predict(model, ahead, Wanted(LATEST))
    assert latest["issued"].unique().to_list() == [now]
    np.testing.assert_allclose(latest["forecast"], predict(model, rows).filter(issued=now)["forecast"], atol=2e-3)


def test_an_estimate_never_reads_its_target():
    model = train("auto", ROWS, Request(target="no2", horizon="0"), QUICK)
    made = predict(model, ROWS)
    assert made["forecast"].equals(predict(model, ROWS.with_columns(pl.col("no2") * 3))["forecast"])
    assert evaluate(made)["skill"].item() > 0.3


def test_beijing_quick_beats_general_libraries_and_survives_losses(testdata):
    rows = split(pl.read_parquet(testdata / "data/beijing.parquet"), datetime(2016, 3, 1))
    model = train("auto", rows, Request(horizon="1,3,6,12,24", scale="th-2018"), QUICK)
    scores = evaluate(predict(model, rows))
    # mlforecast 1.1 with LightGBM and every covariate, on the same rows.
    assert (scores["skill"].to_numpy() > [0.071, 0.086, 0.117, 0.138, 0.186]).all()
    assert scores["coverage"].is_between(0.75, 0.85).all() and (scores["mcc"] > scores["baseline_mcc"]).all()
    recent = rows.filter(pl.col("time") >= datetime(2016, 10, 1))
    for reduced in (recent.drop("pm10"), recent.drop("ws"), recent.filter(pl.col("station") > "Dingling")):
        assert evaluate(predict(model, reduced))["skill"].min() > 0.05


def test_a_horizon_without_examples_is_refused_and_the_advice_works():
    days = pl.datetime_range(datetime(2021, 1, 1), datetime(2022, 8, 19), "1d", eager=True)
    values = 20 + 8 * np.sin(np.arange(len(days)) / 40) + np.random.default_rng(0).normal(0, 3, len(days))
    pl.DataFrame({"time": days, "pm25": values}).gather_every(6).write_csv("filters.csv")
    for horizons in ("1..3", "6,8,12"):
        assert "try --horizon 6" in error(f"pmtools train auto --horizon {horizons} filters.csv -o m.model")
    sh("pmtools train auto --effort quick --horizon 6 filters.csv -o m.model")
    made = table("pmtools predict m.model filters.csv --latest")
    assert made["q90"].item() - made["q10"].item() > 4


@pytest.mark.parametrize("target", ["pm25", "no2"])
def test_five_days_give_a_wide_and_possible_daily_forecast(target):
    means = np.repeat([45, 20, 50, 42, 18], 24)[:-8]
    noise = np.random.default_rng(1).lognormal(0, 0.1, len(means))
    rows = sample(1, 6).head(len(means)).select("time", pl.Series(target, means * noise))
    model = train("auto", rows, Request(target, horizon="0,1", daily=True), QUICK)
    today, tomorrow = predict(model, rows, Wanted(LATEST, quantiles=[0.1], thresholds=[35.4])).iter_rows(named=True)
    assert today["q0.1"] >= rows[target].tail(16).sum() / 24 - 1e-3
    assert tomorrow["p_over_35.4"] > 0.05 and tomorrow["q90"] > 1.5 * tomorrow["forecast"]


def test_after_a_spike_the_mean_agrees_with_the_chances(model):
    is_spike = FIRST & (pl.col("time") == ROWS["time"].max())
    rows = ROWS.with_columns(pl.when(is_spike).then(pl.col(name) + 130).otherwise(name) for name in ("pm25", "pm10"))
    percents = np.arange(0.25, 100, 0.5)
    made = predict(model, rows, Wanted(LATEST, quantiles=percents.tolist()))
    quantiles = made.select(f"q{percent}" for percent in percents).to_numpy()
    np.testing.assert_allclose(quantiles.mean(axis=1), made["forecast"], rtol=0.01)


def test_it_leans_on_the_pretrained_model_in_air_unlike_its_record(model):
    pretrained = train("pretrained", ROWS.filter(pl.col("station") != "synthetic-05"), Request(horizon="1,6"))

    def distance(rows):
        rows = rows.filter(pl.col("station") != "synthetic-05")
        ours, theirs = (predict(each, rows)["forecast"] for each in (model, pretrained))
        return (ours - theirs).abs().mean() / theirs.mean()

    another_winter = ROWS.with_columns(pl.col("time") + pl.duration(days=182), pl.col("pm25", "pm10") * 6)
    assert distance(another_winter) < distance(ROWS) / 3


def test_a_saved_model_does_not_read_the_shipped_weights(model, monkeypatch, tmp_path):
    expected = predict(model, ROWS, Wanted(LATEST))["forecast"]
    monkeypatch.setattr(weights, "SHIPPED_FILE", tmp_path / "gone.zip")
    assert predict(from_bytes(to_bytes(model)), ROWS, Wanted(LATEST))["forecast"].equals(expected)
