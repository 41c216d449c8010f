"""`--latest` reads only some months of an archive folder, and must say what it would of the whole. Made-up readings."""

import os
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from commands import sh

import pmtools

TIME, STATION = pl.col("time"), pl.col("station")
LINES = {
    "predict": "pmtools predict pretrained {} --target pm25,pm10 --latest --now {} --alert pm25=900,pm10=900",
    "aqi": "pmtools aqi {} --standard us-2024 --latest --now {}",
}


@pytest.fixture
def archives():
    rows = pmtools.sample(3, 200, datetime(2023, 1, 1)).select("time", "station", "pm25", "pm10", utc_offset=7.0)
    has_closed = STATION.eq("synthetic-02") & TIME.ge(datetime(2023, 2, 10))
    is_late = STATION.eq("synthetic-03") & TIME.ge(datetime(2023, 7, 8))
    rows.filter(~has_closed, ~is_late).write_parquet("whole.parquet")
    sh("pmtools etl whole.parquet --update folder/")


@pytest.mark.parametrize("now", ["2023-07-19T12:20", "2023-04-01T00:20"])
def test_a_folder_gives_what_one_file_does(archives, now):
    of_file, of_folder = (sh(LINES["predict"].format(name, now), code=1) for name in ("whole.parquet", "folder/"))
    assert (of_folder.stdout, of_folder.stderr) == (of_file.stdout, of_file.stderr)
    assert "closed" in of_folder.stderr and "synthetic-02 (newest reading 2023-02-09)" in of_folder.stderr
    of_file, of_folder = (sh(LINES["aqi"].format(name, now)) for name in ("whole.parquet", "folder/"))
    assert of_folder.stdout == of_file.stdout and of_folder.stdout.count(b"\n") == 3


def damage_unnoticed(month):
    status = month.stat()
    month.write_bytes(bytes(status.st_size))
    os.utime(month, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_places_learn_from_the_same_weeks_without_opening_an_old_month():
    rows = pmtools.sample(4, 130, datetime(2023, 1, 1)).select("time", "station", "pm25", utc_offset=7.0, lon=100.5)
    rows = rows.with_columns(lat=13.7 + 0.03 * STATION.rank("dense"))
    # The stations that are used are twelve days late, so the trials reach that much further back.
    rows.filter(STATION.eq("synthetic-04") | TIME.lt(datetime(2023, 4, 29))).write_parquet("whole.parquet")
    sh("pmtools etl whole.parquet --update folder/")
    damage_unnoticed(Path("folder/2023-01.parquet"))
    Path("places.csv").write_text("name,lat,lon\nSchool,13.75,100.5\n")
    flags = "--horizon 1,6 --latest --now 2023-05-11T00:20 --skip synthetic-04 --at places.csv"
    of_file, of_folder = (sh(f"pmtools predict pretrained {name} {flags}") for name in ("whole.parquet", "folder/"))
    assert of_folder.stdout == of_file.stdout and of_file.stdout.count(b"School,2023-04-28") == 2


def test_an_old_month_is_not_opened(archives):
    damage_unnoticed(Path("folder/2023-03.parquet"))
    now = "2023-07-19T12:20"
    sh(LINES["predict"].format("folder/", now) + " -o forecast.csv", code=1)
    sh(LINES["aqi"].format("folder/", now))
    done = sh(f"pmtools bulletin forecast.csv --observations folder/ --standard us-2024 --now {now}", code=1)
    assert b"Now (12:00)" in done.stdout
    assert "damaged" in sh("pmtools describe folder/", code=1).stderr


def test_a_damaged_outline_changes_no_answer(archives):
    line = LINES["predict"].format("folder/", "2023-07-19T12:20")
    expected = sh(line, code=1)
    outline = Path("folder/.pmtools/outline")
    # The footer stays whole, so the damage shows only when the rows are read.
    content = outline.read_bytes()
    outline.write_bytes(content[:4] + bytes(2000) + content[2004:])
    done = sh(line, code=1)
    assert (done.stdout, done.stderr) == (expected.stdout, expected.stderr)
