"""The Theil–Sen trend of monthly means, less their seasons, with an interval that allows for autocorrelation."""

from dataclasses import dataclass

import numpy as np

from pmtools.report.analyses.intervals import MONTHS, t_quantile

_NORMAL_QUANTILE = 1.96
# Beyond this, the months hold next to no evidence, and the formulas below would divide by nothing.
_MAX_AUTOCORRELATION = 0.95
_MIN_DEGREES_OF_FREEDOM = 2
# Months on either side of a longer gap are taken as independent.
_INDEPENDENT_AFTER_MONTHS = 6


@dataclass(frozen=True)
class Line:
    """Slopes are in the variable's unit per year."""

    # (months,)
    deseasonalised: np.ndarray
    fitted: np.ndarray
    slope: float
    low: float
    high: float
    # Two-sided, against no trend.
    p: float
    # Of one month's departure from the line with the next month's.
    autocorrelation: float


def fit_line(months: np.ndarray, means: np.ndarray) -> Line:
    """`months` are rising whole numbers, of which some may be absent."""
    # scipy.stats would be slow to load.
    from scipy.special import stdtr

    years = (months - months[0]) / MONTHS
    month_of_year = np.unique(months % MONTHS, return_inverse=True)[1]
    first, second = np.triu_indices(len(months), 1)

    def slopes_between(values: np.ndarray) -> np.ndarray:
        slopes: np.ndarray = (values[second] - values[first]) / (years[second] - years[first])
        return slopes

    # The seasons are measured about a first slope, from Januaries against Januaries and so on. About a flat line,
    # they would take up part of the trend.
    first_slope = np.median(slopes_between(means)[month_of_year[first] == month_of_year[second]])
    seasons = _means_by(month_of_year, means - first_slope * years)
    deseasonalised = means - (seasons - seasons.mean())[month_of_year]

    slopes = slopes_between(deseasonalised)
    slope = float(np.median(slopes))
    fitted = np.median(deseasonalised - slope * years) + slope * years
    autocorrelation = _autocorrelation(months, deseasonalised - fitted)

    # So many autocorrelated months are worth one independent month.
    redundancy = min((1 + autocorrelation) / (1 - autocorrelation), _longest_stretch(months))
    # The seasons were fitted too, which leaves the months less scatter than they have, and less leverage.
    months_left = len(months) - len(seasons) - 1
    scatter_lost = (len(months) - 2) / months_left
    leverage_lost = years.var() / (years - _means_by(month_of_year, years)[month_of_year]).var()
    standard_error = _sen_standard_error(slopes, len(months)) * np.sqrt(redundancy * scatter_lost * leverage_lost)

    degrees_of_freedom = max(_MIN_DEGREES_OF_FREEDOM, months_left / redundancy)
    margin = float(t_quantile(degrees_of_freedom) * standard_error)
    # Without any scatter, the slope is certain.
    p = float(2 * stdtr(degrees_of_freedom, -abs(slope) / standard_error)) if standard_error else float(slope == 0)
    return Line(deseasonalised, fitted, slope, slope - margin, slope + margin, p, autocorrelation)


def _longest_stretch(months: np.ndarray) -> int:
    """The most months that can move as one. In the record of one season, that is three."""
    breaks = np.flatnonzero(np.diff(months) > _INDEPENDENT_AFTER_MONTHS) + 1
    return max(map(len, np.split(months, breaks)))


def _means_by(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    means: np.ndarray = np.bincount(groups, values) / np.bincount(groups)
    return means


def _sen_standard_error(slopes: np.ndarray, count: int) -> float:
    """From the width of Sen's (1968) interval, which takes the months to be independent."""
    kendall_deviation = np.sqrt(count * (count - 1) * (2 * count + 5) / 18)
    share_inside = min(1, _NORMAL_QUANTILE * kendall_deviation / len(slopes))
    low, high = np.quantile(slopes, [(1 - share_inside) / 2, (1 + share_inside) / 2])
    return float(high - low) / (2 * _NORMAL_QUANTILE)


def _autocorrelation(months: np.ndarray, residuals: np.ndarray) -> float:
    """Between neighbouring months. It is never negative, so that it cannot narrow an interval."""
    are_neighbours = np.diff(months) == 1
    centred = residuals - residuals.mean()
    if not are_neighbours.any() or np.allclose(centred, 0):
        return 0.0
    measured = (centred[:-1] * centred[1:])[are_neighbours].mean() / centred.var()
    # About a fitted line, it comes out too low by about this much (Marriott and Pope 1954).
    bias = (2 + 4 * measured) / len(months)
    return float(np.clip(measured + bias, 0, _MAX_AUTOCORRELATION))
