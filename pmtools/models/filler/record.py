"""One variable's readings at all stations, and the scale on which they are modelled."""

from dataclasses import dataclass, replace

import numpy as np

from pmtools.models.panels.gaps import fill_nan, row_means

# Added, as a share of the mean, before taking logarithms: near zero, sensor noise would dominate.
LOG_OFFSET = 0.5
TINY = 1e-6


@dataclass(frozen=True)
class Record:
    # (stations, times): NaN where there is no reading.
    values: np.ndarray
    # (variables, stations, times): the stations' other variables.
    others: np.ndarray
    # (stations, times): the cells that lie between a station's first row and its last.
    has_row: np.ndarray
    # (times,): how many steps of its day have passed.
    step_of_day: np.ndarray
    steps_per_day: int

    @property
    def is_known(self) -> np.ndarray:
        is_known: np.ndarray = ~np.isnan(self.values)
        return is_known

    def at_times(self, times: slice | np.ndarray) -> "Record":
        return Record(
            self.values[:, times],
            self.others[:, :, times],
            self.has_row[:, times],
            self.step_of_day[times],
            self.steps_per_day,
        )

    def without(self, cells: np.ndarray, of_others: np.ndarray) -> "Record":
        return replace(
            self, values=np.where(cells, np.nan, self.values), others=np.where(of_others, np.nan, self.others)
        )


@dataclass(frozen=True)
class Scale:
    """Departures from each station's mean, in units of the network's spread. Amounts are taken as logarithms first."""

    # None for a variable that is no amount, such as temperature.
    offset: float | None
    # (stations,)
    means: np.ndarray
    spread: float

    @classmethod
    def of(cls, values: np.ndarray, is_amount: bool) -> "Scale":
        offset = LOG_OFFSET * float(np.nanmean(np.abs(values))) + TINY if is_amount else None
        levels = _levels(values, offset)
        means = fill_nan(row_means(levels).ravel(), np.nanmean(levels))
        return cls(offset, means, float(np.nanstd(levels - means[:, None])) + TINY)

    def scaled(self, values: np.ndarray) -> np.ndarray:
        scaled: np.ndarray = (_levels(values, self.offset) - self.means[:, None]) / self.spread
        return scaled.astype(np.float32)

    def restored(self, scaled: np.ndarray, station: int | np.ndarray) -> np.ndarray:
        levels: np.ndarray = scaled * self.spread + self.means[station]
        return levels if self.offset is None else np.exp(levels) - self.offset

    def slope(self, scaled: np.ndarray, station: np.ndarray) -> np.ndarray:
        """In proportion to what a small error on this scale comes to in the variable's own unit."""
        return np.ones_like(scaled) if self.offset is None else self.restored(scaled, station) + self.offset


def _levels(values: np.ndarray, offset: float | None) -> np.ndarray:
    levels: np.ndarray = values if offset is None else np.log(np.maximum(values, 0) + offset)
    return levels
