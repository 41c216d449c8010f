"""Observations on a regular time grid, where a shift by rows is a shift by time."""

from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.table.gate.filled import is_aside, with_filled_back
from pmtools.table.schema import FACTS, RUN_ETL, conform, is_guidance, refuse_misspelled, require
from pmtools.table.time.gaps import StationRows, in_time_order, microseconds, with_every_step
from pmtools.table.time.periods import are_midnights
from pmtools.table.time.steps import DAY, HOUR, MICROSECOND, MINUTE, format_steps

# A column that is False on the rows that only fill a gap, or only give a batch its context.
PRESENT = "_present"
# The station of a table that names none.
NO_STATION = ""

_ROW = "_row"
Frame = TypeVar("Frame", pl.DataFrame, pl.LazyFrame)

# A grid much longer than the table points to a wrong date. It may have this many steps for each distinct time,
# and this many more (28 years of hours).
MAX_STEPS_PER_TIME = 10
SPARE_STEPS = 250_000
# With fewer intervals between times than this, a step may look longer than it is because rows are missing.
ENOUGH_INTERVALS = 8


@dataclass(frozen=True)
class Table:
    """Rows sorted by station and time, with one for every step between a station's first and last."""

    frame: pl.DataFrame
    step: timedelta

    @classmethod
    def of(cls, observations: "pl.DataFrame | Table", expected_step: timedelta | None = None) -> "Table":
        """Check any observation table and put it on its grid."""
        if isinstance(observations, Table):
            table = observations
        else:
            frame = check_keys(conform(observations))
            table = cls.on_grid(frame, step_of(frame["time"], expected_step))
        check_step(table.step, expected_step)
        return table

    @classmethod
    def on_grid(cls, frame: pl.DataFrame, step: timedelta) -> "Table":
        """Grid rows that are already checked and known to lie on `step`."""
        if PRESENT not in frame.columns:
            frame = frame.with_columns(pl.lit(True).alias(PRESENT))
        if frame.is_empty():
            return cls(frame, step)
        # The rows' numbers are sorted and spread out, so that the other columns are copied once at the most.
        is_key = pl.selectors.by_name("station", "time", "issued", "horizon", require_all=False)
        keys = frame.select(is_key).with_row_index(_ROW)
        gridded_keys = with_every_step(in_time_order(keys), step)
        if gridded_keys is keys:
            return cls(frame, step)
        grid = frame.drop("station", "time").rechunk()[gridded_keys[_ROW]]
        grid = grid.hstack(gridded_keys.select("station", "time")).select(frame.columns)
        if grid.height > frame.height:
            grid = grid.with_columns(pl.col(PRESENT).fill_null(False))
            grid = _carry_facts_into_gaps(grid)
        return cls(grid, step)

    @property
    def columns(self) -> list[str]:
        return [name for name in self.frame.columns if name != PRESENT and not is_aside(name)]

    @cached_property
    def spans(self) -> dict[str, slice]:
        """Each station's rows."""
        stations = StationRows.of(self.frame)
        bounds = zip(stations.names, stations.starts.tolist(), stations.stops.tolist(), strict=True)
        return {name: slice(start, stop) for name, start, stop in bounds}

    @cached_property
    def station_starts(self) -> np.ndarray:
        """(stations,): each one's first row."""
        return np.array([span.start for span in self.spans.values()], int)

    @cached_property
    def station_index(self) -> np.ndarray:
        """For each row, its station's position in `spans`."""
        lengths = [span.stop - span.start for span in self.spans.values()]
        return np.repeat(np.arange(len(self.spans)), lengths)

    @cached_property
    def times(self) -> np.ndarray:
        return self.frame["time"].to_numpy()

    def station(self, name: str) -> "Table":
        return replace(self, frame=self.frame[self.spans[name]])

    def where(self, keep: pl.Expr | pl.Series) -> "Table":
        """The table as if the other rows had never been there."""
        return Table.on_grid(self.frame.filter(keep, pl.col(PRESENT)), self.step)

    def with_columns(self, *columns: pl.Expr | pl.Series) -> "Table":
        return replace(self, frame=self.frame.with_columns(*columns))

    def drop(self, *names: str) -> "Table":
        return replace(self, frame=self.frame.drop(*names, strict=False))

    def only(self, *names: str) -> "Table":
        """These columns, with the time and the station."""
        kept = {"time", "station", *names}
        return self.drop(*(name for name in self.columns if name not in kept))

    def values(self, name: str) -> np.ndarray:
        """A numeric column as floats, with NaN for missing."""
        return self.frame[name].cast(pl.Float64).to_numpy()

    def at(self, values: np.ndarray, rows: np.ndarray, times: np.ndarray, whole_days: bool = False) -> np.ndarray:
        """Look up `values` at other times of each row's own station. Beyond the station's record they are NaN.

        `values` has one entry for each row of the table. `times` and the result are (rows, times).
        With `whole_days` the times are days, and the station's first row on that day gives the value.
        """
        stations = self.station_index[rows, None]
        first_rows = self.station_starts[stations]
        last_rows = np.array([span.stop - 1 for span in self.spans.values()])[stations]
        steps_back = (self.times[rows, None] - times) // np.timedelta64(self.step)
        nearest_rows = np.clip(rows[:, None] - steps_back, first_rows, last_rows)
        row_times = self.times.astype("datetime64[D]") if whole_days else self.times
        return np.where(row_times[nearest_rows] == times, values[nearest_rows], np.nan)

    def rows(self) -> pl.DataFrame:
        """The rows that came in, ready to be written."""
        frame = self.frame
        if not frame[PRESENT].all():
            frame = frame.filter(PRESENT)
        return without_placeholder(with_filled_back(frame.drop(PRESENT)))


def _carry_facts_into_gaps(grid: pl.DataFrame) -> pl.DataFrame:
    """A station keeps its position and region while it is silent."""
    facts = [name for name in FACTS if name in grid.columns]
    return grid.with_columns(pl.when(PRESENT).then(name).otherwise(pl.col(name).forward_fill()) for name in facts)


def without_placeholder(frame: pl.DataFrame) -> pl.DataFrame:
    """Leave `station` out again if the input had none."""
    if frame.height > 0 and frame["station"][0] == NO_STATION and frame["station"][-1] == NO_STATION:
        return frame.drop("station")
    return frame


def with_station(rows: Frame) -> Frame:
    """A table without stations gets the placeholder NO_STATION."""
    if "station" in rows.collect_schema():
        return rows
    return rows.with_columns(station=pl.lit(NO_STATION))


def check_keys(frame: pl.DataFrame) -> pl.DataFrame:
    """Refuse rows that cannot be placed, and give a table without stations its placeholder."""
    if is_guidance(frame.columns):
        raise DataError("the table has a column issued, so it is guidance; this needs observations")
    refuse_misspelled(frame.columns)
    require(frame.columns, ["time"], RUN_ETL)
    if frame.is_empty():
        raise DataError("the table has no rows; check the stage or file that made it")
    frame = with_station(frame)
    for key in ("time", "station"):
        if frame[key].has_nulls():
            row = frame[key].is_null().arg_true()[0]
            raise DataError(f"column '{key}' is empty in row {row + 1}; {RUN_ETL}")
    if "split" in frame.columns:
        frame = frame.with_columns(pl.col("split").replace("", None))
        for value in frame["split"].drop_nulls().unique().sort():
            if value not in ("train", "test"):
                raise DataError(f"column 'split' holds '{value}'; it takes train or test, as `pmtools split` writes")
    return frame


def infer_step(times: pl.Series, expected: timedelta | None = None) -> timedelta:
    """`step_of` the times, which must not be mostly one huge gap."""
    distinct = times.unique().sort()
    step = step_of(distinct, expected)
    if len(distinct) > 1:
        _refuse_wrong_date(distinct, np.diff(microseconds(distinct)), step)
    return step


def step_of(times: pl.Series, expected: timedelta | None = None) -> timedelta:
    """The longest step that all times lie on. `expected` decides where there are too few times to tell."""
    distinct = times.unique().sort()
    intervals = np.diff(microseconds(distinct))
    all_midnights = are_midnights(distinct)
    if len(intervals) == 0:
        if expected:
            return expected
        return DAY if all_midnights else HOUR

    step = int(np.gcd.reduce(intervals)) * MICROSECOND
    _refuse_time_off_grid(distinct, intervals, step)
    if len(intervals) < ENOUGH_INTERVALS:
        step = _likely_step(step, expected, all_midnights)
    if step > DAY and all_midnights:
        step = DAY
    return step


def _likely_step(step: timedelta, expected: timedelta | None, all_midnights: bool) -> timedelta:
    """For a few times that lie on `step`: the expected step or an hour, if either could explain them too."""
    candidates = [expected, HOUR] if expected else [HOUR]
    for candidate in candidates:
        if all_midnights and candidate < DAY:
            continue
        if step % candidate == timedelta(0):
            return candidate
    return step


def _refuse_time_off_grid(times: pl.Series, intervals: np.ndarray, step: timedelta) -> None:
    """One row at 04:07 must not turn an hourly table into a table of minutes."""
    lengths, counts = np.unique(intervals, return_counts=True)
    usual_interval = int(lengths[counts.argmax()])
    irregular = np.flatnonzero(intervals % usual_interval)
    few_are_irregular = 0 < len(irregular) < counts.max()
    is_shortened = step < min(HOUR, usual_interval * MICROSECOND)
    is_whole_minutes = step % MINUTE == timedelta(0)
    if not is_whole_minutes or (few_are_irregular and is_shortened):
        interval = int(irregular[0]) if len(irregular) else 0
        raise DataError(f"time {times[interval + 1]} is off the table's grid; average it with `pmtools etl --every 1h`")


def _refuse_wrong_date(times: pl.Series, intervals: np.ndarray, step: timedelta) -> None:
    grid_steps = (times[-1] - times[0]) // step
    if grid_steps > MAX_STEPS_PER_TIME * len(times) + SPARE_STEPS:
        longest = int(intervals.argmax())
        raise DataError(f"time jumps from {times[longest]} to {times[longest + 1]}; correct the wrong date")


def check_step(step: timedelta, expected: timedelta | None) -> None:
    """Refuse a table that is not on the step that a model was trained on."""
    if not expected or step == expected:
        return
    found = format_steps(1, step)
    wanted = format_steps(1, expected)
    if step < expected:
        fix = f"run `pmtools etl --every {wanted}` first"
    else:
        fix = f"give it {wanted} data, or train on the output of `pmtools etl --every {found}`"
    raise DataError(f"the model works on {wanted} steps but the table has {found} steps; {fix}")
