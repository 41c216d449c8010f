"""ANFIS against anfis-toolbox on Jang's Mackey-Glass task: 16 rules, 100 epochs, timed around the fit.

    PEER_PYTHON=/path/to/python python -m benchmarks.speed.single.anfis_mackey_glass FILE

FILE is a CSV table whose column x holds the series from t = 0 in steps of 1. The peer needs anfis-toolbox.
"""

import argparse
import json
import tempfile
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from benchmarks.timing import call, figure, peer, print_row, run
from pmtools.features.request import Request
from pmtools.forecasting.targets.prediction import predict
from pmtools.studies.training.command import train

EPOCHS = 100
RUNS = 3
# Jang's task: from each of these times, forecast 6 steps ahead from four values. The first 500 samples train.
TIMES = np.arange(118, 1118)
INPUT_OFFSETS = [-18, -12, -6, 0]
STEPS_AHEAD = 6
TRAINING_SAMPLES = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    series = pl.read_csv(parser.parse_args().file)["x"].to_numpy()
    x = series[TIMES[:, None] + INPUT_OFFSETS]
    y = series[TIMES + STEPS_AHEAD]

    with tempfile.NamedTemporaryFile(suffix=".npz") as samples:
        np.savez(samples.name, x=x, y=y)
        theirs = json.loads(run(peer("models.with_anfis_toolbox", samples.name, TRAINING_SAMPLES, EPOCHS)).output)
    print_row(
        "`anfis_mackey_glass.py`",
        f"{EPOCHS} epochs on Mackey–Glass",
        result(y, *run_pmtools(x, y)),
        f"anfis-toolbox: {result(y, theirs['seconds'], theirs['forecast'])}",
    )


def result(y: np.ndarray, seconds: float, forecast: list[float]) -> str:
    """The forecast is of the samples that did not train."""
    rmse = np.sqrt(np.mean((forecast - y[TRAINING_SAMPLES:]) ** 2))
    return f"{figure(seconds)} s, RMSE {rmse:.4f}"


def run_pmtools(x: np.ndarray, y: np.ndarray) -> tuple[float, list[float]]:
    times = [datetime(2000, 1, 1) + timedelta(hours=hour) for hour in range(len(y))]
    inputs = dict(zip("abcd", x.T, strict=True))
    split = ["train"] * TRAINING_SAMPLES + ["test"] * (len(y) - TRAINING_SAMPLES)
    table = pl.DataFrame({"time": times, "pm25": y, **inputs, "split": split})

    request = Request(horizon="0", features=list(inputs))
    fit = call(lambda: train("anfis", table, request, {"start": "grid", "epochs": EPOCHS}), RUNS)
    return fit.seconds, predict(fit.output, table)["forecast"].to_list()


if __name__ == "__main__":
    main()
