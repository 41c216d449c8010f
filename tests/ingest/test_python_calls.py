"""`pmtools.etl` and `pmtools.sample` take what the commands take, and refuse what they refuse."""

import inspect
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pmtools
from pmtools.cli.data.etl import command


def test_every_flag_is_a_keyword():
    flags = set(inspect.signature(command).parameters) - {"files", "output", "to"}
    assert set(inspect.signature(pmtools.etl).parameters) - {"paths"} == flags


def test_keywords(rows):
    hours = "".join(f"2024-01-01 {hour}:00,{hour},2,7\n" for hour in range(24))
    Path("north.csv").write_text(f"time,Staub,CO,pm25:lag1h\n{hours}")
    table = pmtools.etl(
        "north.csv", every="1d", rename={"Staub": "pm10"}, unit={"CO": "mg/m3"}, missing="23", station_from_name=True
    )
    assert rows(table) == [("2024-01-01 00:00", "north", 11, 2000)]


def test_an_update_gives_the_whole_archive():
    for hour in (1, 2):
        Path("feed.csv").write_text(f"time,station,pm25\n2024-01-01 {hour}:00,A,{hour}\n")
        archive = pmtools.etl("feed.csv", update="archive.parquet")
    assert archive["pm25"].to_list() == [1, 2]
    assert_frame_equal(archive, pl.read_parquet("archive.parquet"))


@pytest.mark.parametrize(
    "keywords", [{"every": "7h"}, {"layout": "tall"}, {"stuck": -1}, {"invert": "th-2023"}, {"unit": {"co": "kg"}}]
)
def test_a_wrong_keyword_is_refused_before_any_file_is_opened(keywords):
    with pytest.raises(pmtools.UsageError):
        pmtools.etl("absent.csv", **keywords)


@pytest.mark.parametrize(
    "keywords",
    [{"stations": 0}, {"days": 0}, {"days": 10**6}, {"seed": -1}, {"start": datetime(2022, 1, 1, tzinfo=UTC)}],
)
def test_sample_checks_its_arguments(keywords):
    with pytest.raises(pmtools.UsageError):
        pmtools.sample(**keywords)
