"""A first value for every gap: kriged from the station's companions, and bent to meet the readings at its ends."""

from dataclasses import dataclass

import numpy as np

from pmtools.models.filler.companions import Companions, other_series, weights_of
from pmtools.models.filler.record import Record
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


@dataclass(frozen=True)
class Ends:
    """For each cell, its series' nearest reading in one direction."""

    time: np.ndarray
    # In steps: 0 where the cell has a reading itself.
    age: np.ndarray

    @classmethod
    def of(cls, is_known: np.ndarray, direction: int) -> "Ends":
        """Times lie along the last axis."""
        times = np.arange(is_known.shape[-1], dtype=np.int32)
        # Looking forward is looking back along the reversed series.
        order = slice(None, None, -direction)
        age = (times - np.maximum.accumulate(np.where(is_known[..., order], times, -NEVER), axis=-1))[..., order]
        return cls((times + direction * age).clip(0, len(times) - 1), np.minimum(age, NEVER))


@dataclass(frozen=True)
class FirstGuess:
    # (series, times): first the stations, then their `other_series`. All gaps are filled.
    completed: np.ndarray
    is_known: np.ndarray
    # (stations, companions): their rows in those arrays.
    companion_rows: np.ndarray
    # By direction, for all series.
    ends: dict[int, Ends]
    # For each station, at the times of its gaps.
    weights: list[Weights]


def first_guess(record: Record, companions: Companions, both_sides: bool) -> FirstGuess:
    station_count, time_count = record.values.shape
    others = other_series(record, companions.neighbours)
    series = np.vstack([record.values, others.reshape(-1, time_count)])
    other_rows = np.arange(station_count, len(series)).reshape(-1, station_count).T
    companion_rows = np.hstack([companions.neighbours, other_rows])
    is_known = ~np.isnan(series)
    gaps = [np.flatnonzero(~own) for own in is_known]
    ends = {direction: Ends.of(is_known, direction) for direction in ((BEFORE, AFTER) if both_sides else (BEFORE,))}

    completed = np.where(is_known, series, 0)
    for row, times in enumerate(gaps):
        at_ends = [completed[row, side.time[row, times]] for side in ends.values()]
        completed[row, times] = _bridged(at_ends, [side.age[row, times] for side in ends.values()], companions.memory)

    weights = [
        weights_of(companions.of_levels[station], is_known[rows][:, gaps[station]].T)
        for station, rows in enumerate(companion_rows)
    ]
    for _ in range(ROUNDS):
        earlier = completed.copy()
        for station, rows in enumerate(companion_rows):
            times = gaps[station]
            around = earlier[rows].T
            shares = weights[station].of_neighbours
            # The ends are estimated with the gap's own weights, so that their errors are of the same kind.
            end_times = [side.time[station, times] for side in ends.values()]
            errors = [earlier[station, end] - (shares * around[end]).sum(axis=1) for end in end_times]
            memory = companions.memory * (LOCAL_MEMORY + (1 - LOCAL_MEMORY) * weights[station].unexplained)
            carried = _bridged(errors, [side.age[station, times] for side in ends.values()], memory)
            completed[station, times] = (shares * around[times]).sum(axis=1) + carried
    return FirstGuess(completed, is_known, companion_rows, ends, weights)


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
