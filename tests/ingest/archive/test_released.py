"""Archives of version 0.1 keep updating."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from archives import at, hours, level, purpleair, update
from commands import error, sh
from polars.testing import assert_frame_equal

import pmtools
from pmtools.errors import DataError

SAVED = Path(__file__).parents[2] / "saved"


@pytest.mark.parametrize("name", ["archive.1.csv", "archive.1.parquet"])
def test_a_released_archive_keeps_updating(name):
    shutil.copyfile(SAVED / name, name)
    before = pmtools.etl(name)
    after = update(hours(range(46, 50)), name, zone="Asia/Bangkok")
    assert_frame_equal(after.filter((pl.col("station") != "A") | (pl.col("time") < at(48))), before)
    assert after.filter(station="A")["pm25"].to_list() == [level(hour) for hour in range(50)]


@pytest.mark.parametrize("name", ["archive.1.csv", "archive.1.parquet"])
def test_raw_and_corrected_pm25_do_not_mix(name):
    shutil.copyfile(SAVED / name, name)
    line = f"pmtools etl --zone Asia/Bangkok --update {name}"
    assert "add --upgrade" in error(line, purpleair(range(47, 50)))
    assert Path(name).read_bytes() == (SAVED / name).read_bytes()
    sh(f"{line} --upgrade", purpleair(range(47, 50)))
    update(purpleair([50]), name, zone="Asia/Bangkok", upgrade=True)
    archive = update(purpleair([51]), name, zone="Asia/Bangkok")

    Path("all.csv").write_text(purpleair(range(52)))
    fresh = pmtools.etl("all.csv", zone="Asia/Bangkok")
    assert_frame_equal(archive.filter(station="77").select(fresh.columns), fresh)
    assert archive.filter(station="A")["pm25"].to_list() == [level(hour) for hour in range(48)]
    with pytest.raises(DataError, match="has no pm25_raw"):
        update(hours([60]).replace(",A,", ",77,"), name, zone="Asia/Bangkok")
