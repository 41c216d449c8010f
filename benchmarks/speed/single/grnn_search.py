"""GRNN's 30-value sigma search on 10,000 synthetic rows of 7 inputs, against pyGRNN. Imports are not timed.

    PEER_PYTHON=/path/to/python python -m benchmarks.speed.single.grnn_search

Both fit the first 8,000 rows and score each sigma on the rest. The peer needs pyGRNN.
"""

import json
import sys
import tempfile
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from benchmarks.timing import call, figure, peer, print_row, run
from pmtools.features.request import Request
from pmtools.forecasting.card import card
from pmtools.studies.training.command import train

ROWS = 10_000
FITTED_ROWS = 8_000
RUNS = 5
INPUTS = [f"x{number}" for number in range(7)]


def main() -> None:
    rng = np.random.default_rng(0)
    x = rng.random((ROWS, len(INPUTS)))
    y = 40 + 20 * x[:, 0] + 10 * np.sin(3 * x[:, 1]) + rng.normal(0, 12, ROWS)

    times = pl.Series(datetime(2000, 1, 1) + timedelta(hours=hour) for hour in range(ROWS))
    table = pl.DataFrame(x, INPUTS).with_columns(time=times, pm25=y)
    ours = call(lambda: card(train("grnn", table, Request(horizon="0", features=INPUTS))), RUNS)
    scores = pl.DataFrame(ours.output["details"]["sigma search"])

    with tempfile.NamedTemporaryFile(suffix=".npz") as samples:
        np.savez(samples.name, x=x, y=y)
        theirs = json.loads(run(peer("models.with_pygrnn", samples.name, FITTED_ROWS, *scores["sigma"])).output)
    if not np.allclose(theirs["rmse"], scores["rmse"], rtol=1e-4):
        sys.exit("the two searches' errors differ")
    print_row(
        "`grnn_search.py`",
        f"{scores.height} values of σ on {ROWS:,} rows",
        f"{figure(ours.seconds)} s",
        f"pyGRNN: {figure(theirs['seconds'])} s",
    )


if __name__ == "__main__":
    main()
