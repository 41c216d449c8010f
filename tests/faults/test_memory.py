"""Small files must not take much memory or time, and sparse networks that are real must still pass."""

import gzip
import os
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pipes import ENV

from pmtools.table.grid import Table
from pmtools.table.source import Source
from pmtools.table.time.steps import HOUR

START = datetime(2024, 3, 1)
MAX_BYTES = 500 * 2**20
MAX_CPU_SECONDS = 2
# A child's peak memory starts at its parent's, so a small parent stands between it and the tests.
MEASURE = """
import resource, subprocess, sys
code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(code, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024), usage.ru_utime)
"""


def run_within_limits(line):
    """The exit code and stderr."""
    command = [sys.executable, "-c", MEASURE, "pmtools", *line.split(), "--threads", "2"]
    done = subprocess.run(command, capture_output=True, text=True, env=ENV, check=True)
    code, peak_bytes, seconds = map(float, done.stdout.split())
    assert peak_bytes < MAX_BYTES and seconds < MAX_CPU_SECONDS
    return code, done.stderr


def network(station_count, hours):
    times = pl.DataFrame({"time": [START + hour * HOUR for hour in hours]})
    rows = pl.DataFrame({"station": [f"s{number}" for number in range(station_count)]}).join(times, how="cross")
    return rows.with_columns(pm25=np.random.default_rng(0).uniform(5, 50, rows.height))


TWENTY_YEARS_EARLIER = (datetime(2004, 3, 1) - START) // HOUR


@pytest.mark.parametrize("command", ["describe", "aqi --standard us-2024", "train auto", "split", "plot series"])
def test_a_stray_row_at_every_station_is_named(command):
    network(300, [TWENTY_YEARS_EARLIER, *range(100)]).write_csv("k.csv")
    code, message = run_within_limits(f"{command} k.csv")
    assert code == 1 and "the row of 2004-03-01 00:00:00 at station 's0'" in message


def test_one_stray_row_does_not_stretch_every_station_in_auto():
    pl.concat([network(300, range(100)), network(1, [TWENTY_YEARS_EARLIER])]).write_csv("k.csv")
    code, message = run_within_limits("train auto k.csv")
    assert code == 1 and "the row of 2004-03-01 00:00:00 at station 's0'" in message


def test_a_very_wide_table_is_described():
    values = np.random.default_rng(0).uniform(size=(50, 4900))
    network(1, range(50)).hstack(pl.DataFrame(values)).write_csv("wide.csv")
    assert run_within_limits("describe wide.csv -o out.csv") == (0, "")
    assert pl.read_csv("out.csv")["mean"][1:].to_numpy() == pytest.approx(values.mean(axis=0))


def test_a_gzip_of_blank_lines_is_refused():
    Path("blank.csv.gz").write_bytes(gzip.compress(b"time,pm25\n" + b"\n" * 60_000_000))
    code, message = run_within_limits(f"describe blank.csv.gz -o {os.devnull}")
    assert code == 1 and "gunzip" in message


@pytest.mark.parametrize(
    ("station_count", "hours"),
    [(40, range(0, 5 * 8760, 6 * 24)), (20, [*range(720), *range(5 * 8760, 5 * 8760 + 720)])],
    ids=["one day in six among hours", "two campaigns five years apart"],
)
def test_sparse_networks_that_are_real_pass(station_count, hours):
    rows = network(station_count, [1, *hours[2:]])
    assert Table.of(rows).rows().height == rows.height


def test_the_step_is_known_whatever_the_jumps():
    jumps = [(datetime(year, 1, 1) - START) // timedelta(hours=1) for year in (1970, 2099)]
    assert Source(network(1, [*jumps, *range(100)])).step() == HOUR
