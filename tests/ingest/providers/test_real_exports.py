"""Real downloads, against values read from the files by eye. Times are period starts in standard time."""

from datetime import datetime
from functools import cache

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from references import ORACLES, oracle

from pmtools.errors import DataError

# File, station, time, values.
EXPECTED = [
    ("openaq/openaq_loc*", "8876", "2025-01-01 05:00", {"pm25": 165, "utc_offset": 5}),
    ("openaq/openaq_loc*", "8876", "2025-01-01 08:00", {"pm25": 86}),
    ("openaq/openaq_loc*", "8876", "2025-02-11 22:00", {"pm25": 79}),
    ("openaq/location-*", "8118", "2025-01-01 00:00", {"pm25": 371, "utc_offset": 5.5}),
    ("openaq/location-*", "8118", "2025-01-01 01:00", {"pm25": 343}),
    ("openaq/location-*", "8118", "2025-01-01 23:00", {"pm25": 200}),
    ("epa_aqs/ad_viz*", "240051007", "2019-02-02", {"pm25": (26.3 + 26.5) / 2}),
    ("epa_aqs/ad_viz*", "240251001", "2019-05-13", {"pm25": -0.4}),
    ("epa_aqs/AQS_raw*", "371830021", "2019-08-31 23:00", {"pm25": None}),
    ("epa_aqs/AQS_raw*", "371830021", "2019-08-29 16:00", {"pm25": 6, "utc_offset": -5}),
    ("epa_aqs/AQS_raw*", "371830021", "2019-08-21 20:00", {"pm25": -3}),
    ("airnow_embassy/*", "Dhaka", "2022-01-01 00:00", {"pm25": 129}),
    ("airnow_embassy/*", "Dhaka", "2022-01-20 08:00", {"pm25": None}),
    ("airnow_embassy/*", "Dhaka", "2022-01-25 22:00", {"pm25": 569}),
    ("airnow_embassy/*", "Dhaka", "2022-02-03 09:00", {"pm25": 243}),
    ("ukair/*Dundee*", "Dundee Mains Loan", "2024-01-01 00:00", {"no2": 15.90871, "lat": 56.475434}),
    ("ukair/*Dundee*", "Dundee Mains Loan", "2024-01-01 23:00", {"no2": 2.61267}),
    ("ukair/*Dundee*", "Dundee Mains Loan", "2024-01-09 14:00", {"no2": None}),
    ("ukair/*removed*", None, "2023-02-16 00:00", {"pm25": 10.943, "pm10": 13.5, "wd": 211.1}),
    ("ukair/*removed*", None, "2023-02-16 11:00", {"pm25": None, "pm10": None}),
    ("ukair/*removed*", None, "2023-02-17 23:00", {"pm25": 6.038}),
    ("eea/*", "BETR740", "2013-01-30 01:00", {"pm10": 11.25}),
    ("eea/*", "BETR740", "2013-02-01 20:00", {"pm10": 12.5}),
    ("eea/*", "BETR740", "2013-07-17 08:00", {"pm10": 26.875}),
    ("cpcb/BWSSB*", None, "2020-04-01 00:00", {"pm25": 9.46, "so2": 6.91, "pm10": None}),
    ("cpcb/BWSSB*", None, "2020-04-01 01:00", {"pm25": 9.53}),
    ("cpcb/TN*", None, "2019-01-01", {"pm25": 57.19, "nh3": 16, "rh": 70.83, "ws": 0.79, "wd": 298.58}),
    ("purpleair/*", "159965", "2023-06-17 04:00", {"pm25": 22.621, "pm25_raw": 44.206}),
    ("sensor_community/*", "553", "2019-12-31 00:00", {"pm25": 22.1054}),
    ("taiwan_moenv/*2015*", "仁武", "2015-01-01 00:00", {"pm25": 96, "rain": 0}),
    ("taiwan_moenv/*2015*", "仁武", "2015-01-01 23:00", {"pm25": 46}),
    ("taiwan_moenv/*2015*", "仁武", "2015-01-24 17:00", {"pm10": 80}),
    ("taiwan_moenv/*2015*", "仁武", "2015-01-24 18:00", {"pm10": None}),
    ("taiwan_moenv/*2011*", "仁武", "2011-01-01 00:00", {"pm25": 41}),
    ("taiwan_moenv/*2011*", "仁武", "2011-01-01 23:00", {"pm25": 56}),
    ("thai_pcd/PM2.5*", "02T", "2019-01-01", {"pm25": None}),
    ("thai_pcd/PM2.5*", "05T", "2019-01-01", {"pm25": 15}),
    ("thai_pcd/PM2.5*", "10T", "2019-01-01", {"pm25": 20}),
    ("thai_pcd/PM2.5*", "02T", "2019-12-31", {"pm25": 41}),
    ("thai_pcd/air4thai*", "44t", "2024-01-31 23:00", {"pm25": 19.6, "wd": 110}),
    ("thai_pcd/air4thai*", "44t", "2024-02-01 00:00", {"pm25": 19.2}),
    ("thai_pcd/air4thai*", "44t", "2024-02-05 23:00", {"pm25": None}),
    ("siata/*", "12", "2024-07-01 00:00", {"pm25": 29, "pm10": None, "pm1": None, "pres": 853.998}),
    ("siata/*", "12", "2024-07-03 13:00", {"pm25": None}),
    ("siata/*", "12", "2024-07-18 11:00", {"pm25": None}),
    ("uci/*", None, "2004-03-10 18:00", {"co": 2600, "temp": 13.6}),
    ("uci/*", None, "2004-03-11 04:00", {"co": None}),
    ("airkorea/*", "221202", "2017-01-01 00:00", {"pm10": 52, "pm25": 36, "co": 400 * 28.01 / 24.45}),
    ("airkorea/*", "221202", "2017-01-31 23:00", {"pm25": 74}),
    ("airkorea/*", "221202", "2017-01-03 22:00", {"pm25": None}),
    ("open_meteo/*", None, "2024-11-14 00:00", {"temp": 3, "rh": 96, "ws": 6.7 / 3.6, "wd": 216}),
    ("open_meteo/*", None, "2024-11-14 23:00", {"temp": 6.4}),
    ("noaa_isd_lite/*", None, "2014-01-01 01:00", {"temp": -1.1, "pres": 1024.3, "wd": 210, "ws": 2.6}),
    ("noaa_isd_lite/*", None, "2014-01-01 05:00", {"rain": 0}),
]


@pytest.fixture(scope="module")
def export(etl, testdata):
    return cache(lambda pattern, **keys: etl(*(testdata / "exports").glob(pattern), **keys))


def at(frame, time, station=None):
    found = frame.filter(time=datetime.fromisoformat(time), **({"station": station} if station else {}))
    assert len(found) == 1
    return found.row(0, named=True)


@pytest.mark.parametrize(("pattern", "station", "time", "values"), EXPECTED)
def test_expected_value(export, pattern, station, time, values):
    row = at(export(pattern), time, station)
    assert {name: row[name] for name in values} == pytest.approx(values, abs=1e-3)


@pytest.mark.parametrize("pattern", sorted({case[0] for case in EXPECTED}))
def test_own_output_comes_back_unchanged(etl, export, pattern):
    table = export(pattern)
    text = table.write_csv(datetime_format="%Y-%m-%dT%H:%M:%S")
    assert_frame_equal(etl(text), table, check_dtypes=False)


def test_a_uk_day_is_hours_1_to_24(export):
    assert at(export("ukair/*Dundee*", every="1d"), "2024-01-01")["no2"] == pytest.approx(11.6566, abs=1e-4)


def test_single_readings_of_low_cost_sensors(export):
    first = at(export("purpleair/*", every="10min"), "2023-06-17 03:40")
    assert (first["pm25_raw"], first["temp"]) == pytest.approx((38.695, (69.5 - 32) / 1.8))
    minutes = export("sensor_community/*", every="1min")
    assert (at(minutes, "2019-12-31 00:01")["pm10"], at(minutes, "2019-12-31 00:01")["pm25"]) == (37.5, 23.97)
    assert at(minutes, "2019-12-31 23:58")["pm25"] == 310.93


def test_waqi_is_refused_or_inverted(export):
    with pytest.raises(DataError, match="AQI values, not concentrations"):
        export("waqi/*")
    table = export("waqi/*", invert="us-2012")
    assert at(table, "2026-03-01")["pm25"] == pytest.approx(12.1 + (65 - 51) * 23.3 / 49, abs=0.01)
    assert at(table, "2026-03-01")["pm10"] == pytest.approx(38 * 54 / 50, abs=0.01)
    assert at(table, "2026-03-31")["pm25"] == pytest.approx(12.1 + (67 - 51) * 23.3 / 49, abs=0.01)
    assert at(table, "2026-03-31")["pm10"] is None
    assert at(table, "2026-02-01")["pm25"] == pytest.approx(35.5 + (109 - 101) * 19.9 / 49, abs=0.01)


def test_beijing_equals_an_independent_conversion(etl, testdata):
    expected = pl.read_parquet(testdata / "data/beijing.parquet")
    assert_frame_equal(etl(testdata / "data/beijing"), expected, check_column_order=False, check_exact=True)


def test_thailand_equals_an_independent_conversion(etl, testdata):
    expected = pl.read_parquet(testdata / "data/thailand-daily.parquet").drop_nulls()
    table = etl(testdata / "data/thailand-daily")
    both = expected.join(table, ["station", "time"], "left")
    assert both["pm25"].to_list() == pytest.approx(both["pm25_right"].to_list())
    assert at(table, "2021-06-30", "02T")["pm25"] is None
    assert at(table, "2021-06-28", "76T")["lat"] == pytest.approx(16.746376)
    assert not table["station"].str.contains(r"[ *(]").any()


def test_medellin_finds_its_list_of_stations(etl, testdata):
    table = etl(testdata / "data/medellin-2024")
    assert table["station"].n_unique() == 14
    assert table["pm25"].max() < 900
    assert at(table, "2024-07-01", "12")["lat"] == 6.25256
    # Station 100 logged zeros before it had a weather mast.
    assert at(table, "2024-07-01", "100")["temp"] is None


def test_hcmc_finds_its_weather(etl, testdata):
    table = etl(testdata / "data/hcmc")
    weather = pl.read_csv(next((testdata / "data/hcmc").glob("*weather*"))).filter(DATE="2021-08-03")
    row = at(table, "2021-08-03", "4")
    assert table["station"].n_unique() == 6
    # Station 4's own humidity is stuck by then.
    assert (row["pres"], row["rh"]) == pytest.approx((10 * weather["PS"][0], weather["RH2M"][0]))


def test_daily_means_match_openair(etl):
    found = etl(ORACLES / "openair_hourly_input.csv", every="1d").drop("time", "utc_offset")
    expected = oracle("openair_daily_thresh75.csv").drop("date").cast(pl.Float64)
    assert_frame_equal(found, expected, check_column_order=False, rel_tol=0, abs_tol=1e-9)
