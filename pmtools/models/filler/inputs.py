"""What the network reads to correct the first guess at a station's gaps. Levels are given as departures from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from pmtools.models.filler.companions import Companions, weights_of
from pmtools.models.filler.first_guess import AFTER, BEFORE, FirstGuess
from pmtools.models.filler.record import Record

# In steps: how far the errors beside a gap are averaged.
ERROR_SPANS = (4, 24, 168)
RECENT_STEPS = 12
# Older readings are all alike.
MAX_AGE = 1000
DAYS_COMPARED = 7


@dataclass(frozen=True)
class Cases:
    # Each (cases,).
    station: np.ndarray
    guess: np.ndarray
    # (cases, inputs)
    of_gap: np.ndarray
    # (cases, companions, inputs)
    of_companions: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Cases"]) -> "Cases":
        return cls(**{field: np.concatenate([vars(part)[field] for part in parts]) for field in vars(parts[0])})


class GapView:
    """One station's series beside its companions', as seen from some of the times that it lacks."""

    def __init__(
        self, record: Record, companions: Companions, first: FirstGuess, station: int, times: np.ndarray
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
        # The station as all its companions together would have it.
        self.kriged = self.around @ self.usual_weights.of_neighbours[0]
        self.errors = np.where(self.own_is_known, self.own - self.kriged, 0)
        neighbour_count = companions.neighbours.shape[1]
        self.network_mean = self.around[:, :neighbour_count].mean(axis=1) if neighbour_count else self.own

    def cases(self) -> Cases:
        of_gap = [*self._of_gap()]
        of_companions = [*self._of_companions()]
        for direction in self.first.ends:
            of_gap += self._of_end(direction)
            of_companions += self._of_companions_at_end(direction)
        return Cases(
            station=np.full(len(self.times), self.station),
            guess=self.guess,
            of_gap=np.stack(np.broadcast_arrays(*of_gap), axis=-1, dtype=np.float32),
            of_companions=np.stack(np.broadcast_arrays(*of_companions), axis=-1, dtype=np.float32),
        )

    def _of_gap(self) -> Iterator[np.ndarray]:
        times = self.times
        yield self.guess
        yield self.unexplained
        yield self.change_weights.unexplained
        yield self.usual_weights.unexplained
        yield self.around_is_known[times].sum(axis=1)
        yield (self.level_weights * self.around[times]).sum(axis=1) - self.guess
        yield self.kriged[times] - self.guess
        yield self.network_mean[times] - self.guess
        angle = 2 * np.pi * self.record.step_of_day[times] / self.record.steps_per_day
        yield np.sin(angle)
        yield np.cos(angle)
        if AFTER in self.first.ends:
            before, after = self.first.ends[BEFORE], self.first.ends[AFTER]
            age = before.age[self.station, times]
            share = age / (age + after.age[self.station, times])
            at_start = self.own[before.time[self.station, times]]
            yield share
            yield at_start + share * (self.own[after.time[self.station, times]] - at_start) - self.guess

    def _of_end(self, direction: int) -> Iterator[np.ndarray]:
        """Everything here looks only in this direction."""
        times = self.times
        own = self.own
        end = self.first.ends[direction].time[self.station, times]
        yield _log_age(self.first.ends[direction].age[self.station, times])
        yield own[end] - self.guess
        yield self.errors[end]
        yield (own - self.kriged)[self._moved(end, direction)]
        change_around = (self.change_weights.of_neighbours * (self.around[times] - self.around[end])).sum(axis=1)
        yield own[end] + change_around - self.guess
        yield self.around_is_known[end].sum(axis=1)
        yield self.network_mean[end] - self.network_mean[times]
        yield self.network_mean[self._moved(end, direction)] - self.network_mean[end]
        for steps in (1, 3):
            yield own[self._moved(end, steps * direction)] - own[end]
        for steps in (1, 2):
            yield self.kriged[self._moved(times, steps * direction)] - self.kriged[times]

        for span in ERROR_SPANS:
            yield _fading_sum(self.errors, span, direction)[end] / self._fading_count(span, direction)[end]
        sizes = _fading_sum(np.abs(self.errors), RECENT_STEPS, direction)
        yield sizes[end] / self._fading_count(RECENT_STEPS, direction)[end]

        profile = self.companions.profiles[self.station]
        yield profile[self.record.step_of_day[times]] - profile[self.record.step_of_day[end]]
        days = direction * self.record.steps_per_day * np.arange(1, DAYS_COMPARED + 1)
        same_hours = self._moved(times[:, None], days)
        yield self.errors[same_hours].sum(axis=1) / (self.own_is_known[same_hours].sum(axis=1) + 1)
        yield (own[same_hours] - own[self._moved(end[:, None], days)]).mean(axis=1)

    def _of_companions(self) -> Iterator[np.ndarray]:
        times = self.times
        yield self.around[times] - self.guess[:, None]
        yield self.around_is_known[times]
        yield self.level_weights
        yield self.change_weights.of_neighbours
        yield self.usual_weights.of_neighbours
        yield np.arange(len(self.rows)) >= self.companions.neighbours.shape[1]

        # How far the station has lately been from each companion, and how steadily.
        are_known = self.own_is_known[:, None] & self.around_is_known
        differences = np.where(are_known, self.own[:, None] - self.around, 0)

        def nearby(values: np.ndarray) -> np.ndarray:
            total: np.ndarray = np.sum([_fading_sum(values, RECENT_STEPS, side)[times] for side in self.first.ends], 0)
            return total

        count = nearby(are_known) + 0.5
        yield nearby(differences) / count
        yield np.sqrt((nearby(differences**2) + 0.05) / count)

    def _of_companions_at_end(self, direction: int) -> Iterator[np.ndarray]:
        times = self.times
        ends = self.first.ends[direction]
        end = ends.time[self.station, times]
        yield self.own[end, None] - self.around[end]
        yield self.around_is_known[end]
        yield self.around[self._moved(times, direction)] - self.around[times]
        yield _log_age(ends.age[self.rows, times[:, None]])

    def _moved(self, times: np.ndarray, steps: int | np.ndarray) -> np.ndarray:
        moved: np.ndarray = (times + steps).clip(0, len(self.own) - 1)
        return moved

    def _fading_count(self, span: int, direction: int) -> np.ndarray:
        """A little more than the true count, so that a mean of very few errors is near 0."""
        count: np.ndarray = _fading_sum(self.own_is_known, span, direction) + 0.3
        return count


def _log_age(age: np.ndarray) -> np.ndarray:
    logarithm: np.ndarray = np.log1p(np.minimum(age, MAX_AGE), dtype=np.float32)
    return logarithm


def _fading_sum(values: np.ndarray, span: int, direction: int) -> np.ndarray:
    """At each time, the sum of the values in one direction, each weighed down by e for every `span` steps."""
    order = slice(None, None, -direction)
    sums: np.ndarray = lfilter([1.0], [1.0, -np.exp(-1 / span)], values[order].astype(float), axis=0)[order]
    return sums
