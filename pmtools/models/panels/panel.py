"""Observations as dense arrays of time by station. A row of such an array is one instant, in every time zone."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from pmtools.features.derive import missing_sources, series
from pmtools.models.panels.gaps import fill_nan
from pmtools.models.panels.threads import side_by_side
from pmtools.table.grid import PRESENT, Table
from pmtools.table.time.gaps import refuse_mostly_empty_panel
from pmtools.table.time.steps import HOUR

# Times by stations in one panel.
MAX_CELLS = 1_500_000
# Rows that are forecast from in one batch. Each has hundreds of inputs.
MAX_ROWS = 600_000
# Larger values would overflow float32.
MAX_VALUE = 1e30


@dataclass(frozen=True)
class Panel:
    """A stretch of a table's time grid, with a column for each of `stations` whether it reports or not."""

    table: Table
    stations: list[str]
    # On the clock of the stations that are furthest east.
    start: np.datetime64
    # How many time steps it covers.
    length: int
    # (stations,): how many steps each one's own clock is behind that one.
    steps_behind: np.ndarray
    _columns: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    # The longer panel that this one is the end of, if any.
    _whole: "Panel | None" = field(default=None, repr=False)

    @classmethod
    def between(cls, table: Table, stations: list[str], first: np.datetime64, last: np.datetime64) -> "Panel":
        """Every station's rows from `first` to `last`, by its own clock."""
        inside = _rows_between(table, first, last)
        steps_behind = _steps_behind(table, stations)
        length = int((last - first) // np.timedelta64(table.step)) + 1 + int(steps_behind.max())
        if length * len(stations) > 2 * MAX_CELLS:
            present = inside.select("time", "station").filter(inside[PRESENT])
            refuse_mostly_empty_panel(present, table.step, len(stations))
        return cls(Table(inside, table.step), stations, first, length, steps_behind)

    def from_slot(self, slot: int) -> "Panel":
        """The panel without the slots before this one. The two share their columns."""
        start = self.start + slot * np.timedelta64(self.table.step)
        return replace(self, start=start, length=self.length - slot, _whole=self)

    @property
    def first_step(self) -> int:
        """The start, in steps since 1970."""
        return int((self.start - np.datetime64(0, "us")) // np.timedelta64(self.table.step))

    @cached_property
    def places(self) -> np.ndarray:
        """(stations, 2): latitude and longitude; NaN where the table has none."""
        return numeric_facts(self.table, self.stations, ["lat", "lon"])

    @property
    def width(self) -> int:
        return len(self.stations)

    def column(self, name: str) -> np.ndarray:
        """(times, stations): one of the table's columns, or one derived from them. All NaN if it cannot be had."""
        if self._whole is not None:
            return self._whole.column(name)[-self.length :]
        if name not in self._columns:
            dense = np.full((self.length, self.width), np.nan, np.float32)
            if not missing_sources([name], self.table.columns):
                dense.ravel()[self._cell_of_row] = series(self.table, name).clip(-MAX_VALUE, MAX_VALUE)
            # Every reader gets this same array.
            dense.flags.writeable = False
            self._columns[name] = dense
        return self._columns[name]

    def columns(self, names: Collection[str]) -> dict[str, np.ndarray]:
        return dict(zip(names, side_by_side(self.column, names), strict=True))

    def by_row(self, dense: np.ndarray) -> np.ndarray:
        """(rows,): from a (times, stations) array, the value for each of the table's rows."""
        values: np.ndarray = dense.ravel()[self._cell_of_row]
        return values

    def cells(self, times: np.ndarray, station_numbers: np.ndarray) -> np.ndarray:
        slots = (times - self.start) // np.timedelta64(self.table.step) + self.steps_behind[station_numbers]
        cells: np.ndarray = slots * self.width + station_numbers
        return cells

    @cached_property
    def _cell_of_row(self) -> np.ndarray:
        # For speed, only each station's first row is placed by its time. Every later row is one slot further on.
        first_rows = self.table.station_starts
        first_cells = self.cells(self.table.times[first_rows], _station_numbers(self.table, self.stations))
        row_count = self.table.frame.height
        cells = np.repeat(first_cells - first_rows * self.width, np.diff(first_rows, append=row_count))
        cells += np.arange(0, row_count * self.width, self.width)
        return cells


@dataclass(frozen=True)
class Batch:
    """Some of the rows that were asked for, and a panel that holds all that their inputs read."""

    panel: Panel
    # (cells,): where each stands among the rows that were asked for, and its cell in the panel.
    positions: np.ndarray
    cells: np.ndarray


def batches(
    table: Table,
    rows: np.ndarray,
    known_stations: list[str],
    steps_before: int,
    steps_after: int,
    max_cells: int = MAX_CELLS,
    max_rows: int = MAX_ROWS,
) -> Iterator[Batch]:
    """Cover `rows` with panels of bounded size. Their first columns are the known stations, and any others follow."""
    stations = list(dict.fromkeys([*known_stations, *table.spans]))
    station_numbers = _station_numbers(table, stations)[np.searchsorted(table.station_starts, rows, side="right") - 1]
    times = table.times[rows]
    step = np.timedelta64(table.step)
    # Every panel repeats the steps before and after, so a wide one grows, within bounds, until they are a small part.
    margins = steps_before + steps_after
    steps_per_batch = max(max_cells // len(stations), min(4 * margins, MAX_CELLS // len(stations)), margins)
    steps_from_first = (times - times.min()) // step
    steps_per_batch = min(steps_per_batch, steps_from_first.max() + 1)
    most_rows = np.bincount(steps_from_first // steps_per_batch).max()
    batch_of_row = steps_from_first // math.ceil(steps_per_batch / math.ceil(most_rows / max_rows))
    for number in np.flatnonzero(np.bincount(batch_of_row)):
        positions = np.flatnonzero(batch_of_row == number)
        issued = times[positions]
        panel = Panel.between(table, stations, issued.min() - steps_before * step, issued.max() + steps_after * step)
        yield Batch(panel, positions, panel.cells(issued, station_numbers[positions]))


def numeric_facts(table: Table, stations: list[str], names: list[str]) -> np.ndarray:
    """(stations, names): NaN where the table has no value."""
    facts = np.full((len(stations), len(names)), np.nan)
    if set(names) <= set(table.columns):
        # For speed, the later rows are searched only if a station's first row lacks a value.
        found = table.frame.select("station", *names)[table.station_starts]
        if any(found[name].has_nulls() for name in names):
            found = table.frame.group_by("station").agg(pl.col(names).drop_nulls().first())
        in_order = pl.DataFrame({"station": stations}, {"station": pl.String})
        facts[:] = in_order.join(found, on="station", how="left", maintain_order="left").select(names).to_numpy()
    return facts


def _rows_between(table: Table, first: np.datetime64, last: np.datetime64) -> pl.DataFrame:
    """A slice of each station's rows. Unlike a filter, this neither reads the whole table nor copies any of it."""
    slices = []
    for span in table.spans.values():
        times = table.times[span]
        start = span.start + times.searchsorted(first)
        stop = span.start + times.searchsorted(last, side="right")
        slices.append(table.frame.slice(start, stop - start))
    return pl.concat(slices, rechunk=False)


def _steps_behind(table: Table, stations: list[str]) -> np.ndarray:
    """In whole steps. A station whose zone is not known is taken to keep the time of most others."""
    offsets = numeric_facts(table, stations, ["utc_offset"]).ravel()
    if np.isnan(offsets).all():
        return np.zeros(len(stations), int)
    offsets = fill_nan(offsets, np.nanmedian(offsets))
    steps: np.ndarray = ((offsets.max() - offsets) * (HOUR / table.step)).astype(int)
    return steps


def _station_numbers(table: Table, stations: list[str]) -> np.ndarray:
    """For each of the table's stations, where it stands in `stations`."""
    number_of = {name: number for number, name in enumerate(stations)}
    return np.array([number_of[name] for name in table.spans], int)
