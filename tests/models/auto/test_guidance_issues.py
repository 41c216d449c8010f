"""Which guidance a forecast reads, against a plain search of the rows."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest

from pmtools.errors import DataError
from pmtools.features.task import Task
from pmtools.models.auto.guided.newest import Issues
from pmtools.models.panels.origins import Origins
from pmtools.models.panels.panel import batches
from pmtools.table.grid import Table
from pmtools.table.inputs import as_guidance
from pmtools.table.time.steps import DAY, HOUR, MINUTE

START = datetime(2024, 3, 1)


def as_known(guidance, step=HOUR, ahead=4, steps=12, variable="temp", **facts):
    """By station and issue time, the values from the issue row on. The stations are a and b."""
    times = pl.DataFrame({"time": [START + number * step for number in range(steps)]})
    table = Table.of(times.join(pl.DataFrame({"station": ["a", "b"], "pm25": 1.0, **facts}), how="cross"))
    (batch,) = batches(table, np.arange(table.frame.height), ["a", "b"], steps_before=1, steps_after=ahead)
    origins = Origins(batch.panel, batch.cells, Task("pm25", (ahead,), step))
    values = Issues(as_guidance(guidance, step), origins, batch.panel.places, 1).as_known(variable, origins, 1)
    return dict(zip(table.frame.select("station", "time").rows(), values.T, strict=True))


def newest_word(rows, station, moment, now):
    covering = [
        row
        for row in rows
        if row["station"] == station
        and row["temp"] is not None
        and row["time"] <= moment < row["time"] + row["hours"] * HOUR
        and now - 36 * HOUR <= row["issued"] <= now
    ]
    return max(covering, key=lambda row: (row["issued"], -row["hours"]))["temp"] if covering else np.nan


@pytest.mark.parametrize(("step", "steps"), [(HOUR, 60), (15 * MINUTE, 60), (3 * HOUR, 24), (DAY, 9)])
def test_each_step_has_the_newest_and_then_the_finest_value_issued_by_the_end_of_the_issue_row(step, steps):
    rng = np.random.default_rng(steps)
    rows = []
    for minutes in rng.choice(np.arange(-40 * 60, steps * step // MINUTE, 30), 8, replace=False).tolist():
        issued = START + minutes * MINUTE
        station = "ab"[rng.integers(2)]
        for hours in (1, 3, 12):
            for period in range(rng.integers(3), rng.integers(4, 80) // hours + 2):
                time = issued.replace(hour=0, minute=0) + period * hours * HOUR
                temp = None if rng.random() < 0.3 else float(rng.integers(40))
                rows.append({"issued": issued, "time": time, "hours": hours, "station": station, "temp": temp})
    found = as_known(
        pl.DataFrame(rows).sample(fraction=1, shuffle=True, seed=0), step, 3, steps, utc_offset=[7.0, -5.0]
    )

    tick = min(step, HOUR)
    for (station, issue_row), values in found.items():
        for lead, value in enumerate(values):
            middles = [issue_row + lead * step + (number + 0.5) * tick for number in range(step // tick)]
            words = np.array([newest_word(rows, station, middle, issue_row + step) for middle in middles])
            expected = np.nanmean(words) if np.isfinite(words).mean() >= 0.5 else np.nan
            np.testing.assert_allclose(value, expected, rtol=1e-5)
    assert 0.1 < np.isfinite(list(found.values())).mean() < 1


def test_a_total_is_shared_among_its_hours_and_the_guidances_own_step_is_the_period():
    times = [START + 3 * number * HOUR for number in range(12)]
    found = as_known(
        pl.DataFrame({"issued": START, "time": times, "rain": [0.0, 6.0, 3.0] * 4}), ahead=6, variable="rain"
    )
    assert found["a", START].tolist() == found["b", START].tolist() == [0, 0, 0, 2, 2, 2, 1]


def test_without_stations_the_nearest_point_holds():
    points = {"lat": [13.0, 18.5, 60.0], "lon": [100.0, 99.0, 10.0], "temp": [30.0, 20.0, 0.0]}
    guidance = pl.DataFrame({"issued": START, "time": START, "hours": 24} | points)
    found = as_known(guidance, lat=[18.8, 13.7], lon=[98.9, 100.5])
    assert (found["a", START][1], found["b", START][1]) == (20, 30)
    assert np.isnan(as_known(guidance, lat=[18.8, 39.9], lon=[98.9, 116.4])["b", START][1])
    with pytest.raises(DataError, match="stations have none"):
        as_known(guidance)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time": START, "temp": 1.0}, "no column 'issued'"),
        ({"issued": START, "time": START, "note": "dry"}, "no column of numbers"),
        ({"issued": START, "time": START, "forecast": 1.0}, "own forecasts"),
        ({"issued": START, "time": START, "Temp": 1.0}, "should be named 'temp'"),
        ({"issued": [START, None], "time": START, "temp": 1.0}, "have no 'issued'"),
        ({"issued": START, "time": START, "hours": 0, "temp": 1.0}, "above 0"),
    ],
)
def test_a_table_that_is_no_guidance_is_refused(columns, message):
    with pytest.raises(DataError, match=message):
        as_known(pl.DataFrame(columns))


@pytest.mark.parametrize("facts", [{"utc_offset": 8.0}, {"lat": 39.9, "lon": 116.4}])
def test_guidance_on_another_clock_is_refused(facts):
    guidance = pl.DataFrame({"issued": START, "time": START, "hours": 24, "temp": 5.0, "utc_offset": 8.0})
    assert as_known(guidance, **facts)["a", START][1] == 5
    with pytest.raises(DataError, match=r"in UTC\+0, which is not the time at a, b"):
        as_known(guidance.with_columns(utc_offset=0.0), **facts)


def test_an_impossible_value_gives_way_to_the_issue_before():
    issued = [START - timedelta(hours=6), START]
    found = as_known(pl.DataFrame({"issued": issued, "time": START, "hours": 24, "temp": [12.0, -999.0]}))
    assert found["a", START][1] == 12
