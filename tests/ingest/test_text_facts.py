"""A station's name, zone and credit."""

from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
import pytest
from commands import error, sh, table
from downloads import workbook

OWN = "time,station,pm25,name,zone,credit\n2024-07-01T12:00,a,5,007,Europe/London,=A1\n"
FACTS = ("name", "zone", "credit")


@pytest.mark.parametrize("offset", [{}, {"utc_offset": 0.0}])
def test_an_own_table_in_summer_is_not_shifted(etl, rows, offset):
    text = pl.read_csv(OWN.encode(), infer_schema=False).with_columns(**offset).write_csv()
    assert rows(etl(text), "time", *FACTS) == [("2024-07-01 12:00", "007", "Europe/London", "=A1")]


def test_stamps_in_utc_go_to_the_standard_time_of_their_own_zone(etl, rows):
    text = "time,station,pm25,zone\n2024-07-01T12:00Z,a,5,Europe/Paris\n2024-07-01T12:00Z,b,6,Asia/Bangkok\n"
    assert rows(etl(text), "time", "utc_offset") == [("2024-07-01 13:00", 1), ("2024-07-01 19:00", 7)]


def test_only_a_zone_with_daylight_saving_is_written(etl):
    text = "time,pm25\n2024-07-01 12:00,5\n"
    assert etl(text, zone="Europe/Paris")["zone"].to_list() == ["Europe/Paris"]
    assert "zone" not in etl(text, zone="+01:00").columns
    assert "zone" not in etl(text, zone="Asia/Bangkok").columns


def test_districts_are_not_taken_for_time_zones():
    done = sh("pmtools etl", "time,pm25,Zone\n2024-07-01 12:00,5,North\n")
    assert done.stdout == b"time,pm25,zone_other\n2024-07-01T12:00:00,5.0,North\n"
    assert "'North' is no time zone" in done.stderr


def test_a_name_beside_an_id_is_kept_and_a_name_alone_is_the_id(etl):
    both = etl("time,Station ID,Station Name,pm25\n2024-07-01 12:00,7,Din Daeng,5\n")
    assert both.select("station", "name").row(0) == ("7", "Din Daeng")
    assert etl("time,Station Name,pm25\n2024-07-01 12:00,Din Daeng,5\n").columns == ["time", "station", "pm25"]
    openaq = "location_id,sensors_id,location,datetime,parameter,units,value\n"
    assert etl(openaq + "8,9,Park,2024-07-01T12:00+07:00,pm25,µg/m³,5\n")["name"].to_list() == ["Park"]


def test_a_list_gives_facts_and_warns_of_times_that_may_be_the_wall_clocks():
    Path("list.csv").write_text("station,name,zone,credit\na,High St,Europe/London,Defra\n")
    feed = "time,station,pm25\n2024-07-01 12:00,a,5\n"
    done = sh("pmtools etl --stations list.csv", feed)
    assert done.stdout.endswith(b"2024-07-01T12:00:00,a,5.0,High St,Europe/London,Defra\n")
    assert "add --zone Europe/London" in done.stderr
    assert sh("pmtools etl --stations list.csv --zone Europe/London", feed).stderr == ""


def test_an_update_keeps_facts_that_the_feed_lacks():
    sh("pmtools etl --update archive.csv", OWN)
    sh("pmtools etl --update archive.csv --stamp start", "time,station,pm25\n2024-07-01T13:00,a,6\n")
    assert Path("archive.csv").read_text().count(",007,Europe/London,'=A1\n") == 2


@pytest.fixture
def network():
    start = datetime(2024, 7, 1)
    lines = [
        f"{start + timedelta(hours=hour)},{station},{10 + (hour * factor) % 23},{hour % 9},north,007,Europe/London,=A1"
        for station, factor in (("a", 3), ("b", 5))
        for hour in range(96)
    ]
    return "\n".join(["time,station,pm25,temp,region,name,zone,credit", *lines, ""])


@pytest.mark.parametrize(
    "command", ["etl --every 1d", "lagfeat --lags 1", "fuzzify", "split", "select --pearson", "aqi --standard us-2024"]
)
def test_facts_pass_through_a_filter_as_text(network, command):
    result = table(f"pmtools {command} --to parquet", network)
    assert result.select(FACTS).unique().rows() == [("007", "Europe/London", "=A1")]


def test_a_regions_mean_keeps_the_zone_and_the_credit(network):
    Path("obs.csv").write_text(network)
    result = table("pmtools cluster obs.csv --regions obs.csv --average --to parquet")
    assert result.select("zone", "credit").unique().rows() == [("Europe/London", "=A1")]
    assert "name" not in result.columns


def test_a_name_that_looks_like_a_number_is_no_feature(network):
    assert "cannot be a feature" in error(
        "pmtools train mlr --features name -o m.model", network.replace("007", "7"), code=2
    )


def test_a_list_whose_ids_stand_under_another_header_gives_names_that_last():
    Path("list.csv").write_text("Codigo,Estacion,Longitud,Latitud\n12,Tráfico Centro,-75.6,6.3\n", encoding="latin-1")
    Path("codes.csv").write_text("Codigo,Estacion,Longitud,Latitud\n12,MED012,-75.6,6.3\n")
    hours = "time,station,pm25\n" + "".join(f"2024-01-01T{hour:02}:00,12,{5 + hour}\n" for hour in range(24))
    assert "name" not in table("pmtools etl --stations codes.csv", hours).columns

    sh("pmtools etl --stations list.csv --zone Europe/Madrid --update archive/", hours)
    sh("pmtools etl --zone Europe/Madrid --update archive/", hours.replace("01T", "02T"))
    rated = table("pmtools etl --every 1d archive/ | pmtools aqi --standard co-2017")
    assert rated.select("name", "zone").rows() == [("Tráfico Centro", "Europe/Madrid")] * 2


def test_a_workbooks_own_sheet_of_stations_gives_names_beside_a_list_of_places():
    days = [["Date", "02T", "03T"], ["01/01/2024", 20, 30], ["02/01/2024", 21, 31], ["13/01/2024", 22, 32]]
    stations = [["รายละเอียดสถานี"], ["ลำดับ", "รหัสสถานี", "ชื่อสถานี", "จุดติดตั้ง"], [1, "02T", "ธนบุรี", "มหาวิทยาลัย"]]
    workbook("PM2.5.xlsx", Data=days, Stations=stations)
    Path("places.csv").write_text("station,lat,lon\n02t,13.7,100.5\n03t,13.6,100.4\n")
    result = table("pmtools etl PM2.5.xlsx --stations places.csv")
    assert result.select("station", "name", "lat").unique().sort("station").rows() == [
        ("02T", "ธนบุรี", 13.7),
        ("03T", None, 13.6),
    ]
    assert not sh("pmtools etl PM2.5.xlsx").stderr
