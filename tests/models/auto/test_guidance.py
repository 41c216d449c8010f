"""`auto` with guidance. All data here is synthetic, apart from the last test's."""

from datetime import datetime
from functools import cache

import numpy as np
import pipes
import polars as pl
import pytest
from commands import sh, table
from contract_cases import guidance_of, windy_town
from polars.testing import assert_frame_equal
from scipy.signal import lfilter

from pmtools import LATEST, Request, Wanted, evaluate, explain, predict, save, split, train
from pmtools.errors import UsageError
from pmtools.table.time.steps import DAY, HOUR

QUICK = {"effort": "quick"}
AHEAD = Request(horizon="3,24")
NOW = datetime(2022, 3, 20, 9)
NUMBERS = ("station", "issued", "horizon", "forecast", "q10", "q90")


@cache
def guided():
    return train("auto", windy_town(), AHEAD, QUICK, guidance=guidance_of(windy_town()))


@cache
def past_only():
    return predict(train("auto", windy_town(), AHEAD, QUICK), windy_town())


def day_ahead(forecasts):
    return evaluate(forecasts).filter(horizon=24).row(0, named=True)


def test_guidance_shows_what_the_past_cannot():
    made = predict(guided(), windy_town(), guidance=guidance_of(windy_town()))
    scores = day_ahead(made)
    assert scores["rmse"] < 0.5 * day_ahead(past_only())["rmse"]
    assert 0.7 < scores["coverage"] < 0.92
    assert "caveat" not in made.columns
    # This guidance is made from the observations, and so has their gaps.
    is_covered = (pl.col("horizon") == 24) & pl.col("observed").is_not_null()
    assert made.filter(is_covered)["reason"].equals(past_only().filter(is_covered)["reason"])


def test_the_latest_forecast_is_that_of_the_back_test():
    guidance = guidance_of(windy_town())
    so_far = windy_town().filter(pl.col("time") <= NOW)
    latest = predict(guided(), so_far, Wanted(LATEST), guidance=guidance.filter(pl.col("issued") <= NOW + HOUR))
    expected = predict(guided(), windy_town(), guidance=guidance).filter(issued=NOW)
    assert_frame_equal(latest.select(NUMBERS), expected.select(NUMBERS), abs_tol=2e-3)


@pytest.mark.parametrize("case", ["none", "old", "other stations", "no rows"])
def test_without_guidance_the_forecast_is_past_only_and_degraded(case, caplog):
    guidance = guidance_of(windy_town(), hours_ahead=500)
    given = {
        "none": None,
        "old": guidance.filter(pl.col("issued") < NOW - 12 * DAY),
        "other stations": guidance.with_columns(station="x" + pl.col("station")),
        "no rows": guidance.clear(),
    }
    made = predict(guided(), windy_town(), Wanted(NOW), guidance=given[case])
    assert_frame_equal(made.select(NUMBERS), past_only().filter(issued=NOW).select(NUMBERS), abs_tol=2e-3)
    assert set(made.select("status", "reason").rows()) == {("degraded", "guidance missing")}
    assert "degraded" in caplog.text
    assert ("give both the same ids" in caplog.text) == (case == "other stations")


def test_a_guided_model_is_not_replaced_for_want_of_its_guidance():
    save(guided(), "live.model")
    with pytest.raises(UsageError, match="without its guidance"):
        train("auto", windy_town(), AHEAD, QUICK, unless_worse="live.model")


def test_a_variable_that_is_lacking_is_named(caplog):
    made = predict(guided(), windy_town(), Wanted(NOW), guidance=guidance_of(windy_town(), ["ws"]))
    assert set(made["reason"]) == {"temp guidance missing"}
    assert "the guidance has no temp" in caplog.text


def test_wind_in_kilometres_an_hour_is_not_believed(caplog):
    guidance = guidance_of(windy_town())
    made = predict(guided(), windy_town(), Wanted(NOW), guidance=guidance.with_columns(pl.col("ws") * 3.6))
    assert "--unit ws=km/h" in caplog.text
    assert_frame_equal(made, predict(guided(), windy_town(), Wanted(NOW), guidance=guidance.drop("ws")))


def test_a_direction_that_never_changed_in_training_moves_no_forecast():
    guidance = guidance_of(windy_town(40)).with_columns(wd=0.0)
    model = train("auto", windy_town(40), AHEAD, QUICK, guidance=guidance)
    north, south = (predict(model, windy_town(40), guidance=guidance.with_columns(wd=wd)) for wd in (0.0, 180.0))
    assert_frame_equal(north, south)


def test_another_models_pm25_is_corrected_to_the_station_from_a_month_of_its_issues():
    rng = np.random.default_rng(1)
    too_low = windy_town().with_columns(pl.col("pm25") * 0.4 * rng.lognormal(0, 0.15, windy_town().height))
    guidance = guidance_of(too_low, ["pm25"]).filter(pl.col("issued") >= datetime(2022, 2, 10))
    model = train("auto", windy_town(), AHEAD, QUICK, guidance=guidance)
    made = predict(model, windy_town(), guidance=guidance)
    scores = day_ahead(made)
    assert scores["rmse"] < 0.65 * day_ahead(past_only())["rmse"]
    assert abs((made["forecast"] - made["observed"]).mean()) < 0.1 * windy_town()["pm25"].mean()


def test_a_model_that_learnt_from_observed_weather_holds_with_a_poor_forecast_of_it():
    model = train("auto", windy_town(), Request(horizon="3,24", future=["temp", "ws"]), QUICK)
    errors = lfilter([0.44], [1, -0.9], np.random.default_rng(2).standard_normal(windy_town().height))
    poor = windy_town().with_columns(pl.col("ws") * 1.3 * np.exp(0.25 * errors), pl.col("temp") - 4)
    made = predict(model, windy_town(), guidance=guidance_of(poor))
    scores = day_ahead(made)
    assert scores["rmse"] < 0.85 * day_ahead(past_only())["rmse"]
    assert scores["coverage"] > 0.72
    assert "caveat" not in made.columns

    # Where guidance is given, the weather that was observed later does not fill its gaps.
    unguided = predict(model, windy_town(), Wanted(NOW), guidance=guidance_of(poor).clear())
    assert_frame_equal(unguided.select(NUMBERS), past_only().filter(issued=NOW).select(NUMBERS), abs_tol=2e-3)


def test_on_its_first_day_an_archive_of_guidance_is_used_all_the_same(caplog):
    so_far = windy_town().filter(pl.col("time") <= NOW).drop("split")
    one_issue = guidance_of(windy_town()).filter(issued=datetime(2022, 3, 20, 6)).with_columns(blh=500.0)
    model = train("auto", so_far, AHEAD, QUICK, guidance=one_issue)
    assert "the observed temp, ws stand in" in caplog.text
    calm, windy = (
        predict(model, so_far, Wanted(NOW), guidance=one_issue.with_columns(ws=speed)).filter(horizon=24)
        for speed in (1.0, 4.0)
    )
    assert set(calm["status"]) == {"ok"}
    assert (calm["forecast"] > 1.5 * windy["forecast"]).all()


def test_a_download_just_before_a_live_forecast_stands_in_for_earlier_ones():
    so_far = windy_town().filter(pl.col("time") <= NOW).with_columns(credit=pl.lit("Town"))
    in_time = guidance_of(windy_town()).filter(issued=datetime(2022, 3, 20, 6)).with_columns(credit=pl.lit("Met"))
    just_now = in_time.filter(pl.col("time") > NOW + 3 * HOUR).with_columns(
        issued=datetime(2022, 3, 20, 10, 15), ws=5.0
    )

    def live(guidance, now=datetime(2022, 3, 20, 10, 20)):
        return predict(guided(), so_far, Wanted(LATEST, now=now), guidance=guidance)

    assert set(live(just_now).select("status", "credit").rows()) == {("ok", "Town; Met")}
    assert set(live(just_now, now=datetime(2022, 3, 20, 10, 10))["reason"]) == {"guidance missing"}
    assert set(predict(guided(), so_far, Wanted(NOW), guidance=just_now)["reason"]) == {"guidance missing"}
    assert_frame_equal(live(pl.concat([in_time, just_now])), live(in_time))


def test_explain_names_the_guidance():
    guidance = guidance_of(windy_town())
    relied_on = explain(guided(), windy_town(), horizon="24", guidance=guidance).row(0, named=True)
    assert (relied_on["variable"], relied_on["where"]) == ("ws", "guidance")
    drivers = explain(guided(), windy_town(), NOW, horizon="24", guidance=guidance)
    highest = predict(guided(), windy_town(), Wanted(NOW), guidance=guidance).filter(horizon=24)["forecast"].max()
    assert drivers["forecast"][0] == pytest.approx(highest, abs=2e-3)
    assert drivers["effect"].sum() == pytest.approx(highest - drivers["usual_forecast"][0], abs=0.02)


@pytest.mark.parametrize(
    ("name", "horizon", "message"), [("mlr", "1", "takes no --guidance"), ("auto", "0", "horizon 0")]
)
def test_what_cannot_use_guidance_refuses_it(name, horizon, message):
    with pytest.raises(UsageError, match=message):
        train(name, windy_town(), Request(horizon=horizon), guidance=guidance_of(windy_town()))


def test_the_commands_take_guidance():
    windy_town().write_csv("obs.csv")
    guidance_of(windy_town()).write_csv("guidance.csv")
    sh("pmtools train auto --horizon 3,24 --effort quick --guidance guidance.csv obs.csv -o guided.model")
    assert "temp, ws" in sh("pmtools inspect guided.model").stdout.decode().split("guidance")[1].splitlines()[0]

    made = table(f"pmtools predict guided.model obs.csv --guidance guidance.csv --issued {NOW.isoformat()}")
    expected = predict(guided(), windy_town(), Wanted(NOW), guidance=guidance_of(windy_town()))
    assert made["forecast"].to_list() == expected["forecast"].to_list()
    text = sh("pmtools explain guided.model obs.csv --guidance guidance.csv --horizon 24 --text").stdout.decode()
    assert "rely most on: Wind speed, as forecast" in text
    board = pipes.table("pmtools compare auto:effort=quick mlr --horizon 24 --guidance guidance.csv obs.csv")
    rmse = dict(board.select("model", "rmse").rows())
    assert rmse["auto:effort=quick"] < 0.6 * rmse["mlr"]


def test_real_public_forecasts_lift_the_day_ahead_skill(testdata):
    rows = pl.read_parquet(testdata / "data/urban-air/observations.parquet")
    guidance = pl.read_parquet(testdata / "data/urban-air/guidance.parquet")
    stations = rows["station"].unique().sort().gather_every(8).implode()
    rows = rows.filter(pl.col("station").is_in(stations), pl.col("time") < datetime(2015, 2, 1))
    rows = split(rows, datetime(2014, 12, 1))
    model = train("auto", rows, Request(horizon="24"), QUICK, guidance=guidance)
    scores = day_ahead(predict(model, rows, guidance=guidance))
    assert scores["skill"] > day_ahead(predict(model, rows))["skill"] + 0.07
    assert 0.72 < scores["coverage"] < 0.86
