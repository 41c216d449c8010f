import json
from dataclasses import replace
from datetime import datetime, timedelta
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table
from hypothesis import given
from hypothesis import strategies as st
from pipes import at_terminal
from polars.testing import assert_frame_equal

from pmtools import aqi
from pmtools.errors import DataError
from pmtools.standards.index import load_standard
from pmtools.standards.rating import rate_observations
from pmtools.table.source import Source

START = datetime(2024, 1, 1)


def observations(step=timedelta(hours=1), start=START, **columns):
    count = len(next(iter(columns.values())))
    values = {name: pl.Series(numbers, dtype=pl.Float64) for name, numbers in columns.items()}
    return pl.DataFrame({"time": [start + n * step for n in range(count)], **values})


def rated(name, frame, **changes):
    return pl.concat(rate_observations(replace(load_standard(name), **changes), Source(frame)))


def test_the_epa_nowcast_example():
    hours = observations(pm25=[34.9, 43, 50, 64.9, 69.2, 66.2, 53.7, 48.6, 49.2, 35, None, 21])
    for frame in (hours, hours.drop_nulls()):
        last = rated("us-2024", frame).row(-1, named=True)
        assert (last["aqi_concentration"], last["aqi"], last["aqi_label"]) == (28.409801, 87, "Moderate")


def nowcast(newest_first):
    known = {age: value for age, value in enumerate(newest_first[:12]) if value is not None}
    if sum(age < 3 for age in known) < 2:
        return None
    weight = max(0.5, min(known.values()) / max(known.values())) if max(known.values()) > 0 else 1
    return sum(weight**age * value for age, value in known.items()) / sum(weight**age for age in known)


def mean(values, least):
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if len(known) >= least else None


@given(st.integers(0, 1000), st.integers(0, 23), st.sampled_from([0, 0.15, 0.3]))
def test_means_match_their_definitions(seed, first_hour, missing):
    rng = np.random.default_rng(seed)

    def reading():
        value = rng.normal(20, 10)
        # A fall to a few hundredths would be suspect, as a change of unit.
        return value + 1 if 0 < value < 1 else value

    series = {name: [None if rng.random() < missing else reading() for _ in range(60)] for name in "ab"}
    start = START + timedelta(hours=first_hour)
    frame = pl.concat(observations(start=start, pm25=v).with_columns(station=pl.lit(s)) for s, v in series.items())
    definitions = {
        "us-2024": lambda values, n: nowcast(values[n::-1]),
        "th-2023": lambda values, n: mean(values[max(0, n - 23) : n + 1], 18),
        "in-2014": lambda values, n: mean(values[max(0, n - 23) : n + 1], 16),
        "cn-2012": lambda values, n: mean(values[max(0, n - 23) : n + 1], 20),
        "eu-2024": lambda values, n: values[n],
        "who-2021": lambda values, n: mean(
            [value for m, value in enumerate(values) if (m + first_hour) // 24 == (n + first_hour) // 24], 18
        ),
    }
    for name, definition in definitions.items():
        expected = [definition(values, n) for values in series.values() for n in range(60)]
        assert rated(name, frame)["aqi_concentration"].to_list() == pytest.approx(expected, abs=1e-6), name


@pytest.mark.parametrize(("name", "index"), [("cn-2026", 210), ("vn-2019", 182)])
def test_the_hourly_index_follows_a_spike(name, index):
    hours = observations(pm25=[20] * 22 + [160] * 2)
    assert aqi(hours, name, latest=True, now=START + timedelta(days=1))["aqi"].to_list() == [index]


def test_vietnam_divides_its_nowcast_only_above_the_lowest_weight():
    assert rated("vn-2019", observations(pm25=[20, None, 80]))["aqi_concentration"][-1] == 80 / 2 + 20 / 8
    assert rated("vn-2019", observations(pm25=[60, 80]))["aqi_concentration"][-1] == pytest.approx(125 / 1.75)


@pytest.mark.parametrize(("count", "index"), [(18, None), (19, None), (20, 50)])
def test_a_chinese_day_needs_20_hours(count, index):
    hours = observations(pm25=[34, 36] * (count // 2) + [35] * (count % 2))
    assert aqi(hours, "cn-2026", averaging="day")["aqi"].unique().to_list() == [index]


def test_daily_means_may_be_too_short_for_china(caplog):
    assert aqi(observations(timedelta(days=1), pm25=[35, 60]), "cn-2026")["aqi"].to_list() == [50, 100]
    aqi(observations(timedelta(days=1), pm25=[35.2, 60]), "th-2023")
    assert not caplog.text
    aqi(observations(timedelta(days=1), pm25=[35.2, 60]), "cn-2026")
    assert "a day needs 20 hours" in caplog.text


def test_malaysia_rates_pm25_alone_and_lists_its_classes():
    days = observations(timedelta(days=1), pm25=[12, 53], pm10=[20, 400])
    assert aqi(days, "my-api").select("aqi", "aqi_label").rows() == [(50, "Good"), (126, "Unhealthy")]
    assert aqi(standard="my-api", list=True)["aqi_top"].to_list() == [50, 100, 200, 300, None]


def test_people_see_that_thailands_top_is_open():
    observations(timedelta(days=1), pm25=[75, 150]).write_csv("days.csv")
    line = "pmtools aqi days.csv --standard th-2023"
    for seen in (at_terminal(line), sh(f"{line} --to markdown").stdout.decode()):
        assert "201+" in seen and "200+" not in seen
    assert table(line)["aqi"].to_list() == [200, 201]


def test_an_all_zero_window_is_good_and_an_empty_one_is_nothing():
    result = rated("us-2024", observations(pm25=[0, 0, 0, None, None]))
    assert result["aqi"].to_list() == [None, 0, 0, 0, None]
    assert result.select(pl.col("^aqi.*$")).row(-1) == (*[None] * 7, "us-2024")


def test_float_noise_does_not_move_a_day_down_a_class():
    tenths = np.random.default_rng(0).integers(250, 460, (200, 24))
    tenths[:, -1] += 355 * 24 - tenths.sum(axis=1)
    assert all(Fraction(int(day.sum()), 240) == Fraction(71, 2) for day in tenths)
    assert (np.cumsum(tenths / 10, axis=1)[:, -1] / 24 < 35.5).mean() > 0.1
    result = rated("us-2024", observations(pm25=tenths.ravel() / 10), averaging="day")
    assert result.select("aqi", "aqi_class").unique().rows() == [(101, 3)]


def test_the_worst_pollutant_decides():
    days = observations(timedelta(days=1), pm25=[20, 20, None, 100, 30, 80], pm10=[30, 100, 40, 170, 200, 900])
    assert rated("th-2023", days).select("aqi_pollutant", "aqi", "aqi_class").rows() == [
        ("pm25", 38, 2),
        ("pm10", 75, 3),
        ("pm10", 20, 1),
        ("pm25", 201, 5),
        ("pm10", 201, 5),
        ("pm10", 201, 5),
    ]
    classes_only = rated("eu-2024", observations(pm25=[6, 14], pm10=[44, 16]))
    assert classes_only.select("aqi_pollutant", "aqi").rows() == [("pm10", None), ("pm25", None)]


def test_latest_keeps_the_newest_row_with_a_class():
    alone = observations(pm25=[5, 6, None])
    both = pl.concat([alone.with_columns(station=pl.lit("a")), alone.head(1).with_columns(station=pl.lit("b"))])
    for frame, values in ((alone, [6]), (both, [6, 5])):
        assert aqi(frame, "eu-2024", latest=True)["pm25"].to_list() == values


def test_batches_give_the_same_table(monkeypatch):
    values = np.random.default_rng(0).gamma(3, 15, (3, 50))
    frame = pl.concat(observations(pm25=v).with_columns(station=pl.lit(s)) for s, v in zip("abc", values, strict=True))
    monkeypatch.setattr("pmtools.table.source.BATCH_ROWS", 50)
    batches = list(rate_observations(load_standard("th-2023"), Source(frame.lazy())))
    assert len(batches) == 3
    assert_frame_equal(pl.concat(batches), rated("th-2023", frame))


def test_a_step_that_the_standard_cannot_use_is_refused():
    with pytest.raises(DataError, match="--every 1h"):
        rated("us-2024", observations(timedelta(minutes=15), pm25=range(20)))
    with pytest.raises(DataError, match="single hours"):
        rated("eu-2024", observations(timedelta(days=1), pm25=[1, 2]))


def test_the_command():
    days = "time,station,pm25,note\n2024-01-01,เชียงใหม่,9.08,x\n2024-01-02,เชียงใหม่,,y\n"
    good, missing = json.loads(sh("pmtools aqi --standard us-2024 --to json", days).stdout)
    assert (good["note"], good["aqi"], good["aqi_label"], good["aqi_colour"]) == ("x", 50, "Good", "#00e400")
    assert missing["aqi_label"] is None
    assert "th-2023" in error("pmtools aqi", days, code=2)
    assert "--averaging hour" in sh("pmtools aqi --scale th-2023", "time,pm25\n2024-01-01T05:00,9\n").stderr
    assert b"2,Moderate,#ffff00,100,35.4,154.0" in sh("pmtools aqi --list --standard us-2024").stdout
