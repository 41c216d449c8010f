"""The EEA's periods, and the stations of its sampling points."""

from datetime import datetime
from pathlib import Path

import polars as pl
import pytest

from pmtools.errors import DataError

HEADER = (
    "Countrycode,AirQualityStationEoICode,SamplingPoint,AirPollutant,AveragingTime,Concentration,"
    "UnitOfMeasurement,DatetimeBegin,DatetimeEnd,Validity\n"
)


def series(country, *periods):
    """Each period is its label, its value, and its start and end in January 2021."""
    lines = [
        f"{country},{country}0999A,SPO-1,PM10,{label},{value},µg/m3,2021-01-{start} +01:00,2021-01-{end} +01:00,1\n"
        for label, value, start, end in periods
    ]
    return HEADER + "".join(lines)


def test_a_variable_period_is_as_long_as_its_stamps_say(etl, rows, caplog):
    text = series(
        "BG",
        ("var", 11, "12 13:00:01", "12 14:00:00"),
        ("var", 12, "12 14:00:00", "12 14:59:59"),
        ("hour", 13, "12 15:00:00", "12 16:00:00"),
        ("var", 99, "12 16:00:00", "19 16:00:00"),
    )
    expected = [("2021-01-12 14:00", 11), ("2021-01-12 15:00", 12), ("2021-01-12 16:00", 13)]
    assert rows(etl(text), "time", "pm10") == expected
    assert "left out 1 rows that last neither an hour nor a day, first line 5 ('var')" in caplog.text


def test_a_file_of_weeks_says_so(etl, caplog):
    with pytest.raises(DataError):
        etl(series("BG", ("week", 9, "04 00:00:00", "11 00:00:00")))
    assert "neither an hour nor a day" in caplog.text


@pytest.mark.parametrize(
    ("country", "label", "hour", "first_day"),
    [
        ("FI", "day", "23", 12),
        ("FI", "day", "00", 11),
        ("PT", "day", "01", 11),
        ("TR", "day", "22", 12),
        ("FR", "var", "09", 11),
    ],
)
def test_a_day_is_the_date_that_holds_most_of_it(etl, rows, country, label, hour, first_day):
    days = [(label, day, f"{day} {hour}:00:00", f"{day + 1} {hour}:00:00") for day in (11, 12)]
    expected = [(f"2021-01-{first_day} 00:00", 11), (f"2021-01-{first_day + 1} 00:00", 12)]
    assert rows(etl(series(country, *days)), "time", "pm10") == expected


def test_days_beside_too_few_hours_are_not_called_empty(etl, caplog):
    hours = [("hour", 10 + hour, f"12 0{hour}:00:00", f"12 0{hour + 1}:00:00") for hour in range(4)]
    days = [("day", 40, "12 00:00:00", "13 00:00:00"), ("day", 41, "13 00:00:00", "14 00:00:00")]
    assert etl(series("NO", *hours, *days), every="1d")["pm10"].to_list() == [40, 41]
    assert "empty" not in caplog.text
    etl(series("NO", *hours), every="1d")
    assert "all are empty" in caplog.text


def download(pm25_point, pm10_point):
    """A file for each point, as the service gives them."""
    paths = [Path("pm25.parquet"), Path("pm10.parquet")]
    for path, point, pollutant, value in zip(paths, (pm25_point, pm10_point), (6001, 5), (12.0, 15.0), strict=True):
        pl.DataFrame({
            "Samplingpoint": [point], "Pollutant": pollutant, "Value": value, "Unit": "ug.m-3",
            "Start": datetime(2024, 1, 1, 3), "End": datetime(2024, 1, 1, 4), "AggType": "hour", "Validity": 1,
        }).write_parquet(path)  # fmt: skip
    return paths


@pytest.mark.parametrize(
    ("point", "station"),
    [
        ("IE/SPO.IE.IE0999ASample1_{}", "IE0999A"),
        ("IE/SPO.IE.IE099APSample2_{}", "IE099AP"),
        ("TR/SPO-TR990199_{}_100", "TR990199"),
        ("DE/SPO.DE_DEZZ099_{}_dataGroup1", "DEZZ099"),
        ("ES/SP_28079099_{}_47", "28079099"),
    ],
)
def test_a_point_that_names_its_station(etl, rows, caplog, point, station):
    assert rows(etl(*download(point.format(6001), point.format(5))), "station", "pm25", "pm10") == [(station, 12, 15)]
    assert "WARNING" not in caplog.text


@pytest.mark.parametrize("point_column", ["Sampling Point Id", "SamplingPoint"])
def test_other_points_need_the_metadata(etl, rows, caplog, point_column):
    files = download("HR/SPO_901", "HR/SPO_902")
    assert len(etl(*files)) == 2
    assert "give --stations the EEA's metadata file" in caplog.text

    caplog.clear()
    Path("metadata.csv").write_text(
        f"Country,Year,Air Quality Station EoI Code,{point_column},Air Pollutant,Longitude,Latitude\n"
        "Austria,2023,AT0ZZZ1,SPO_901,NO2,16.4,48.2\n"
        "Croatia,2023,HR0099A,SPO_901,PM2.5,16.0,45.8\nCroatia,2023,HR0099A,SPO_902,PM10,16.0,45.8\n"
    )
    table = etl(*files, stations=Path("metadata.csv"))
    assert rows(table, "station", "pm25", "pm10", "lat") == [("HR0099A", 12, 15, 45.8)]
    assert "WARNING" not in caplog.text


def test_the_user_may_name_the_station(etl, rows, caplog):
    assert rows(etl(*download("HR/SPO_901", "HR/SPO_902"), station="Zagreb"), "station", "pm10") == [("Zagreb", 15)]
    assert "WARNING" not in caplog.text
