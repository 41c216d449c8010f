"""Each effort of `train auto` beside mlforecast: skill, calibration, robustness and time.

    PEER_PYTHON=/path/to/python python -m benchmarks.accuracy.auto_skill OBSERVATIONS FIRST_TEST_DAY

OBSERVATIONS is an hourly observation table. Forecasts are issued at every test hour that has PM2.5.
"""

import argparse
import os
import tempfile
from datetime import timedelta
from pathlib import Path

import polars as pl

from benchmarks.accuracy.scores import coverage_range, summary, with_truth
from benchmarks.timing import peer, run
from pmtools.forecasting.model_file.container import load
from pmtools.forecasting.targets.prediction import predict
from pmtools.scoring.evaluation import evaluate
from pmtools.table.schema import MEASUREMENTS

CLASS_HORIZONS = [1, 3]


def main() -> None:
    arguments = parse_arguments()
    source = arguments.observations.resolve()
    efforts = arguments.efforts.split(",")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        run(f"pmtools split --test-from {arguments.first_test_day} '{source}' -o obs.parquet")
        rows = pl.read_parquet("obs.parquet")

        # Each model file is named after its effort.
        forecasts = {}
        for effort in efforts:
            fit = run(f"pmtools train auto --horizon 1..24 --scale th-2018 --effort {effort} obs.parquet -o {effort}")
            forecasts[effort] = predict(load(effort), rows)
            report(effort, forecasts[effort], fit.seconds)
        main_model = "normal" if "normal" in efforts else efforts[0]

        fit = run(peer("models.with_mlforecast", "train obs.parquet peer"))
        run(peer("models.with_mlforecast", "backtest obs.parquet peer mlforecast.parquet"))
        forecasts["mlforecast"] = with_truth("mlforecast.parquet", forecasts[main_model])
        report("mlforecast", forecasts["mlforecast"], fit.seconds)

        if not arguments.skill_only:
            report_forecasting_times(main_model, rows)
            report_lost_inputs(main_model, rows)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("observations", type=Path)
    parser.add_argument("first_test_day")
    parser.add_argument("--efforts", default="quick,normal,best")
    parser.add_argument("--skill-only", action="store_true", help="leave out lost inputs and forecasting times")
    return parser.parse_args()


def report(name: str, forecasts: pl.DataFrame, training_seconds: float | None = None) -> None:
    scores = evaluate(forecasts)
    parts = [f"{name}: {summary(forecasts)}"]
    if "coverage" in scores.columns:
        is_in_top_tenth = pl.col("forecast") > pl.col("forecast").quantile(0.9).over("horizon")
        parts.append(f"in the top tenth {coverage_range(evaluate(forecasts.filter(is_in_top_tenth)))}")
    if "mcc" in scores.columns:
        for row in scores.filter(pl.col("horizon").is_in(CLASS_HORIZONS)).iter_rows(named=True):
            parts.append(f"MCC at {row['horizon']} h {row['mcc']:.3f} (persistence {row['baseline_mcc']:.3f})")
    if training_seconds is not None:
        parts.append(f"trained in {training_seconds:.1f} s")
    print("; ".join(parts), flush=True)


def report_lost_inputs(model: str, rows: pl.DataFrame) -> None:
    """The lowest skill at any horizon when an input is gone at forecast time."""
    covariates = [name for name in rows.columns if name in MEASUREMENTS and name != "pm25"]
    cases = {name: rows.with_columns(pl.lit(None).alias(name)) for name in covariates}
    every_fourth_station = rows["station"].unique().sort().gather_every(4)
    cases["a quarter of the stations"] = rows.filter(~pl.col("station").is_in(every_fourth_station.implode()))
    for lost, reduced in cases.items():
        skill = evaluate(predict(load(model), reduced))["skill"]
        print(f"without {lost}: lowest skill {skill.min():.3f}", flush=True)


def report_forecasting_times(model: str, rows: pl.DataFrame) -> None:
    rows.filter(pl.col("time") > pl.col("time").max() - timedelta(days=30)).write_parquet("month.parquet")
    ours = run(f"pmtools predict {model} month.parquet --latest", repeats=5)
    theirs = run(peer("models.with_mlforecast", "latest month.parquet peer"), repeats=3)
    print(f"latest: {ours.seconds:.2f} s, {ours.megabytes:.0f} MB; mlforecast {theirs.seconds:.2f} s")

    our_seconds = run(f"pmtools predict {model} obs.parquet -o year.parquet", repeats=3).seconds
    seconds_per_call = float(run(peer("models.with_mlforecast", "hourly month.parquet peer")).output)
    test_hours = rows.filter(split="test")["time"].n_unique()
    print(
        f"every test hour: {our_seconds:.1f} s; "
        f"mlforecast {seconds_per_call * 1000:.0f} ms a call, so {seconds_per_call * test_hours:.0f} s"
    )


if __name__ == "__main__":
    main()
