"""A station's companions: the series that say most about it, and how they vary together.

They are the same variable at its neighbours, and a few other variables, both at the station and around it.
"""

from dataclasses import dataclass

import numpy as np

from pmtools.models.filler.record import TINY, Record
from pmtools.models.panels.gaps import fill_nan, mean_of_stations, row_means
from pmtools.models.panels.threads import side_by_side
from pmtools.spatial.kriging import Kriging, Weights
from pmtools.spatial.nearest import nearest_others

MAX_NEIGHBOURS = 36
# They are chosen from this many of the nearest stations.
CANDIDATES = 48
# Another variable's level around a station is its mean over this many of them.
AROUND = 5
# A short record cannot tell the weights of many neighbours.
READINGS_PER_NEIGHBOUR = 10
# Two series that share only this many readings keep half of their correlation.
PRIOR_READINGS = 5
# Added to each companion's variance, as a share of it. It grows as the record gets shorter.
MIN_RIDGE = 0.005
CHANGE_STEPS = 3
# Without coordinates, all pairs of stations are compared, on at most this many steps.
COMPARED_STEPS = 3000


@dataclass(frozen=True)
class Companions:
    # (stations, neighbours), best first.
    neighbours: np.ndarray
    # Each station from its companions, by their levels and by their changes.
    of_levels: Kriging
    of_changes: Kriging
    # For each station, of the levels when no companion is absent.
    usual_weights: Weights
    # The number of steps in which a series loses all but 1/e of its likeness to itself.
    memory: float
    # (stations, steps per day): the mean course of a day.
    profiles: np.ndarray


def learn_companions(training: Record, places: np.ndarray) -> Companions:
    """From scaled training readings. `places` is (stations, 2), with NaN where unknown."""
    values = training.values
    neighbours = _choose_neighbours(values, places)
    others = other_series(training, neighbours)

    def covariances_of(station: int) -> tuple[np.ndarray, np.ndarray]:
        series = np.vstack([values[station], values[neighbours[station]], others[:, station]])
        return _covariances(series), _covariances(_changes(series))

    covariances = np.array(list(side_by_side(covariances_of, range(len(values)))))
    of_levels, of_changes = side_by_side(_kriging, covariances.swapaxes(0, 1))
    steps = range(training.steps_per_day)
    profiles = fill_nan(np.hstack([row_means(values[:, training.step_of_day == step]) for step in steps]), 0)
    return Companions(neighbours, of_levels, of_changes, of_levels.weights_with_all(), _memory(values), profiles)


def other_series(record: Record, neighbours: np.ndarray) -> np.ndarray:
    """(series, stations, times): each other variable at the station, and then each around it."""
    if not neighbours.size or not len(record.others):
        return record.others
    around = [mean_of_stations(values.T, neighbours[:, :AROUND]).T for values in record.others]
    return np.concatenate([record.others, around])


def likeness_of_changes(values: np.ndarray, other: np.ndarray) -> float:
    """How closely two variables move together over all stations, from 0 to 1."""
    pair = np.stack([_changes(values).ravel(), _changes(other).ravel()], dtype=float)
    return float(abs(_correlations(pair[:1], pair[1:]).item()))


def _kriging(covariances: np.ndarray) -> Kriging:
    """From (stations, 1 + companions, 1 + companions), where the station itself comes first."""
    return Kriging(covariances[:, 1:, 1:], covariances[:, 0, 1:], mean_is_known=True)


def _changes(series: np.ndarray) -> np.ndarray:
    changes: np.ndarray = series[:, CHANGE_STEPS:] - series[:, :-CHANGE_STEPS]
    return changes


def _choose_neighbours(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    station_count = len(values)
    readings = np.isfinite(values).sum(axis=1).max()
    count = min(MAX_NEIGHBOURS, station_count - 1, readings // READINGS_PER_NEIGHBOUR)
    is_placed = np.isfinite(places).all()
    nearby = nearest_others(places, CANDIDATES).station if is_placed else None
    if nearby is None and station_count > CANDIDATES:
        values = values[:, :: 1 + values.shape[1] // COMPARED_STEPS]

    neighbours = np.empty((station_count, count), int)
    for station in range(station_count):
        candidates = np.delete(np.arange(station_count), station) if nearby is None else nearby[station]
        correlations = _correlations(values[station : station + 1], values[candidates])[0]
        neighbours[station] = candidates[np.argsort(-correlations, kind="stable")[:count]]
    return neighbours


def _correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each series of the first with each of the second, over the times that the two share. Their means are 0."""
    has_first, has_second = np.isfinite(first).astype(first.dtype), np.isfinite(second).astype(second.dtype)
    first, second = fill_nan(first, 0), fill_nan(second, 0)
    squares = (first**2 @ has_second.T) * (has_first @ second.T**2)
    shared = has_first @ has_second.T
    correlations: np.ndarray = first @ second.T / np.sqrt(squares + TINY) * shared / (shared + PRIOR_READINGS)
    return correlations


def _covariances(series: np.ndarray) -> np.ndarray:
    """In units of the first series' variance."""
    correlations = _correlations(series, series).astype(float)
    np.fill_diagonal(correlations, 1)
    # Pairs share different times, so their correlations may contradict each other.
    eigenvalues, eigenvectors = np.linalg.eigh(correlations)
    floor = max(2 * MIN_RIDGE, -eigenvalues[0])
    correlations = (eigenvectors * np.maximum(eigenvalues, floor)) @ eigenvectors.T
    ridge = MIN_RIDGE + len(series) / (np.isfinite(series[0]).sum() + 1) / 2
    correlations[1:, 1:] += ridge * np.eye(len(series) - 1)

    spreads = np.sqrt(fill_nan(row_means(series**2).ravel(), 1)) + 0.01
    covariances = correlations * spreads * spreads[:, None]
    relative: np.ndarray = covariances / covariances[0, 0]
    return relative


def _memory(values: np.ndarray) -> float:
    earlier = values[:, :-CHANGE_STEPS].astype(float).reshape(1, -1)
    later = values[:, CHANGE_STEPS:].astype(float).reshape(1, -1)
    return float(-CHANGE_STEPS / np.log(_correlations(earlier, later).clip(0.05, 0.995).item()))
