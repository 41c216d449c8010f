"""Holt–Winters and the hybrids that end in it."""

from datetime import datetime

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table
from contract_cases import network
from polars.testing import assert_frame_equal
from pytest import approx
from references import daily, day, oracle

from pmtools.errors import DataError, UsageError
from pmtools.features.regions.aggregation import regional_series
from pmtools.features.regions.clustering import cluster_stations, daily_means
from pmtools.features.request import Request
from pmtools.forecasting.card import card
from pmtools.forecasting.targets.prediction import predict
from pmtools.forecasting.wanted import LATEST, Wanted
from pmtools.models.smoothing.holt_winters import Start, Weights, smooth
from pmtools.scoring.evaluation import evaluate
from pmtools.studies.training.command import train
from pmtools.table.source import Source
from pmtools.table.split import split
from pmtools.table.time.steps import DAY

pytestmark = pytest.mark.filterwarnings("error")
WEIGHTS = ("alpha", "beta", "gamma")
R_FITS = [
    ("co2", "fixed"),
    ("co2", "optimised"),
    ("daily", "p365_fixed"),
    ("daily", "p365_optimised"),
    ("daily", "p7_optimised"),
]
YEAR = Request(horizon="1..365")
# A gas may rest at one value for months. Particles that do are stuck, and never reach the model.
YEAR_OF_GAS = Request("so2", horizon="1..365")


def r_fit(data, name):
    expected = oracle(f"holtwinters_{data}.json")[name]
    file, column = ("co2_input.csv", "co2") if data == "co2" else ("daily_pm10_input.csv", "pm10")
    return expected, oracle(file)[column].to_numpy()[: expected["n"]]


def seasons(days, noise=4.0):
    cycle = 40 + 20 * np.cos(2 * np.pi * np.arange(days) / 365)
    return cycle, cycle + np.random.default_rng(0).normal(0, noise, days)


def latest(model, days):
    return predict(model, days, Wanted(LATEST, now=days["time"].max() + DAY))


@pytest.mark.parametrize(("data", "name"), R_FITS)
def test_the_published_form_matches_r(data, name):
    expected, values = r_fit(data, name)
    settings = {key: expected[key] for key in (*WEIGHTS, "period")} | {"paper": True}
    days = daily(pm25=values)
    model = train("tes", days, Request(horizon=f"1..{len(expected['forecast'])}"), settings)
    start = model.fits[""].start
    assert start.level == approx(expected["start_level"], abs=1e-8)
    assert start.trend == approx(expected["start_trend"], abs=1e-8)
    assert start.season == approx(expected["start_season"], abs=1e-8)
    assert card(model)["details"]["one-step fit, in sample"][0]["sse"] == approx(expected["SSE"], abs=1e-8)
    assert latest(model, days)["forecast"].to_list() == approx(np.maximum(expected["forecast"], 0), abs=1e-8)
    one_step = predict(model, days).filter(horizon=1)["forecast"][expected["period"] - 1 : -1]
    assert one_step.to_list() == approx(np.maximum(expected["one_step"], 0), abs=1e-8)


@pytest.mark.parametrize(("data", "name"), [fit for fit in R_FITS if "optimised" in fit[1]])
def test_the_optimiser_does_as_well_as_r(data, name):
    expected, values = r_fit(data, name)
    details = card(train("tes", daily(pm25=values), None, {"period": expected["period"], "paper": True}))["details"]
    assert details["one-step fit, in sample"][0]["sse"] <= 1.0001 * expected["SSE"]
    assert [details["smoothing"][0][key] for key in WEIGHTS] == approx([expected[key] for key in WEIGHTS], abs=0.01)


def test_mase_matches_r_and_says_what_it_means():
    expected = oracle("mase_co2.json")
    days = daily(444, pm25=oracle("co2_input.csv")["co2"])
    settings = {"period": 12, "alpha": 0.5, "beta": 0.01, "gamma": 0.5, "paper": True}
    made = predict(train("tes", days, Request(horizon="1..24"), settings), days, Wanted(day(443)))
    assert made["forecast"].to_list() == approx(expected["forecast"], abs=1e-8)
    scores = evaluate(made, pool=True).row(0, named=True)
    wanted = [expected[name] for name in ("RMSE", "MAE", "MAPE_percent", "MASE_lag1")]
    assert [scores[name] for name in ("rmse", "mae", "mape", "mase")] == approx(wanted, abs=1e-9)
    assert (scores["mape_band"], scores["mase_band"]) == ("highly accurate", "better than lag-1 naive")
    worse = evaluate(made.with_columns(pl.col("forecast") + 5), pool=True)
    assert worse["mase_band"].item() == "worse than lag-1 naive"


def test_a_gap_advances_the_state_without_an_update():
    start = Start(level=10.0, trend=1.0, season=np.array([2.0, -2.0]))
    states = smooth(np.array([np.nan, 14.0]), start, Weights(0.5, 0.5, 0.5, damping=1.0))
    assert states.level.tolist() == [10, 11, 14]
    assert states.trend.tolist() == [1, 1, 2]
    assert states.season.tolist() == [2, -2, 2, -1]


def test_a_damped_trend_levels_off():
    start = Start(level=10.0, trend=8.0, season=np.zeros(2))
    states = smooth(np.empty(0), start, Weights(0.5, 0.5, 0.5, damping=0.5))
    assert states.forecast(np.array([0]), np.array([1, 2, 3, 99])) == approx([14, 16, 17, 18])


def test_the_default_finds_the_season_in_two_noisy_years_where_the_published_form_memorises(caplog):
    cycle, values = seasons(1095, noise=8)
    days = daily(pm25=values[:730])

    def rmse(**settings):
        forecast = latest(train("tes", days, YEAR, settings), days)["forecast"].to_numpy()
        return np.sqrt(np.mean((forecast - cycle[730:]) ** 2))

    assert rmse() < 2 and not caplog.records
    assert rmse(paper=True) > 6 and "under three cycles" in caplog.text


def test_the_default_follows_a_trend_when_the_evidence_is_strong():
    days = daily(444, pm25=oracle("co2_input.csv")["co2"])
    made = predict(train("tes", days, Request(horizon="1..24"), {"period": 12}), days, Wanted(day(443)))
    assert evaluate(made, pool=True)["rmse"].item() < 1.5


def test_hourly_data_has_a_daily_cycle_and_is_scored_against_persistence():
    hours = network(False)
    model = train("tes", hours, Request(horizon="1..24"))
    made = predict(model, hours).join(hours.select("station", "pm25", issued="time"), on=["station", "issued"])
    assert card(model)["details"]["smoothing"][0]["period"] == 24
    assert made["baseline"].equals(made["pm25"]) and evaluate(made, pool=True)["skill"].item() > 0


@pytest.mark.parametrize("paper", [False, True])
def test_29_february_is_skipped_and_forecast_from_its_neighbours(paper):
    days = daily(pm25=seasons(1300)[1])
    leap_day = datetime(2004, 2, 29)
    spiked = pl.when(pl.col("time") == leap_day).then(900).otherwise("pm25")
    model = train("tes", days.head(1100), Request(horizon="1..10"), {"paper": paper})
    before, on, after = predict(model, days, Wanted(datetime(2004, 2, 27)))["forecast"][:3]
    assert on == approx((before + after) / 2)
    from_28th = predict(model, days, Wanted(datetime(2004, 2, 28)))
    from_29th = predict(model, days, Wanted(leap_day))
    assert from_29th["forecast"][:-1].to_list() == approx(from_28th["forecast"][1:].to_list())
    assert latest(model, days.with_columns(pm25=spiked))["forecast"].equals(latest(model, days)["forecast"])


def test_the_season_keeps_its_dates_across_leap_years():
    days = daily(so2=np.zeros(3000)).with_columns(so2=10.0 + 50 * (pl.col("time").dt.strftime("%m-%d") == "07-04"))
    settings = {"paper": True, "alpha": 0, "beta": 0, "gamma": 0}
    made = latest(train("tes", days, YEAR_OF_GAS, settings), days)
    assert made.filter(pl.col("forecast") > 30)["time"].to_list() == [datetime(2009, 7, 4)]


def test_a_short_table_after_training_gives_the_same_forecast_as_the_whole_record():
    days = daily(800, pm25=seasons(810)[1])
    model = train("tes", days, YEAR, {"alpha": 0.1})
    assert latest(model, days.tail(10))["forecast"].equals(latest(model, days)["forecast"])


def test_both_baselines_stand_beside_a_year_ahead_forecast():
    values = seasons(1095)[1]
    days = daily(730, pm25=values)
    made = predict(train("tes", days, YEAR), days, Wanted(day(729)))
    assert made["baseline"].to_list() == approx([values[:730].mean()] * 365)
    assert made["last_year"].to_list() == approx(values[365:730])


@pytest.mark.parametrize("paper", [False, True])
@pytest.mark.parametrize("shape", ["constant", "zero", "falling", "gappy"])
def test_awkward_series_give_finite_forecasts_that_are_not_negative(shape, paper):
    values = {
        "constant": np.full(800, 7.1),
        "zero": np.zeros(800),
        "falling": np.linspace(80, 0, 800),
        "gappy": np.where((np.arange(800) % 365 - 100) // 90 == 0, np.nan, seasons(800)[1]),
    }[shape]
    # Particles that never move, or that rest near zero, would be suspect.
    days, request = (daily(pm25=values), YEAR) if shape == "gappy" else (daily(so2=values), YEAR_OF_GAS)
    forecast = latest(train("tes", days, request, {"paper": paper}), days)["forecast"].to_numpy()
    assert (forecast >= 0).all() and forecast.max() <= np.nanmax(values) + 30
    if shape == "constant":
        assert forecast == approx(7.1)


def test_under_two_cycles_is_refused():
    daily(pm25=seasons(729)[1]).write_csv("days.csv")
    assert "two whole cycles of 365d" in error("pmtools train tes days.csv -o m")
    with pytest.raises(DataError, match="2 values are too few"):
        train("tes", daily(pm25=np.where(np.arange(800) % 799, np.nan, 5)), Request(horizon="799"))


def test_a_sampler_that_runs_one_day_in_six_is_enough():
    cycle, values = seasons(1100)
    days = daily(pm25=np.where(np.arange(733) % 6, np.nan, values[:733]))
    assert latest(train("tes", days, YEAR), days)["forecast"].to_numpy() == approx(cycle[733:1098], abs=5)


@pytest.mark.parametrize("paper", [False, True])
def test_weights_that_diverge_are_refused(paper):
    settings = {"period": 7, "alpha": 0.5, "beta": 1, "gamma": 1, "damping": 1, "paper": paper}
    with pytest.raises(DataError, match="diverges"):
        train("tes", daily(pm25=seasons(1200)[1]), None, settings)


def test_a_hybrid_never_reads_the_target():
    days = network(True)
    model = train("mlr-tes", days, Request(horizon="1,30"))
    assert "pm25" not in model.needs.columns
    assert latest(model, days.with_columns(pl.col("pm25") * 9))["forecast"].equals(latest(model, days)["forecast"])
    with pytest.raises(UsageError, match="reads the value that is to be estimated"):
        train("mlr-tes", days, Request(features=["pm25", "ws"]))


@pytest.mark.parametrize(
    ("first", "hybrid", "flags"),
    [("mlr", "mlr-tes", ""), ("ffbp", "ann-tes", "--set hidden=3,4 --set starts=1 --set folds=2")],
)
def test_the_stages_in_a_pipe_agree_with_the_hybrid(first, hybrid, flags):
    days = network(True).with_row_index()
    gaps = days.with_columns(
        pl.when(pl.col("index") % 17 > 0).then("pm10"), pl.when(pl.col("index") % 13 > 0).then("pm25")
    )
    gaps.filter(pl.col("index") % 41 > 0).drop("index").write_csv("regions.csv")
    issued = f"--issued {days.filter(split='train')['time'].max():%F}"
    sh(
        f"pmtools train {first} {flags} --horizon 0 --per-station < regions.csv | tee first.model"
        " | pmtools predict - regions.csv --append > fitted.csv"
    )
    staged = table(
        f"pmtools train tes --target pm25:fit --horizon 1..365 < fitted.csv | pmtools predict - fitted.csv {issued}"
    )
    whole = table(
        f"pmtools train {hybrid} {flags} --horizon 1..365 regions.csv | pmtools predict - regions.csv {issued}"
    )
    statuses = ["station", "status", "reason"]
    assert_frame_equal(staged.drop("model", "status", "reason"), whole.drop("model", "status", "reason"), rel_tol=1e-9)
    # Only the first stage reads the measurements, so it is the one that knows which were missing.
    estimates = table(f"pmtools predict first.model regions.csv {issued}")
    assert_frame_equal(whole.select(statuses).unique(maintain_order=True), estimates.select(statuses))
    assert "degraded" in whole["status"]
    measured = staged.join(pl.read_csv("regions.csv", try_parse_dates=True), on=["station", "time"])
    assert measured.height > 300 and measured["observed"].equals(measured["pm25"])


@pytest.mark.parametrize("first_year", [2019, 2022])
def test_thai_regions_a_year_ahead(testdata, first_year):
    days = pl.read_parquet(testdata / "data/thailand-daily.parquet").filter(pl.col("time").dt.year() >= first_year)
    days = split(days, datetime(2024, 1, 1))
    regions = regional_series(
        Source.of(days), cluster_stations(daily_means(Source.of(days), None), 3, "ward").assignment
    )
    made = predict(train("tes", regions, Request(horizon="1..366")), regions, Wanted(datetime(2023, 12, 31)))
    scores = evaluate(made, by=["station"], pool=True)
    assert scores["n"].to_list() == [366] * 3 and (scores["rmse"] <= 0.75 * scores["baseline_rmse"]).all()
