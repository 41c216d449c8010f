"""Each station has its own clock, and an alert's silence means checked and clean."""

from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from commands import error, sh, table
from networks import END, HOUR, HOURS_AGO, NOW, PM25, STATION, TIME, by_station, town, with_last

from pmtools import LATEST, Request, Wanted, predict, save, train

LINE = "pmtools predict m.model obs.csv --latest"
AT_NOW = f"{LINE} --now {NOW.isoformat()}"


def prepare(rows, name="persistence", horizon="1..2"):
    save(train(name, town(), Request(horizon=horizon)), "m.model")
    rows.write_csv("obs.csv")


def fresh(station, utc_offset, last=9.0, hours_old=0):
    """A station whose last hour has just ended by the real clock."""
    local = datetime.now(UTC).replace(tzinfo=None, minute=0, second=0, microsecond=0) + utc_offset * HOUR
    end = local - (1 + hours_old) * HOUR
    rows = town([station], days=3, end=end).with_columns(utc_offset=float(utc_offset))
    return rows.with_columns(pl.when(end == TIME).then(last).otherwise(PM25).alias("pm25"))


def forecasts(line, code=0):
    done = sh(line, code=code)
    return pl.read_csv(done.stdout, try_parse_dates=True), done.stderr


@pytest.mark.parametrize("days", [365, -365])
def test_one_stations_wrong_date_does_not_silence_anothers_alert(days):
    b = fresh("b", 7)
    prepare(pl.concat([fresh("a", 7, last=301.0), b, b.tail(1).with_columns(TIME + timedelta(days))]))
    made, said = forecasts(f"{LINE} --alert 55", code=3)
    assert by_station(made, "alert") == {"a": True, "b": False}
    assert by_station(made) == {"a": "ok", "b": "ok"}
    assert made["issued"].n_unique() == 1
    assert ("ahead of the clock" in said) == (days > 0)


def test_smoke_in_los_angeles_alerts_beside_new_york():
    prepare(pl.concat([fresh("New York", -5), fresh("Los Angeles", -8, last=301.0)]))
    made, said = forecasts(f"{LINE} --alert 55 --max-age 3h", code=3)
    assert by_station(made, "alert") == {"Los Angeles": True, "New York": False}
    assert made["age_hours"].max() <= 1.1 and "above 55 at Los Angeles" in said


def test_a_time_with_a_zone_is_one_instant_at_every_station():
    rows = town("ab").with_columns(utc_offset=pl.when(STATION == "a").then(-5.0).otherwise(-8.0))
    prepare(rows)
    made = table(f"{LINE} --now {NOW.isoformat()}-05:00")
    assert by_station(made, "issued") == {"a": END, "b": END - 3 * HOUR}
    assert set(made["age_hours"]) == {0.3}


def test_old_data_is_late_without_any_flag():
    prepare(fresh("a", 7, last=301.0, hours_old=300 * 24))
    made, said = forecasts(f"{LINE} --alert 55", code=1)
    assert set(made["status"]) == {"late"} and not made["alert"].any() and "cannot judge" in said
    made, said = forecasts(LINE)
    assert set(made["status"]) == {"late"} and "warning: pm25 is late" in said
    assert made["reason"][0].startswith("pm25 is 720")


def test_the_warning_gives_the_age_of_a_table_that_names_no_station():
    prepare(town("a").drop("station"))
    _, said = forecasts(f"{LINE} --now {(END + 10 * HOUR).isoformat()}")
    assert "pm25 is late: 9.0h old;" in said


@pytest.mark.parametrize("machine_zone", ["UTC", "America/New_York"])
def test_an_age_is_not_judged_in_the_machines_zone(machine_zone):
    prepare(fresh("a", 7, hours_old=9).drop("utc_offset"))
    for flags in ("--max-age 3h", "--alert 55"):
        assert "--zone" in error(f"TZ={machine_zone} {LINE} {flags}")
    # The advice works.
    assert "late" in error(f"pmtools etl obs.csv --zone Asia/Bangkok | {LINE.replace('obs.csv', '-')} --max-age 3h")


def test_smoke_alerts_even_without_a_zone():
    prepare(fresh("a", 7, last=301.0).drop("utc_offset"))
    sh(f"{LINE} --alert 55", code=3)


def test_a_station_that_cannot_be_judged_is_exit_1_and_the_others_are_written():
    prepare(town().filter((STATION != "a") | (HOURS_AGO >= 8)))
    made, said = forecasts(f"{AT_NOW} --alert 55", code=1)
    assert by_station(made) == {"a": "late", "b": "ok", "c": "ok"}
    assert "cannot judge the air at a " in said
    assert sh(f"{AT_NOW} --alert 55 --skip a").stderr == ""


def test_a_station_without_a_fit_cannot_be_judged():
    prepare(town("abcd"), "climatology")
    assert "cannot judge the air at d " in sh(f"{AT_NOW} --alert 55", code=1).stderr


def test_a_dead_sensor_is_late_whatever_age_is_allowed():
    prepare(with_last(town(), 12, None))
    made, _ = forecasts(f"{AT_NOW} --max-age 2d --alert 55", code=1)
    assert by_station(made)["a"] == "late"


def prepare_estimate(features, name, hours, value):
    rows = town().with_columns(pm10=2 * PM25)
    save(train("mlr", rows, Request(horizon="0", features=features), per_station=False), "m.model")
    with_last(rows, hours, value, name=name).write_csv("obs.csv")


@pytest.mark.parametrize(("hours", "value", "fault"), [(60, 25.0, "stuck"), (1, 90_000.0, "impossible")])
def test_an_estimate_from_bad_particle_readings_cannot_be_judged(hours, value, fault):
    prepare_estimate(["pm10", "temp"], "pm10", hours, value)
    made, said = forecasts(f"{AT_NOW} --alert 55", code=1)
    assert by_station(made) == {"a": "suspect", "b": "ok", "c": "ok"}
    assert f"cannot judge the air at a (suspect, pm10 {fault}" in said

    prepare_estimate(["pm25:at_a"], "pm25", hours, value)
    assert f"pm25 {fault} at a" in sh(f"{AT_NOW} --alert 55", code=1).stderr


def test_an_estimate_without_its_particle_readings_cannot_be_judged():
    prepare_estimate(["pm10", "temp"], "pm10", 12, None)
    made, said = forecasts(f"{AT_NOW} --alert 55", code=1)
    assert by_station(made) == {"a": "degraded", "b": "ok", "c": "ok"}
    assert "cannot judge the air at a (degraded, pm10 missing" in said


@pytest.mark.parametrize(("hours", "value"), [(60, 25.0), (1, 90_000.0)])
def test_an_estimate_is_not_suspect_for_the_target_that_it_does_not_read(hours, value):
    prepare_estimate(["pm10", "pm25:at_b"], "pm25", hours, value)
    assert by_station(table(AT_NOW)) == {"a": "ok", "c": "ok"}


def test_forecasts_that_are_all_in_the_past_cannot_be_judged():
    prepare(town())
    line = f"{LINE} --alert 55 --now {(END + 3 * HOUR).isoformat()}"
    made, said = forecasts(line, code=1)
    assert set(made["status"]) == {"late"} and "warning: every forecast at a, b, c is in the past" in said
    assert sh(f"{line} --max-age 3h").stderr == ""


@pytest.mark.parametrize(
    ("horizon", "daily", "hours_ok"), [("0", False, 1), ("1", False, 1), ("1,4", False, 4), ("0", True, 1)]
)
def test_a_forecast_holds_until_it_has_ended_and_could_be_replaced(horizon, daily, hours_ok):
    midnight = datetime(2024, 3, 6)
    rows = town(end=midnight - HOUR)
    model = train("climatology" if daily else "mlr", rows, Request(horizon=horizon, daily=daily))
    for minutes, status in ((-1, "ok"), (0, "late")):
        now = midnight + timedelta(hours=hours_ok, minutes=minutes)
        assert set(predict(model, rows, Wanted(LATEST, now=now))["status"]) == {status}


def test_a_station_dated_a_year_early_is_not_passed_over_as_closed():
    rows = with_last(town(), 3, 301.0)
    prepare(rows.with_columns(pl.when(STATION == "a").then(TIME - timedelta(366)).otherwise(TIME)))
    made, said = forecasts(f"{AT_NOW} --alert 55 --max-age 3h", code=1)
    assert by_station(made) == {"b": "ok", "c": "ok"}
    assert "warning: left out as closed" in said and "cannot judge the air at a " in said
    assert sh(f"{AT_NOW} --alert 55 --max-age 3h --skip a").stderr == ""


def test_an_alert_outlasts_a_closed_pipe():
    # Far more than a pipe holds, with the smoke at its very end.
    prepare(with_last(town(), 1, 301.0, "c"), horizon="1..24")
    sh("pmtools predict m.model obs.csv --alert 55 | head -1", code=3)


def test_only_periods_that_have_ended_are_read():
    days = pl.DataFrame({"time": pl.datetime_range(datetime(2024, 1, 1), datetime(2024, 3, 6), "1d", eager=True)})
    days = days.with_columns(pm25=pl.when(TIME.dt.day() == 6).then(154).otherwise(65 + TIME.dt.day()))
    days.write_csv("days.csv")
    line = "pmtools train persistence days.csv | pmtools predict - days.csv --latest --now 2024-03-06T07:00"
    assert table(line).select("issued", "forecast").row(0) == (datetime(2024, 3, 5), 70)

    prepare(town())
    made = table(f"{LINE} --now 2024-03-06T05:20")
    assert set(made["issued"]) == {datetime(2024, 3, 6, 4)}
    rated = table("pmtools aqi obs.csv --standard us-2024 --latest --now 2024-03-06T05:20")
    assert set(rated["time"]) == {datetime(2024, 3, 6, 4)}


def test_a_weather_forecast_is_not_taken_for_an_observation():
    model = train("auto", town(days=12), Request(horizon="1,3", future=["temp", "ws"]), {"effort": "quick"})
    made = predict(model, with_last(town(days=12), 6, None, "abc"), Wanted(LATEST))
    assert set(made["issued"]) == {END - 6 * HOUR}


def test_the_present_index_leaves_out_what_is_old_or_closed():
    rows = town().filter((STATION != "a") | (HOURS_AGO >= 8), (STATION != "b") | (HOURS_AGO >= 20 * 24))
    rows.write_csv("obs.csv")
    done = sh(f"pmtools aqi obs.csv --standard us-2024 --latest --max-age 3h --now {NOW.isoformat()}")
    assert by_station(pl.read_csv(done.stdout), "aqi_label") == {"a": None, "c": "Moderate"}
    assert "no class at a," in done.stderr
