"""What is read to improve the first guess at a station's gaps. Levels are given as departures from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from pmtools.models.filler.companions import Companions, weights_of
from pmtools.models.filler.first_guess import AFTER, BEFORE, FirstGuess
from pmtools.models.filler.record import Record
from pmtools.models.filler.regression import Regression

# In steps: how far the errors beside a gap are averaged.
ERROR_SPANS = (4, 24, 168)
RECENT_STEPS = 12
# Older readings are all alike.
MAX_AGE = 1000
DAYS_COMPARED = 7
# Gaps differ in how many steps away their ends are, and in whether any companion reports.
DEPTHS = (0.6, 1.1, 2.5, 6, 15)
KINDS_OF_GAP = 2 * (len(DEPTHS) + 1)
# The network reads this many of the neighbours one by one, and the rest only through the estimates.
HEEDED = 16


@dataclass(frozen=True)
class Cases:
    # Each (cases,).
    station: np.ndarray
    kind: np.ndarray
    guess: np.ndarray
    # (cases, inputs)
    of_gap: np.ndarray
    # (cases, adjustments): the steps that lead from the guess to other estimates, each of which may be taken in part.
    adjustments: np.ndarray
    # (cases, companions, inputs)
    of_companions: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Cases"]) -> "Cases":
        return cls(**{field: np.concatenate([vars(part)[field] for part in parts]) for field in vars(parts[0])})


class GapView:
    """One station's series beside its companions', as seen from some of the times that it lacks."""

    def __init__(
        self,
        record: Record,
        companions: Companions,
        regression: Regression,
        first: FirstGuess,
        station: int,
        times: np.ndarray,
    ) -> None:
        self.record = record
        self.companions = companions
        self.first = first
        self.station = station
        self.times = times
        self.rows = first.companion_rows[station]
        # These four cover the whole record: (times,) and (times, companions).
        self.own = first.completed[station]
        self.own_is_known = first.is_known[station]
        self.around = np.ascontiguousarray(first.completed[self.rows].T)
        self.around_is_known = np.ascontiguousarray(first.is_known[self.rows].T)

        self.guess = self.own[times]
        among_gaps = np.cumsum(~self.own_is_known)[times] - 1
        self.level_weights = first.weights[station].of_neighbours[among_gaps]
        self.unexplained = first.weights[station].unexplained[among_gaps]
        self.change_weights = weights_of(companions.of_changes[station], self.around_is_known[times])
        self.usual_weights = weights_of(companions.of_levels[station], np.ones((1, len(self.rows)), bool))
        self.regressed = regression.estimate(station, self.around)
        self.errors = np.where(self.own_is_known, self.own - self.regressed, 0)
        neighbour_count = companions.neighbours.shape[1]
        self.heeded = np.r_[: min(HEEDED, neighbour_count), neighbour_count : len(self.rows)]
        self.network_mean = self.around[:, :neighbour_count].mean(axis=1) if neighbour_count else self.own

    def cases(self) -> Cases:
        of_gap = [*self._of_gap()]
        adjustments = [*self._adjustments()]
        of_companions = [*self._of_companions()]
        for direction in self.first.ends:
            of_gap += self._of_end(direction)
            adjustments += self._adjustments_from_end(direction)
            of_companions += self._of_companions_at_end(direction)
        return Cases(
            station=np.full(len(self.times), self.station),
            kind=self._kind(),
            guess=self.guess,
            of_gap=np.stack(np.broadcast_arrays(*of_gap, *adjustments), axis=-1, dtype=np.float32),
            adjustments=np.stack(adjustments, axis=-1, dtype=np.float32),
            of_companions=np.stack(np.broadcast_arrays(*of_companions), axis=-1, dtype=np.float32),
        )

    def _kind(self) -> np.ndarray:
        nearness = sum(1 / side.age[self.station, self.times] for side in self.first.ends.values())
        kind: np.ndarray = 2 * np.searchsorted(DEPTHS, 1 / nearness) + self.around_is_known[self.times].any(axis=1)
        return kind

    def _of_gap(self) -> Iterator[np.ndarray]:
        yield self.guess
        yield self.unexplained
        yield self.change_weights.unexplained
        yield self.usual_weights.unexplained
        yield self.around_is_known[self.times].sum(axis=1)
        angle = 2 * np.pi * self.record.step_of_day[self.times] / self.record.steps_per_day
        yield np.sin(angle)
        yield np.cos(angle)
        if AFTER in self.first.ends:
            yield self._share_of_gap_passed()

    def _of_end(self, direction: int) -> Iterator[np.ndarray]:
        """Like all that takes a direction, this looks only that way."""
        end = self._end(direction)
        yield _log_age(self.first.ends[direction].age[self.station, self.times])
        yield self.around_is_known[end].sum(axis=1)
        yield self._recent_mean(np.abs(self.errors), RECENT_STEPS, direction)[end]

    def _adjustments(self) -> Iterator[np.ndarray]:
        times = self.times
        yield (self.level_weights * self.around[times]).sum(axis=1) - self.guess
        yield self.regressed[times] - self.guess
        yield self.network_mean[times] - self.guess
        if AFTER in self.first.ends:
            yield self._interpolated(self.own) - self.guess
            yield self.regressed[times] - self._interpolated(self.regressed)

    def _adjustments_from_end(self, direction: int) -> Iterator[np.ndarray]:
        times = self.times
        own = self.own
        end = self._end(direction)
        yield own[end] - self.guess
        yield self.errors[end]
        yield (own - self.regressed)[self._moved(end, direction)]
        change_around = (self.change_weights.of_neighbours * (self.around[times] - self.around[end])).sum(axis=1)
        yield own[end] + change_around - self.guess
        yield self.network_mean[end] - self.network_mean[times]
        yield self.network_mean[self._moved(end, direction)] - self.network_mean[end]
        for steps in (1, 3):
            yield own[self._moved(end, steps * direction)] - own[end]
        for steps in (1, 2):
            yield self.regressed[self._moved(times, steps * direction)] - self.regressed[times]
        for span in ERROR_SPANS:
            yield self._recent_mean(self.errors, span, direction)[end]

        profile = self.companions.profiles[self.station]
        yield profile[self.record.step_of_day[times]] - profile[self.record.step_of_day[end]]
        days = direction * self.record.steps_per_day * np.arange(1, DAYS_COMPARED + 1)
        same_hours = self._moved(times[:, None], days)
        yield self.errors[same_hours].sum(axis=1) / (self.own_is_known[same_hours].sum(axis=1) + 1)
        yield (own[same_hours] - own[self._moved(end[:, None], days)]).mean(axis=1)

    def _of_companions(self) -> Iterator[np.ndarray]:
        times = self.times
        around = self.around[:, self.heeded]
        is_known = self.around_is_known[:, self.heeded]
        yield around[times] - self.guess[:, None]
        yield is_known[times]
        yield self.level_weights[:, self.heeded]
        yield self.change_weights.of_neighbours[:, self.heeded]
        yield self.usual_weights.of_neighbours[:, self.heeded]
        yield self.heeded >= self.companions.neighbours.shape[1]

        # How far the station has lately been from each companion, and how steadily.
        are_known = self.own_is_known[:, None] & is_known
        differences = np.where(are_known, self.own[:, None] - around, 0)

        def nearby(values: np.ndarray) -> np.ndarray:
            total: np.ndarray = np.sum([_fading_sum(values, RECENT_STEPS, side)[times] for side in self.first.ends], 0)
            return total

        count = nearby(are_known) + 0.5
        yield nearby(differences) / count
        yield np.sqrt((nearby(differences**2) + 0.05) / count)

    def _of_companions_at_end(self, direction: int) -> Iterator[np.ndarray]:
        times = self.times
        around = self.around[:, self.heeded]
        is_known = self.around_is_known[:, self.heeded]
        ends = self.first.ends[direction]
        end = ends.time[self.station, times]
        yield self.own[end, None] - around[end]
        yield is_known[end]
        yield around[self._moved(times, direction)] - around[times]
        yield _log_age(ends.age[self.rows[self.heeded], times[:, None]])

    def _moved(self, times: np.ndarray, steps: int | np.ndarray) -> np.ndarray:
        moved: np.ndarray = (times + steps).clip(0, len(self.own) - 1)
        return moved

    def _end(self, direction: int) -> np.ndarray:
        times: np.ndarray = self.first.ends[direction].time[self.station, self.times]
        return times

    def _share_of_gap_passed(self) -> np.ndarray:
        before, after = (self.first.ends[side].age[self.station, self.times] for side in (BEFORE, AFTER))
        share: np.ndarray = before / (before + after)
        return share

    def _interpolated(self, series: np.ndarray) -> np.ndarray:
        at_start = series[self._end(BEFORE)]
        line: np.ndarray = at_start + self._share_of_gap_passed() * (series[self._end(AFTER)] - at_start)
        return line

    def _recent_mean(self, errors: np.ndarray, span: int, direction: int) -> np.ndarray:
        """A mean of very few errors is drawn towards 0."""
        count = _fading_sum(self.own_is_known, span, direction)
        mean: np.ndarray = _fading_sum(errors, span, direction) / (count + 0.3)
        return mean


def _log_age(age: np.ndarray) -> np.ndarray:
    logarithm: np.ndarray = np.log1p(np.minimum(age, MAX_AGE), dtype=np.float32)
    return logarithm


def _fading_sum(values: np.ndarray, span: int, direction: int) -> np.ndarray:
    """At each time, the sum of the values in one direction, each weighed down by e for every `span` steps."""
    order = slice(None, None, -direction)
    sums: np.ndarray = lfilter([1.0], [1.0, -np.exp(-1 / span)], values[order].astype(float), axis=0)[order]
    return sums
