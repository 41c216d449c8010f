"""The period that a forecast is a mean of: one of the table's time steps, or a calendar day."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from pmtools.features.derive import series
from pmtools.features.names import extend
from pmtools.table.grid import Table
from pmtools.table.measurements.peaks import WHOLE_DAY, daily_step
from pmtools.table.time.steps import DAY


@dataclass(frozen=True)
class Period(ABC):
    """Horizons count these periods, from the one that holds the issue time."""

    # The table's time step.
    step: timedelta

    @property
    @abstractmethod
    def length(self) -> timedelta:
        """How long one period lasts."""

    @property
    def steps(self) -> int:
        """How many of the table's rows make one period."""
        return self.length // self.step

    def steps_left(self, times: np.ndarray) -> np.ndarray:
        """How many rows follow each of these times within its period."""
        steps_before = (times - self.start(times)) // np.timedelta64(self.step)
        left: np.ndarray = self.steps - 1 - steps_before
        return left

    @abstractmethod
    def column(self, name: str) -> str:
        """The derived name of a column's mean over the period."""

    @abstractmethod
    def start(self, times: np.ndarray) -> np.ndarray:
        """When the period that holds each time begins."""

    @abstractmethod
    def is_ahead(self, horizons: np.ndarray) -> np.ndarray:
        """Whether the period at each horizon reaches beyond the issue row."""

    @abstractmethod
    def means(self, table: Table, name: str, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """For each row, its station's mean over the periods that begin at that row of `starts`."""

    @abstractmethod
    def last_complete(self, table: Table, name: str) -> np.ndarray:
        """For each of the table's rows, the mean over the last period that has ended when the row does."""


class TimeStep(Period):
    """One row of the table."""

    @property
    def length(self) -> timedelta:
        return self.step

    def column(self, name: str) -> str:
        return name

    def start(self, times: np.ndarray) -> np.ndarray:
        return times

    def is_ahead(self, horizons: np.ndarray) -> np.ndarray:
        return horizons > 0

    def means(self, table: Table, name: str, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return table.at(series(table, name), rows, starts)

    def last_complete(self, table: Table, name: str) -> np.ndarray:
        return series(table, name)


@dataclass(frozen=True)
class CalendarDay(Period):
    """Midnight to midnight, in a table whose steps are shorter than a day."""

    # The day's value is its highest mean over this many hours.
    mean_hours: int = WHOLE_DAY

    @property
    def length(self) -> timedelta:
        return DAY

    def column(self, name: str) -> str:
        return extend(name, daily_step(self.mean_hours))

    def start(self, times: np.ndarray) -> np.ndarray:
        return times.astype("datetime64[D]").astype(times.dtype)

    def is_ahead(self, horizons: np.ndarray) -> np.ndarray:
        # Horizon 0 is today, which is not over yet.
        return horizons >= 0

    def means(self, table: Table, name: str, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return table.at(series(table, self.column(name)), rows, starts, whole_days=True)

    def last_complete(self, table: Table, name: str) -> np.ndarray:
        row_ends = table.times + np.timedelta64(self.step)
        last_day = self.start(row_ends) - np.timedelta64(DAY)
        every_row = np.arange(len(last_day))
        return self.means(table, name, every_row, last_day[:, None])[:, 0]
