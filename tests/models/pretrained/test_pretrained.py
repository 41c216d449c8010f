"""`pretrained`. Synthetic rows test its behaviour; only the real ones test its accuracy."""

import json
import tomllib
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pipes
import polars as pl
import pytest
from commands import error, sh, table
from networks import END, HOURS_AGO, NOW, PM25, STATION, TIME, town
from polars.testing import assert_frame_equal

import pmtools
from pmtools import LATEST, Request, Wanted
from pmtools.models.panels.forecasts import intervals
from pmtools.models.pretrained.weights import SHIPPED_FILE

LIVE = f"--latest --now {NOW.isoformat()}"
MANIFEST = Path(__file__).parents[3] / "tools/pretraining/sources.toml"


def latest(rows, **flags):
    return pmtools.predict(pmtools.load("pretrained"), rows, Wanted(LATEST, now=NOW, **flags))


def width(forecasts):
    return (forecasts["q90"] - forecasts["q10"]).mean()


def test_one_sensor_with_two_days_of_readings_down_a_pipe():
    town("a", days=2).select("time", "pm25").write_csv("sensor.csv")
    done = pipes.sh(f"cat sensor.csv | pmtools predict pretrained {LIVE} --scale us-2024 --exceed 35 --quantiles 50")
    made = pl.read_csv(done.stdout)
    assert not done.stderr
    assert made["horizon"].to_list() == list(range(1, 25)) and made["status"].unique().to_list() == ["ok"]
    assert made["forecast"].is_between(8, 18).all()
    assert made.select(((pl.col("q10") < pl.col("q50")) & (pl.col("q50") < pl.col("q90"))).all()).item()
    assert made["p_over_35"].max() < 0.1 and made["class"].is_in([1, 2]).all()


def test_a_record_of_hours_is_degraded():
    made = latest(town("a", days=1).tail(5))
    assert made["reason"].unique().to_list() == ["record too short"] and made["forecast"].is_between(5, 25).all()


def test_horizons_targets_and_days():
    town().with_columns(pm10=PM25 * 3).write_parquet("obs.parquet")
    far = table(f"pmtools predict pretrained obs.parquet {LIVE} --horizon 1..72")
    assert far.height == 3 * 72 and width(far.filter(horizon=72)) > width(far.filter(horizon=1))
    coarse = table(f"pmtools predict pretrained obs.parquet {LIVE} --target pm10")
    assert coarse["target"][0] == "pm10" and coarse["forecast"].mean() == pytest.approx(36, rel=0.2)
    days = table(f"pmtools predict pretrained obs.parquet {LIVE} --daily")
    assert days["horizon"].unique().sort().to_list() == [0, 1, 2, 3] and days["target"][0] == "pm25:daily"
    # The hours of tomorrow and its mean are separate outputs of the networks.
    tomorrow = far.filter(TIME.cast(str).str.starts_with("2024-03-07"))["forecast"].mean()
    assert days.filter(horizon=1)["forecast"].mean() == pytest.approx(tomorrow, rel=0.05)


def test_daily_data_with_pm10_alone():
    days = town().group_by("station", TIME.dt.truncate("1d")).agg(pm10=PM25.mean()).filter(END - timedelta(1) > TIME)
    made = latest(days)
    assert made["horizon"].unique().sort().to_list() == [1, 2, 3] and made["forecast"].is_between(9, 16).all()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--horizon 73", "horizons up to 72"),
        ("--daily --horizon 4", "horizons up to 3"),
        ("--horizon 0", "starts at horizon 1"),
        ("--target temp", "forecasts pm25 or pm10"),
    ],
)
def test_what_it_has_not_learnt_is_refused(flags, message):
    town(days=3).write_parquet("obs.parquet")
    assert message in error(f"pmtools predict pretrained obs.parquet {flags}", code=2)


def test_the_advice_for_a_fast_sensor_works():
    rows = town("a", days=12).select(time=END - HOURS_AGO * timedelta(minutes=10), pm25=PM25)
    rows.write_csv("sensor.csv")
    assert "etl --every 1h" in error("pmtools predict pretrained sensor.csv --latest", code=2)
    assert table(f"pmtools etl sensor.csv --every 1h | pmtools predict pretrained {LIVE}").height == 24


def test_it_works_wherever_a_model_file_does():
    town().write_parquet("obs.parquet")
    sh("pmtools train pretrained --horizon 1..24 obs.parquet -o saved.model")
    by_name, by_file = (table(f"pmtools predict {model} obs.parquet {LIVE}") for model in ("pretrained", "saved.model"))
    assert_frame_equal(by_name, by_file)
    assert "a model file keeps those of its training" in error(
        "pmtools predict saved.model obs.parquet --horizon 1", code=2
    )

    drivers = table(f"pmtools explain pretrained obs.parquet {LIVE} --horizon 48")
    assert drivers["horizon"].unique().to_list() == [48] and "pm25" in drivers["variable"]
    assert drivers["effect"].sum() == pytest.approx(drivers["forecast"][0] - drivers["usual_forecast"][0], abs=0.01)
    board = table("pmtools compare pretrained --horizon 6 --test 20% obs.parquet")
    assert board.filter(model="pretrained")["skill"].item() > 0


def test_the_card_credits_each_data_set_and_ends_before_its_cut():
    card = json.loads(sh("pmtools inspect pretrained --to json").stdout)
    manifest = tomllib.loads(MANIFEST.read_text(encoding="utf-8"))
    learnt_from = {row["data"]: row for row in card["details"]["pretrained on"]}
    assert learnt_from.keys() == manifest.keys()
    page = (MANIFEST.parents[2] / "docs/auto.md").read_text(encoding="utf-8")
    for name, row in learnt_from.items():
        assert row["from"] < row["to"] < str(manifest[name]["cut"])
        assert row["credit"] == manifest[name]["credit"] and row["credit"] in page and row["to"][:10] in page
    assert SHIPPED_FILE.stat().st_size < 3_000_000


def test_rows_that_the_weights_learnt_from_are_no_test():
    rows = town(["Dongsi", "Tiantan"], days=20, end=datetime(2016, 3, 10))
    made = pmtools.predict(pmtools.load("pretrained"), rows, Wanted(horizon=1))
    assert made.filter(split="train")["time"].max() == datetime(2016, 2, 29, 23)
    model = pmtools.train("pretrained", pmtools.split(rows, datetime(2016, 2, 25)))
    assert "seen these stations up to 2016-02-29" in pmtools.card(model)["caveat"]
    assert pmtools.card(pmtools.train("pretrained", pmtools.split(rows, datetime(2016, 3, 1))))["caveat"] is None


def test_intervals_follow_recent_errors():
    """They widen after a rough week and narrow after a calm one, beside what the networks alone would give."""
    noise = pl.Series(np.random.default_rng(0).lognormal(0, 0.5, 3 * 40 * 24))
    rough = town().with_columns(pl.when(HOURS_AGO.is_between(30, 7 * 24)).then(PM25 * noise).otherwise(PM25))
    widened = width(latest(rough, horizon=1))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(intervals, "PRIOR_TRIALS", 1e9)
        unadapted = width(latest(rough, horizon=1))
        calm_unadapted = width(latest(town(), horizon=24))
    assert widened > unadapted
    assert width(latest(town(), horizon=24)) < calm_unadapted


def test_a_live_forecast_reads_enough_of_a_long_record_to_equal_the_back_test():
    rows = pmtools.sample(14, 70)
    issued = rows["time"].max() - timedelta(days=2, hours=5)
    model = pmtools.train("pretrained", rows, Request(horizon="1,24"))
    window = rows.filter(TIME.is_between(issued - model.needs.steps_before * timedelta(hours=1), issued))
    columns = ["station", "horizon", "forecast", "q10", "q90"]
    expected = pmtools.predict(model, rows).filter(issued=issued).select(columns)
    assert window["time"].min() > rows["time"].min()
    assert_frame_equal(pmtools.predict(model, window, Wanted(issued)).select(columns), expected, abs_tol=5e-3)


def test_a_neighbour_further_west_is_not_read_ahead_of_time():
    rows = town().with_columns(utc_offset=pl.when(STATION == "a").then(-5.0).otherwise(-8.0))
    issued = END - timedelta(hours=10)

    def forecast_at_a(from_hour):
        is_changed = (STATION != "a") & (issued + timedelta(hours=from_hour) <= TIME)
        changed = rows.with_columns(pl.when(is_changed).then(PM25 * 2).otherwise(PM25))
        return pmtools.predict(pmtools.load("pretrained"), changed).filter(station="a", issued=issued)["forecast"]

    unchanged = forecast_at_a(from_hour=100)
    np.testing.assert_allclose(forecast_at_a(from_hour=-2), unchanged, atol=2e-3)
    assert (forecast_at_a(from_hour=-3) - unchanged).max() > 0.1


def test_it_learns_on_the_spot_which_neighbour_is_upwind():
    wander = np.random.default_rng(0).normal(0, 0.15, 1002)
    for hour in range(1, len(wander)):
        wander[hour] += 0.95 * wander[hour - 1]
    times = pl.datetime_range(END - timedelta(hours=999), END, "1h", eager=True)
    series = {"upwind": wander[2:], "downwind": wander[:-2]}
    rows = pl.concat(
        pl.DataFrame({"time": times, "station": name, "pm25": 30 * np.exp(x)}) for name, x in series.items()
    )
    made = pmtools.predict(pmtools.load("pretrained"), rows, Wanted(horizon=2)).filter(pl.col("issued") > times[500])
    skill = {name: pmtools.evaluate(made.filter(station=name))["skill"].item() for name in series}
    assert skill["downwind"] > 0.3 and skill["upwind"] < 0.1


def test_a_network_that_it_never_saw(testdata):
    rows = pl.read_parquet(testdata / "data/thailand-daily.parquet").filter(datetime(2023, 11, 1) <= TIME)
    made = pmtools.predict(pmtools.load("pretrained"), rows).filter(pl.col("issued") >= datetime(2024, 1, 1))
    scores = pmtools.evaluate(made)
    assert (scores["skill"] > 0).all() and scores["coverage"].is_between(0.75, 0.85).all()


def test_a_barometer_that_jumps_moves_no_forecast_far():
    rows = pmtools.sample(3, 40).with_columns(pres=850 - pl.col("pm25").fill_null(30).shift(-2).sqrt())
    has_jumped = (STATION == "synthetic-01") & (TIME.max() - timedelta(hours=3) < TIME)
    jumped = rows.with_columns(pl.when(has_jumped).then(pl.col("pres") + 165).otherwise("pres"))
    issued = Wanted(rows["time"].max() - timedelta(hours=2), horizon="1,6")
    made, without = (pmtools.predict(pmtools.load("pretrained"), each, issued) for each in (jumped, rows.drop("pres")))
    np.testing.assert_allclose(made["forecast"], without["forecast"], rtol=0.25)


def test_thick_smoke_is_never_forecast_as_good(testdata):
    rows = pl.read_parquet(testdata / "data/networks/us-wildfires.parquet")
    rows = rows.filter(TIME.is_between(datetime(2015, 7, 25), datetime(2015, 9, 1)), PM25.max().over("station") > 400)
    made = pmtools.predict(pmtools.load("pretrained"), rows, Wanted(horizon="6,24", scale="us-2024"))
    in_smoke = made.filter(pl.col("baseline") > 125).drop_nulls("observed")
    assert in_smoke.height > 500 and (made.filter(pl.col("forecast") > 55.4)["class"] > 1).all()
    assert in_smoke["p1"].mean() == pytest.approx((in_smoke["observed_class"] == 1).mean(), abs=0.05)
