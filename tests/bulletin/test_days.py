"""What the bulletin says of each day. All readings are made up."""

import re
from datetime import datetime, timedelta

import polars as pl
import pytest
from commands import error
from commands import sh as run
from hypothesis import given
from hypothesis import strategies as st
from pipes import sh

import pmtools
from pmtools.report.bulletin.making.chances import chance_by_interval

HOUR = timedelta(hours=1)


def measured(values, end=datetime(2024, 3, 10, 6), name="pm25"):
    """Hours up to `end`. They wobble, since a level reading is suspect."""
    times = [end - age * HOUR for age in reversed(range(len(values)))]
    wobbly = [
        value + (1 if time.hour % 2 else -1) * (time.hour != 6) for time, value in zip(times, values, strict=True)
    ]
    rows = pl.DataFrame({"time": times, "station": "A", name: wobbly, "utc_offset": 7.0})
    rows.write_csv("obs.csv")
    return rows


def days_of(bulletin, station=0):
    return [(day["aqi_class"], day["concentration"]) for day in bulletin["stations"][station]["days"]]


def test_today_joins_the_measured_hours_to_the_forecast_ones_and_part_of_a_day_is_not_published(office):
    observations = measured([30] * 48 + [68] * 7)
    office.run(office.hourly([20] * 17 + [10] * 24 + [90] * 7), flags="--observations obs.csv -o www/")
    bulletin = office.read()
    assert days_of(bulletin) == [(3, (7 * 68 + 17 * 20) / 24), (1, 10)]
    now = pmtools.aqi(observations, "th-2023").row(-1, named=True)
    assert [bulletin["stations"][0]["now"][name] for name in ("until", "aqi")] == [
        "2024-03-10T07:00:00+07:00",
        now["aqi"],
    ]


def test_a_daily_model_speaks_for_the_day_unless_the_hourly_one_is_newer(office):
    later = datetime(2024, 3, 10, 7)
    office.run(office.hourly([10] * 41), office.daily([20, 30, 20]))
    assert days_of(office.read()) == [(2, 20), (3, 30), (2, 20)]
    office.run(office.hourly([10] * 40, issued=later), office.daily([20, 30, 20]))
    assert days_of(office.read()) == [(2, 20), (1, 10), (2, 20)]


def test_ozone_sets_the_class_by_its_highest_eight_hours(office):
    afternoon = [40] * 17 + [40] * 10 + [231] * 8 + [40] * 6
    office.run(office.hourly([30] * 41), office.hourly(afternoon, target="o3"), standard="cn-2012", code=3)
    bulletin = office.read()
    tomorrow = bulletin["areas"][0]["days"][1]["worst"]
    # HJ 633-2012: 215 to 265 is 150 to 200, so 231 gives 166.
    assert (tomorrow["pollutant"], tomorrow["aqi"], tomorrow["limit"]) == ("o3", 166, 160)
    assert not bulletin["particles_only"] and "Ozone peaks in the afternoon" in office.read("index.html")


def test_each_region_has_its_worst_station_and_a_place_without_a_monitor_sets_none(office):
    office.run(
        office.daily([10], "A", region="North"),
        office.daily([30], "B", region="North"),
        office.daily([20], "C", region="South"),
        office.daily([99], "School", region="South", status="estimated"),
    )
    areas = {area["region"]: area["days"][0]["worst"]["station"] for area in office.read()["areas"]}
    assert areas == {"North": "B", "South": "C"}
    assert "School (estimate)" in office.read("index.html")


@pytest.mark.parametrize("status", ["late", "suspect"])
def test_a_failed_monitor_gives_no_class_and_only_the_office_is_told_why(office, status):
    failed = office.daily([5], "A", status=status, reason="pm25 stuck")
    done = office.run(failed, office.daily([5], "A", target="pm10:daily"), office.daily([20], "B"), code=1)
    assert "cannot judge the air at A (pm25 stuck)" in done.stderr
    assert days_of(office.read()) == [] and days_of(office.read(), 1) == [(2, 20)]
    for name in ("index.html", "feed.atom", "bulletin.json", "stations.geojson"):
        assert not re.search(rf"\b({status}|stuck)\b", str(office.read(name)))
    assert "no bulletin" in office.run(failed, code=1).stderr and days_of(office.read(), 1) == [(2, 20)]


@pytest.mark.parametrize("place", [{"zone": "Europe/London"}, {"lat": 51.5, "lon": -0.1}])
def test_the_household_reads_its_own_wall_clock(office, place):
    values = [20] * 24
    values[4:7], values[12:15] = [5] * 3, [33] * 3
    hours = office.hourly(values, issued=datetime(2024, 7, 1, 6), utc_offset=0.0, baseline=12.0, **place)
    lines = [" ".join(line.split()) for line in office.run(hours, flags="").stdout.decode().splitlines()]
    assert lines[0] == "Issued Monday 1 July 2024, 08:00"
    assert "Now (08:00) PM2.5 12.0 µg/m³" in lines
    assert "Today from 08:00 Good (AQI 37), PM2.5 19.6 µg/m³" in lines
    assert "Cleanest hours Monday 12:00–15:00, PM2.5 5.0 µg/m³" in lines
    assert "Worst hours Monday 20:00–23:00, PM2.5 33.0 µg/m³" in lines
    assert "particles only" in lines[-1]


def test_down_a_pipe_from_one_nameless_sensor():
    pmtools.sample(1, 5).select("time", pm25=pl.col("pm25") / 10).write_csv("sensor.csv")
    line = "pmtools predict pretrained sensor.csv --latest --now 2022-01-05T09:20 | pmtools bulletin --standard th-2023"
    text = sh(line).stdout.decode()
    assert all(words in text for words in ("out of date", "Now (09:00)", "Today", "Tomorrow", "chance of passing"))


def test_what_cannot_be_published_is_refused_by_name(office):
    office.daily([20]).write_csv("a.csv")
    office.daily([25]).write_csv("b.csv")
    office.daily([90], target="o3:daily").write_csv("ozone.csv")
    measured([20] * 30)
    assert "choose a --standard" in error("pmtools bulletin a.csv", code=2)
    assert "`health`" in error("pmtools bulletin a.csv --standard 25,50", code=2)
    assert "two forecasts" in error("pmtools bulletin a.csv b.csv --standard th-2023")
    assert "highest 8-hour mean" in error("pmtools bulletin ozone.csv --standard th-2023")
    assert "predict --latest" in error("pmtools bulletin obs.csv --standard th-2023")
    assert "check --now" in error("pmtools bulletin a.csv --standard th-2023 --now 2020-01-01")


@given(st.floats(1, 500), st.floats(0.05, 0.9), st.floats(0.05, 2))
def test_a_chance_agrees_with_the_interval_that_it_comes_from(mean, below, above):
    low, high = mean * (1 - below), mean * (1 + above)
    row = pl.DataFrame({"forecast": mean, "q10": low, "q90": high})
    at_low, at_mean, at_high = (row.select(chance_by_interval(limit)).item() for limit in (low, mean, high))
    assert (at_low, at_high) == pytest.approx((0.9, 0.1), abs=1e-4) and 0.1 < at_mean <= 0.5 + 1e-9


def test_the_hours_of_a_day_give_it_a_narrower_interval_than_their_own(office):
    hours = office.hourly([30] * 41, q10=20.0, q90=37.5)
    office.run(hours)
    assert 0.03 < office.read()["stations"][0]["days"][1]["chance"] < 0.1


@pytest.mark.parametrize("kind", ["daily", "hourly"])
def test_smoke_that_came_after_the_forecast_counts_for_today(office, kind):
    smoke = [10] * 55 + [30, 60, 90, 120, 150, 180, 180, 150]
    measured(smoke, end=datetime(2024, 3, 10, 14))
    (office.daily([10], q10=5.0, q90=15.0) if kind == "daily" else office.hourly([10] * 17)).write_csv("f.csv")
    run("pmtools bulletin f.csv --observations obs.csv --standard th-2023 --now 2024-03-10T15:10 -o www/", code=3)
    assert days_of(office.read()) == [(4, round((16 * 10 + sum(smoke[-8:])) / 24, 1))]


def test_the_advice_is_for_the_air_now_if_that_is_worse_than_the_day(office):
    measured([5] * 44 + [30, 80, 120, 150])
    text = office.run(office.hourly([2] * 17), flags="--observations obs.csv", standard="us-2024").stdout.decode()
    assert re.search("Now .* Unhealthy .*\n +Today +Moderate", text) and "Cut back on exercise" in text


def test_another_programs_table(office):
    def table(text, code):
        return run(
            "pmtools bulletin --standard co-2017 --now 2025-03-15T07:20",
            "issued,time,forecast,utc_offset\n" + text,
            code,
        )

    rows = "2025-03-15T06:00,2025-03-15,{0},{1}\n2025-03-15T06:00,2025-03-16,{0},{1}\n"
    assert b"Acceptable (ICA 65), PM2.5 20.0" in table(rows.format(20, -5), 0).stdout
    assert "no bulletin" in table(rows.format(-999, -5), 1).stderr
    assert "in hours" in table(rows.format(20, -300), 1).stderr


def test_the_plain_lines_name_a_station_that_they_leave_out(office):
    done = office.run(office.daily([99], "Mill", status="late"), office.daily([10], "Park"), flags="", code=1)
    assert "No forecast Mill" in [" ".join(line.split()) for line in done.stdout.decode().splitlines()]
    assert b"No forecast" not in office.run(office.daily([9], "Mill"), office.daily([10], "Park"), flags="").stdout


def test_no_weekday_is_shown_twice(office):
    office.run(office.daily([10] * 7 + [99] * 20))
    assert office.read()["dates"] == [f"2024-03-{day}" for day in range(10, 17)]
