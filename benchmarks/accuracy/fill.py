"""`pmtools fill` on AQI-36, and beside linear interpolation and scikit-learn's IterativeImputer on other networks.

    python -m benchmarks.accuracy.fill FOLDER [--networks aqi36 poland] [--past-only] [--validate]

FOLDER holds aqi36.parquet and the tables of tools/pretraining/sources.toml. On those, PM2.5 is hidden in the year after
the cut, as by `fill --check`. Both methods learn from the rest of that year. The imputer has a column for each
station's PM2.5, and for the same other variables that `fill` reads.
"""

import argparse
import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer

from benchmarks.accuracy.cuts import YEAR, networks
from benchmarks.timing import run
from pmtools.forecasting.fill.check import scores_by_gap, with_hidden
from pmtools.forecasting.fill.variables import Variables, estimates_of
from pmtools.models.filler.record import Record
from pmtools.table.inputs import as_source

TEST_MONTHS = (3, 6, 9, 12)
VALIDATION_MONTHS = (1, 5, 8)
TIME = pl.col("time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--networks", nargs="*", help="default: all")
    parser.add_argument("--past-only", action="store_true")
    parser.add_argument("--validate", action="store_true", help="score other months, for tuning")
    arguments = parser.parse_args()
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    pl.Config(tbl_cols=-1, tbl_width_chars=160, tbl_hide_dataframe_shape=True, tbl_hide_column_data_types=True)

    if not arguments.networks or "aqi36" in arguments.networks:
        aqi36(arguments.folder, arguments.validate, arguments.past_only)
    for name, rows, cut in networks(arguments.folder, arguments.networks, arguments.validate):
        rows = rows.filter(TIME.is_between(cut, cut + YEAR))
        print(name, beside_peers(rows, not arguments.past_only), sep="\n", flush=True)


def aqi36(folder: Path, validate: bool, past_only: bool) -> None:
    rows = pl.read_parquet(folder / "aqi36.parquet")
    month = TIME.dt.month()
    is_scored = pl.col("eval_mask") & month.is_in(VALIDATION_MONTHS if validate else TEST_MONTHS)
    is_test = month.is_in(TEST_MONTHS + VALIDATION_MONTHS if validate else TEST_MONTHS)
    shown = rows.with_columns(
        pm25=pl.when(~pl.col("eval_mask")).then("pm25"),
        split=pl.when(is_test).then(pl.lit("test")).otherwise(pl.lit("train")),
    ).drop("eval_mask")
    with tempfile.TemporaryDirectory() as work:
        shown.write_parquet(f"{work}/shown.parquet")
        flag = "" if past_only else "--both-sides"
        timed = run(f"pmtools fill {work}/shown.parquet {flag} --interval -o {work}/filled.parquet")
        filled = pl.read_parquet(f"{work}/filled.parquet")

    linear = shown.select("time", "station", linear=pl.col("pm25").interpolate().over("station", order_by="time"))
    truth = rows.filter(is_scored).select("time", "station", true="pm25")
    scored = truth.join(filled, on=["time", "station"]).join(linear, on=["time", "station"])
    scores = scored.select(
        hidden=pl.len(),
        filled=pl.col("pm25").count(),
        mae=(pl.col("pm25") - pl.col("true")).abs().mean(),
        interpolation_mae=(pl.col("linear") - pl.col("true")).abs().mean(),
        coverage=pl.col("true").is_between("pm25_q10", "pm25_q90").mean(),
    )
    print(f"AQI-36: {timed.seconds:.0f} s, {timed.megabytes:.0f} MB", scores, sep="\n", flush=True)


def beside_peers(rows: pl.DataFrame, both_sides: bool) -> pl.DataFrame:
    job = Variables.of(as_source(rows).table(), both_sides).job("pm25", both_sides, seed=0)
    shown, is_hidden = with_hidden(job)
    ours = estimates_of(("pm25", shown))
    theirs = np.where(np.isnan(ours), np.nan, imputed(shown.record))
    scores, of_imputer = (
        scores_by_gap("pm25", job.record.values, shown.record.values, is_hidden, each) for each in (ours, theirs)
    )
    return scores.select("gap_steps", "n", "left_empty", "coverage", "mae", "interpolation_mae").with_columns(
        imputer_mae=of_imputer["mae"]
    )


def imputed(record: Record) -> np.ndarray:
    columns = np.vstack([record.values, *record.others]).T
    # Unless it is held to each column's range, it diverges on London and the wildfires.
    low, high = np.nan_to_num([np.nanmin(columns, axis=0), np.nanmax(columns, axis=0)])
    imputer = IterativeImputer(
        min_value=low, max_value=high + 0.01, random_state=0, keep_empty_features=True, skip_complete=True
    )
    return imputer.fit_transform(columns).T[: len(record.values)]


if __name__ == "__main__":
    main()
