"""Neighbours and regressions are renewed at midnight, so they are worked out once for each station and day."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np


@dataclass(frozen=True)
class Day:
    # The slot of its first step.
    midnight: int
    # Where its station-days stand among all station-days, and its cells among all cells.
    station_days: slice
    cells: np.ndarray


@dataclass(frozen=True)
class StationDays:
    """The pairs of a day and a station that have cells, in order of day."""

    # (station-days,)
    station: np.ndarray
    # (cells,): the number of each one's station-day.
    of_cell: np.ndarray
    days: list[Day]

    @classmethod
    def of(cls, midnights: np.ndarray, stations: np.ndarray, width: int) -> "StationDays":
        """From each cell's midnight and station."""
        first_cells, of_cell = np.unique(midnights * width + stations, return_inverse=True)
        midnight, station = np.divmod(first_cells, width)
        distinct, starts = np.unique(midnight, return_index=True)
        spans = [slice(start, stop) for start, stop in pairwise([*starts, len(station)])]
        order = np.argsort(midnights, kind="stable")
        cells = np.split(order, np.searchsorted(midnights[order], distinct[1:]))
        return cls(station, of_cell, list(map(Day, distinct.tolist(), spans, cells)))
