"""How often the 95% intervals of `plot variation` and `plot trend` hold the truth, on made-up records.

python -m benchmarks.trust.interval_coverage [RECORDS]
"""

import logging
import sys
from datetime import datetime, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.stats import theilslopes

from pmtools.report.analyses.theil_sen import fit_line
from pmtools.report.analyses.variation import variation

STATIONS = 3
# As in Beijing: the spread of log PM2.5, and its correlation from one hour to the next.
SPREAD = 0.9
HOURLY_CORRELATION = 0.97
SLOPE = -2


def wander(random: np.random.Generator, count: int, correlation: float) -> np.ndarray:
    """An AR(1) series of variance 1."""
    shocks = random.normal(size=count) * np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], shocks, zi=[correlation * random.normal()])[0]


def variation_coverage(random: np.random.Generator, days: int, records: int) -> pl.DataFrame:
    start = datetime(2020, 1, 1)
    times = pl.datetime_range(start, start + timedelta(days), "1h", closed="left", eager=True)
    truth = 50 + 20 * np.cos(times.dt.month().to_numpy() * np.pi / 6)
    keys = pl.DataFrame({"station": list("abc")}).join(times.to_frame("time"), how="cross")
    true_means = variation(keys.with_columns(pm25=np.tile(truth, STATIONS)))["mean"]
    found = []
    for _ in range(records):
        shared = np.tile(wander(random, len(times), HOURLY_CORRELATION), STATIONS)
        noise = np.exp(SPREAD * (0.96 * shared + 0.28 * random.normal(size=len(shared))) - SPREAD**2 / 2)
        table = variation(keys.with_columns(pm25=np.tile(truth, STATIONS) * noise))
        # What a formula for independent readings would give.
        plain_margin = 1.96 * pl.col("mean") * np.sqrt(np.expm1(SPREAD**2)) / pl.col("n").sqrt()
        holds = pl.lit(true_means).is_between("low", "high")
        found.append(
            table.select("cycle", pmtools=holds, independent=(pl.col("mean") - true_means).abs() < plain_margin)
        )
    return pl.concat(found).group_by("cycle", maintain_order=True).mean()


def trend_coverage(random: np.random.Generator, count: int, correlation: float, records: int) -> np.ndarray:
    months = np.arange(count)
    seasons = np.cos(months * np.pi / 6)
    holds = []
    for _ in range(records):
        # Winter is both dirtier and more changeable.
        means = 80 + SLOPE * months / 12 + 20 * seasons + (10 + 4 * seasons) * wander(random, count, correlation)
        line = fit_line(months, means)
        plain = theilslopes(line.deseasonalised, months / 12)
        holds.append([line.low <= SLOPE <= line.high, plain.low_slope <= SLOPE <= plain.high_slope])
    return np.mean(holds, axis=0)


def main(records: int) -> None:
    logging.disable()
    random = np.random.default_rng(0)
    print("interval,record,pmtools,taken as independent")
    for days in (60, 366, 1461):
        for cycle, ours, plain in variation_coverage(random, days, records).rows():
            print(f"variation by {cycle},{days} days,{ours:.3f},{plain:.3f}")
    for count in (24, 48, 120):
        for correlation in (0, 0.3, 0.6):
            ours, plain = trend_coverage(random, count, correlation, 5 * records)
            print(f"trend,{count} months correlated {correlation},{ours:.3f},{plain:.3f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200)
