"""The script that makes the weights, at a sliver of its usual effort."""

import sys
from dataclasses import replace
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pytest
from commands import error, sh

import pmtools
from pmtools import Request
from pmtools.forecasting.model_file.container import from_bytes, to_bytes
from pmtools.models.pretrained.weights import weights_to_bytes
from tools.pretraining.__main__ import main
from tools.pretraining.fitting import RECIPES, draw_examples, fit_weights
from tools.pretraining.sources import Listing, read_source

ROWS = pmtools.sample(3, 60, datetime(2022, 1, 1))


def test_weights_from_any_table_forecast_and_stay_in_the_saved_model(monkeypatch):
    ROWS.write_parquet("town.parquet")
    monkeypatch.setattr(sys, "argv", ["pretraining", "town.parquet", "-o", "own.zip", "--effort", "0.08"])
    main()
    other = pmtools.split(pmtools.sample(3, 30, seed=5))
    model = pmtools.train("pretrained", other, Request(horizon="6"), {"weights": "own.zip"})
    saved = to_bytes(model)
    Path("own.zip").unlink()
    assert pmtools.evaluate(pmtools.predict(from_bytes(saved), other))["skill"].item() > 0
    assert [row["data"] for row in pmtools.card(model)["details"]["pretrained on"]] == ["town"]


def test_no_row_from_the_cut_on_is_learnt_from():
    def weights_of(rows):
        rows.write_parquet("town.parquet")
        source = read_source(Listing("town", Path("town.parquet"), cut=date(2022, 2, 10)))
        recipe = RECIPES[0].scaled(0.002)
        recipe = replace(recipe, effort=replace(recipe.effort, members=1))
        return weights_to_bytes([fit_weights(draw_examples([source], recipe, seed=0), recipe, seed=0)])

    def tripled_from(day):
        return ROWS.with_columns(pl.when(pl.col("time") >= day).then(pl.col("pm25") * 3).otherwise("pm25"))

    assert weights_of(tripled_from(date(2022, 2, 10))) == weights_of(ROWS) != weights_of(tripled_from(date(2022, 2, 1)))


@pytest.mark.parametrize(("name", "message"), [("none.zip", "no file of weights"), ("m.model", "not a file of pretr")])
def test_other_files_are_not_taken_for_weights(name, message):
    ROWS.write_parquet("obs.parquet")
    sh("pmtools train persistence obs.parquet -o m.model")
    assert message in error(f"pmtools train pretrained --set weights={name} obs.parquet -o new.model")
