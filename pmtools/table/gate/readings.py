"""One measurement as a line of readings, station after station, with its gaps closed up."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

import numpy as np
import polars as pl

from pmtools.table.time.gaps import StationRows
from pmtools.table.time.steps import HOUR

# No rule looks further back than this many hourly readings.
LOOKBACK_HOURS = 168
# Daily means repeat by chance too, so one counts for this many hours and not for 24...
MAX_HOURS_PER_READING = 6
# ...and no rule about a run rests on fewer readings than this.
MIN_RUN = 3


@dataclass(frozen=True)
class Readings:
    """Each array has one item for each reading."""

    values: np.ndarray
    # The reading's row in the table.
    rows: np.ndarray
    # Whether it is its station's first.
    is_first: np.ndarray
    step: timedelta

    @classmethod
    def of(cls, frame: pl.DataFrame, name: str, step: timedelta) -> "Readings":
        """From rows that are sorted by station and time."""
        values = frame[name].cast(pl.Float64).to_numpy()
        has_value = ~np.isnan(values)
        rows = np.flatnonzero(has_value)
        is_first = np.zeros(len(rows) + 1, bool)
        is_first[np.searchsorted(rows, StationRows.of(frame).starts)] = True
        return cls(values[has_value], rows, is_first[:-1], step)

    def __len__(self) -> int:
        return len(self.values)

    @property
    def per_hour(self) -> int:
        """At least 1, however long the step."""
        return max(1, HOUR // self.step)

    def worth(self, hours: int) -> int:
        """How many readings in a row are as much evidence as this many hourly ones."""
        if self.step <= HOUR:
            return hours * self.per_hour
        hours_per_reading = min(self.step // HOUR, MAX_HOURS_PER_READING)
        return max(MIN_RUN, hours // hours_per_reading)

    @cached_property
    def _first_positions(self) -> np.ndarray:
        return np.flatnonzero(self.is_first)

    def before(self, positions: np.ndarray, count: int) -> np.ndarray:
        """(positions, count): the station's readings before each position, oldest first. NaN where it has none."""
        station_starts = self._first_positions[np.searchsorted(self._first_positions, positions, "right") - 1]
        earlier = positions[:, None] + np.arange(-count, 0)
        is_same_station = earlier >= station_starts[:, None]
        earlier = earlier.clip(0)
        is_recent = self.rows[positions, None] - self.rows[earlier] <= LOOKBACK_HOURS * self.per_hour
        return np.where(is_same_station & is_recent, self.values[earlier], np.nan)

    def repeats(self, count: int) -> "Runs":
        """The runs of at least this many equal values."""
        # Few readings equal the one before, so the runs are found among those alone.
        repeated = np.flatnonzero((self.values[1:] == self.values[:-1]) & ~self.is_first[1:]) + 1
        runs = Runs.of(repeated, continues=np.diff(repeated) == 1)
        runs = Runs(runs.starts - 1, runs.stops)
        return runs.where(runs.lengths >= count)

    def repeats_among(self, positions: np.ndarray) -> "Runs":
        """These readings as runs of equal values, however short."""
        return Runs.of(positions, self._follow(positions) & (np.diff(self.values[positions]) == 0))

    def runs_of(self, condition: np.ndarray) -> "Runs":
        """The runs of readings in a row that meet a condition."""
        positions = np.flatnonzero(condition)
        return Runs.of(positions, self._follow(positions))

    def _follow(self, positions: np.ndarray) -> np.ndarray:
        """For each position but the first, whether it is the same station's next reading after the one before it."""
        follows: np.ndarray = (np.diff(positions) == 1) & ~self.is_first[positions[1:]]
        return follows


@dataclass(frozen=True)
class Runs:
    """Stretches of readings, each from its start up to and not including its stop."""

    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of(cls, positions: np.ndarray, continues: np.ndarray) -> "Runs":
        """From rising positions, and for each but the first whether it continues the run."""
        if not len(positions):
            return cls(positions, positions)
        return cls(positions[np.r_[True, ~continues]], positions[np.r_[~continues, True]] + 1)

    @property
    def lengths(self) -> np.ndarray:
        lengths: np.ndarray = self.stops - self.starts
        return lengths

    def where(self, keep: np.ndarray) -> "Runs":
        return Runs(self.starts[keep], self.stops[keep])

    def from_reading(self, number: int | np.ndarray) -> "Runs":
        """What is left of each run from its reading of this number on, counting from 1."""
        rest = Runs(self.starts + number - 1, self.stops)
        return rest.where(rest.lengths > 0)

    def positions(self) -> np.ndarray:
        """Of all the readings in the runs."""
        readings_before = np.cumsum(self.lengths) - self.lengths
        positions: np.ndarray = np.repeat(self.starts - readings_before, self.lengths) + np.arange(self.lengths.sum())
        return positions
