"""Derived names, their values, and the rules of the task."""

import math
import shlex
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from commands import table
from hypothesis import given
from hypothesis import strategies as st
from references import oracle

from pmtools.errors import DataError, UsageError
from pmtools.features.derive import derive, series
from pmtools.features.fuzzy.memberships import membership_names
from pmtools.features.names import encode, extend, parse
from pmtools.features.request import Request, resolve
from pmtools.features.training_rows import training_rows
from pmtools.table.grid import Table
from pmtools.table.time.steps import HOUR

START = datetime(2024, 1, 1)


def hours(**columns):
    frame = pl.DataFrame(columns, strict=False)
    return Table.of(frame.with_columns(time=pl.Series(START + HOUR * row for row in range(frame.height))))


@given(
    st.text()
    | st.from_regex(r"(pm25|time|wd)(:(lag|mean|low_|at_|class_|hour|fit)[0-9hde_.%-]{0,9}){1,3}", fullmatch=True)
)
def test_any_name_parses_and_spells_itself(name):
    assert parse(name).name == name


@given(st.text(min_size=1), st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2))
def test_stations_and_numbers_round_trip_in_safe_names(station, corners):
    name = membership_names(extend("ws", f"at_{encode(station)}"), sorted(corners))[0]
    assert parse(name).stations == [station] and parse(name).steps[-1].corners == tuple(sorted(corners))
    ascii_part = name.encode("ascii", "ignore").decode()
    assert shlex.quote(ascii_part) == ascii_part and "," not in name and len(name.split()) == 1


@given(st.dictionaries(st.tuples(st.sampled_from("ab"), st.integers(0, 30)), st.integers(0, 99), min_size=12))
def test_steps_go_by_time_and_station(cells):
    rows = [(station, START + HOUR * hour, float(value)) for (station, hour), value in cells.items()]
    grid = Table.on_grid(pl.DataFrame(rows, schema=["station", "time", "pm25"], orient="row"), HOUR)
    keys = [(station, (time - START) // HOUR) for station, time in grid.frame.select("station", "time").rows()]

    def value(station, hour):
        return cells.get((station, hour), math.nan)

    def mean4(station, hour):
        window = [value(station, hour - back) for back in range(4)]
        return np.nanmean(window) if np.isfinite(window).sum() >= 3 else math.nan

    expected = {
        "pm25:lag3h": lambda s, h: value(s, h - 3),
        "pm25:lead2h": lambda s, h: value(s, h + 2),
        "pm25:diff1h": lambda s, h: value(s, h) - value(s, h - 1),
        "pm25:mean4h:lag1h": lambda s, h: mean4(s, h - 1),
        "pm25:at_b": lambda s, h: value("b", h),
        "time:hour:cos": lambda s, h: math.cos(2 * math.pi * h / 24),
    }
    for name, formula in expected.items():
        np.testing.assert_allclose(series(grid, name), [formula(*key) for key in keys], atol=1e-9, err_msg=name)


def test_rolling_means_match_openair():
    rows = oracle("openair_hourly_input.csv").rename({"date": "time"})
    expected = oracle("openair_rolling.csv").rename({"date": "time"})
    rows, expected = (each.with_columns(pl.col("time").str.strip_suffix("Z")) for each in (rows, expected))
    made = table("pmtools lagfeat --columns o3,pm10 --rolling 8,24", rows.write_csv())
    both = made.join(expected.cast({"time": pl.String}).with_columns(pl.col("time").str.to_datetime()), "time")
    assert both.height == rows.height
    np.testing.assert_allclose(both["o3:mean8h"], both["o3_8h_right"], atol=1e-9)
    np.testing.assert_allclose(both["pm10:mean24h"], both["pm10_24h_right"], atol=1e-9)


def test_wind_direction_is_circular():
    grid = hours(wd=[355, 5, 15], ws=[2, 2, 2])
    assert series(grid, "wd:mean3h")[-1] == pytest.approx(5)
    assert series(grid, "wd:diff1h")[1] == pytest.approx(10)


def test_the_papers_memberships():
    text = "time,co\n2024-01-01,0.9\n2024-01-02,1.1\n2024-01-03,1.39\n2024-01-04,\n"
    made = table("pmtools fuzzify --corners co=0.75,1.05,1.15,1.45", text)
    assert made.columns[2:] == ["co:low_0.75_1.05", "co:medium_0.75_1.05_1.15_1.45", "co:high_1.15_1.45"]
    expected = [[0.5, 0.5, 0], [0, 1, 0], [0, 0.2, 0.8], [np.nan] * 3]
    np.testing.assert_allclose(made[:, 2:].to_numpy(), expected, atol=1e-12)


def test_upper_limits_are_inclusive_and_missing_has_no_class():
    np.testing.assert_equal(series(hours(pm10=[50, 50.4, 180, 181, None]), "pm10:class_th-2018"), [1, 2, 4, 5, np.nan])


def test_a_present_column_stands_and_a_fit_cannot_be_rebuilt():
    grid = hours(**{"pm25": [1, 2, 3], "pm25:lag1h": [7, 8, 9]})
    np.testing.assert_equal(series(grid, "pm25:lag1h:lag1h"), [np.nan, 7, 8])
    with pytest.raises(DataError, match="run the earlier model first"):
        series(grid, "pm25:fit:lag1h")


COLUMNS = ["time", "pm25", "pm10", "co", "wd", "note", "pm25:lag1h", "co:low_1_2", "co:high_1_2"]


def test_the_task_comes_from_flags_then_columns_then_defaults():
    marked = [*COLUMNS, "pm10:class_37_50:lead3h"]
    default, told = resolve(Request(), COLUMNS, HOUR), resolve(Request(), marked, HOUR)
    assert (default.target, default.horizons, default.scale) == ("pm25", (1,), None)
    assert (told.target, told.horizons, told.scale) == ("pm10", (3,), "37_50")
    assert resolve(Request(horizon="1..2,1d"), marked, HOUR).horizons == (1, 2, 24)
    assert told.features == ("pm25", "pm10", "wd:sin", "wd:cos", "pm25:lag1h", "co:low_1_2", "co:high_1_2")


def test_an_estimate_cannot_read_its_own_target():
    assert not [name for name in resolve(Request(horizon="0"), COLUMNS, HOUR).features if "pm25" in name]
    assert resolve(Request(horizon="0", features=["pm25:lag1h"]), COLUMNS, HOUR).features == ("pm25:lag1h",)
    assert resolve(Request(horizon="0", features=["pm25:at_a"]), COLUMNS, HOUR).excluded_stations == ["a"]
    for name in ("pm25", "pm25:mean3h", "pm10:lead1h"):
        with pytest.raises(UsageError, match=name):
            resolve(Request(horizon="0", features=[name]), COLUMNS, HOUR)


def test_no_training_target_falls_on_a_test_row():
    splits = ["train", "train", "test", "train", "train", "test"]
    grid = hours(**{"pm25": range(6), "pm25:lead1h": range(1, 7), "split": splits})
    for source in (grid, grid.drop("pm25:lead1h")):
        assert derive(training_rows(source), ["pm25:lead1h"]).rows()["pm25:lead1h"].to_list() == [1, None, 4, None]


def test_bare_numbers_count_the_tables_steps():
    text = "time,pm25\n" + "".join(f"{START + timedelta(days=day)},{day}\n" for day in range(3))
    made = table("pmtools lagfeat --lags 0..1 --diff 2 --leads 1 --calendar weekday", text)
    assert made.columns[2:] == ["pm25:lag1d", "pm25:diff2d", "time:weekday", "pm25:lead1d"]
    assert made.row(2)[2:] == (1, 2, 3, None)
