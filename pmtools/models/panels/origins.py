"""The cells of a panel that forecasts are issued from, and what each of those forecasts is of."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmtools.features.task import Task
from pmtools.models.panels.cells import Cells
from pmtools.models.panels.gaps import Windows, fill_nan
from pmtools.models.panels.panel import Panel
from pmtools.table.measurements.peaks import highest_means
from pmtools.table.measurements.resampling import COVERAGE
from pmtools.table.time.steps import HOUR


@dataclass(frozen=True)
class KnownPart:
    """value = known + unknown_share * the mean or peak still to come. Both are (cells, horizons)."""

    known: np.ndarray
    unknown_share: np.ndarray

    def take(self, block: slice) -> "KnownPart":
        return KnownPart(self.known[block], self.unknown_share[block])


class Origins(Cells):
    def __init__(self, panel: Panel, cells: np.ndarray, task: Task) -> None:
        super().__init__(cells, panel.width)
        self.panel = panel
        self.task = task

    def take(self, block: slice) -> "Origins":
        return Origins(self.panel, self.cells[block], self.task)

    @cached_property
    def times(self) -> np.ndarray:
        """On each station's own clock."""
        steps = self.slot - self.panel.steps_behind[self.station]
        times: np.ndarray = self.panel.start + steps * np.timedelta64(self.task.step)
        return times

    def answers(self, measured: np.ndarray) -> np.ndarray:
        """(cells, horizons): each period's mean or peak of `measured`; NaN where too few of its steps have a value."""
        period = self.task.period
        horizons = np.array(self.task.horizons)
        if period.steps == 1:
            values: np.ndarray = measured.ravel()[self.cells[:, None] + horizons * self.width]
            return values
        steps_to_end = period.steps_left(self.times)[:, None] + horizons * period.steps
        last_cells = self.cells[:, None] + steps_to_end * self.width
        if not self.task.is_peak:
            return period_means(measured, last_cells, period.steps)
        # The origins of one day share their answers.
        distinct, day_numbers = np.unique(last_cells.ravel(), return_inverse=True)
        peaks = self._peaks(self._days_ending_at(measured, distinct))
        return peaks[day_numbers].reshape(last_cells.shape)

    def recent_peak(self, target: np.ndarray) -> np.ndarray:
        """(cells,): the task's peak, in the 24 hours that end with each cell. One valid mean is enough."""
        return self._peaks(self._days_ending_at(target, self.cells), coverage=0)

    def lowest_answers(self, target: np.ndarray) -> np.ndarray:
        """(cells, horizons): what each answer would be if all that is still to come were 0."""
        lowest = self.known_part(target).known
        if self.task.is_peak and self.task.horizons[0] == 0:
            lowest[:, 0] = fill_nan(self._peak_so_far(target), 0)
        return lowest

    def _peak_so_far(self, target: np.ndarray) -> np.ndarray:
        steps = self.task.period.steps
        steps_left = self.task.period.steps_left(self.times)
        today = self._days_ending_at(target, self.cells_after(steps_left))
        today[np.arange(steps) >= steps - steps_left[:, None]] = 0
        return self._peaks(today, coverage=0)

    def _days_ending_at(self, values: np.ndarray, last_cells: np.ndarray) -> np.ndarray:
        """(last cells, steps of a day)"""
        offsets = np.arange(1 - self.task.period.steps, 1) * self.width
        days: np.ndarray = values.ravel()[last_cells[:, None] + offsets]
        return days

    def _peaks(self, days: np.ndarray, coverage: float = COVERAGE) -> np.ndarray:
        return highest_means(days, self.task.mean_hours * HOUR // self.task.step, coverage).astype(np.float32)

    def known_part(self, target: np.ndarray) -> KnownPart:
        """Today's mean is partly known, so only the hours still to come are forecast. All else is unknown."""
        task = self.task
        shape = (len(self.cells), len(task.horizons))
        if task.horizons[0] > 0:
            # These take no memory.
            return KnownPart(np.broadcast_to(np.float32(0), shape), np.broadcast_to(np.float32(1), shape))
        known = np.zeros(shape, np.float32)
        unknown_share = np.ones_like(known)
        if task.is_peak:
            # Any hour may yet raise today's peak, so it is known only at the last.
            is_over = np.flatnonzero(task.period.steps_left(self.times) == 0)
            peaks = Origins(self.panel, self.cells[is_over], task).recent_peak(target)
            known[is_over, 0] = fill_nan(peaks, 0)
            unknown_share[is_over, 0] = np.isnan(peaks)
        elif task.reads_target:
            steps_left = task.period.steps_left(self.times)
            steps_so_far = task.period.steps - steps_left
            windows = Windows(target)
            readings_so_far = windows.count(self.cells, steps_so_far)
            readings_in_all = np.maximum(readings_so_far + steps_left, 1)
            known[:, 0] = windows.sum(self.cells, steps_so_far) / readings_in_all
            unknown_share[:, 0] = np.where(readings_so_far > 0, steps_left / readings_in_all, 1)
        return KnownPart(known, unknown_share)


def period_means(measured: np.ndarray, last_cells: np.ndarray, steps: int | np.ndarray) -> np.ndarray:
    """The means of the periods that end at these cells; NaN where too few of their steps were measured."""
    windows = Windows(measured)
    is_covered = windows.count(last_cells, steps) >= COVERAGE * steps
    return np.where(is_covered, windows.mean(last_cells, steps), np.nan)
