"""Models that an earlier version saved still open, and forecast what they did then."""

from pathlib import Path

import polars as pl
import pytest
from contract_cases import guidance_of
from polars.testing import assert_frame_equal

from pmtools.forecasting.model_file.container import load
from pmtools.forecasting.targets.bundle import by_target
from pmtools.forecasting.targets.prediction import predict
from pmtools.forecasting.trained import FORMAT
from pmtools.forecasting.wanted import Wanted
from pmtools.models.registry import MODELS
from pmtools.report.model_card import card_text
from pmtools.table.time.steps import DAY

HERE = Path(__file__).parent


def test_every_documented_model_has_a_saved_file():
    page = (HERE.parents[1] / "docs/models.md").read_text(encoding="utf-8")
    documented = {name for name in MODELS if f"`{name}`" in page}
    assert len(documented) >= 20
    assert {load(path).name for path in HERE.glob(f"*.{FORMAT}.model")} >= documented


def with_todays_intervals(as_saved, intervals):
    """`auto`'s distribution is now placed at its mean and follows recent errors. Its `forecast` stays as it was."""
    assert "forecast" not in intervals.columns
    for end in ("q10", "q90"):
        assert ((intervals[end] - as_saved[end]).abs() < 0.5 * (as_saved["q90"] - as_saved["q10"])).all()
    return as_saved.with_columns(intervals)


@pytest.mark.parametrize("path", sorted(HERE.glob("*.model")), ids=lambda path: path.stem)
def test_a_saved_model_forecasts_as_it_did(path):
    saved = load(path)
    model, *_ = by_target(saved).values()
    rows = pl.read_parquet(HERE / f"synthetic-{'daily' if model.task.step == DAY else 'hourly'}.parquet")
    issued = pl.read_csv(path.with_suffix(".csv"), try_parse_dates=True)["issued"].max()
    guidance = guidance_of(rows, model.needs.guidance) if model.needs.guidance else None
    made = predict(saved, rows, Wanted(issued), guidance=guidance)
    expected = pl.read_csv(path.with_suffix(".csv"), schema_overrides=made.schema)
    intervals = path.with_name(f"{path.name.partition('.')[0]}.intervals.csv")
    if intervals.exists():
        expected = with_todays_intervals(expected, pl.read_csv(intervals, schema_overrides=made.schema))
    assert_frame_equal(made.select(expected.columns), expected, rel_tol=1e-4, abs_tol=2e-3)
    assert model.name in card_text(saved)
