"""How a model has fared lately, found by forecasting again from times in the week before each issue.

Nothing is remembered between runs, so a live forecast and a back-test of the same hour agree.
"""

from functools import cached_property

import numpy as np

from pmtools.features.task import Task
from pmtools.models.panels.gaps import accumulate
from pmtools.models.panels.origins import Origins
from pmtools.models.panels.panel import Batch
from pmtools.table.time.steps import HOUR

# With these, a week's trials start once at each hour of the day. Steps of a day or more each have a trial.
TRIAL_SPACING = 7 * HOUR
TRIAL_COUNT = 24


def trial_steps(task: Task) -> int:
    """How many steps before an issue its oldest trial can lie."""
    if not task.reads_target:
        return 0
    return task.steps_ahead + TRIAL_COUNT * _spacing(task)


class TrackRecord:
    """The trials for a batch. An array "by trial" is (trial times, stations, horizons), with NaN for no trial."""

    def __init__(self, batch: Batch, task: Task, source_count: int) -> None:
        panel = batch.panel
        self._source_count = source_count
        self._spacing = _spacing(task)
        # How many steps pass before each horizon's answer is known, at the most.
        self._delays = (np.array(task.horizons) + 1) * task.period.steps - 1
        self._issue_slot, self._issue_station = np.divmod(batch.cells, panel.width)

        issue_slots = np.flatnonzero(np.bincount(self._issue_slot))
        earliest = max(issue_slots[0] - trial_steps(task), self._spacing)
        # Trials keep to the calendar, so that they do not depend on where a panel starts.
        self._first_slot = earliest - (panel.first_step + earliest) % self._spacing
        slots = np.arange(self._first_slot, panel.length, self._spacing)
        next_issue = np.append(issue_slots, np.inf)[np.searchsorted(issue_slots, slots, side="right")]
        is_needed = next_issue - slots <= trial_steps(task)
        measured = panel.column(task.target)
        self._is_trial = is_needed[:, None] & ~np.isnan(measured[slots])
        trial_cells = (slots[:, None] * panel.width + np.arange(panel.width))[self._is_trial]

        cells, positions = np.unique(np.concatenate([batch.cells, trial_cells]), return_inverse=True)
        # All that the model is to forecast from, and where the batch's own cells and the trials stand among those.
        self.origins = Origins(panel, cells, task)
        self.issues = positions[: len(batch.cells)]
        self.trials = positions[len(batch.cells) :]
        # (trials, horizons)
        self.answers = Origins(panel, trial_cells, task).answers(measured)

    def recent_mean(self, values: np.ndarray, other_stations_trials: float) -> tuple[np.ndarray, np.ndarray]:
        """By trial: the mean of `values` over the last trials up to that one, and their number.

        `values` is (trials, horizons). The other stations' trials count too, together as at most so many.
        """
        by_trial = np.full((*self._is_trial.shape, len(self._delays)), np.nan, np.float32)
        by_trial[self._is_trial] = values
        is_known = ~np.isnan(by_trial)
        sums = _trailing_sums(np.where(is_known, by_trial, 0))
        counts = _trailing_sums(is_known)

        sums_elsewhere = self._elsewhere(sums)
        counts_elsewhere = self._elsewhere(counts)
        share = other_stations_trials / np.maximum(counts_elsewhere, other_stations_trials)
        sums += share * sums_elsewhere
        counts += share * counts_elsewhere
        return sums / np.maximum(counts, 1), counts

    def _elsewhere(self, by_trial: np.ndarray) -> np.ndarray:
        """For each station, the sum over the other stations that count."""
        is_source = np.arange(by_trial.shape[1]) < self._source_count
        own = by_trial * is_source[:, None]
        sums: np.ndarray = own.sum(axis=1, keepdims=True) - own
        return sums

    def at_issues(self, by_trial: np.ndarray) -> np.ndarray:
        """(issues, horizons): the value at the newest trial whose answer was known."""
        values: np.ndarray = by_trial.ravel()[self._newest_trials]
        return values

    @cached_property
    def _newest_trials(self) -> np.ndarray:
        """(issues, horizons): where those trials stand in a flattened array by trial."""
        station_count = self._is_trial.shape[1]
        horizon_count = len(self._delays)
        slots = np.arange(self._issue_slot.max() + 1)
        newest = ((slots[:, None] - self._delays - self._first_slot) // self._spacing).clip(min=0)
        at_first_station = newest * station_count * horizon_count + np.arange(horizon_count)
        positions: np.ndarray = at_first_station[self._issue_slot]
        positions += self._issue_station[:, None] * horizon_count
        return positions


def _spacing(task: Task) -> int:
    return max(TRIAL_SPACING // task.step, 1)


def _trailing_sums(values: np.ndarray) -> np.ndarray:
    totals = values.astype(np.float64)
    accumulate(np.add, totals)
    sums = totals.astype(np.float32)
    np.subtract(totals[TRIAL_COUNT:], totals[:-TRIAL_COUNT], out=sums[TRIAL_COUNT:])
    return sums
