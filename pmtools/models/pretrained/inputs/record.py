"""The readings that the pretrained networks see, and the arrays that their inputs are made from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pmtools.models.panels.cells import Cells
from pmtools.models.panels.gaps import LastReading, Windows, fill_nan, last_reading, row_means
from pmtools.models.pretrained.inputs.station_days import StationDays
from pmtools.models.pretrained.pace import Pace

# In µg/m³. Added before taking logarithms, since near zero a monitor's noise would dominate.
NOISE_FLOOR = 3.0
# In µg/m³. The last resort, where no station has had a reading for weeks.
TYPICAL_CONCENTRATION = 15.0
# Stations worked at a time, so that their neighbours' weeks of readings stay in the processor's cache.
BLOCK_STATIONS = 16


@dataclass(frozen=True)
class Record:
    """Arrays are (times, stations), with NaN where nothing was measured."""

    pace: Pace
    # In µg/m³.
    target: np.ndarray
    # Some of `covariates.COVARIATES`.
    covariates: dict[str, np.ndarray]
    # The time of the first row, in steps since 1970.
    first_step: int
    # (stations,): how many steps each station's own clock is behind that time.
    steps_behind: np.ndarray
    # (stations, 2): latitude and longitude; NaN where unknown.
    places: np.ndarray
    # Only the first so many stations are read for another's forecast.
    source_count: int


class RecordView(Cells):
    """A record, as seen from the cells that forecasts are issued from."""

    def __init__(self, record: Record, cells: np.ndarray) -> None:
        super().__init__(cells, width=record.target.shape[1])
        self.record = record
        self.pace = record.pace

    # For each time and station

    @cached_property
    def amounts(self) -> np.ndarray:
        amounts: np.ndarray = np.maximum(self.record.target, 0) + np.float32(NOISE_FLOOR)
        return amounts

    @cached_property
    def levels(self) -> np.ndarray:
        levels: np.ndarray = np.log(self.amounts)
        return levels

    @cached_property
    def carried(self) -> LastReading:
        """The amounts, with each gap holding the last reading before it."""
        return last_reading(self.amounts, self.pace.recent)

    @cached_property
    def amount_windows(self) -> Windows:
        return Windows(self.amounts)

    @cached_property
    def level_windows(self) -> Windows:
        return Windows(self.levels)

    @cached_property
    def anomalies(self) -> np.ndarray:
        """The level, less the station's usual one."""
        anomalies: np.ndarray = self.levels - self.level_windows.rolling_mean(self.pace.context)
        return anomalies

    @cached_property
    def departures(self) -> np.ndarray:
        """The level, less its recent mean."""
        departures: np.ndarray = self.levels - self.level_windows.rolling_mean(self.pace.recent)
        return departures

    def network_mean(self, values: np.ndarray) -> np.ndarray:
        """(times,)"""
        return row_means(values[:, : self.record.source_count]).ravel()

    @cached_property
    def network_anomaly(self) -> np.ndarray:
        """(times,)"""
        return self.network_mean(self.anomalies)

    # For each cell

    @cached_property
    def station_days(self) -> StationDays:
        midnights = self.slot - (self.record.first_step + self.slot) % self.pace.steps_per_day
        return StationDays.of(midnights, self.station, self.width)

    @cached_property
    def step_of_day(self) -> np.ndarray:
        """On the station's own clock."""
        local_steps = self.record.first_step + self.slot - self.record.steps_behind[self.station]
        steps: np.ndarray = local_steps % self.pace.steps_per_day
        return steps

    @cached_property
    def usual(self) -> np.ndarray:
        """The station's mean amount. One that has no reading takes the other stations'."""
        usual = self.amount_windows.mean(self.cells, self.pace.context)
        if np.isnan(usual).any():
            of_network = Windows(self.network_mean(self.amounts)[:, None]).mean(self.slot, self.pace.context)
            usual = fill_nan(usual, fill_nan(of_network, TYPICAL_CONCENTRATION + NOISE_FLOOR))
        return usual

    @cached_property
    def now(self) -> np.ndarray:
        """The newest amount. After a long silence, the station is as far from its usual one as the others are."""
        of_others = fill_nan(self.network_anomaly[self.slot], 0)
        return fill_nan(self.at(self.carried.value), self.usual * np.exp(of_others))

    @cached_property
    def scale(self) -> np.ndarray:
        """The unit of inputs and outputs. It grows with the level, so even thick smoke stays within their range."""
        recent = fill_nan(self.amount_windows.mean(self.cells, self.pace.recent), self.now)
        scale: np.ndarray = self.now / 2 + recent / 4 + self.usual / 4
        return scale

    @cached_property
    def sqrt_level(self) -> np.ndarray:
        """The square root of the newest amount, in units of the scale."""
        root: np.ndarray = np.sqrt(self.now / self.scale)
        return root

    def difference(self, amounts: np.ndarray, block: slice = slice(None)) -> np.ndarray:
        """From the newest amount to these, in units of the scale. Large differences are compressed."""
        differences: np.ndarray = np.arcsinh((amounts - self.now[block]) / self.scale[block])
        return differences
