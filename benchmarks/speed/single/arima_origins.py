"""ARIMA on Beijing: one fit per station, then forecasts from every hour of the test year. Whole processes.

    PEER_PYTHON=/path/to/python python -m benchmarks.speed.single.arima_origins FOLDER

FOLDER holds the 12 PRSA_Data_*.csv files of UCI data set 501. The peer, which needs statsmodels and pyarrow, is
given the same coefficients and does not refit either.
"""

import argparse
import json
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import figure, in_turns, peer, print_row, run
from pmtools.forecasting.model_file.container import load

RUNS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    files = sorted(str(path) for path in folder.rglob("PRSA_Data_*.csv"))
    if not files:
        parser.error(f"{folder} holds no PRSA_Data_*.csv files")

    with tempfile.TemporaryDirectory() as scratch:
        table = f"{scratch}/split.parquet"
        model = f"{scratch}/arima.model"
        ours = f"{scratch}/ours.parquet"
        theirs = f"{scratch}/theirs.parquet"
        run(f"pmtools etl {shlex.join(files)} --to parquet | pmtools split --test-from 2016-03-01 -o {table}")
        training = run(f"pmtools train arima --horizon 1..3 {table} -o {model}")
        lines = [
            f"pmtools predict {model} {table} -o {ours}",
            peer("models.with_statsmodels", table, theirs, shlex.quote(coefficients_as_json(model))),
        ]
        our_run, their_run = in_turns(lines, RUNS)
        both = pl.read_parquet(ours).join(pl.read_parquet(theirs), on=["station", "issued", "horizon"])

    if both.is_empty() or not np.allclose(both["forecast"], both["peer"], atol=0.01):
        sys.exit("the two programs' forecasts differ")
    print_row(
        "`arima_origins.py`",
        f"{both.height:,} forecasts from every test hour, with no refit",
        f"{figure(our_run.seconds)} s, after a fit of {figure(training.seconds)} s",
        f"statsmodels: {figure(their_run.seconds)} s",
    )


def coefficients_as_json(model: str) -> str:
    by_station = {
        station: {"ar": fit.ar.tolist(), "d": fit.d, "ma": fit.ma.tolist(), "intercept": fit.intercept}
        for station, fit in load(model).fits.items()
    }
    return json.dumps(by_station)


if __name__ == "__main__":
    main()
