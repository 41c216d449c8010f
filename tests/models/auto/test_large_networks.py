"""What `auto` and `pretrained` do for speed on a large network changes no forecast."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pmtools
from pmtools.models.panels import gaps
from pmtools.spatial.nearest import distances_between
from pmtools.table.stations.geography import distance_km


@pytest.mark.parametrize("length", [2, 17, 49, 130])
def test_windows_and_carried_readings_of_a_wide_panel(length, monkeypatch):
    monkeypatch.setattr(gaps, "BLOCK_CELLS", 1000)
    rng = np.random.default_rng(length)
    values = rng.normal(size=(length, gaps.WIDE + 3)).astype(np.float32)
    values[rng.random(values.shape) < 0.5] = np.nan
    frame = pl.DataFrame(values, orient="row").fill_nan(None)
    means = frame.select(pl.all().rolling_mean(5, min_samples=1)).to_numpy()
    np.testing.assert_allclose(gaps.Windows(values).rolling_mean(5), means, atol=1e-5)
    carried = frame.select(pl.all().forward_fill(limit=2)).to_numpy()
    np.testing.assert_array_equal(gaps.last_reading(values, 2).value, carried)


def test_distances_between_all_pairs():
    places = np.random.default_rng(0).uniform([-90, -180], [90, 180], (50, 2))
    places[7] = np.nan
    expected = distance_km(places[:, None], places[None, :20])
    np.testing.assert_allclose(distances_between(places, places[:20]), expected, rtol=1e-9)


@pytest.mark.parametrize(
    "name", ["pretrained", Path(__file__).parents[2] / "saved/auto-guided.2.model"], ids=["pretrained", "auto"]
)
def test_threads_blocks_and_pieces_change_no_forecast(name, monkeypatch):
    rows = pmtools.sample(stations=7, days=8)
    model = pmtools.load(name)
    expected = pmtools.predict(model, rows)

    monkeypatch.setenv("PMTOOLS_THREADS", "3")
    for constant, value in {
        "forecasting.prediction.running.MAX_FORECASTS": 150 * expected["horizon"].n_unique(),
        "models.panels.threads.MIN_CELLS": 0,
        "models.panels.gaps.WIDE": 2,
        "models.panels.inputs.BLOCK_CELLS": 100,
        "models.panels.forecasts.forecast.BLOCK_FORECASTS": 600,
        "models.pretrained.inputs.neighbours.BLOCK_STATIONS": 3,
        "models.pretrained.inputs.station_regression.BLOCK_STATIONS": 3,
    }.items():
        monkeypatch.setattr(f"pmtools.{constant}", value)
    made = pmtools.predict(model, rows).sort("station", "issued", "horizon")
    assert_frame_equal(made, expected, abs_tol=0.002)


@pytest.mark.parametrize("horizon", [25, 27, 70])
def test_leaving_out_the_further_outputs_changes_no_forecast(horizon):
    rows = pmtools.sample(stations=2, days=4)
    model = pmtools.load("pretrained")
    alone, among_all = (
        pmtools.predict(model, rows, pmtools.Wanted(horizon=horizons)).filter(horizon=horizon)["forecast"]
        for horizons in (str(horizon), f"{horizon},72")
    )
    np.testing.assert_allclose(alone, among_all, atol=0.002)
