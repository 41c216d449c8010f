"""The readings in a service's JSON are found, whatever it wraps them in."""

import json

import pytest

from pmtools.errors import DataError

TIMES = ["2024-01-01 01:00", "2024-01-01 02:00"]
RECORDS = [{"time": time, "pm25": value} for time, value in zip(TIMES, (5, 6), strict=True)]
ROWS = [list(record.values()) for record in RECORDS]
COLUMN_NOTES = [{"id": f"c{number}", "type": "text"} for number in range(9)]

ENVELOPES = {
    "beside a header": {"Header": [{"status": "Success", "request_time": "2024-05-01T10:00"}], "Data": RECORDS},
    "beside a longer list of columns": {"fields": COLUMN_NOTES, "records": RECORDS},
    "inside an object": {"success": True, "result": {"fields": COLUMN_NOTES, "records": RECORDS}},
    "two objects deep": {"response": {"header": {"code": "00"}, "body": {"items": RECORDS}}},
    "a list for each day": {"first": RECORDS[:1], "second": RECORDS[1:]},
    "named rows": {"fields": ["time", "pm25"], "data": ROWS},
    "named rows, deep down": {"results": [{"series": [{"columns": ["time", "pm25"], "values": ROWS}]}]},
    "rows and their index": {"columns": ["pm25"], "index": TIMES, "data": [[5], [6]]},
    "columns": {"time": TIMES, "pm25": [5, 6]},
    "columns inside an object": {"hourly": {"time": TIMES, "pm25": [5, 6]}},
}  # fmt: skip


def read(etl, document, **keys):
    return etl({"a.json": json.dumps(document, indent=1)}, **keys)


@pytest.mark.parametrize("case", ENVELOPES)
def test_envelope(etl, rows, caplog, case):
    assert rows(read(etl, ENVELOPES[case]), "time", "pm25") == [(TIMES[0], 5), (TIMES[1], 6)]
    assert "WARNING" not in caplog.text


def test_lists_with_the_same_times_are_joined(etl, rows):
    weather = [{"time": time, "temp": 20, "rh": 50} for time in TIMES]
    assert rows(read(etl, {"air": RECORDS, "weather": weather}), "pm25", "temp") == [(5, 20), (6, 20)]


def test_aqs(etl, rows):
    sample = {
        "state_code": "06", "county_code": "001", "site_number": "0099", "parameter_code": "88101", "poc": 3,
        "date_local": "2019-08-01", "time_local": "03:00", "time_gmt": "11:00", "sample_measurement": 5,
        "units_of_measure": "Micrograms/cubic meter (LC)", "sample_duration": "1 HOUR",
        "date_of_last_change": "2019-10-01",
    }  # fmt: skip
    header = {"status": "Success", "request_time": "2024-05-01T10:00:00-04:00", "url": "https://example.org", "rows": 1}
    assert rows(read(etl, {"Header": [header], "Data": [sample]})) == [("2019-08-01 03:00", "060010099", 5, -8)]


def purpleair(data):
    fields = ["time_stamp", "humidity", "pm2.5_cf_1"]
    return {"time_stamp": 1700009999, "sensor_index": 77, "average": 60, "fields": fields, "data": data}


def test_purpleair(etl, rows):
    table = read(etl, purpleair([[1700002800, 40, 3.5], [1699999200, 41, 4.5]]))
    assert rows(table, "time", "station", "pm25_raw") == [
        ("2023-11-14 22:00", "77", 4.5),
        ("2023-11-14 23:00", "77", 3.5),
    ]


def test_an_empty_reply_is_no_reading(etl):
    with pytest.raises(DataError, match="no rows"):
        read(etl, purpleair([]))


def test_a_row_that_does_not_fit_its_names_is_refused(etl):
    with pytest.raises(DataError, match="each of its 3 fields"):
        read(etl, purpleair([[1700002800, 3.5]]))


def test_open_meteo_has_its_units_and_its_days_are_reported(etl, rows, caplog):
    reply = {
        "latitude": 13.75, "longitude": 100.5, "generationtime_ms": 0.1, "utc_offset_seconds": 25200,
        "hourly_units": {"time": "iso8601", "wind_speed_10m": "km/h", "precipitation": "mm"},
        "hourly": {"time": TIMES, "wind_speed_10m": [18, 36], "precipitation": [0, 2]},
        "daily": {"time": ["2024-01-01", "2024-01-02"], "precipitation_sum": [9, 9]},
    }  # fmt: skip
    assert rows(read(etl, reply), "ws", "rain", "utc_offset") == [(5, 2, 7), (10, None, 7)]
    assert "'daily' was left out" in caplog.text


def test_rows_without_names_are_reported(etl, caplog):
    read(etl, {**RECORDS[0], "history": ROWS})
    assert "the rows of 'history' were left out" in caplog.text
