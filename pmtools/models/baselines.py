"""The forecasts to beat. They are ordinary models."""

from dataclasses import dataclass, replace

import numpy as np

from pmtools.features.derive import series
from pmtools.features.task import Task
from pmtools.models.filling import filled, missing
from pmtools.models.protocol import Model, Needs, Pooling, Prediction
from pmtools.models.settings import setting
from pmtools.table.grid import Table
from pmtools.table.time.steps import DAY

SMOOTHING_DAYS = 31
DAYS_IN_YEAR = 365
HOURS_IN_DAY = 24


def station_means(table: Table, values: np.ndarray) -> dict[str, float]:
    """The mean at each station that has values."""
    means = {}
    for station, span in table.spans.items():
        if np.isfinite(values[span]).any():
            means[station] = float(np.nanmean(values[span]))
    return means


def mean_by_row(means: dict[str, float], table: Table) -> np.ndarray:
    """Each row's station mean; for a station never seen, the mean of the others."""
    overall = np.mean(list(means.values())) if means else np.nan
    by_station = np.array([means.get(station, overall) for station in table.spans])
    return by_station.take(table.station_index)


@dataclass(frozen=True)
class PersistenceState:
    # The target's training mean at each station.
    means: dict[str, float]


class Persistence(Model[PersistenceState]):
    """The last value, or the training mean at horizon 0."""

    @classmethod
    def accept(cls, task: Task, name: str) -> Task:
        return task.without_features()

    def fit(self, training: Table) -> PersistenceState:
        return PersistenceState(station_means(training, _values_to_average(training, self.task)))

    def needs(self, state: PersistenceState) -> Needs:
        needs = self.needs_columns([self.task.target])
        # A day's mean can begin almost two days before the issue time.
        return replace(needs, steps_before=(needs.steps_before or 0) + 2 * (self.task.period.steps - 1))

    def predict(self, state: PersistenceState, table: Table, rows: np.ndarray) -> Prediction:
        task = self.task
        last = task.period.last_complete(table, task.target)
        mean = mean_by_row(state.means, table)
        last_or_mean = filled(last, table, mean)
        value = np.where(task.is_ahead, last_or_mean[rows, None], mean[rows, None])
        degraded = missing([task.target], np.isnan(last[rows, None])) if task.reads_target else {}
        return Prediction(degraded, value)


@dataclass(frozen=True)
class ClimatologyState:
    mean: float
    # What is usually added to the mean: (365,) by day of the year, and (24,) by hour of the day.
    year: np.ndarray
    day: np.ndarray


class Climatology(Model[ClimatologyState]):
    """The station's usual value for that time of year and of day."""

    @dataclass(frozen=True)
    class Settings:
        seasonal: bool = setting(True, "Follow the year's and the day's cycles; false gives the plain mean.")

    settings: Settings
    pooling = Pooling.PER_STATION

    @classmethod
    def accept(cls, task: Task, name: str) -> Task:
        return task.without_features()

    def fit(self, training: Table) -> ClimatologyState:
        values = _values_to_average(training, self.task)
        is_known = ~np.isnan(values)
        times = training.times[is_known]
        mean = float(values[is_known].mean())
        year = np.zeros(DAYS_IN_YEAR)
        day = np.zeros(HOURS_IN_DAY)
        if self.settings.seasonal:
            anomalies = values[is_known] - mean
            year = _cycle(_day_of_year(times), anomalies, DAYS_IN_YEAR, SMOOTHING_DAYS)
            if self.task.period.length < DAY:
                day = _cycle(_hour(times), anomalies - year[_day_of_year(times)], HOURS_IN_DAY)
        return ClimatologyState(mean, year, day)

    def needs(self, state: ClimatologyState) -> Needs:
        return Needs((self.task.target,), steps_before=0)

    def predict(self, state: ClimatologyState, table: Table, rows: np.ndarray) -> Prediction:
        due = self.task.target_times(table.times[rows, None], np.array(self.task.horizons))
        value = state.mean + state.year[_day_of_year(due)] + state.day[_hour(due)]
        return Prediction({}, value)


def _day_of_year(times: np.ndarray) -> np.ndarray:
    """From 0. The last day of a leap year counts as the day before it."""
    days = (times.astype("datetime64[D]") - times.astype("datetime64[Y]")).astype(int)
    within_year: np.ndarray = np.minimum(days, DAYS_IN_YEAR - 1)
    return within_year


def _hour(times: np.ndarray) -> np.ndarray:
    hours: np.ndarray = times.astype("datetime64[h]").astype(int) % HOURS_IN_DAY
    return hours


def _cycle(positions: np.ndarray, anomalies: np.ndarray, length: int, width: int = 1) -> np.ndarray:
    """The mean anomaly at each position round a cycle, smoothed over `width` positions; 0 where none was seen."""

    def moving_sum(by_position: np.ndarray) -> np.ndarray:
        wrapped = np.pad(by_position, width // 2, "wrap")
        return np.convolve(wrapped, np.ones(width), "valid")

    sums = moving_sum(np.bincount(positions, anomalies, length))
    counts = moving_sum(np.bincount(positions, minlength=length))
    means: np.ndarray = sums / np.maximum(counts, 1)
    return means


def _values_to_average(training: Table, task: Task) -> np.ndarray:
    """The usual day's mean is that of all hours, but the usual peak must be taken from the days' peaks."""
    return series(training, task.period.column(task.target) if task.is_peak else task.target)
