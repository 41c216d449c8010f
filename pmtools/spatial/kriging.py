"""Kriging: the weighting of a few stations that estimates a target with the least squared error.

The covariances may come from distances, as for a place, or from a shared record, as for a station with a gap.
"""

from dataclasses import dataclass

import numpy as np

from pmtools.table.stations.geography import distance_km

# Keeps the equations solvable where two stations share a mast.
JITTER = 1e-6


@dataclass(frozen=True)
class Weights:
    # (..., neighbours): 0 for a neighbour that is absent.
    of_neighbours: np.ndarray
    # (...): the share of the target's variance that the neighbours leave unexplained, from 0 to 1.
    unexplained: np.ndarray


def krige(among: np.ndarray, to_target: np.ndarray, is_present: np.ndarray, mean_is_known: bool) -> Weights:
    """`among` is (..., neighbours, neighbours) and the others are (..., neighbours), in units of the target's variance.

    With a known mean, the weights apply to departures from it (simple kriging). Otherwise they add up to 1 (ordinary
    kriging), unless no neighbour is present.
    """
    identity = np.eye(is_present.shape[-1])
    are_both_present = is_present[..., :, None] & is_present[..., None, :]
    equations = np.where(are_both_present, among + JITTER * identity, identity)
    to_target = np.where(is_present, to_target, 0.0)
    solved = np.linalg.solve(equations, np.stack([to_target, is_present], axis=-1))
    weights = solved[..., 0]
    unexplained = np.clip(1 - (weights * to_target).sum(axis=-1), 0, 1)
    if not mean_is_known:
        for_mean = solved[..., 1] / np.maximum(solved[..., 1].sum(axis=-1, keepdims=True), JITTER)
        weights = weights + (1 - weights.sum(axis=-1, keepdims=True)) * for_mean
    return Weights(weights, unexplained)


def krige_each_time(among: np.ndarray, to_target: np.ndarray, is_present: np.ndarray, mean_is_known: bool) -> Weights:
    """The same for one target, with `is_present` as (times, neighbours). Each pattern of gaps is solved once."""
    patterns = is_present @ (1 << np.arange(is_present.shape[1]))
    _, first_times, pattern_of_time = np.unique(patterns, return_index=True, return_inverse=True)
    weights = krige(among, to_target, is_present[first_times], mean_is_known)
    return Weights(weights.of_neighbours[pattern_of_time], weights.unexplained[pattern_of_time])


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
