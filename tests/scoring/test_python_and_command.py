"""`evaluate` and `aqi` give the same tables and the same refusals from Python as from the command line."""

from datetime import datetime

import polars as pl
import pytest
from commands import error, table
from polars.testing import assert_frame_equal

from pmtools.errors import DataError, PmtoolsError, UsageError
from pmtools.features.request import Request
from pmtools.forecasting.targets.prediction import predict
from pmtools.ingest.synthetic import sample
from pmtools.scoring.evaluation import evaluate
from pmtools.scoring.index.aqi import aqi
from pmtools.scoring.requirements import UnmetRequirements
from pmtools.studies.training.command import train
from pmtools.table.source import Source
from pmtools.table.split import split

OBSERVATIONS = split(sample(2, 12, datetime(2024, 1, 1)))
FORECASTS = predict(train("climatology", OBSERVATIONS, Request(horizon="1,2", scale="th-2023")), OBSERVATIONS)


@pytest.fixture(autouse=True)
def _files(_in_scratch_folder):
    OBSERVATIONS.write_parquet("obs.parquet")
    FORECASTS.write_parquet("forecasts.parquet")


@pytest.mark.parametrize(
    ("line", "call"),
    [
        (
            "evaluate forecasts.parquet --by station --pool --exceed 40 --split all --per-class",
            lambda: evaluate(FORECASTS, ["station"], True, 40, split="all", per_class=True),
        ),
        ("evaluate forecasts.parquet --confusion --by hour", lambda: evaluate(FORECASTS, "hour", confusion=True)),
        (
            "evaluate forecasts.parquet --observations obs.parquet --target pm10 --metrics mae --require 'rmse>0'",
            lambda: evaluate(FORECASTS, observations=OBSERVATIONS, target="pm10", metrics=["mae"], require="rmse>0"),
        ),
        ("aqi obs.parquet --standard us-2024", lambda: aqi(OBSERVATIONS, "us-2024")),
        (
            "aqi obs.parquet --standard us-2024 --averaging day --latest",
            lambda: aqi(OBSERVATIONS, standard="us-2024", averaging="day", latest=True),
        ),
        ("aqi forecasts.parquet --observations obs.parquet", lambda: aqi(FORECASTS, observations=OBSERVATIONS)),
        ("aqi --list", lambda: aqi(list=True)),
        ("aqi --list --standard th-2023", lambda: aqi(standard="th-2023", list=True)),
    ],
)
def test_the_same_table(line, call):
    assert_frame_equal(call(), table(f"pmtools {line} --to parquet"))


@pytest.mark.parametrize(
    ("line", "call"),
    [
        ("evaluate forecasts.parquet --target pm10", lambda: evaluate(FORECASTS, target="pm10")),
        ("evaluate forecasts.parquet --require skill", lambda: evaluate(FORECASTS, require=["skill"])),
        ("evaluate forecasts.parquet --metrics rsme", lambda: evaluate(FORECASTS, metrics=["rsme"])),
        ("evaluate forecasts.parquet --split train", lambda: evaluate(FORECASTS, split="train")),
        ("evaluate forecasts.parquet forecasts.parquet", lambda: evaluate(pl.concat([FORECASTS, FORECASTS]))),
        ("evaluate obs.parquet", lambda: evaluate(OBSERVATIONS)),
        ("aqi obs.parquet", lambda: aqi(OBSERVATIONS)),
        ("aqi obs.parquet --standard us-2042", lambda: aqi(OBSERVATIONS, "us-2042")),
        ("aqi obs.parquet --observations obs.parquet", lambda: aqi(OBSERVATIONS, observations=OBSERVATIONS)),
        ("aqi forecasts.parquet --latest", lambda: aqi(FORECASTS, latest=True)),
    ],
)
def test_the_same_refusal(line, call):
    with pytest.raises((DataError, UsageError)) as refusal:
        call()
    assert error(f"pmtools {line}", code=refusal.value.exit_code) == f"pmtools: {refusal.value}\n"


def test_an_unmet_requirement_still_gives_the_scores():
    with pytest.raises(UnmetRequirements) as unmet:
        evaluate(FORECASTS, metrics=["mae"], require=["rmse<0"])
    assert isinstance(unmet.value, PmtoolsError)
    message = error("pmtools evaluate forecasts.parquet --metrics mae --require 'rmse<0' -o scores.parquet", code=3)
    assert message == f"pmtools: {unmet.value}\n"
    assert_frame_equal(unmet.value.scores, pl.read_parquet("scores.parquet"))


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: evaluate(FORECASTS, split="tests"), "test, train, all"),
        (lambda: evaluate("forecasts.parquet"), "polars DataFrame"),
        (lambda: aqi(OBSERVATIONS, "us-2024", averaging="daily"), "running, day, nowcast, hour"),
        (lambda: aqi(standard="us-2024"), "no table"),
    ],
)
def test_python_refuses_what_the_command_line_cannot_spell(call, cause):
    with pytest.raises(UsageError, match=cause):
        call()


@pytest.mark.parametrize("is_streamed", [False, True])
def test_each_metric_alone_is_as_among_all_the_others(is_streamed):
    forecasts = Source(FORECASTS.lazy() if is_streamed else FORECASTS, "parquet")
    every_score = evaluate(forecasts, exceed=30)
    for name in every_score.columns:
        alone = evaluate(forecasts, exceed=30, metrics=[name])
        assert name in alone.columns
        assert_frame_equal(alone, every_score.select(alone.columns))
    assert evaluate(forecasts, metrics=["skill"]).columns == ["model", "split", "horizon", "n", "skill", "baseline"]
