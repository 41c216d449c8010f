from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from commands import error, table
from contract_cases import CASES, fit_case, network
from pipes import at_terminal
from polars.testing import assert_frame_equal

from pmtools.errors import DataError
from pmtools.features.derive import derive
from pmtools.features.request import Request
from pmtools.forecasting.explain.command import explain
from pmtools.forecasting.model_file.container import to_bytes
from pmtools.forecasting.targets.prediction import predict
from pmtools.forecasting.wanted import LATEST, Wanted
from pmtools.models.baselines import Persistence
from pmtools.models.protocol import Prediction
from pmtools.report.explanation import drivers_text, reliance_text, with_names
from pmtools.studies.training.command import train
from pmtools.table.grid import Table
from pmtools.table.source import Source

HOURS = 24 * 60


@cache
def planted():
    """The next hour's PM2.5 is 100 - 8 ws + 2 temp; humidity is noise. Station b repeats a, an hour later."""
    rng = np.random.default_rng(0)
    ws, temp, rh = (rng.normal(centre, 1, HOURS) for centre in (5, 20, 60))
    times = [datetime(2024, 1, 1) + timedelta(hours=n) for n in range(HOURS)]
    pm25 = np.roll(100 - 8 * ws + 2 * temp + rng.normal(0, 0.05, HOURS), 1)
    first = pl.DataFrame({"time": times, "station": "a", "pm25": pm25, "ws": ws, "temp": temp, "rh": rh})
    noise = (pl.col(name).shuffle(1) for name in ("ws", "temp", "rh"))
    return pl.concat([first, first.with_columns(pl.col("pm25").shift(), *noise, station=pl.lit("b"))])


@cache
def linear():
    return train("mlr", planted().filter(station="a"), Request(features=("ws", "temp", "rh")))


def test_reliance_finds_the_planted_inputs():
    result = explain(linear(), Source(planted()), station="a")
    assert result["variable"].to_list() == ["ws", "temp", "rh"]
    # Two independent standard normal values lie 2/√π apart on average.
    assert result["effect"].to_list() == pytest.approx(np.array([8, 2, 0]) * 2 / np.sqrt(np.pi), rel=0.08, abs=0.02)
    assert result["error_increase"][1] > 1000 and abs(result["error_increase"][2]) < 1


def test_a_linear_model_s_drivers_are_its_terms():
    result = explain(linear(), Source(planted()), LATEST, "a")
    month = planted().filter(pl.col("time").dt.hour() == 23, station="a").tail(31)
    for name, slope in (("ws", -8), ("temp", 2)):
        row = result.row(by_predicate=pl.col("variable") == name, named=True)
        assert (row["value"], row["usual"]) == pytest.approx((month[name][-1], month[name].median()), abs=1e-3)
        assert row["day_before"] == pytest.approx(month[name][-2], abs=1e-3)
        assert row["effect"] == pytest.approx(slope * (row["value"] - row["usual"]), abs=0.02)


def test_lags_count_with_their_source_even_when_the_table_holds_them():
    trained = train("mlr", planted().filter(station="a"), Request(horizon="0", features=("ws:lag1h", "temp:lag1h")))
    lagged = derive(Table.of(planted()), ["ws:lag1h", "temp:lag1h"]).rows()
    result = explain(trained, Source(lagged), station="a")
    assert result["variable"].to_list() == ["ws", "temp"]
    assert_frame_equal(result, explain(trained, Source(planted()), station="a"))


class Echo(Persistence):
    """Forecasts the other station's value, reading the network as `auto` does."""

    def needs(self, state):
        return replace(super().needs(state), every_station=True)

    def predict(self, state, table, rows):
        others = table.frame.select(pl.col("pm25").sum().over("time") - pl.col("pm25")).to_numpy()
        return Prediction({}, np.nan_to_num(others[rows]))


def test_other_stations_are_told_from_the_station_itself(monkeypatch):
    frame = planted().select("time", "station", "pm25")
    named = train("mlr", frame, Request(features=("pm25", "pm25:at_a")), per_station=True)
    assert not named.needs.every_station
    monkeypatch.setattr("pmtools.forecasting.trained.model_class", lambda _: Echo)
    for trained, station in ((named, "b"), (train("persistence", frame), None)):
        for result in (explain(trained, frame, None, station), explain(trained, frame, LATEST, station)):
            assert with_names(trained, result)["name"].to_list() == ["PM2.5 at other stations", "PM2.5 at this station"]
            assert abs(result["effect"][0]) > 1 and result["effect"][1] == 0


def test_nothing_later_changes_what_drove_a_forecast():
    then = datetime(2024, 2, 10, 7)
    assert_frame_equal(
        explain(linear(), Source(planted()), then),
        explain(linear(), Source(planted().filter(pl.col("time") <= then)), then),
    )


@pytest.mark.parametrize("name", CASES)
def test_every_model_is_explained(name):
    observations = network(CASES[name].daily_data)
    trained, source = fit_case(name, observations), Source(observations)
    result = with_names(trained, explain(trained, source, LATEST))
    first = result.row(0, named=True)
    made = predict(trained, observations, Wanted(LATEST)).filter(station=first["station"], horizon=first["horizon"])
    expected = 100 * made[f"p{first['class']}"][0] if trained.is_classifier else made["forecast"][0]
    assert first["forecast"] == pytest.approx(expected, abs=0.005)
    assert first["usual_forecast"] + result["effect"].sum() == pytest.approx(expected, abs=0.02)
    assert first["station"] in drivers_text(trained, result)
    relied = with_names(trained, explain(trained, source))
    assert relied["share"].sum() == pytest.approx(100, abs=0.1)
    assert relied["name"][0] in reliance_text(trained, relied)


def test_station_takes_several_names_as_in_other_commands():
    rows = pl.concat([planted(), planted().filter(station="a").with_columns(ws=0.5, station=pl.lit("calm"))])
    made = predict(linear(), rows, Wanted(LATEST)).sort("forecast", descending=True)
    highest, second, third = made["station"]
    assert explain(linear(), rows, LATEST, station=f"{third},{second}")["station"][0] == second
    assert explain(linear(), rows, LATEST, station=f"{third},{highest}")["station"][0] == highest
    with pytest.raises(DataError, match="no station 'z'"):
        explain(linear(), rows, LATEST, station="a,z")


def test_the_command():
    Path("m.model").write_bytes(to_bytes(linear()))
    planted().write_parquet("obs.parquet")
    assert table("pmtools explain m.model obs.parquet")["name"][0] == "Wind speed"
    screen = at_terminal("pmtools explain m.model obs.parquet --latest --station a")
    assert "The forecast of PM2.5 at a" in screen and "Wind speed" in screen and "m/s" in screen
    assert "3 days" in error("pmtools explain m.model --latest", planted().head(30).write_csv())
    assert "no horizon 5" in error("pmtools explain m.model obs.parquet --horizon 5", code=2)
