"""Made-up feeds, and the archive that they update, for the tests of `etl --update`."""

from datetime import datetime, timedelta
from pathlib import Path

import polars as pl
import pytest

import pmtools
from pmtools.errors import DataError

ARCHIVE = Path("a.parquet")
START = datetime(2024, 3, 1)
HEADER = "time,station,pm25\n"
LONG = "time,station,parameter,value,flag\n"
UPDATE = "pmtools etl --update a.parquet"


def at(hour):
    return START + timedelta(hours=hour)


def level(hour):
    """A made-up PM2.5 that never repeats within a few days."""
    return 20 + hour * 7 % 101 / 2


def hours(span, value=level, suffix=""):
    return HEADER + "".join(f"{at(hour):%Y-%m-%dT%H:%M}{suffix},A,{value(hour)}\n" for hour in span)


def flagged(span, invalid):
    return LONG + "".join(f"{at(hour)},A,pm25,{level(hour)},{'invalid' * (hour in invalid)}\n" for hour in span)


def update(text, archive=ARCHIVE, **flags):
    """Through the Python API, which is quicker where the command adds nothing."""
    Path("feed.csv").write_text(text)
    return pmtools.etl("feed.csv", update=archive, **flags)


def history(text, **flags):
    """An archive that `etl -o` made, and that therefore has no notes."""
    Path("history.csv").write_text(text)
    pmtools.etl("history.csv", **flags).write_parquet(ARCHIVE)


def refused(text, match, **flags):
    before = ARCHIVE.read_bytes()
    with pytest.raises(DataError, match=match):
        update(text, **flags)
    assert ARCHIVE.read_bytes() == before


def stored(name="pm25"):
    return pl.read_parquet(ARCHIVE)[name].to_list()


def mean(span):
    return pytest.approx(sum(map(level, span)) / len(span))


either_start = pytest.mark.parametrize("start", [update, history])


def purpleair(span):
    """Sensor 77's readings, every ten minutes."""
    times = [(hour, at(hour) + timedelta(minutes=minute)) for hour in span for minute in range(0, 60, 10)]
    rows = [f"{time:%Y-%m-%dT%H:%M:%S}Z,77,{40 + hour % 9},{level(hour)},{level(hour) + 1}\n" for hour, time in times]
    return "time_stamp,sensor_index,humidity,pm2.5_cf_1_a,pm2.5_cf_1_b\n" + "".join(rows)
