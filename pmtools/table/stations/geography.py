"""Distances and directions between places.

A place is its latitude and longitude in degrees, along an array's last axis.
"""

import numpy as np

EARTH_RADIUS_KM = 6371.0


def distance_km(origin: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The great-circle distance from the origin to each of the others, by the haversine formula."""
    origin_lat = np.radians(origin[..., 0])
    other_lat = np.radians(others[..., 0])
    lon_difference = np.radians(others[..., 1] - origin[..., 1])
    north_term = np.sin((other_lat - origin_lat) / 2) ** 2
    east_term = np.cos(origin_lat) * np.cos(other_lat) * np.sin(lon_difference / 2) ** 2
    haversine = np.clip(north_term + east_term, 0, 1)
    distances: np.ndarray = 2 * EARTH_RADIUS_KM * np.arcsin(np.sqrt(haversine))
    return distances


def bearing(origin: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The east and north parts of a unit vector towards each of the others, which should be nearby.

    Both are 0 for a place that lies at the origin.
    """
    north = others[..., 0] - origin[..., 0]
    # The short way round, also across the 180th meridian.
    lon_difference = (others[..., 1] - origin[..., 1] + 180) % 360 - 180
    east = lon_difference * np.cos(np.radians(origin[..., 0]))
    length = np.maximum(np.hypot(east, north), 1e-9)
    return east / length, north / length
