"""Withhold each station in turn over the last weeks, to learn how to weigh the others and how wrong that is."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from pmtools.features.task import Task
from pmtools.forecasting.places.sites import Sites
from pmtools.forecasting.places.station_forecasts import StationForecasts
from pmtools.models.distribution import LEVELS, Distribution, without_wild_tails
from pmtools.spatial.interpolation import NEIGHBOURS, Surroundings, best_blend, weighted
from pmtools.spatial.kriging import Correlogram, Weights
from pmtools.spatial.nearest import nearest_others

# Trial forecasts are issued from at most this many times, spread over four weeks, or over as many daily steps.
TRIAL_ISSUES = 96
TRIAL_SPAN = timedelta(days=28)
MIN_TRIAL_ISSUES = 7
# A network of more stations than this has cases to spare, and tries a shorter span, down to this share of it.
FULL_SPAN_STATIONS = 250
MIN_SPAN_SHARE = 0.25
MAX_CASES = 20_000
# The error of not measuring grows with the level plus this share of the usual level.
LEVEL_OFFSET = 0.3
# The sizes of that error that are tried, as multiples of the forecasts' own.
SITE_RATIOS = 2.0 ** np.arange(-2, 3.1, 0.5)
TINY = 1e-6


def trial_span(step: timedelta) -> timedelta:
    return max(TRIAL_SPAN, TRIAL_ISSUES * step)


def trial_times(times: pl.Series, until: datetime, task: Task, station_count: int) -> np.ndarray:
    """Some of the table's times before this one."""
    share = min(max(FULL_SPAN_STATIONS / station_count, MIN_SPAN_SHARE), 1)
    full_span = trial_span(task.step)
    # Even the furthest horizon must have outcomes.
    span = min(max(share * full_span, 2 * task.steps_ahead * task.step), full_span)
    recent = times.filter(times.is_between(until - span, until, closed="left")).to_numpy()
    stride = max(1, math.ceil(len(recent) / (TRIAL_ISSUES * (span / full_span))))
    # A stride that shares a factor with 24 would try only some hours of the day.
    while stride > 1 and np.gcd(stride, 24) > 1:
        stride += 1
    return recent[::-1][::stride][::-1]


@dataclass(frozen=True)
class Spread:
    """An estimate's error has two independent parts: that of the stations' forecasts, and that of not measuring."""

    usual_level: float
    grows_with_level: bool
    # Scales the second part.
    site_factor: float

    def of(self, mean: np.ndarray, width: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
        spread: np.ndarray = np.hypot(width, self.site_factor * self.of_site(mean, unexplained)) + TINY
        return spread

    def of_site(self, mean: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
        level = np.maximum(mean, 0) + LEVEL_OFFSET * self.usual_level if self.grows_with_level else 1
        size: np.ndarray = level * np.sqrt(unexplained)
        return size


@dataclass(frozen=True)
class Estimator:
    blend: list[Correlogram]
    spread: Spread
    # (levels,): the error at each of LEVELS, in spreads.
    errors: np.ndarray

    def distribution(self, task: Task, weights: Weights, means: np.ndarray, widths: np.ndarray) -> Distribution:
        """From the neighbours' forecasts, which are (rows × horizons, neighbours)."""
        mean = _between(weights, means)
        spread = self.spread.of(mean, _between(weights, widths), weights.unexplained)
        low, median, high = self.errors[np.isin(LEVELS, (0.1, 0.5, 0.9))]
        below, above = max(median - low, TINY), max(high - median, TINY)
        shape = (self.errors - median) / np.where(median > self.errors, below, above)

        horizons = len(task.horizons)
        mean, spread = mean.reshape(-1, horizons), spread.reshape(-1, horizons)
        floor = np.full_like(mean, 0 if task.is_never_negative else -np.inf)
        shapes = without_wild_tails(np.tile(shape, (horizons, 1)))
        return Distribution.with_mean(mean, shapes, below * spread, above * spread, floor)


def learn(task: Task, sites: Sites, trials: StationForecasts, until: datetime) -> Estimator | None:
    """From the trials whose outcome was known once the row at `until` was. None if they are too few."""
    due = task.target_times(trials.issued[:, None], np.array(task.horizons))
    has_ended = due + np.timedelta64(task.period.length) <= np.datetime64(until + task.step)
    issue, station, horizon = np.nonzero(np.isfinite(trials.observed) & has_ended[:, None, :])
    drawn = np.sort(np.random.default_rng(0).permutation(len(issue))[:MAX_CASES])
    issue, station, horizon = issue[drawn], station[drawn], horizon[drawn]

    around = nearest_others(sites.station_coordinates, NEIGHBOURS)
    of_neighbours = (issue[:, None], around.station[station], horizon[:, None])
    is_present = np.isfinite(trials.mean[of_neighbours]) & sites.shares_clock(around)[station]
    is_usable = (is_present & (around.km[station] <= sites.reach_km)).any(axis=1)
    if len(np.unique(issue[is_usable])) < MIN_TRIAL_ISSUES:
        return None
    means, widths = (
        np.where(is_present, each[of_neighbours], np.nan)[is_usable] for each in (trials.mean, trials.width)
    )
    truth = trials.observed[issue, station, horizon][is_usable]

    withheld = Surroundings.of(sites.station_coordinates, around, station[is_usable], is_present[is_usable])
    blend = best_blend(withheld, means, truth)
    weights = withheld.weights(blend)
    mean, width = _between(weights, means), _between(weights, widths)
    spread = _best_spread(task, truth - mean, mean, width, weights.unexplained)
    errors = (truth - mean) / spread.of(mean, width, weights.unexplained)
    return Estimator(blend, spread, np.quantile(errors, LEVELS))


def _between(weights: Weights, values: np.ndarray) -> np.ndarray:
    """A weight can be negative, and a place must not be given cleaner air than any of its stations."""
    estimate: np.ndarray = weighted(weights, values).clip(np.nanmin(values, axis=1), np.nanmax(values, axis=1))
    return estimate


def _best_spread(
    task: Task, errors: np.ndarray, mean: np.ndarray, width: np.ndarray, unexplained: np.ndarray
) -> Spread:
    usual_level = float(np.abs(mean).mean())
    of_site = Spread(usual_level, task.is_never_negative, 1).of_site(mean, unexplained)
    equal_parts = float(width.mean() / (of_site.mean() + TINY))
    # A monitor's spike must not decide.
    sizes = np.minimum(np.abs(errors), np.quantile(np.abs(errors), 0.99)) + TINY

    def misfit(spread: Spread) -> float:
        """The negative log likelihood of Laplace errors, at their best scale."""
        spreads = spread.of(mean, width, unexplained)
        return float(np.log(spreads).mean() + np.log((sizes / spreads).mean()))

    return min((Spread(usual_level, task.is_never_negative, ratio * equal_parts) for ratio in SITE_RATIOS), key=misfit)
