"""A saved `auto` finds its inputs by name, also if it is of format 1, which stored none."""

import json
import zipfile
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pmtools.errors import DataError
from pmtools.features.request import Request, resolve
from pmtools.forecasting.model_file import format1_auto
from pmtools.forecasting.model_file.container import from_bytes, load, to_bytes
from pmtools.forecasting.targets.prediction import predict
from pmtools.ingest.synthetic import sample
from pmtools.models.auto.inputs import calendar, catalogue
from pmtools.models.auto.inputs.known_ahead import known_ahead_inputs
from pmtools.models.auto.inputs.view import View, batches_of
from pmtools.models.auto.layout import learn_layout
from pmtools.models.panels.inputs import Input
from pmtools.studies.training.command import train
from pmtools.table.grid import Table
from pmtools.table.time.steps import DAY, HOUR

SAVED = Path(__file__).parents[2] / "saved"
FORMAT_1_FILES = sorted(SAVED.glob("auto*.1.model"))
MAKERS = list(catalogue.INPUT_MAKERS)


def forecasts(model):
    name = "synthetic-daily.parquet" if model.task.step == DAY else "synthetic-hourly.parquet"
    return predict(model, pl.read_parquet(SAVED / name))


def forecasts_with(makers, model, monkeypatch):
    monkeypatch.setattr(catalogue, "INPUT_MAKERS", makers)
    return forecasts(model)


def backwards(view):
    return reversed([each for maker in MAKERS for each in maker(view)])


@pytest.fixture(scope="module")
def new_model():
    rows = pl.read_parquet(SAVED / "synthetic-hourly.parquet")
    return from_bytes(to_bytes(train("auto", rows, Request(horizon="1,3"), {"effort": "quick"})))


def test_the_order_of_the_code_does_not_matter_to_a_new_model(new_model, monkeypatch):
    expected = forecasts(new_model)
    for makers in (MAKERS[::-1], [backwards]):
        assert_frame_equal(forecasts_with(makers, new_model, monkeypatch), expected, check_exact=True)


@pytest.mark.parametrize("path", FORMAT_1_FILES, ids=lambda path: path.stem)
def test_the_order_of_the_code_does_not_matter_to_format_1(path, monkeypatch):
    model = load(path)
    expected = forecasts(model)
    assert_frame_equal(forecasts_with(MAKERS[::-1], model, monkeypatch), expected, check_exact=True)


def test_an_input_that_the_model_does_not_know_is_ignored(new_model, monkeypatch):
    def later_addition(view):
        yield Input("added later", "new group", np.ones(len(view.cells)))

    expected = forecasts(new_model)
    assert_frame_equal(forecasts_with([later_addition, *MAKERS], new_model, monkeypatch), expected, check_exact=True)


def test_an_input_that_the_code_cannot_make_is_named(new_model, monkeypatch):
    fewer = [maker for maker in MAKERS if maker is not calendar.time_of_day_inputs]
    with pytest.raises(DataError, match=r"cannot make \(clock sin 1, .*train it again"):
        forecasts_with(fewer, new_model, monkeypatch)


def test_two_inputs_cannot_share_a_name(new_model, monkeypatch):
    with pytest.raises(ValueError, match="named 'clock sin 1'"):
        forecasts_with([*MAKERS, calendar.time_of_day_inputs], new_model, monkeypatch)


@pytest.mark.parametrize("path", FORMAT_1_FILES, ids=lambda path: path.stem)
def test_format_1_gets_one_name_for_each_stored_input(path):
    with zipfile.ZipFile(path) as archive:
        (stored,) = json.loads(archive.read("model.json"))["fits"].values()
    _, (stored_width, _), _ = stored["members"][0]["w0"]["$array"]
    (state,) = load(path).fits.values()
    assert len(state.input_names) == len(set(state.input_names)) == stored_width


def synthetic_table(stations, step):
    """Hourly rows with their times stretched to another step, and with the columns that `sample` lacks."""
    rows = sample(stations, 20)
    start = rows["time"].min()
    hours = (pl.col("time") - start).dt.total_hours()
    rows = rows.with_columns(
        time=start + hours * pl.lit(step),
        station=pl.col("station").str.slice(-2).cast(int).cast(str),
        dewp=pl.col("temp") - pl.col("rh") / 10,
        pres=1000 + pl.col("temp"),
    )
    return Table(rows.sort("station", "time"), step)


# Each count is that of the release that wrote format 1.
@pytest.mark.parametrize(
    ("stations", "step", "flags", "count"),
    [
        (1, HOUR, {"horizon": "1"}, 119),
        (13, HOUR, {"horizon": "1"}, 228),
        (3, timedelta(minutes=15), {"horizon": "8", "future": ["temp"]}, 204),
        (3, 3 * HOUR, {"horizon": "0..2", "daily": True, "future": ["weather"]}, 255),
        (3, DAY, {"horizon": "60", "future": ["dewp"]}, 214),
        (3, HOUR, {"horizon": "0", "target": "no2"}, 167),
        (3, HOUR, {"horizon": "1", "features": ["pm25:lag3h", "wd", "wd:lag1h", "time:hour:sin"]}, 114),
        # Format 1 gave one key to `no2:at_1` at 13 steps and `no2:at_11` at 3.
        (11, HOUR, {"horizon": "24", "future": ["no2:at_1", "no2:at_11"]}, 251),
    ],
)
def test_the_code_still_makes_every_input_of_format_1(stations, step, flags, count):
    table = synthetic_table(stations, step)
    task = resolve(Request(**flags), table.columns, step)
    layout = learn_layout(table, task)
    stored_layout = asdict(layout) | {"means": {name: each.mean for name, each in layout.covariates.items()}}
    names = format1_auto.input_names(stored_layout, task)
    assert len(set(names)) == count

    (batch,) = batches_of(table, np.array([100]), layout, task, pretrained=None)
    view = View(batch.panel, batch.cells, layout, task, batch.panel.column(task.target))
    assert set(names) <= {each.name for each in (*catalogue.make_inputs(view), *known_ahead_inputs(view))}
