"""A first value for every gap: kriged from the station's companions, and bent to meet the readings at its ends."""

from dataclasses import dataclass

import numpy as np

from pmtools.models.filler.companions import Companions, other_series
from pmtools.models.filler.record import Record
from pmtools.models.panels.network import row_blocks
from pmtools.spatial.kriging import Weights

# The directions in which a gap's ends lie.
BEFORE = -1
AFTER = 1
# The age of a reading that does not exist.
NEVER = 100_000
# Each round reads the neighbours as the one before has completed them.
ROUNDS = 2
# What the companions leave unexplained is local, and passes sooner: in this share of the time, if they explain all.
LOCAL_MEMORY = 0.13
CELLS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Ends:
    """For each cell, its series' nearest reading in one direction."""

    direction: int
    # (series, times), in steps: 0 where the cell has a reading itself.
    age: np.ndarray

    @classmethod
    def of(cls, is_known: np.ndarray, direction: int) -> "Ends":
        times = np.arange(is_known.shape[1], dtype=np.int32)
        # Looking forward is looking back along the reversed series.
        order = slice(None, None, -direction)
        age = times - np.maximum.accumulate(np.where(is_known[:, order], times, -NEVER), axis=1)
        return cls(direction, np.minimum(age, NEVER, out=age)[:, order])

    def time(self, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Of these cells' readings. Where there is none, it is the edge of the record."""
        found: np.ndarray = (times + self.direction * self.age[rows, times]).clip(0, self.age.shape[1] - 1)
        return found


@dataclass(frozen=True)
class FirstGuess:
    # (series, times): first the stations, then their `other_series`. All gaps are filled.
    completed: np.ndarray
    is_known: np.ndarray
    # (stations, companions): their rows in those arrays.
    companion_rows: np.ndarray
    # By direction, for all series.
    ends: dict[int, Ends]
    # The cells that the stations lack, as rising positions in a flattened array, and the companions' weights there.
    gaps: np.ndarray
    weights: Weights

    def weights_at(self, stations: np.ndarray, times: np.ndarray) -> Weights:
        return self.weights.take(np.searchsorted(self.gaps, stations * self.completed.shape[1] + times))


def first_guess(record: Record, companions: Companions, both_sides: bool) -> FirstGuess:
    station_count, time_count = record.values.shape
    others = other_series(record, companions.neighbours)
    series = np.vstack([record.values, others.reshape(-1, time_count)])
    other_rows = np.arange(station_count, len(series)).reshape(-1, station_count).T
    companion_rows = np.hstack([companions.neighbours, other_rows])
    is_known = ~np.isnan(series)
    ends = {direction: Ends.of(is_known, direction) for direction in ((BEFORE, AFTER) if both_sides else (BEFORE,))}
    completed = _bridged_alone(series, list(ends.values()), companions.memory)

    gaps = np.flatnonzero(~is_known[:station_count])
    weights = Weights(np.empty((len(gaps), companion_rows.shape[1]), np.float32), np.empty(len(gaps), np.float32))
    first = FirstGuess(completed, is_known, companion_rows, ends, gaps, weights)
    blocks = row_blocks(len(gaps), CELLS_AT_ONCE)
    for block in blocks:
        stations, times = np.divmod(gaps[block], time_count)
        found = companions.of_levels.weights(stations, _around(is_known, companion_rows[stations], times))
        weights.of_neighbours[block] = found.of_neighbours
        weights.unexplained[block] = found.unexplained
    for _ in range(ROUNDS):
        kriged = [_kriged(first, block, companions.memory) for block in blocks]
        for block, values in zip(blocks, kriged, strict=True):
            completed.flat[gaps[block]] = values
    return first


def _bridged_alone(series: np.ndarray, sides: list[Ends], memory: float) -> np.ndarray:
    """Each series with its gaps filled from its own readings."""
    gaps = np.flatnonzero(np.isnan(series))
    readings = series.copy()
    readings.flat[gaps] = 0
    completed = readings.copy()
    for block in row_blocks(len(gaps), CELLS_AT_ONCE):
        rows, times = np.divmod(gaps[block], series.shape[1])
        at_ends = [readings[rows, side.time(rows, times)] for side in sides]
        completed[rows, times] = _bridged(at_ends, [side.age[rows, times] for side in sides], memory)
    return completed


def _kriged(first: FirstGuess, block: slice, memory: float) -> np.ndarray:
    """A new guess at these of the gaps, from the companions as they are completed so far."""
    stations, times = np.divmod(first.gaps[block], first.completed.shape[1])
    rows = first.companion_rows[stations]

    def estimate_at(times: np.ndarray) -> np.ndarray:
        estimate: np.ndarray = np.vecdot(first.weights.of_neighbours[block], _around(first.completed, rows, times))
        return estimate

    # The ends are estimated with the gap's own weights, so that their errors are of the same kind.
    end_times = [side.time(stations, times) for side in first.ends.values()]
    errors = [first.completed[stations, end] - estimate_at(end) for end in end_times]
    ages = [side.age[stations, times] for side in first.ends.values()]
    local_memory = memory * (LOCAL_MEMORY + (1 - LOCAL_MEMORY) * first.weights.unexplained[block])
    guess: np.ndarray = estimate_at(times) + _bridged(errors, ages, local_memory)
    return guess


def _around(series: np.ndarray, rows: np.ndarray, times: np.ndarray) -> np.ndarray:
    """(cases, companions): these rows' values at each case's time. Flat positions are looked up faster than pairs."""
    values: np.ndarray = series.take(rows * series.shape[1] + times[:, None])
    return values


def _bridged(at_ends: list[np.ndarray], ages: list[np.ndarray], memory: np.ndarray | float) -> np.ndarray:
    """The expected value of a first-order autoregression with a mean of 0, given one end of a gap or both."""
    kept = [np.exp(-age / memory) for age in ages]
    expected: np.ndarray = kept[0] * at_ends[0]
    if len(at_ends) == 2:
        before, after = kept
        expected = (before * (1 - after**2) * at_ends[0] + after * (1 - before**2) * at_ends[1]) / (
            1 - (before * after) ** 2
        )
    return expected
