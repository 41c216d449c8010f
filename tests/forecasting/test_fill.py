"""`pmtools fill`, and the rule that no command takes what it wrote for a measurement."""

import io
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table
from networks import END, HOURS_AGO, NOW, PM25, STATION, TIME, by_station, town
from polars.testing import assert_frame_equal

import pmtools
from pmtools import LATEST, Request, Wanted

KEYS = ["station", "time"]


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setenv("PMTOOLS_THREADS", "1")


def shared_air(stations="abcd", days=20):
    """The stations share fast changes, which only a neighbour can reveal."""
    rows = town(stations, days).select(*KEYS, "pm25", "lat", "lon")
    changes = np.convolve(np.random.default_rng(3).normal(0, 0.3, 24 * days + 2), np.ones(3), "valid")
    return rows.with_columns(pm25=(PM25 * np.tile(np.exp(changes), len(stations))).round(1))


AIR = shared_air()
IS_GAP = (STATION == "a") & (HOURS_AGO % 50).is_between(10, 19)
GAPPY = pmtools.split(AIR.filter(~IS_GAP), 0.3)


@pytest.fixture(scope="module")
def filled():
    return pmtools.fill(GAPPY, interval=True)


def test_absent_rows_are_added_marked_and_far_closer_than_interpolation(filled):
    assert_frame_equal(filled.filter(~pl.col("pm25_filled")).select(GAPPY.columns), GAPPY)
    written = filled.filter("pm25_filled").join(AIR, on=KEYS, suffix="_true")
    assert written.height == AIR.filter(IS_GAP).height
    assert written["lat"].to_list() == written["lat_true"].to_list() and set(written["split"]) == {"train", "test"}
    line = AIR.select((pl.when(~IS_GAP).then(PM25).interpolate() - PM25).filter(IS_GAP).abs().mean()).item()
    assert (written["pm25"] - written["pm25_true"]).abs().mean() < line / 4
    assert 0.6 < written.select(pl.col("pm25_true").is_between("pm25_q10", "pm25_q90").mean()).item() < 0.99


def test_nothing_after_a_gap_changes_it_unless_both_sides_are_asked_for(filled):
    # This is inside a gap of the test rows.
    last = END - timedelta(hours=64)
    changed = GAPPY.with_columns(pm25=pl.when(last < TIME).then(PM25 * 2).otherwise(PM25)).filter(HOURS_AGO > 20)
    early = TIME.is_between(last - timedelta(days=3), last)
    assert_frame_equal(pmtools.fill(changed, interval=True).filter(early), filled.filter(early), abs_tol=0.011)
    one, other = (pmtools.fill(rows, both_sides=True).filter(STATION == "a", last == TIME) for rows in (GAPPY, changed))
    assert one["pm25"].item() != other["pm25"].item()


def test_threads_change_nothing(filled, monkeypatch):
    monkeypatch.setenv("PMTOOLS_THREADS", "3")
    monkeypatch.setattr("pmtools.models.panels.threads.MIN_CELLS", 0)
    assert_frame_equal(pmtools.fill(GAPPY, interval=True), filled, check_exact=True)


def test_a_lone_sensor_is_filled_only_near_its_readings_and_directions_wrap():
    rows = town("a", 12).select("time", "pm25", wd=(350 + np.arange(288) % 21) % 360, pm10=None)
    done = sh("pmtools fill", rows.filter(~HOURS_AGO.is_between(30, 129)).write_csv())
    found = pl.read_csv(done.stdout, try_parse_dates=True)
    assert found.filter("pm25_filled").select(HOURS_AGO).to_series().to_list() == list(range(129, 81, -1))
    assert found.height == 288 - 52 and "pm10: fewer than 20 training readings" in done.stderr
    assert found.filter("wd_filled").select(((pl.col("wd") + 180) % 360 - 180).abs().max()).item() < 15


def test_a_station_without_training_readings_is_filled_only_beside_its_own():
    found = pmtools.fill(pmtools.split(AIR.filter(~IS_GAP), stations=["a"])).filter("pm25_filled")
    assert set(found.select(HOURS_AGO % 50).to_series()) == {19, 18, 17}


def test_check_scores_hidden_readings_by_gap_length():
    scores = table("pmtools fill --check --both-sides", GAPPY.drop("split").write_csv())
    assert {"1", "4 to 12", "all"} <= set(scores["gap_steps"])
    assert scores["n"][-1] == scores["n"][:-1].sum() > 100
    # The stations' own noise cannot be known, so a smaller error would mean that the answers had leaked.
    assert 0.4 < scores["mae"][-1] < scores["interpolation_mae"][-1] / 3


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("pmtools fill --columns lat", 1, "--columns takes measurements"),
        ("pmtools fill --check --interval", 2, "drop --interval"),
        ("pmtools fill", 1, "too few to fill from"),
    ],
)
def test_what_cannot_be_filled_is_refused(line, code, message):
    assert message in error(line, AIR.head(10).write_csv(), code)


# From here on, the last ten hours at `a` and some before hold a filled value that would show in any result.
IS_INVENTED = (STATION == "a") & (HOURS_AGO % 100 < 10)
MEASURED = AIR.with_columns(pm25=pl.when(~IS_INVENTED).then(PM25), utc_offset=7.0)
MARKED = MEASURED.with_columns(PM25.fill_null(300), pm25_filled=IS_INVENTED)


@pytest.mark.parametrize("marks", [("true", "false"), ("TRUE", "FALSE"), ("1", "0")])
def test_an_index_does_not_count_filled_hours_and_filters_pass_them_on(marks):
    text = MARKED.write_csv().replace("true", marks[0]).replace("false", marks[1])
    rated = table("pmtools split | pmtools lagfeat --leads 1h | pmtools aqi --standard us-2024", text)
    assert rated["aqi_class"].to_list() == pmtools.aqi(MEASURED, standard="us-2024")["aqi_class"].to_list()
    assert rated["pm25"].to_list() == MARKED["pm25"].to_list() and rated["pm25:lead1h"].max() < 300


def test_filled_values_are_inputs_but_never_targets_nor_scored():
    assert pmtools.train("climatology", MARKED).means["a"] == pytest.approx(MEASURED.filter(station="a")["pm25"].mean())
    model = pmtools.train("mlr", MEASURED)
    with_temp = [rows.with_columns(temp=HOURS_AGO % 7) for rows in (MARKED, MEASURED)]
    of_marked, of_measured = (pmtools.predict(model, rows) for rows in with_temp)
    assert_frame_equal(of_marked.drop("forecast"), of_measured.drop("forecast"))
    assert of_marked["forecast"].max() > 100 > of_measured["forecast"].max()
    published = of_measured.drop("observed", "baseline")
    assert_frame_equal(*(pmtools.evaluate(published, observations=rows) for rows in with_temp))
    learnt = pmtools.predict(pmtools.train("mlr", MARKED, Request(horizon=2)), MARKED)
    assert learnt["forecast"].max() < 100


@pytest.mark.parametrize("command", ["split", "compare mlr", "compare mlr --folds 2"])
def test_test_rows_that_are_chosen_after_filling_get_a_warning(command):
    assert "`pmtools split` before `fill`" in sh(f"pmtools {command}", MARKED.write_csv()).stderr
    assert "`fill`" not in sh(f"pmtools {command}", MEASURED.write_csv()).stderr


def test_a_filled_value_does_not_make_a_dead_station_fresh():
    forecasts = pmtools.predict(pmtools.load("pretrained"), MARKED, Wanted(LATEST, now=NOW, horizon="1"))
    assert by_station(forecasts) == {"a": "late", "b": "ok", "c": "ok", "d": "ok"}
    assert by_station(forecasts, "issued")["a"] == END - timedelta(hours=10)
    rated = pmtools.aqi(MARKED, standard="us-2024", latest=True, now=NOW)
    assert by_station(rated, "aqi_class")["a"] is None and not any(name.startswith("_") for name in rated.columns)


def test_an_archive_never_keeps_a_filled_value():
    MARKED.write_csv("filled.csv")
    AIR.with_columns(utc_offset=7.0).write_parquet("archive.parquet")
    assert "`pmtools fill` wrote" in sh("pmtools etl filled.csv --update archive.parquet").stderr
    assert pl.read_parquet("archive.parquet")["pm25"].to_list() == AIR["pm25"].to_list()
    # The other way round, a late measurement takes the place of a filled value, and is not marked.
    MARKED.write_parquet("stored.parquet")
    AIR.filter(HOURS_AGO < 5).with_columns(utc_offset=7).write_csv("feed.csv")
    sh("pmtools etl feed.csv --update stored.parquet")
    stored = pl.read_parquet("stored.parquet")
    assert "pm25_filled" not in stored.columns and stored["pm25"].max() < 300
    assert stored.filter(HOURS_AGO < 5)["pm25"].to_list() == AIR.filter(HOURS_AGO < 5)["pm25"].to_list()


def test_forecasting_refuses_both_sides_after_a_csv_pipe_until_it_is_filled_again(filled):
    text = sh("pmtools fill --both-sides | pmtools lagfeat --lags 1", GAPPY.write_csv()).stdout
    for line in ("train mlr -o m.model", "predict pretrained", "compare mlr"):
        assert "without --both-sides" in error(f"pmtools {line}", text)
    again = pmtools.fill(pl.read_csv(io.BytesIO(text), try_parse_dates=True).drop("pm25:lag1h"), interval=True)
    assert_frame_equal(again, filled)


def test_describe_gives_the_interval_only_if_it_is_asked_for(filled):
    assert "pm25_q10" not in pmtools.describe(filled)["variable"]
    assert "pm25_q10" in pmtools.describe(filled, "pm25_q10")["variable"]
    assert "pm25_q10" in pmtools.describe(AIR.with_columns(pm25_q10=PM25 / 2))["variable"]


def test_a_users_own_column_of_that_name_is_left_alone():
    rows = AIR.with_columns(pm25_filled=pl.when(HOURS_AGO < 30).then(1.0).otherwise(PM25))
    assert_frame_equal(pmtools.describe(rows, "pm25"), pmtools.describe(AIR, "pm25"))
    assert pmtools.train("climatology", rows).rows == AIR.height
    assert "rename it" in error("pmtools fill", rows.write_csv())
