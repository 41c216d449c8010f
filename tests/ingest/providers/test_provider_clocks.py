"""Each provider's stamps land on the period that they cover."""

import json
from pathlib import Path

import pytest

import pmtools
from pmtools.errors import DataError


def air4thai(hours):
    """Each value is the hour of its stamp."""
    data = [{"DATETIMEDATA": f"2024-02-01 {hour:02}:00:00", "PM25": hour} for hour in hours]
    Path("feed.json").write_text(json.dumps({"result": "OK", "stations": [{"stationID": "99t", "data": data}]}))
    return Path("feed.json")


def hours_and_values(table):
    return [(time.hour, value) for time, value in table.select("time", "pm25").rows()]


def test_air4thai_stamps_end_the_hour(etl, rows):
    assert hours_and_values(etl(air4thai([13, 14, 15]))) == [(12, 13), (13, 14), (14, 15)]
    assert rows(etl(air4thai([0])), "time") == [("2024-01-31 23:00",)]


def test_air4thai_days_keep_their_dates(etl, rows):
    table = etl("DATETIMEDATA,PM25\n2024-02-01 00:00:00,5\n2024-02-02 00:00:00,6\n")
    assert rows(table, "time", "pm25") == [("2024-02-01 00:00", 5), ("2024-02-02 00:00", 6)]


@pytest.mark.parametrize("time_column", ["publishtime", "datacreationdate"])
def test_taiwan_publishes_the_hour_before(etl, time_column):
    lines = "".join(f"Test,50,{hour},12,2025/09/30 {hour}:00:00\n" for hour in (14, 15))
    assert hours_and_values(etl(f"sitename,aqi,pm2.5,pm2.5_avg,{time_column}\n{lines}")) == [(13, 14), (14, 15)]


@pytest.mark.parametrize("feed", [[14], [14, 15], [12, 13, 14]])
def test_an_archive_that_is_an_hour_late_is_refused_until_it_is_moved(feed):
    pmtools.etl(air4thai([11, 12, 13]), stamp="start").write_parquet("late.parquet")
    with pytest.raises(DataError, match="--stamp end -o NEW"):
        pmtools.etl(air4thai(feed), update="late.parquet")
    pmtools.etl("late.parquet", stamp="end").write_parquet("moved.parquet")
    archive = pmtools.etl(air4thai(feed), update="moved.parquet")
    assert hours_and_values(archive) == [(hour - 1, hour) for hour in range(11, feed[-1] + 1)]


def test_an_archive_that_is_right_takes_a_revised_hour():
    pmtools.etl(air4thai([11, 12]), update="archive.parquet")
    feed = air4thai([12])
    feed.write_text(feed.read_text().replace('"PM25": 12', '"PM25": 20'))
    assert hours_and_values(pmtools.etl(feed, update="archive.parquet")) == [(10, 11), (11, 20)]


def test_isd_lite_rain_fell_before_its_stamp(etl, rows):
    line = "2020 01 01 0{0}   10{0}    50 10112   180    20     6 {1:5} -9999\n"
    lines = [line.format(hour, rain) for hour, rain in enumerate((0, 50, 0))]
    assert rows(etl({"010010-99999-2020": "".join(lines)}), "temp", "rain") == [(10, 5), (10.1, 0), (10.2, None)]


def power(lon, clock):
    """Each temperature is the hour of its stamp."""
    Path("power.csv").write_text(
        f"-BEGIN HEADER-\nNASA/POWER Hourly Data\nDates (month/day/year): 01/01/2024 through 01/01/2024 in {clock}\n"
        f"Location: Latitude  3.1   Longitude {lon} \n-END HEADER-\nYEAR,MO,DY,HR,T2M,RH2M\n"
        + "".join(f"2024,1,1,{hour},{hour},70\n" for hour in range(24))
    )
    return [Path("power.csv")]


@pytest.mark.parametrize(
    ("lon", "clock", "zone", "temp"),
    [
        (101.7, "LST", "Asia/Kuala_Lumpur", 11),
        (100.5, "LST", "Asia/Bangkok", 12),
        (-3.7, "LST", "Europe/Madrid", 11),
        (-99.1, "LST", "-06:00", 11),
        (101.7, "UTC", "Asia/Kuala_Lumpur", 4),
        # Without a zone, solar time is the best guess at it.
        (101.7, "LST", "", 12),
        (-0.1, "LST", "", 12),
    ],
)
def test_power_solar_time_goes_by_longitude(etl, lon, clock, zone, temp):
    keys = {"zone": zone} if zone else {}
    table = etl("time,station,pm25\n2024-01-01 12:00,A,1\n2024-01-01 13:00,A,2\n", weather=power(lon, clock), **keys)
    assert table["temp"].to_list() == [temp, temp + 1]


def test_power_meets_a_table_that_states_its_offset(etl):
    stations = "time,station,pm25,utc_offset\n2024-01-01 12:00,A,1,8\n2024-01-01 13:00,A,2,8\n"
    assert etl(stations, weather=power(101.7, "LST"))["temp"].to_list() == [11, 12]


def test_power_in_utc_needs_the_zone(etl):
    with pytest.raises(DataError, match="add --zone"):
        etl("time,station,pm25\n2024-01-01 12:00,A,1\n2024-01-01 13:00,A,2\n", weather=power(101.7, "UTC"))


def test_openaq_rows_that_airnow_stamped_at_their_start(etl):
    lines = "".join(f"1,2,2023-01-10T{hour}:00:00-05:00,pm25,µg/m³,{hour}\n" for hour in (10, 11))
    text = f"location_id,sensors_id,datetime,parameter,units,value\n{lines}"
    assert hours_and_values(etl(text)) == [(9, 10), (10, 11)]
    assert hours_and_values(etl(text, stamp="start")) == [(10, 10), (11, 11)]
