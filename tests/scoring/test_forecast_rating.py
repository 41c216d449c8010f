from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from commands import sh, table
from polars.testing import assert_frame_equal

from pmtools.errors import DataError, UsageError
from pmtools.scoring.index.forecast_rating import lacks_past, rate_forecasts
from pmtools.scoring.published import targets_of
from pmtools.standards.index import load_standard
from pmtools.standards.rating import rate_observations
from pmtools.table.source import Source

START, HOUR = datetime(2024, 1, 1), timedelta(hours=1)
RNG = np.random.default_rng(0)
ARCHIVE = pl.DataFrame(
    [(START + n * HOUR, station, RNG.gamma(3, 12)) for station in "ab" for n in range(120) if n % 11],
    ["time", "station", "pm25"],
    orient="row",
)


def forecasts(issues=(30, 31, 53), horizons=range(1, 41), stations="ab"):
    rows = [
        (station, START + n * HOUR, h, START + (n + h) * HOUR, 3.0 * h + n)
        for station in stations
        for n in issues
        for h in horizons
    ]
    return pl.DataFrame(rows, ["station", "issued", "horizon", "time", "forecast"], orient="row")


def rated(frame, name="th-2023", observations=None, target=None, **changes):
    standard, source = replace(load_standard(name), **changes), Source(frame)
    archive = None if observations is None else Source(observations)
    return pl.concat(rate_forecasts(standard, source, targets_of(source, target), archive))


@pytest.mark.parametrize("averaging", ["running", "day", "nowcast", "hour"])
def test_each_issue_is_rated_as_if_it_had_been_observed(averaging, monkeypatch):
    monkeypatch.setattr("pmtools.scoring.index.forecast_means.MAX_CELLS", 200)
    shuffled = forecasts(stations="abc").sample(fraction=1, shuffle=True, seed=1)
    result = rated(shuffled, "us-2024", ARCHIVE, averaging=averaging)
    assert_frame_equal(result.select(shuffled.columns), shuffled)
    for (issued,), rows in result.sort("station", "time").group_by("issued"):
        known = ARCHIVE.filter(pl.col("time") <= issued)
        joined = pl.concat([known, rows.select("time", "station", pm25="forecast")])
        expected = pl.concat(rate_observations(replace(load_standard("us-2024"), averaging=averaging), Source(joined)))
        columns = pl.col("^aqi.*$")
        assert_frame_equal(rows.select(columns), expected.filter(pl.col("time") > issued).select(columns))


def test_a_back_test_brings_its_own_observations():
    made = forecasts(range(60), [1, 2]).join(ARCHIVE.rename({"pm25": "observed"}), on=["station", "time"], how="left")
    assert rated(made)["aqi"].count() > 100
    assert not lacks_past(load_standard("th-2023"), Source(made), targets_of(Source(made), None))
    assert_frame_equal(rated(made), rated(made, observations=ARCHIVE))


def test_daily_forecasts_stand_as_they_are_and_the_worst_pollutant_decides():
    one = forecasts([23], [1], "a")
    both = pl.concat(
        one.with_columns(target=pl.lit(target), forecast=value)
        for target, value in (("pm25:daily", 20.0), ("pm10:daily", 100.0))
    )
    assert rated(both.head(1)).select("aqi", "aqi_pollutant").rows() == [(38, "pm25")]
    assert rated(both).select("aqi", "aqi_pollutant").rows() == [(75, "pm10")] * 2


def test_a_table_by_others_needs_only_time_and_forecast():
    days = pl.DataFrame({"time": [START, START + 24 * HOUR], "forecast": [40.0, 100.0]})
    assert rated(days, target="pm10")["aqi"].to_list() == [20, 75]
    hours = forecasts([0], stations="a").select("time", "forecast")
    assert rated(hours)["aqi_concentration"][-1] == hours["forecast"][-24:].mean()


def test_hourly_classes_are_not_passed_off_as_official():
    classes = forecasts([0], [1]).drop("forecast").with_columns(pl.lit(2).alias("class"))
    with pytest.raises(UsageError, match="--averaging hour"):
        rated(classes, target="pm25:class_th-2023")
    with pytest.raises(UsageError, match="not us-2024"):
        rated(classes, "us-2024", target="pm25:class_th-2023")
    assert rated(classes, target="pm25:class_th-2023", averaging="hour")["aqi_label"].to_list() == ["Good"] * 2


def test_a_wrong_date_is_named():
    with pytest.raises(DataError, match="wrong date"):
        rated(forecasts([30], [1, -1]))


def test_the_command_takes_the_standard_from_the_target():
    ARCHIVE.write_parquet("archive.parquet")
    made = forecasts([30], [1], "a").with_columns(target=pl.lit("pm25:class_th-2023"))
    result = table("pmtools aqi --observations archive.parquet", made.write_csv())
    assert "add --observations" in sh("pmtools aqi --standard us-2024", forecasts([30]).write_csv()).stderr
    past = ARCHIVE.filter(pl.col("time").is_between(START + 8 * HOUR, START + 30 * HOUR), station="a")["pm25"]
    assert result["aqi_concentration"][0] == pytest.approx(np.mean([*past, 33]))
