"""Skill and coverage of `auto`, `pretrained` and the strong LightGBM on every network, the hard cases included.

    python -m tools.pretraining --data FOLDER --hold-out WEIGHTS -o WEIGHTS/all.zip
    PEER_PYTHON=/path/to/python python -m benchmarks.accuracy.networks FOLDER WEIGHTS

FOLDER holds the tables of tools/pretraining/sources.toml, and each is scored from its cut on. `pretrained` always has
the weights that never saw the network, and so has `auto` on two weeks and in a new season.
"""

import argparse
import logging
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import polars as pl

import pmtools
from benchmarks.accuracy.cuts import networks
from benchmarks.accuracy.scores import HORIZONS, summary, with_truth
from benchmarks.timing import call, peer, run

TWO_WEEKS = timedelta(days=14)
SHORT_RECORD_NETWORKS = ("beijing", "taiwan", "ontario")
TIME = pl.col("time")


def main() -> None:
    arguments = parse_arguments()
    logging.disable(logging.WARNING)
    for name, rows, cut in networks(arguments.folder, arguments.networks, arguments.validate):
        unseen = {"weights": str(arguments.weights / f"without-{name}.zip")}

        if "long" in arguments.cases:
            for model in arguments.models:
                settings = unseen if model == "pretrained" or arguments.validate else {}
                report(f"{name}, {model}", model, settings, [pmtools.split(rows, cut)])
        if "season" in arguments.cases and name == "beijing":
            for model in arguments.models:
                report(f"summer to winter, {model}", model, unseen, [summer_and_winter(rows, cut.year)])
        if "short" in arguments.cases and name in SHORT_RECORD_NETWORKS:
            for kind, windows in two_week_windows(rows, cut).items():
                for model in arguments.models:
                    report(f"{name}, two weeks, {kind}, {model}", model, unseen, windows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--networks", nargs="*", help="default: all")
    parser.add_argument("--models", nargs="*", default=["pretrained", "auto", "lightgbm"])
    parser.add_argument("--cases", nargs="*", default=["long", "season", "short"])
    parser.add_argument("--validate", action="store_true", help="score the months before each cut, for tuning")
    return parser.parse_args()


def summer_and_winter(rows: pl.DataFrame, year: int) -> pl.DataFrame:
    """Train on June to August, and score December and January. The autumn between is history only."""
    is_summer = TIME.is_between(datetime(year, 6, 1), datetime(year, 9, 1), closed="left")
    is_winter = TIME.is_between(datetime(year, 12, 1), datetime(year + 1, 2, 1), closed="left")
    rows = rows.filter(TIME.is_between(datetime(year, 6, 1), datetime(year + 1, 2, 2)))
    return rows.with_columns(split=pl.when(is_summer).then(pl.lit("train")).otherwise(pl.lit("test")), scored=is_winter)


def two_week_windows(rows: pl.DataFrame, cut: datetime) -> dict[str, list[pl.DataFrame]]:
    """Two weeks to train on and two to score, spread over the test year: eight of one sensor, and four of all."""

    def window(number: int, count: int) -> pl.DataFrame:
        start = cut + timedelta(days=336 * number // count)
        inside = rows.filter(TIME.is_between(start, start + 2 * TWO_WEEKS, closed="left"))
        return pmtools.split(inside, start + TWO_WEEKS)

    lone = []
    for number in range(8):
        readings = window(number, 8).select("time", "station", "pm25", "split")
        counts = readings.group_by("station").agg(pl.count("pm25")).sort("station")
        working = counts.filter(pl.col("pm25") >= 0.8 * pl.max("pm25"))["station"]
        lone.append(readings.filter(station=working[number * len(working) // 8]))
    return {"lone": lone, "network": [window(number, 4) for number in range(4)]}


def report(title: str, model: str, settings: dict[str, str], tables: list[pl.DataFrame]) -> None:
    timed = call(lambda: pl.concat(back_test(model, settings, table) for table in tables))
    print(f"{title}: {summary(timed.output)}; {timed.seconds:.0f} s", flush=True)


def back_test(model: str, settings: dict[str, str], table: pl.DataFrame) -> pl.DataFrame:
    """From every scored hour at which PM2.5 was measured."""
    rows = table.drop("scored", strict=False)
    if model == "lightgbm":
        truth = pmtools.predict(pmtools.train("persistence", rows, pmtools.Request(horizon=HORIZONS)), rows)
        with tempfile.TemporaryDirectory() as scratch:
            rows.write_parquet(f"{scratch}/rows")
            run(peer("models.with_lightgbm", f"{scratch}/rows", f"{scratch}/forecasts"))
            forecasts = with_truth(f"{scratch}/forecasts", truth)
    else:
        forecasts = pmtools.predict(pmtools.train(model, rows, pmtools.Request(horizon="1..24"), settings), rows)
    if "scored" in table.columns:
        forecasts = forecasts.filter(pl.col("issued").is_in(table.filter("scored")["time"].implode()))
    return forecasts.drop_nulls(["observed", "baseline"])


if __name__ == "__main__":
    main()
