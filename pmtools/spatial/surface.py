"""The air between stations at one moment, for a map. With no history to learn from, it rests on distance alone."""

from dataclasses import dataclass

import numpy as np

from pmtools.errors import DataError
from pmtools.spatial.kriging import Correlogram, Kriging, distances_among
from pmtools.spatial.nearest import Nearest, nearest, nearest_others

NEIGHBOURS = 12
POINTS_AT_ONCE = 5000
# What a handful of stations cannot improve on.
USUAL = Correlogram(range_km=50, nugget=0.1)
CANDIDATES = [Correlogram(range_km, nugget) for range_km in (10, 25, 50, 100, 200, 400) for nugget in (0.03, 0.1, 0.3)]
MIN_STATIONS_TO_CHOOSE = 10
TINY = 1e-6


@dataclass(frozen=True)
class Surface:
    """Each has one value for each point."""

    # Never outside the range of the stations around the point.
    estimate: np.ndarray
    # From 0 at a station to 1 where the stations say nothing: the share of the variance that they leave unexplained.
    doubt: np.ndarray


def surface(stations: np.ndarray, values: np.ndarray, points: np.ndarray) -> Surface:
    """Estimate `values`, one for each station, at the points.

    `stations` is (stations, 2) and `points` is (..., 2): latitude and longitude. A station with a NaN is left out.
    """
    is_usable = np.isfinite(values) & np.isfinite(stations).all(axis=1)
    if not is_usable.any():
        raise DataError("no station has both coordinates and a value, so nothing can be estimated between them")
    stations = stations[is_usable]
    values = values[is_usable]
    correlogram = _best_correlogram(stations, values)

    listed = points.reshape(-1, 2)
    around = nearest(listed, stations, NEIGHBOURS)
    estimate, doubt = np.empty((2, len(listed)))
    for start in range(0, len(listed), POINTS_AT_ONCE):
        part = slice(start, start + POINTS_AT_ONCE)
        found = _kriged(stations, values, Nearest(around.station[part], around.km[part]), correlogram)
        estimate[part] = found.estimate
        doubt[part] = found.doubt
    return Surface(estimate.reshape(points.shape[:-1]), doubt.reshape(points.shape[:-1]))


def _best_correlogram(stations: np.ndarray, values: np.ndarray) -> Correlogram:
    """The one under which each station is likeliest, given the others. That judges its doubt too."""
    if len(stations) < MIN_STATIONS_TO_CHOOSE:
        return USUAL
    around = nearest_others(stations, NEIGHBOURS)
    variance = max(float(values.var()), TINY)

    def surprise(correlogram: Correlogram) -> float:
        found = _kriged(stations, values, around, correlogram)
        expected = variance * np.maximum(found.doubt, TINY)
        return float(np.mean((found.estimate - values) ** 2 / expected + np.log(expected)))

    return min(CANDIDATES, key=surprise)


def _kriged(stations: np.ndarray, values: np.ndarray, around: Nearest, correlogram: Correlogram) -> Surface:
    among = correlogram.at(distances_among(stations[around.station]))
    weights = Kriging(among, correlogram.at(around.km), mean_is_known=False).weights_with_all()
    nearby = values[around.station]
    estimate = (weights.of_neighbours * nearby).sum(axis=1)
    # A weight can be negative, and a map must not show air cleaner than any station has.
    return Surface(estimate.clip(nearby.min(axis=1), nearby.max(axis=1)), weights.unexplained)
