"""How often `compare` calls the lead of one of two equally good models real. It should be 5% at most.

Both forecast 1 to 24 h ahead at five stations. Their errors overlap from hour to hour, share most of their size with
the other stations, follow weather that lasts for days, and are larger in polluted spells.
"""

import math
from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy.signal import lfilter
from scipy.stats import norm

from pmtools.studies.measure import Measure
from pmtools.studies.ranking.bootstrap import sum_by_block
from pmtools.studies.ranking.diebold_mariano import diebold_mariano
from pmtools.studies.ranking.leads import leads

TRIALS = 1000
STATIONS = 5
HORIZONS = (1, 6, 24)
WARM_UP_HOURS = 24


def drifting(random: np.random.Generator, hours: int, memory_hours: float) -> np.ndarray:
    """Noise of variance 1 whose autocorrelation falls to 1/e in `memory_hours`."""
    memory = math.exp(-1 / memory_hours)
    shocks = random.normal(size=hours) * math.sqrt(1 - memory**2)
    shocks[0] = random.normal()
    return lfilter([1], [1, -memory], shocks)


def errors(random: np.random.Generator, hours: int, memory_hours: float) -> np.ndarray:
    """(horizons, stations, hours): each is the sum of the surprises since the issue time."""
    length = hours + WARM_UP_HOURS
    surprises = drifting(random, length, memory_hours) + 0.5 * random.normal(size=(STATIONS, length))
    totals = surprises.cumsum(axis=1)
    return np.array([(totals - np.roll(totals, horizon, axis=1))[:, WARM_UP_HOURS:] for horizon in HORIZONS])


def trial(random: np.random.Generator, days: int, memory_hours: float) -> tuple[bool, bool, bool]:
    """Whether a lead is found by the p-value, by the interval, and by a test that takes forecasts as independent."""
    hours = 24 * days
    spell = np.exp(0.4 * drifting(random, hours, 96))
    shared = errors(random, hours, memory_hours)
    losses = [(spell * (shared + 0.6 * errors(random, hours, memory_hours))) ** 2 for _ in "ab"]
    calendar = [date(2024, 1, 1) + timedelta(days=day) for day in range(days)]
    daily = pl.concat(
        pl.DataFrame({"day": calendar, "loss": own.sum(axis=(0, 1)).reshape(days, 24).sum(axis=1), "entry": name})
        for name, own in zip("ab", losses, strict=True)
    ).with_columns(n=24 * STATIONS * len(HORIZONS))
    blocks = sum_by_block([daily], ["a", "b"], timedelta(hours=max(HORIZONS)))
    test = leads(blocks, Measure.RMSE, 0, against=0, is_ranked_on_test=False).row(1, named=True)
    difference = (losses[0] - losses[1]).ravel()
    naive = 2 * norm.sf(abs(difference.mean()) / difference.std() * math.sqrt(difference.size))
    return test["p_value"] < 0.05, not test["gain_low"] <= 0 <= test["gain_high"], naive < 0.05


def share_with_lasting_leads(weeks: int) -> float:
    """How often p is below 0.05 if one week's difference in loss correlates with the next week's at 0.5."""
    shocks = np.random.default_rng(0).standard_t(5, (10 * TRIALS, weeks))
    losses = np.vstack([np.zeros(weeks), lfilter([1], [1, -0.5], shocks, axis=1)])
    return float((diebold_mariano(losses, reference=0).p_value[1:] < 0.05).mean())


def main() -> None:
    print("days  weather lasts  p < 0.05  interval without 0  as if independent")
    for days in (14, 30, 90, 365):
        for memory_hours in (6, 48):
            random = np.random.default_rng(0)
            shares = np.mean([trial(random, days, memory_hours) for _ in range(TRIALS)], axis=0)
            print(f"{days:4}  {memory_hours:11} h  {shares[0]:8.1%}  {shares[1]:18.1%}  {shares[2]:17.1%}")
    for weeks in (13, 52, 104):
        print(f"{weeks} weeks of lasting leads: {share_with_lasting_leads(weeks):.1%}")


if __name__ == "__main__":
    main()
