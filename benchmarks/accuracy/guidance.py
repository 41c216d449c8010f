"""What real weather forecasts add to `auto`: skill and coverage beside the strong LightGBM, and first days of episodes.

    PEER_PYTHON=/path/to/python python -m benchmarks.accuracy.guidance OBSERVATIONS GUIDANCE FIRST_TEST_DAY

Give --weights that never saw the network, from `python -m tools.pretraining --hold-out`.
"""

import argparse
import logging
import tempfile
from datetime import datetime
from pathlib import Path

import polars as pl

import pmtools
from benchmarks.accuracy.scores import with_truth
from benchmarks.timing import peer, run

HORIZONS = [6, 12, 24, 36]
LIMITS = [75, 150]
# Tomorrow's mean is forecast at this hour, and a watch is raised from this chance.
MORNING = 8
WATCH = 0.3


def main() -> None:
    arguments = parse_arguments()
    logging.disable(logging.WARNING)
    rows = pmtools.split(pl.read_parquet(arguments.observations), datetime.fromisoformat(arguments.first_test_day))
    guidance = pl.read_parquet(arguments.guidance)
    settings = {"weights": arguments.weights} if arguments.weights else {}

    model = pmtools.train("auto", rows, pmtools.Request(horizon="1..36"), settings, guidance=guidance)
    past_only = pmtools.predict(model, rows)
    report("past only", past_only)
    report("--guidance", pmtools.predict(model, rows, guidance=guidance))
    model = pmtools.train("auto", rows, pmtools.Request(horizon="1..36", future=["temp", "ws", "wd"]), settings)
    report("--future, then guidance", pmtools.predict(model, rows, guidance=guidance))
    with tempfile.TemporaryDirectory() as scratch:
        rows.write_parquet(f"{scratch}/rows")
        for title, extra in {"LightGBM, past only": "", "LightGBM with guidance": arguments.guidance}.items():
            run(peer("models.with_lightgbm", f"{scratch}/rows", f"{scratch}/forecasts", extra))
            report(title, with_truth(f"{scratch}/forecasts", past_only))

    model = pmtools.train("auto", rows, pmtools.Request(horizon="1", daily=True), settings, guidance=guidance)
    for title, given in {"past only": None, "--guidance": guidance}.items():
        report_first_days(title, pmtools.predict(model, rows, pmtools.Wanted(thresholds=LIMITS), guidance=given))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("observations", type=Path)
    parser.add_argument("guidance", type=Path)
    parser.add_argument("first_test_day")
    parser.add_argument("--weights")
    return parser.parse_args()


def report(title: str, forecasts: pl.DataFrame) -> None:
    scores = pmtools.evaluate(forecasts.drop_nulls(["observed", "baseline"])).filter(pl.col("horizon").is_in(HORIZONS))
    parts = [f"{name} {scores[name].round(3).to_list()}" for name in ("skill", "coverage") if name in scores.columns]
    print(f"{title}: {'; '.join(parts)}", flush=True)


def report_first_days(title: str, forecasts: pl.DataFrame) -> None:
    """A first day is above the limit, and follows a day that was not. Only days after such a day count."""
    mornings = forecasts.filter(pl.col("issued").dt.hour() == MORNING)
    day_before = mornings.select("station", time=pl.col("time") + pl.duration(days=1), day_before="observed")
    days = mornings.join(day_before, on=["station", "time"]).drop_nulls(["observed", "day_before"])
    for limit in LIMITS:
        candidates = days.filter(pl.col("day_before") <= limit)
        is_first_day = candidates["observed"] > limit
        rules = {"mean": candidates["forecast"] > limit, "watch": candidates[f"p_over_{limit}"] >= WATCH}
        for rule, is_raised in rules.items():
            hits = (is_raised & is_first_day).sum()
            print(
                f"{title}, first days above {limit}, by the {rule}: {hits} of {is_first_day.sum()} caught, "
                f"{is_raised.sum() - hits} of {is_raised.sum()} alarms false"
            )


if __name__ == "__main__":
    main()
