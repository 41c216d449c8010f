"""Tell a gas or the weather in another unit from a reading that is merely extreme, by the range seen in training."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from pmtools.errors import at_stations
from pmtools.forecasting.prediction.windows import Window
from pmtools.table.measurements.validity import LIMITS
from pmtools.table.schema import PARTICLES, POLLUTANTS

# The prefixes of a concentration's unit are this far apart.
UNIT_RATIO = 1000
# A change this large between two readings may be a new unit, even if the air changed as well.
ABRUPT_RATIO = UNIT_RATIO / 5
# Far below clean air is under these shares of the lowest or of the mean training value.
SHARE_OF_LOWEST = 0.1
SHARE_OF_USUAL = 0.02
# The cleanest air on Earth has several times this much.
MIN_SUSTAINED = {"co": 10}


@dataclass(frozen=True)
class TrainingRange:
    """The lowest and highest value that a measurement had in training."""

    name: str
    low: float
    high: float

    def is_far(self, values: np.ndarray) -> np.ndarray:
        """Whether values lie outside the range by more than its own width."""
        width = self.high - self.low
        return (values < self.low - width) | (values > self.high + width)

    def is_doubtful(self, values: np.ndarray) -> np.ndarray:
        """A quick test for the readings that are worth a closer look."""
        doubtful = self.is_far(values)
        if self.name in POLLUTANTS:
            doubtful |= (values > 0) & (values <= self.high / UNIT_RATIO)
        return doubtful

    def is_in_another_unit(self, values: np.ndarray, usual: float) -> np.ndarray:
        """Which of one station's readings, in time order, the air cannot have given. `usual` is their mean, or 0."""
        lowest_possible, highest_possible = LIMITS.get(self.name, (-np.inf, np.inf))
        width = self.high - self.low
        wrong = values < min(lowest_possible, self.low - width)
        wrong |= values > max(highest_possible, self.high + width)
        positive = np.flatnonzero(values > 0)
        if self.name not in POLLUTANTS or not len(positive):
            return wrong

        # A unit holds from one abrupt change to the next, so each such run is judged as a whole.
        log_changes = np.abs(np.diff(np.log(values[positive])))
        run_starts = np.flatnonzero(log_changes >= np.log(ABRUPT_RATIO)) + 1
        too_high = max(highest_possible, 2 * self.high)
        # Gases do drop to their detection limit at once, so a run must also be far below the clean air of training.
        below_clean_air = max(self.low * SHARE_OF_LOWEST, usual * SHARE_OF_USUAL, MIN_SUSTAINED.get(self.name, 0))
        too_low = min(self.high / UNIT_RATIO, below_clean_air)
        for run in np.split(positive, run_starts):
            if np.median(values[run]) > too_high or values[run].max() <= too_low:
                wrong[run] = True
        return wrong


@dataclass(frozen=True)
class UnitCheck:
    # The column, without its readings in another unit.
    values: pl.Series
    # The forecast stations whose newest reading is one of those.
    in_another_unit: list[str]
    message: str | None


def check_units(window: Window, is_known: np.ndarray, training: TrainingRange, usual: Mapping[str, float]) -> UnitCheck:
    """Judge the rows that `is_known` marks. `usual` is the training mean by station, where there is one."""
    table = window.table
    name = training.name
    values = table.values(name).copy()
    is_read = is_known & ~np.isnan(values)
    is_far = is_read & training.is_far(values)
    stations = list(table.spans)
    forecast_stations = {stations[number] for number in table.station_index[window.rows]}

    # The newest reading at each station where that is in another unit, or is only extreme.
    in_another_unit: dict[str, float] = {}
    extreme: dict[str, float] = {}
    for number in np.unique(table.station_index[is_read & training.is_doubtful(values)]):
        station = stations[number]
        span = table.spans[station]
        rows = span.start + np.flatnonzero(is_read[span])
        is_wrong = np.zeros(len(rows), bool)
        # The gate has judged particles already, in the same way for every command.
        if name not in PARTICLES:
            is_wrong = training.is_in_another_unit(values[rows], usual.get(station, 0))
        # One shower can be heavier than any in training, and a constant has no range to judge by.
        is_extreme = is_far[rows[-1]] and name != "rain" and training.high > training.low
        if station in forecast_stations and is_wrong[-1]:
            in_another_unit[station] = values[rows[-1]]
        elif station in forecast_stations and is_extreme:
            extreme[station] = values[rows[-1]]
        values[rows[is_wrong]] = np.nan

    if len(in_another_unit) > len(extreme) > 0:
        # The feed has changed its unit, and at the other stations the air was too clean to show it for certain.
        values[is_far] = np.nan
        in_another_unit |= extreme
    message = None
    if in_another_unit:
        advice = f"if its unit has changed, give `pmtools etl` --unit {name}=UNIT for the new files alone"
        message = f"{_far_readings(training, in_another_unit)}, so it is taken as missing; {advice}"
    elif extreme:
        advice = "so the forecast is less sure; check its unit and, if it is real, train again"
        message = f"{_far_readings(training, extreme)}, {advice}"
    return UnitCheck(pl.Series(name, values, nan_to_null=True), list(in_another_unit), message)


def _far_readings(training: TrainingRange, readings: dict[str, float]) -> str:
    example = next(iter(readings.values()))
    return (
        f"{training.name} is {example:g}{at_stations(list(readings))}, "
        f"far outside the {training.low:g} to {training.high:g} of training"
    )
