"""The stations nearest to a point. Time and memory grow with the points and the stations, and not with their pairs."""

from dataclasses import dataclass

import numpy as np

from pmtools.table.stations.geography import EARTH_RADIUS_KM, distance_km

# Up to this many pairs, measuring them all is quicker than importing a search tree.
MAX_MEASURED_PAIRS = 2_000_000


@dataclass(frozen=True)
class Nearest:
    """Each is (points, neighbours), nearest first."""

    station: np.ndarray
    km: np.ndarray


def nearest(points: np.ndarray, stations: np.ndarray, count: int) -> Nearest:
    """Up to `count` stations for each point. Both are (n, 2): latitude and longitude, none of them missing."""
    count = min(count, len(stations))
    if len(points) * len(stations) <= MAX_MEASURED_PAIRS:
        found = _smallest(_squared_chords(points, stations), count)
    else:
        from scipy.spatial import KDTree

        _, found = KDTree(_on_sphere(stations)).query(_on_sphere(points), list(range(1, count + 1)))
    return Nearest(found, distance_km(points[:, None], stations[found]))


def nearest_others(stations: np.ndarray, count: int) -> Nearest:
    """The same around each station, as if it were not there itself."""
    found = nearest(stations, stations, count + 1)
    # Where several share a mast, a station need not come first in its own list.
    is_itself = found.station == np.arange(len(stations))[:, None]
    others = np.argsort(is_itself, axis=1, kind="stable")[:, :-1]
    return Nearest(np.take_along_axis(found.station, others, 1), np.take_along_axis(found.km, others, 1))


def distances_between(points: np.ndarray, stations: np.ndarray) -> np.ndarray:
    """(points, stations): as `distance_km` gives them, but faster, since no sine is taken for each pair."""
    chords = np.sqrt(_squared_chords(points, stations))
    distances: np.ndarray = 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chords / 2, 1))
    return distances


def _squared_chords(points: np.ndarray, stations: np.ndarray) -> np.ndarray:
    """(points, stations), through a globe of radius 1."""
    squared_chords = np.zeros((len(points), len(stations)))
    for of_points, of_stations in zip(_on_sphere(points).T, _on_sphere(stations).T, strict=True):
        squared_chords += (of_points[:, None] - of_stations) ** 2
    return squared_chords


def _smallest(values: np.ndarray, count: int) -> np.ndarray:
    """(rows, count): the columns of each row's smallest values, in rising order. Of equal ones, the first is first."""
    # Sorting whole rows takes far longer.
    columns = np.sort(np.argpartition(values, count - 1, axis=1)[:, :count], axis=1)
    smallest = np.take_along_axis(values, columns, axis=1)
    columns = np.take_along_axis(columns, np.argsort(smallest, axis=1, kind="stable"), axis=1)
    # Of several that tie for the last place, as on a shared mast, a partition keeps any one.
    is_tied = (values <= smallest.max(axis=1, keepdims=True, initial=-np.inf)).sum(axis=1) > count
    columns[is_tied] = np.argsort(values[is_tied], axis=1, kind="stable")[:, :count]
    return columns


def _on_sphere(places: np.ndarray) -> np.ndarray:
    """Unit vectors, whose straight distances are in the same order as great-circle ones."""
    lat, lon = np.radians(places).T
    return np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])
