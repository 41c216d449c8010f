"""`pretrained` beside Chronos-2: skill on the same rows, and the wait for one forecast.

    PEER_PYTHON=/path/to/python python -m benchmarks.accuracy.beside_chronos OBSERVATIONS FIRST_TEST_DAY WEIGHTS

WEIGHTS is a file that never saw this network, from `python -m tools.pretraining --hold-out`.
"""

import argparse
import os
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

import pmtools
from benchmarks.accuracy.scores import HORIZONS, KEYS, summary, with_truth
from benchmarks.timing import peer, run


def main() -> None:
    arguments = parse_arguments()
    rows = pmtools.split(pl.read_parquet(arguments.observations), datetime.fromisoformat(arguments.first_test_day))
    settings = {"weights": str(arguments.weights.resolve())}
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        if arguments.every:
            report_skill(rows, settings, arguments.every)
        if arguments.time:
            report_times(rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("observations", type=Path)
    parser.add_argument("first_test_day")
    parser.add_argument("weights", type=Path)
    parser.add_argument("--every", type=int, default=25, help="hours between forecasts; 0 leaves skill out")
    parser.add_argument("--time", action="store_true", help="also time one forecast from the last month")
    return parser.parse_args()


def report_skill(rows: pl.DataFrame, settings: dict[str, str], every: int) -> None:
    ours = pmtools.predict(pmtools.train("pretrained", rows, pmtools.Request(horizon=HORIZONS), settings), rows)
    rows.write_parquet("obs.parquet")
    run(peer("models.with_chronos", "obs.parquet chronos.parquet", every))
    theirs = with_truth("chronos.parquet", ours)
    print(f"{theirs['issued'].n_unique()} issue times")
    print(f"pretrained: {summary(ours.join(theirs, on=KEYS, how='semi'))}")
    print(f"Chronos-2: {summary(theirs)}")


def report_times(rows: pl.DataFrame) -> None:
    time = pl.col("time")
    month = rows.filter(time > time.max() - timedelta(days=30))
    pmtools.split(month.drop("split"), month["time"].max()).write_parquet("month.parquet")
    ours = run("pmtools predict pretrained month.parquet --latest", repeats=7)
    theirs = run(peer("models.with_chronos", "month.parquet chronos.parquet 1"), repeats=3)
    for name, each in {"pretrained": ours, "Chronos-2": theirs}.items():
        print(f"{name}: {each.seconds:.2f} s, {each.megabytes:.0f} MB")


if __name__ == "__main__":
    main()
