"""One distribution: its mean, quantiles and chances against SciPy's and against each other."""

from datetime import timedelta

import numpy as np
import pytest
from scipy import integrate, stats

from pmtools.features.request import Request, resolve
from pmtools.forecasting.prediction.forecast_table import model_columns
from pmtools.forecasting.wanted import Wanted
from pmtools.models.distribution import LEVELS, Distribution
from pmtools.models.panels.forecasts.estimate import Estimate
from pmtools.models.panels.forecasts.intervals import widened
from pmtools.models.protocol import Prediction

LOGISTIC = stats.logistic.ppf(LEVELS)[None]
SKEWED = (stats.lognorm.ppf(LEVELS, 0.6) - 1.1)[None]


def one(mean, lower_width, upper_width, floor=-np.inf, shapes=LOGISTIC):
    mean, lower_width, upper_width, floor = np.array([mean, lower_width, upper_width, floor], float)[:, None, None]
    return Distribution.with_mean(mean, shapes, lower_width, upper_width, floor)


def test_equal_widths_give_the_distribution_that_the_shape_describes():
    distribution = one(40, 5, 5)
    assert distribution.quantile(0.99).item() == pytest.approx(stats.logistic.ppf(0.99, 40, 5))
    assert distribution.exceedance(37).item() == pytest.approx(stats.logistic.sf(37, 40, 5))


def test_each_side_has_its_own_width():
    # Half a logistic distribution has a mean of ln 2 widths.
    distribution = one(40 + 3 * np.log(2), 2, 5)
    assert distribution.quantile(0.99).item() == pytest.approx(stats.logistic.ppf(0.99, 40, 5), abs=1e-3)
    assert distribution.exceedance(37).item() == pytest.approx(stats.logistic.sf(37, 40, 2), abs=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_the_mean_is_the_area_under_the_chances(seed):
    rng = np.random.default_rng(seed)
    floor = rng.choice([0, 20])
    mean = floor + rng.lognormal(1.5, 1)
    distribution = one(mean, *rng.lognormal(1.5, 0.7, 2), floor, shapes=[LOGISTIC, SKEWED][seed % 2])
    thresholds = floor + np.append(0, np.geomspace(1e-3, 1e3, 600))
    area = integrate.trapezoid([distribution.exceedance(each).item() for each in thresholds], thresholds)
    assert distribution.mean.item() == pytest.approx(mean)
    assert floor + area == pytest.approx(mean, rel=2e-3)
    assert distribution.quantile(0.001).item() >= floor and distribution.exceedance(floor - 0.1).item() == 1


def test_a_mean_below_the_floor_still_leaves_an_interval():
    distribution = one(-3, 2, 5, floor=0)
    assert 0 < distribution.mean.item() < 0.5
    assert distribution.quantile(0.99).item() > distribution.quantile(0.1).item() == 0


def test_a_known_value_is_certain():
    distribution = one(35.4, 0, 0, floor=35.4)
    assert [distribution.exceedance(limit).item() for limit in (35.3, 35.4, 35.5)] == [1, 0, 0]


def test_doubt_about_thick_smoke_is_no_chance_of_clean_air():
    distribution = one(300, 900, 1500, floor=0, shapes=stats.logistic.ppf(LEVELS)[None] / np.log(9))
    assert distribution.exceedance(9).item() > 0.8 and distribution.quantile(0.5).item() > 55


def test_widening_never_takes_an_interval_down_to_the_floor():
    estimate = Estimate(*np.array([[500.0], [250.0], [300.0]])[:, None])
    factors = np.array([[3.0]])
    wider = widened(estimate, factors, floor=np.zeros((1, 1)))
    # It took half the room, which is odds of 1 to 1. Three times those are three quarters.
    assert wider.lower_width.item() == 375
    assert (wider.lower_width + wider.upper_width).item() == 3 * (250 + 300)
    assert widened(estimate, factors, floor=np.full((1, 1), -np.inf)).lower_width.item() == 750


def test_narrowing_takes_no_more_than_its_share_from_the_upper_side():
    estimate = Estimate(*np.array([[500.0], [250.0], [300.0]])[:, None])
    assert widened(estimate, np.array([[0.5]]), floor=np.zeros((1, 1))).upper_width.item() == 150


def test_the_class_is_the_likeliest_but_at_most_one_cleaner_than_the_forecast():
    means = np.linspace(5, 400, 80)[:, None]
    distribution = Distribution.with_mean(means, LOGISTIC, 0.5 * means, 0.5 * means, 0 * means)
    edges = [35, 75, 115, 150, 250]
    task = resolve(Request(scale=edges), ["time", "pm25"], timedelta(hours=1))
    columns = model_columns(Prediction({}, means, distribution=distribution), task, Wanted(), "auto")
    chances = np.hstack([columns[f"p{number}"] for number in range(1, 7)])
    given = columns["class"].ravel()
    likeliest = chances.argmax(axis=1) + 1
    of_forecast = np.searchsorted(edges, means.ravel()) + 1
    is_far_too_clean = likeliest < of_forecast - 1
    assert is_far_too_clean.any() and (given >= of_forecast - 1).all()
    assert (given == likeliest)[~is_far_too_clean].all()
    assert chances.sum(axis=1) == pytest.approx(1)
