"""Number the time steps, so that steps one period apart are at the same place in the cycle.

A yearly cycle has 365 days, so it leaves out 29 February. Otherwise the season would slip by a day in each leap year.
"""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from pmtools.models.baselines import DAYS_IN_YEAR
from pmtools.table.time.steps import DAY

YEAR = DAYS_IN_YEAR * DAY
DAYS_TO_END_OF_28_FEBRUARY = 31 + 28


@dataclass(frozen=True)
class Steps:
    """Some times on a timeline. Both arrays have the shape of those times."""

    # Counted from 1970. A skipped time has the number of the same time on 1 March.
    number: np.ndarray
    # Whether the time is on a 29 February that the cycle leaves out.
    is_skipped: np.ndarray


@dataclass(frozen=True)
class Timeline:
    step: timedelta
    # The steps in one cycle.
    period: int

    @classmethod
    def of(cls, step: timedelta, period: int | None) -> "Timeline":
        """Without a period, the cycle is a day where steps are shorter than that, and otherwise 365 steps."""
        if period is not None:
            return cls(step, period)
        if step < DAY:
            return cls(step, max(2, DAY // step))
        return cls(step, DAYS_IN_YEAR)

    @property
    def cycle_length(self) -> timedelta:
        return self.period * self.step

    @property
    def steps_per_day(self) -> int:
        return max(1, DAY // self.step)

    def steps(self, times: np.ndarray) -> Steps:
        step = np.timedelta64(self.step)
        if self.cycle_length != YEAR:
            return Steps(number=(times - np.datetime64(0, "s")) // step, is_skipped=np.zeros(times.shape, bool))

        new_year = times.astype("datetime64[Y]")
        # The leap day lies between these two, which in other years are the same moment.
        end_of_28_february = new_year + np.timedelta64(DAYS_TO_END_OF_28_FEBRUARY, "D")
        start_of_march = (new_year + np.timedelta64(2, "M")).astype("datetime64[D]")
        is_from_march = times >= start_of_march
        time_skipped = np.where(is_from_march, start_of_march - end_of_28_february, np.timedelta64(0, "D"))
        steps_into_year = (times - new_year - time_skipped) // step
        years_since_1970 = new_year.astype(int)
        return Steps(
            number=years_since_1970 * self.period + steps_into_year,
            is_skipped=(times >= end_of_28_february) & ~is_from_march,
        )

    def lay_out(self, times: np.ndarray, values: np.ndarray, first_step: int, length: int) -> np.ndarray:
        """(length,): the value at each step from `first_step` on, or NaN where there is none."""
        steps = self.steps(times)
        positions = steps.number - first_step
        kept = ~steps.is_skipped & (positions >= 0) & (positions < length)
        laid_out = np.full(length, np.nan)
        laid_out[positions[kept]] = values[kept]
        return laid_out

    def origins(self, issued: np.ndarray, first_step: int) -> np.ndarray:
        """How many steps from `first_step` on have been seen at each issue time."""
        steps = self.steps(issued)
        # Throughout a skipped day, the first step still to come is the first of 1 March.
        start_of_day = steps.number // self.steps_per_day * self.steps_per_day
        next_step = np.where(steps.is_skipped, start_of_day, steps.number + 1)
        origins: np.ndarray = np.maximum(next_step - first_step, 0)
        return origins
