"""The whole FFBP search for one horizon on ten years of synthetic daily data, as a process.

    python -m benchmarks.speed.single.ffbp_search

With seven inputs that is 10 sizes, 5 folds and 8 more pairs of transfer functions, each from 3 starts.
"""

import tempfile

from benchmarks.timing import figure, print_row, run

TASK = "--target pm10 --features pm10,pm25,no2,co,ws,rh,temp"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run(f"pmtools sample --stations 1 --days 3653 | pmtools etl --every 1d -o {scratch}/days.parquet")
        line = f"pmtools train ffbp {TASK} {scratch}/days.parquet -o {scratch}/model"
        times = f"{figure(run(line).seconds)} s; {figure(run(f'{line} --paper').seconds)} s with `--paper`"
    print_row("`ffbp_search.py`", "The whole search on ten synthetic years of days", times, "")


if __name__ == "__main__":
    main()
