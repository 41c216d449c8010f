"""`compare` gives the same results and refusals from Python as from the shell."""

from pathlib import Path

import polars as pl
import pytest
from commands import error, table
from contract_cases import network
from polars.testing import assert_frame_equal

from pmtools import Plan, PmtoolsError, Request, UsageError, compare

pytestmark = pytest.mark.usefixtures("in_one_process")
DAILY = network(True)


@pytest.fixture(autouse=True)
def _observations_file(_in_scratch_folder):
    DAILY.write_parquet("obs.parquet")


def test_the_same_leaderboard_forecasts_and_winner():
    expected = table(
        "pmtools compare mlr anfis obs.parquet --horizon 0 --folds 2 --test 40% --select pearson --keep 2 "
        "--set epochs=2 --no-times --save shell.model --forecasts shell.parquet --to parquet"
    )
    plan = Plan(folds=2, test=0.4, select="pearson", keep=2)
    outputs = {"save": "python.model", "forecasts": "python.parquet"}
    found = compare(
        ["mlr", "anfis"], DAILY, Request(horizon="0"), plan, settings={"epochs": 2}, no_times=True, **outputs
    )
    assert_frame_equal(found, expected, check_exact=True)
    assert_frame_equal(pl.read_parquet("python.parquet"), pl.read_parquet("shell.parquet"))
    assert Path("python.model").read_bytes() == Path("shell.model").read_bytes()


def test_one_model_needs_no_list():
    assert "mlr" in compare("mlr", DAILY, save="best.model")["model"]
    assert "best.model" in compare(Path("best.model"), DAILY)["model"]


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("", lambda: compare([], DAILY)),
        ("xgbb", lambda: compare(["xgbb"], DAILY)),
        ("mlr --set tres=3", lambda: compare(["mlr"], DAILY, settings={"tres": 3})),
        ("mlr --device cuda", lambda: compare(["mlr"], DAILY, device="cuda")),
        ("mlr --test 20", lambda: Plan(test=20)),
        ("mlr --test 0", lambda: Plan(test=0)),
        ("mlr --test 20%", lambda: compare(["mlr"], DAILY, plan=Plan(test="20%"))),
        ("mlr --folds 2 --repeats 2", lambda: Plan(folds=2, repeats=2)),
        ("mlr --save a --forecasts a", lambda: compare(["mlr"], DAILY, save="a", forecasts="a")),
        ("mlr --save gone/a", lambda: compare(["mlr"], DAILY, save="gone/a")),
    ],
)
def test_the_same_refusal(words, call):
    with pytest.raises(PmtoolsError) as refusal:
        call()
    assert error(f"pmtools compare {words} obs.parquet", code=refusal.value.exit_code) == f"pmtools: {refusal.value}\n"


@pytest.mark.parametrize(
    ("flag", "value"),
    [
        ("folds", 1),
        ("folds", 2.5),
        ("repeats", 1001),
        ("random", "days"),
        ("select", "lasso"),
        ("scenarios", "rough"),
        ("keep", 0),
        ("search", -1),
        ("seed", 2**31),
    ],
)
def test_the_same_ranges_and_choices(flag, value):
    assert f"--{flag}" in error(f"pmtools compare mlr --{flag} {value} obs.parquet", code=2)
    with pytest.raises(UsageError, match=f"--{flag} takes"):
        Plan(**{flag: value})
