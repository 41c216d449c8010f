"""What a plot through time shows, whether matplotlib, the terminal or the report draws it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl

from pmtools.report.plots.bands import Bands

# The name of the line of observations.
OBSERVED = "observed"
FILLED = "filled"
# The vertical axis is extended down to zero if it would start below this share of its top anyway.
NEAR_ZERO = 0.3


@dataclass(frozen=True)
class Interval:
    """The 80% interval. Each bound is (points,)."""

    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Line:
    name: str
    # Each (points,). A gap in time is a point whose value is NaN, so that no line is drawn across it.
    times: np.ndarray
    values: np.ndarray
    interval: Interval | None = None

    @classmethod
    def of(cls, name: str, rows: pl.DataFrame, column: str, with_interval: bool = False) -> "Line":
        """One column through time. Of rows with the same time, the last is drawn."""
        rows = rows.drop_nulls(column).unique("time", keep="last", maintain_order=True).sort("time")
        times = rows["time"].to_numpy()
        gaps = _positions_after_gaps(times)

        def with_gaps(values: pl.Series) -> np.ndarray:
            return np.insert(values.to_numpy().astype(float), gaps, np.nan)

        interval = None
        if with_interval and rows["q10"].count() > 0:
            interval = Interval(with_gaps(rows["q10"]), with_gaps(rows["q90"]))
        return cls(name, np.insert(times, gaps, times[gaps]), with_gaps(rows[column]), interval)

    @property
    def is_observed(self) -> bool:
        return self.name == OBSERVED

    @property
    def values_and_bounds(self) -> np.ndarray:
        """Every number that an axis must make room for."""
        if self.interval is None:
            return self.values
        return np.concatenate([self.values, self.interval.low, self.interval.high])


@dataclass(frozen=True)
class Panel:
    # A station's id, or a column's title.
    title: str
    lines: list[Line]
    # Only where the panel shows the forecast of one issue time.
    issued: datetime | None = None
    # Only where each model has panels of its own.
    model: str | None = None
    # A line through directions would cross the panel whenever they pass north.
    shows_directions: bool = False


@dataclass(frozen=True)
class Timeline:
    title: str
    axis_title: str
    panels: list[Panel]
    bands: Bands | None = None
    # The values are class numbers, not concentrations.
    shows_classes: bool = False
    # All panels show the same quantity, so they get the same vertical axis.
    same_quantity: bool = True
    # Of the stations that have a name, by their ids.
    names: dict[str, str] = field(default_factory=dict)

    @cached_property
    def is_daily(self) -> bool:
        times = (line.times for panel in self.panels for line in panel.lines)
        return all((each == each.astype("datetime64[D]")).all() for each in times)

    @property
    def band_edges(self) -> Sequence[float]:
        """Where one class gives way to the next, on the vertical axis."""
        if not self.bands:
            return []
        if self.shows_classes:
            return [band.number + 0.5 for band in self.bands.classes[:-1]]
        return self.bands.edges

    def extends_to_zero(self, low: float, high: float) -> bool:
        """Whether a vertical axis with these limits, and no negative value, should start at zero instead."""
        return self.same_quantity and (self.bands is not None or low < NEAR_ZERO * high)

    def name_of(self, station: str) -> str:
        return self.names.get(station, station)

    def heading(self, panel: Panel) -> str:
        return ", ".join(part for part in (self.name_of(panel.title), panel.model) if part)

    @cached_property
    def coloured_names(self) -> list[str]:
        """The models or stations whose lines get a colour each, in the order of the colours."""
        names = (line.name for panel in self.panels for line in panel.lines if not line.is_observed)
        return list(dict.fromkeys(names))


def _positions_after_gaps(times: np.ndarray) -> np.ndarray:
    """Where the step from the time before is longer than usual."""
    # numpy finds the median of whole numbers far sooner than that of durations.
    steps = np.diff(times).astype(np.int64)
    if len(steps) == 0:
        return np.array([], dtype=int)
    return np.flatnonzero(steps > np.median(steps)) + 1
