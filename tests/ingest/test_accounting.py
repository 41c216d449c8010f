"""Each cell ends as a value, a label, a gap, or as removed for a reason."""

import re
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import downloads
import pytest
from downloads import text, timed
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from pipes import sh

from pmtools.ingest.accounting.ledger import Ledger
from pmtools.ingest.assemble import time_step

STATIONS = ["North", "South"]
POLLUTANTS = ["pm25", "no2"]
# What a cell may hold, as its text and its flag, and the reason for which it is then removed.
KINDS = {
    "value": ("{}", "", None),
    "empty": ("", "", None),
    "marker": ("n/a", "", None),
    "code": ("-999", "", "values that are codes for missing"),
    "word": ("Zero", "", "cells that are not numbers"),
    "flagged": ("{}", "invalid", "values flagged as invalid"),
    "impossible": ("88888", "", "values outside what is possible"),
}


def stamp(hour):
    return datetime(2024, 1, 1) + timedelta(hours=hour)


def laid_out(layout, cell):
    """The lines of a day, with `cell(station, pollutant, hour)` giving each value and its flag."""
    hours = range(24)
    if layout == "wide":
        lines = [[stamp(h), s, *(cell(s, p, h) for p in POLLUTANTS)] for s in STATIONS for h in hours]
        header = ["time", "station", *(f"{p},{p}_flag" for p in POLLUTANTS)]
    elif layout == "long":
        lines = [[stamp(h), s, p, cell(s, p, h), "x"] for s in STATIONS for p in POLLUTANTS for h in hours]
        header = ["time", "station", "parameter", "value,flag", "agency"]
    elif layout == "hours":
        lines = [["2024-01-01", s, p, *(cell(s, p, h) for h in hours)] for s in STATIONS for p in POLLUTANTS]
        header = ["date", "station", "parameter", *(f"{h},flag" for h in hours)]
    else:
        lines = [[stamp(h), p, *(cell(s, p, h) for s in STATIONS)] for p in POLLUTANTS for h in hours]
        header = ["time", "parameter", *(f"{s},{s} flag" for s in STATIONS)]
    return [",".join(map(str, line)) for line in (header, *lines)]


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    layout=st.sampled_from(["wide", "long", "hours", "stations"]),
    faults=st.dictionaries(
        st.tuples(st.sampled_from(STATIONS), st.sampled_from(POLLUTANTS), st.integers(0, 23)),
        st.sampled_from(list(KINDS)),
        max_size=40,
    ),
    has_footer=st.booleans(),
    copies=st.integers(1, 2),
    every=st.sampled_from([None, "4h", "1d"]),
    feed=st.booleans(),
)
def test_the_counts_are_what_was_put_in_the_file(etl, caplog, layout, faults, has_footer, copies, every, feed):
    def cell(station, pollutant, hour):
        value, flag, _ = KINDS[faults.get((station, pollutant, hour), "value")]
        return f"{value.format(20 + hour)},{flag}"

    caplog.set_level("DEBUG", "pmtools")
    header, *lines = laid_out(layout, cell)
    width = header.count(",") + 1
    lines += ["Source: the city" + "," * (width - 1)] * has_footer
    ledger = Ledger()
    table = etl(*[text(header, *lines)] * copies, every=every, feed=feed, ledger=ledger)

    assert ledger.cells == copies * len(lines) * width
    assert ledger.unaccounted == 0
    assert ledger.written == table.select(*POLLUTANTS, "^.*_flag$").select("^[^_].*$").count().sum_horizontal().item()
    removed = {reason: sum(counts[name] for name in POLLUTANTS) for reason, counts in ledger.dropped.items()}
    planted = Counter(faults.values())
    for kind, (_, _, reason) in KINDS.items():
        assert reason is None or removed.get(reason, 0) == copies * planted[kind]

    sound = [
        (station, pollutant, hour)
        for station in STATIONS
        for pollutant in POLLUTANTS
        for hour in range(24)
        if faults.get((station, pollutant, hour), "value") == "value"
    ]
    assert removed.get("values whose station and time come again", 0) == (copies - 1) * len(sound)
    length = {None: 1, "4h": 4, "1d": 24}[every]
    periods = Counter((station, pollutant, hour // length) for station, pollutant, hour in sound)
    too_few = [count for count in periods.values() if count < 0.75 * length]
    assert removed.get("values in periods that have under 75% of their readings", 0) == sum(too_few)
    assert table.select(POLLUTANTS).count().sum_horizontal().item() == len(periods) - len(too_few)


def test_a_step_that_loses_values_in_silence_shows(etl, caplog, monkeypatch):
    caplog.set_level("DEBUG", "pmtools")
    monkeypatch.setattr(time_step, "on_one_offset", lambda frame: frame.head(-1))
    etl(timed("pm25", [1, 2, 3]))
    assert "1 unaccounted for" in caplog.text


@pytest.mark.parametrize("every", [None, "1d"])
@pytest.mark.parametrize("name", ["HONG_KONG", "CHINA", "MADRID", "AIRNOW_TECH", "MIXED_PERIODS", "SINCA", "DUTCH"])
def test_the_networks_files_add_up(etl, name, every):
    ledger = Ledger()
    etl({"pm25.csv": getattr(downloads, name)}, every=every, ledger=ledger)
    assert ledger.cells and ledger.unaccounted == 0


def test_the_real_exports_add_up(etl, testdata):
    paths = [path for path in sorted((testdata / "exports").glob("*/*")) if path.stat().st_size < 200_000]
    for path in paths:
        ledger = Ledger()
        etl(path, ledger=ledger, invert="us-2012" if path.parent.name == "waqi" else None)
        assert ledger.cells and ledger.unaccounted == 0, path


def test_the_summary_does_not_grow_with_the_files():
    for day in range(1, 10):
        content = timed("PM2.5,NO2 (ppb),Temperature", ["5,10,20", "-999,11,21"], start=f"2024-01-0{day}")
        Path(f"{day}.csv").write_text(content)
    summary = sh("pmtools etl -v ?.csv").stderr
    assert len(summary.splitlines()) <= 6
    assert "removed 9 pm25 values that are codes for missing" in summary
    assert re.search(r"72 cells: 45 values in the table, 9 removed, 18 times", summary)
