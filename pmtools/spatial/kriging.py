"""Kriging: the weighting of a few stations that estimates a target with the least squared error.

The covariances may come from distances, as for a place, or from a shared record, as for a station with a gap.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmtools.table.stations.geography import distance_km

# Keeps the equations solvable where two stations share a mast.
JITTER = 1e-6
ABSENCES_AT_ONCE = 10_000


@dataclass(frozen=True)
class Weights:
    # (cases, neighbours): 0 for a neighbour that is absent.
    of_neighbours: np.ndarray
    # (cases,): the share of the target's variance that the neighbours leave unexplained, from 0 to 1.
    unexplained: np.ndarray

    def take(self, cases: np.ndarray) -> "Weights":
        return Weights(self.of_neighbours[cases], self.unexplained[cases])


class Kriging:
    """The equations of several targets, each with its own neighbours.

    With a known mean, the weights apply to departures from it (simple kriging). Otherwise they add up to 1 (ordinary
    kriging), unless no neighbour is present.
    """

    def __init__(self, among: np.ndarray, to_target: np.ndarray, mean_is_known: bool) -> None:
        """(targets, neighbours, neighbours) and (targets, neighbours), in units of the target's variance."""
        self._among = among + JITTER * np.eye(among.shape[1])
        self._to_target = to_target
        self._mean_is_known = mean_is_known
        right_sides = [to_target] if mean_is_known else [to_target, np.ones_like(to_target)]
        # (targets, neighbours, right sides)
        self._solved_with_all = np.linalg.solve(self._among, np.stack(right_sides, axis=-1))

    def weights_with_all(self) -> Weights:
        """For each target, when no neighbour is absent."""
        return self._weights(self._solved_with_all, self._to_target)

    def weights(self, target: np.ndarray, is_present: np.ndarray) -> Weights:
        """For each case, which is a target (cases,) with some of its neighbours present (cases, neighbours)."""
        neighbour_count = is_present.shape[1]
        # Each pattern of gaps is solved once.
        keys = (target.astype(np.int64) << neighbour_count) + is_present @ (1 << np.arange(neighbour_count))
        _, first_cases, pattern_of_case = np.unique(keys, return_index=True, return_inverse=True)
        target = target[first_cases]
        is_absent = ~is_present[first_cases]

        solved = self._solved_with_all[target]
        absent_counts = is_absent.sum(axis=1)
        for count in np.unique(absent_counts[absent_counts > 0]):
            alike = np.flatnonzero(absent_counts == count)
            for part in np.array_split(alike, 1 + len(alike) * count // ABSENCES_AT_ONCE):
                absent = np.nonzero(is_absent[part])[1].reshape(len(part), count)
                solved[part] = self._solved_without(target[part], absent)
        solved[is_absent] = 0
        return self._weights(solved, self._to_target[target]).take(pattern_of_case)

    def _solved_without(self, target: np.ndarray, absent: np.ndarray) -> np.ndarray:
        """Hand the absent neighbours' weights on to the others. `absent` is (cases, neighbours that are absent).

        For speed: this has an equation for each absent neighbour, where solving anew has one for each that is present.
        """
        with_all = self._solved_with_all[target]
        absent_rows = self._inverse[target[:, None], absent]
        among_absent = self._inverse[target[:, None, None], absent[:, :, None], absent[:, None, :]]
        handed_on = np.linalg.solve(among_absent, self._solved_with_all[target[:, None], absent])
        solved: np.ndarray = with_all - absent_rows.swapaxes(1, 2) @ handed_on
        return solved

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(self._among)

    def _weights(self, solved: np.ndarray, to_target: np.ndarray) -> Weights:
        weights = solved[..., 0]
        unexplained = np.clip(1 - (weights * to_target).sum(axis=1), 0, 1)
        if not self._mean_is_known:
            for_mean = solved[..., 1] / np.maximum(solved[..., 1].sum(axis=1, keepdims=True), JITTER)
            weights = weights + (1 - weights.sum(axis=1, keepdims=True)) * for_mean
        return Weights(weights.astype(np.float32), unexplained.astype(np.float32))


@dataclass(frozen=True)
class Correlogram:
    """How the likeness of two sites fades with the distance between them."""

    # The distance at which what they share has fallen to 1/e.
    range_km: float
    # The share of a site's variance that is its own.
    nugget: float
    # How far a site reaches: a kerb or a chimney or, if it is some kilometres, a town.
    site_km: float = 0.3

    def at(self, km: np.ndarray) -> np.ndarray:
        shared = (1 - self.nugget) * np.exp(-km / self.range_km)
        correlations: np.ndarray = shared + self.nugget * np.exp(-km / self.site_km)
        return correlations


def distances_among(neighbours: np.ndarray) -> np.ndarray:
    """(points, neighbours, neighbours) in km, from the neighbours' coordinates, which are (points, neighbours, 2)."""
    return distance_km(neighbours[:, :, None], neighbours[:, None, :])
