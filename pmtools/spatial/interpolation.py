"""Estimate points from the stations around them, in the way that did best when each station was withheld in turn."""

from dataclasses import dataclass

import numpy as np

from pmtools.spatial.kriging import Correlogram, Kriging, Weights, distances_among
from pmtools.spatial.nearest import Nearest, nearest_others

NEIGHBOURS = 16
CANDIDATES = [
    Correlogram(range_km, nugget, site_km)
    for range_km in (30, 200)
    for nugget, site_km in ((0.01, 0.3), (0.04, 0.3), (0.12, 0.3), (0.35, 0.3), (0.2, 5))
]
# A few weeks cannot single out the best one, and a blend of the best few does better.
BLENDED = 3

# Errors are known for distances like those between the stations: up to so many times the distance within which
# this share of them have another.
REACH_FACTOR = 2
REACH_SHARE = 0.9
MAX_REACH_KM = 200


def reach_km(stations: np.ndarray) -> float:
    """How far from its nearest station a point may lie."""
    spacing = np.quantile(nearest_others(stations, 1).km, REACH_SHARE)
    return float(min(REACH_FACTOR * spacing, MAX_REACH_KM))


@dataclass(frozen=True)
class Surroundings:
    """Cases, each of which is a point with some of its nearest stations present."""

    # (cases,) and (cases, neighbours).
    point: np.ndarray
    is_present: np.ndarray
    # (points, neighbours) and (points, neighbours, neighbours).
    km: np.ndarray
    km_among: np.ndarray

    @classmethod
    def of(cls, stations: np.ndarray, around: Nearest, point: np.ndarray, is_present: np.ndarray) -> "Surroundings":
        """Each `point` is a row of `around`."""
        return cls(point, is_present, around.km, distances_among(stations[around.station]))

    def weights(self, blend: list[Correlogram]) -> Weights:
        """For each case."""
        among = np.mean([each.at(self.km_among) for each in blend], axis=0)
        to_point = np.mean([each.at(self.km) for each in blend], axis=0)
        return Kriging(among, to_point, mean_is_known=False).weights(self.point, self.is_present)


def best_blend(withheld: Surroundings, values: np.ndarray, truth: np.ndarray) -> list[Correlogram]:
    """Each case is a station, estimated from its neighbours' `values`, which are (cases, neighbours)."""
    station = withheld.point
    counts = np.bincount(station)
    is_scored = counts > 0

    def error(correlogram: Correlogram) -> float:
        squares = (weighted(withheld.weights([correlogram]), values) - truth) ** 2
        by_station = np.bincount(station, squares)[is_scored] / counts[is_scored]
        # As logarithms, so that one wild station does not decide for all.
        return float(np.average(np.log(by_station + 1e-9), weights=counts[is_scored]))

    return sorted(CANDIDATES, key=error)[:BLENDED]


def weighted(weights: Weights, values: np.ndarray) -> np.ndarray:
    """(cases,), from (cases, neighbours) with NaN for the absent."""
    total: np.ndarray = (weights.of_neighbours * np.nan_to_num(values)).sum(axis=1)
    return total
