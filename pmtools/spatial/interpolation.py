"""Estimate points from the stations around them, in the way that did best when each station was withheld in turn."""

from dataclasses import dataclass

import numpy as np

from pmtools.spatial.kriging import Correlogram, Weights, distances_among, krige
from pmtools.spatial.nearest import Nearest, nearest_others

NEIGHBOURS = 16
CANDIDATES = [
    Correlogram(range_km, nugget, site_km)
    for range_km in (30, 200)
    for nugget, site_km in ((0.01, 0.3), (0.04, 0.3), (0.12, 0.3), (0.35, 0.3), (0.2, 5))
]
# A few weeks cannot single out the best one, and a blend of the best few does better.
BLENDED = 3
PATTERNS_AT_ONCE = 5000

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
    """Cases, each of which is a point with some of its nearest stations present. Like cases share a pattern."""

    # (patterns, neighbours)
    is_present: np.ndarray
    # (patterns,)
    point: np.ndarray
    # (points, neighbours) and (points, neighbours, neighbours).
    km: np.ndarray
    km_among: np.ndarray
    pattern_of_case: np.ndarray

    @classmethod
    def of(cls, stations: np.ndarray, around: Nearest, point: np.ndarray, is_present: np.ndarray) -> "Surroundings":
        """`point` is (cases,), a row of `around`. `is_present` is (cases, neighbours)."""
        count = is_present.shape[1]
        keys = (point.astype(np.int64) << count) + is_present @ (1 << np.arange(count))
        _, first, pattern_of_case = np.unique(keys, return_index=True, return_inverse=True)
        km_among = distances_among(stations[around.station])
        return cls(is_present[first], point[first], around.km, km_among, pattern_of_case)

    def weights(self, blend: list[Correlogram]) -> Weights:
        """For each case."""
        among = np.mean([each.at(self.km_among) for each in blend], axis=0)
        to_point = np.mean([each.at(self.km) for each in blend], axis=0)
        shares = np.empty(self.is_present.shape, np.float32)
        unexplained = np.empty(len(shares), np.float32)
        for start in range(0, len(shares), PATTERNS_AT_ONCE):
            part = slice(start, start + PATTERNS_AT_ONCE)
            found = krige(among[self.point[part]], to_point[self.point[part]], self.is_present[part], False)
            shares[part] = found.of_neighbours
            unexplained[part] = found.unexplained
        return Weights(shares[self.pattern_of_case], unexplained[self.pattern_of_case])


def best_blend(withheld: Surroundings, values: np.ndarray, truth: np.ndarray) -> list[Correlogram]:
    """Each case is a station, estimated from its neighbours' `values`, which are (cases, neighbours)."""
    station = withheld.point[withheld.pattern_of_case]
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
