"""`pmtools compare` against a plain loop over the same fits: six models by six scenarios, as whole processes.

    python -m benchmarks.speed.single.six_models FOLDER

FOLDER holds Ho Chi Minh City's HealthyAir measurements and its NASA POWER weather. Both programs fit each
model and scenario twice at the paper's optima, for the validation rows and for the test rows. The loop
uses scikit-learn, XGBoost and torch as they come, from this interpreter.
"""

import argparse
import shlex
import tempfile

import polars as pl

from benchmarks.timing import figure, print_row, run, script

FEATURES = ["rh", "temp", "ws", "rain", "pres", "dewp"]
STUDY = "rf xgb svr ann grnn:sigma=0.111 cnn --paper --horizon 0 --scenarios pearson"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder")
    folder = shlex.quote(parser.parse_args().folder)
    with tempfile.TemporaryDirectory() as scratch:
        run(f"pmtools etl {folder} --every 1d -o {scratch}/stations.parquet")
        city = pl.read_parquet(f"{scratch}/stations.parquet").group_by("time").agg(pl.col("pm25", *FEATURES).mean())
        days = f"{scratch}/days.csv"
        city.drop_nulls().sort("time").write_csv(days)
        # With a cache, `compare` would resume.
        study = f"XDG_CACHE_HOME={scratch} pmtools compare {STUDY} --features {','.join(FEATURES)} {days} -o"
        ours = result(study, f"{scratch}/ours.csv")
        theirs = result(script("peers.models.six_models_in_a_loop", days), f"{scratch}/theirs.csv")
    print_row("`six_models.py`", "Six models by six scenarios", ours, f"A plain loop: {theirs}")


def result(line: str, output: str) -> str:
    seconds = run(f"{line} {output}").seconds
    rmse = pl.read_csv(output).drop_nulls("scenario")["rmse"].mean()
    return f"{figure(seconds)} s, mean RMSE {rmse:.2f}"


if __name__ == "__main__":
    main()
