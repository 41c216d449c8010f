"""What four targets cost `auto` beside PM2.5 alone and, with --skill, how each fares beside a model of its own.

python -m benchmarks.accuracy.targets OBSERVATIONS [--skill]

The table needs `split`, and the columns pm25, pm10, o3 and no2.
"""

import sys
import tempfile
from pathlib import Path

import polars as pl

from benchmarks.timing import run

TARGETS = ["pm25", "pm10", "o3", "no2"]
SCORED_HORIZONS = [1, 3, 6, 12, 24]


def commands(observations: str, targets: list[str], stem: Path) -> dict[str, str]:
    return {
        "train": f"pmtools train auto --target {','.join(targets)} --horizon 1..24 {observations} -o {stem}.model",
        "predict": f"pmtools predict {stem}.model {observations} -o {stem}.parquet",
        "predict --latest": f"pmtools predict {stem}.model {observations} --latest -o {stem}.csv",
    }


def skill(stem: Path, target: str) -> float:
    """Against persistence, averaged over the horizons."""
    rows = pl.scan_parquet(f"{stem}.parquet").filter(pl.col("horizon").is_in(SCORED_HORIZONS), target=target)
    rmse = (pl.col("forecast", "baseline") - pl.col("observed")).pow(2).mean().sqrt()
    errors = rows.drop_nulls(["observed", "baseline"]).group_by("horizon").agg(rmse)
    return errors.select((1 - pl.col("forecast") / pl.col("baseline")).mean()).collect().item()


def main(observations: str, with_skill: bool, folder: Path) -> None:
    one = commands(observations, TARGETS[:1], folder / TARGETS[0])
    four = commands(observations, TARGETS, folder / "four")
    print("command,one s,four s,ratio,one CPU s,four CPU s,CPU ratio")
    for name in one:
        of_one = run(one[name])
        of_four = run(four[name])
        pairs = [(of_one.seconds, of_four.seconds), (of_one.cpu_seconds, of_four.cpu_seconds)]
        print(name, *(f"{alone:.1f},{together:.1f},{together / alone:.2f}" for alone, together in pairs), sep=",")
    if not with_skill:
        return
    print("target,skill alone,skill among four")
    for target in TARGETS:
        if target != TARGETS[0]:
            alone = commands(observations, [target], folder / target)
            run(f"{alone['train']} && {alone['predict']}")
        print(f"{target},{skill(folder / target, target):.4f},{skill(folder / 'four', target):.4f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], "--skill" in sys.argv[2:], Path(scratch))
