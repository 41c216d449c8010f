"""A few stations' series beside their companions', as seen from some of the times that they lack."""

from collections.abc import Iterator

import numpy as np

from pmtools.models.filler.companions import Companions
from pmtools.models.filler.fading import fading_sums
from pmtools.models.filler.first_guess import AFTER, BEFORE, FirstGuess
from pmtools.models.filler.record import Record
from pmtools.models.filler.regression import Regression
from pmtools.models.panels.network import row_blocks

# The network reads this many of the neighbours one by one, and the rest only through the estimates.
HEEDED = 16
# One view covers so many stations by times, and so many cases.
CELLS_AT_ONCE = 20_000
CASES_AT_ONCE = 10_000


def cases_by_view(is_wanted: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The stations and the times of the wanted cells, as many as one view can take."""
    stations = np.flatnonzero(is_wanted.any(axis=1))
    for group in row_blocks(len(stations), max(1, CELLS_AT_ONCE // is_wanted.shape[1])):
        position, times = np.nonzero(is_wanted[stations[group]])
        for part in row_blocks(len(times), CASES_AT_ONCE):
            yield stations[group][position[part]], times[part]


class GapView:
    """A case is a station at a time that it lacks. A "series" is (the view's stations, all times)."""

    def __init__(
        self,
        record: Record,
        companions: Companions,
        regression: Regression,
        first: FirstGuess,
        station: np.ndarray,
        times: np.ndarray,
    ) -> None:
        self.record = record
        self.companions = companions
        self.first = first
        # Each (cases,).
        self.station = station
        self.times = times
        stations, self._position = np.unique(station, return_inverse=True)
        rows = first.companion_rows[stations]
        neighbour_count = companions.neighbours.shape[1]
        # Which of a station's companions the network reads.
        self.heeded = np.r_[: min(HEEDED, neighbour_count), neighbour_count : rows.shape[1]]

        # Each (stations, companions, times).
        self.around = first.completed[rows]
        self.around_is_known = first.is_known[rows]

        # Each a series.
        self.own = first.completed[stations]
        self.own_is_known = first.is_known[stations]
        self.regressed = regression.estimate(stations, self.around)
        self.errors = np.where(self.own_is_known, self.own - self.regressed, 0)
        self.network_mean = self.around[:, :neighbour_count].mean(axis=1) if neighbour_count else self.own

        # Each for the cases.
        self.guess = self.now(self.own)
        self.around_now = self.now(self.around)
        self.around_is_known_now = self.now(self.around_is_known)
        self.level_weights = first.weights_at(station, times)
        self.change_weights = companions.of_changes.weights(station, self.around_is_known_now)
        self.usual_weights = companions.usual_weights.take(station)

    def at(self, series: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Each case's value at its own of these times. Any axis between stations and times is kept."""
        values: np.ndarray = series[self._position, ..., times]
        return values

    def at_several(self, series: np.ndarray, times: np.ndarray) -> np.ndarray:
        """The same for `times` that are (cases, several)."""
        values: np.ndarray = series[self._position[:, None], times]
        return values

    def now(self, series: np.ndarray) -> np.ndarray:
        return self.at(series, self.times)

    def moved(self, times: np.ndarray, steps: int | np.ndarray) -> np.ndarray:
        """So many steps later, but within the record."""
        moved: np.ndarray = np.minimum(np.maximum(times + steps, 0), self.own.shape[1] - 1)
        return moved

    def end(self, direction: int) -> np.ndarray:
        """The time of each case's nearest reading in this direction."""
        return self.first.ends[direction].time(self.station, self.times)

    def age(self, direction: int) -> np.ndarray:
        """How many steps away that is."""
        steps: np.ndarray = self.first.ends[direction].age[self.station, self.times]
        return steps

    def share_of_gap_passed(self) -> np.ndarray:
        share: np.ndarray = self.age(BEFORE) / (self.age(BEFORE) + self.age(AFTER))
        return share

    def interpolated(self, series: np.ndarray) -> np.ndarray:
        """On the straight line between the gap's ends."""
        at_start = self.at(series, self.end(BEFORE))
        at_end = self.at(series, self.end(AFTER))
        line: np.ndarray = at_start + self.share_of_gap_passed() * (at_end - at_start)
        return line

    def fading_sum(self, series: np.ndarray, times: np.ndarray, span: int, direction: int) -> np.ndarray:
        """As `fading_sums`, from each case's own of these times on in one direction."""
        if direction == AFTER:
            series = series[..., ::-1]
            times = series.shape[-1] - 1 - times
        return self.at(fading_sums(series, span), times)
