"""The part of the Earth that a map shows, with its borders and its scale bar.

A view is measured in units of about a tenth of its text's height, with y running down.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pmtools.report.maps.outline import Border
from pmtools.report.round_numbers import round_at_most
from pmtools.table.stations.geography import EARTH_RADIUS_KM

# On a phone, a unit is then about a pixel.
USUAL_WIDTH = 400
# As shares of the width.
MIN_HEIGHT = 0.6
MAX_HEIGHT = 1.4
MARGIN = 34
# A lone station still gets a map of its surroundings.
MIN_SPAN_KM = 5
# Borders may widen the view to this many times the stations' span. A country's would leave a city's as one dot.
MAX_WIDENING = 6
_KM_PER_DEGREE = math.radians(EARTH_RADIUS_KM)


@dataclass(frozen=True)
class View:
    """An equirectangular view, which is true to scale around its centre."""

    # Latitude and longitude.
    centre: np.ndarray
    units_per_km: float
    width: int
    height: int

    @classmethod
    def around(cls, places: np.ndarray, borders: Sequence[Border] = (), width: int = USUAL_WIDTH) -> "View":
        # Longitudes are counted from a station, so that a network can lie across the 180th meridian.
        offsets = _degrees_from(places[0], places)
        if borders:
            drawn = _degrees_from(places[0], np.concatenate([line for border in borders for line in border.lines]))
            widened = np.concatenate([offsets, drawn])
            if len(places) == 1 or np.ptp(widened, axis=0).max() <= MAX_WIDENING * np.ptp(offsets, axis=0).max():
                offsets = widened
        centre = places[0] + (offsets.min(axis=0) + offsets.max(axis=0)) / 2
        north_km, east_km = np.maximum(np.ptp(offsets, axis=0) * _km_per_degree(centre), MIN_SPAN_KM)
        units_per_km = min((width - 2 * MARGIN) / east_km, (MAX_HEIGHT * width - 2 * MARGIN) / north_km)
        height = max(MIN_HEIGHT * width, north_km * units_per_km + 2 * MARGIN)
        return cls(centre, units_per_km, width, round(height))

    def points(self, places: np.ndarray) -> np.ndarray:
        """(places, 2): x and y."""
        north, east = (_degrees_from(self.centre, places) * _km_per_degree(self.centre) * self.units_per_km).T
        return np.column_stack([self.width / 2 + east, self.height / 2 - north])

    def places(self, points: np.ndarray) -> np.ndarray:
        """The reverse of `points`."""
        units = np.column_stack([self.height / 2 - points[:, 1], points[:, 0] - self.width / 2])
        places: np.ndarray = self.centre + units / self.units_per_km / _km_per_degree(self.centre)
        return places

    def lines(self, border: Border) -> list[np.ndarray]:
        """A border's points, without those that are too close together to be seen."""
        lines = []
        for line in border.lines:
            points = (self.points(line) * 2).round() / 2
            has_moved = np.diff(points, axis=0, prepend=np.full((1, 2), np.nan)).any(axis=1)
            lines.append(points[has_moved])
        return [line for line in lines if len(line) > 1]

    def scale_bar(self) -> tuple[float, str]:
        """The length in units, and the text, of a round distance of up to a quarter of the width."""
        km = round_at_most(self.width / 4 / self.units_per_km)
        return km * self.units_per_km, f"{km:g} km"


def _degrees_from(origin: np.ndarray, places: np.ndarray) -> np.ndarray:
    difference = places - origin
    return np.column_stack([difference[:, 0], (difference[:, 1] + 180) % 360 - 180])


def _km_per_degree(place: np.ndarray) -> np.ndarray:
    """Of latitude, and of longitude."""
    narrowing = max(math.cos(math.radians(place[0])), 0.01)
    return np.array([_KM_PER_DEGREE, _KM_PER_DEGREE * narrowing])
