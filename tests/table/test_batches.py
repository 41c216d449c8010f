"""A large table is worked through in batches, with the result that it would have had in memory."""

import sys
from pathlib import Path

import polars as pl
import pytest
from commands import sh
from contract_cases import fit_case
from polars.testing import assert_frame_equal

from pmtools.forecasting.model_file.container import save
from pmtools.ingest.synthetic import sample
from pmtools.table.files.ahead import read_ahead
from pmtools.table.split import split

# The same program, with limits so low that a small table counts as large.
BATCHED = f"""{sys.executable} -c '
import pmtools.table.source as source
source.BATCH_ROWS = 1000
import pmtools.table.files.read as read
read.LARGE_CSV_BYTES = 1000
from pmtools.cli.main import main
main()'"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("large"), split(sample(5, 30), 0.5)
    rows.reverse().write_parquet(folder / "obs.parquet")
    rows.write_csv(folder / "obs.csv")
    for name in ("auto", "nft-mep"):
        save(fit_case(name, rows), folder / f"{name}.model")
    return folder


@pytest.mark.parametrize(
    "line",
    [
        "split {}/obs.csv",
        "lagfeat --lags 1,24 --rolling 6 --neighbours synthetic-04 {}/obs.parquet",
        "fuzzify --scale 30,50 {}/obs.parquet",
        "predict {0}/nft-mep.model {0}/obs.csv",
        "predict {0}/auto.model {0}/obs.parquet",
        "predict {0}/auto.model {0}/obs.parquet --issued 2022-01-20",
        "train persistence {0}/obs.parquet | pmtools predict - {0}/obs.parquet",
    ],
)
def test_batches_give_the_same_table(folder, line):
    sh(f"pmtools {line.format(folder)} -o whole.parquet")
    sh(f"{BATCHED} {line.format(folder)} -o parts.parquet")
    whole, parts = (pl.read_parquet(Path(f"{name}.parquet")) for name in ("whole", "parts"))
    keys = [name for name in ("station", "time", "horizon") if name in whole.columns]
    assert_frame_equal(parts.sort(keys), whole.sort(keys), abs_tol=2e-3)


def test_scores_of_a_stream_equal_those_in_memory(folder):
    sh(f"pmtools predict {folder}/auto.model {folder}/obs.parquet -o f.csv")
    whole, parts = (sh(f"{program} evaluate f.csv --exceed 50").stdout for program in ("pmtools", BATCHED))
    assert_frame_equal(pl.read_csv(parts), pl.read_csv(whole), rel_tol=1e-9)


def test_a_large_table_may_store_its_text_as_categories(folder):
    sh(f"pmtools predict {folder}/auto.model {folder}/obs.parquet -o f.parquet")
    forecasts = pl.read_parquet("f.parquet")
    forecasts.with_columns(pl.col("model", "target", "split").cast(pl.Categorical)).write_parquet("categories.parquet")
    whole = sh("pmtools evaluate f.parquet --to csv").stdout
    parts = sh(f"{BATCHED} evaluate categories.parquet --to csv").stdout
    assert_frame_equal(pl.read_csv(parts), pl.read_csv(whole), rel_tol=1e-9)


@pytest.mark.parametrize("threads", ["1", "2"])
def test_a_batch_that_is_read_ahead_fails_in_its_turn(threads, monkeypatch):
    monkeypatch.setenv("PMTOOLS_THREADS", threads)
    batches = read_ahead(6 // divisor for divisor in (3, 2, 0))
    assert [next(batches), next(batches)] == [2, 3]
    with pytest.raises(ZeroDivisionError):
        next(batches)
