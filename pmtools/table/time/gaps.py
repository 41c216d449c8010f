"""Put each station's rows in time order, and give every missing step an empty row."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.table.schema import TIME
from pmtools.table.time.steps import DAY, MICROSECOND

# A gap of up to this many steps is ordinary, such as the 288 hours between the samples of a one-in-twelve-day sampler.
ORDINARY_GAP_STEPS = 300
# Longer gaps are outages. Together they may take this many empty slots for each row, and this many more.
OUTAGE_SLOTS_PER_ROW = 10
SPARE_OUTAGE_SLOTS = 1_000_000
# At most this many rows, this far from the rest of their station's, probably have a wrong date. The gaps that they
# open may take one empty slot for each row, and this many more (28 years of hours).
MAX_STRAY_ROWS = 24
MIN_STRAY_DISTANCE = 300 * DAY
SPARE_STRAY_SLOTS = 250_000
_OUTAGE_FIX = "correct the wrong date or, if the dates are right, give fewer stations or years at a time"


@dataclass(frozen=True)
class StationRows:
    """Where each station lies in a frame that is sorted by station."""

    names: pl.Series
    # Each (stations,). A station has the rows from its start up to, but not including, its stop.
    starts: np.ndarray
    stops: np.ndarray

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "StationRows":
        runs = frame["station"].rle().struct.unnest()
        lengths = runs["len"].to_numpy().astype(np.int64)
        stops = np.cumsum(lengths)
        return cls(names=runs["value"], starts=stops - lengths, stops=stops)


def in_time_order(frame: pl.DataFrame) -> pl.DataFrame:
    """The rows sorted by station and time. A time that a station has twice is refused."""
    if frame["station"].is_sorted() and len(_rows_out_of_order(frame)) == 0:
        return frame
    # For speed: an archive's months are each in order, so this is enough for them.
    frame = frame.sort("station", maintain_order=True)
    if len(_rows_out_of_order(frame)) == 0:
        return frame
    frame = frame.sort("station", "time")
    repeats = _rows_out_of_order(frame)
    if len(repeats) == 0:
        return frame
    if "issued" in frame.columns and "horizon" in frame.columns:
        raise DataError("these are forecasts, and this needs observations; give what `pmtools etl` writes")
    station, time = frame.select("station", "time").row(int(repeats[0]))
    where = f" at station '{station}'" if station else ""
    raise DataError(f"time {time} is repeated{where}; `pmtools etl` merges repeated rows")


def _rows_out_of_order(frame: pl.DataFrame) -> np.ndarray:
    """The rows whose time is not before that of their station's next row."""
    is_out_of_order = np.diff(microseconds(frame["time"])) <= 0
    # Time starts again where one station gives way to the next.
    last_rows = StationRows.of(frame).stops - 1
    is_out_of_order[last_rows[:-1]] = False
    return np.flatnonzero(is_out_of_order)


def with_every_step(frame: pl.DataFrame, step: timedelta) -> pl.DataFrame:
    """Sorted rows, with one for every step from a station's first time to its last.

    The added rows have only a station and a time. This is a range of times for each station, joined to the rows. It is
    index arithmetic for speed: on a million rows, polars' range and join take three to eight times as long.
    """
    stations = StationRows.of(frame)
    times = microseconds(frame["time"])
    step_length = step // MICROSECOND
    first_times = times[stations.starts]
    last_times = times[stations.stops - 1]
    grid_lengths = (last_times - first_times) // step_length + 1
    grid_height = int(grid_lengths.sum())
    if grid_height == frame.height:
        return frame
    if grid_height > SPARE_STRAY_SLOTS:
        _refuse_mostly_empty_grid(frame, stations, step)

    # Within a station, time = origin + step × the row's number in the whole grid.
    grid_starts = np.cumsum(grid_lengths) - grid_lengths
    origins = first_times - grid_starts * step_length
    grid_stations = np.repeat(np.arange(len(stations.names), dtype=np.uint32), grid_lengths)
    grid_times = np.repeat(origins, grid_lengths) + np.arange(0, grid_height * step_length, step_length)

    # The same equation, solved for the row's number, says where each of the frame's rows belongs.
    grid_rows = (times - np.repeat(origins, stations.stops - stations.starts)) // step_length
    frame_rows = pl.repeat(None, grid_height, dtype=pl.UInt32, eager=True)
    frame_rows.scatter(grid_rows, pl.int_range(frame.height, dtype=pl.UInt32, eager=True))
    grid = pl.DataFrame({"station": stations.names.gather(grid_stations), "time": pl.Series(grid_times).cast(TIME)})
    return grid.hstack([values.gather(frame_rows) for values in frame.drop("station", "time")])


def _refuse_mostly_empty_grid(frame: pl.DataFrame, stations: StationRows, step: timedelta) -> None:
    """A few wrong dates must not fill the memory with empty rows."""
    steps_to_next = np.diff(microseconds(frame["time"])) // (step // MICROSECOND)
    steps_to_next[stations.stops[:-1] - 1] = 0
    # Each (long gaps,): the row before the gap, its length in steps, and its station's rows on either side.
    rows = np.flatnonzero(steps_to_next > ORDINARY_GAP_STEPS)
    lengths = steps_to_next[rows]
    station_numbers = np.searchsorted(stations.stops, rows, side="right")
    rows_before = rows + 1 - stations.starts[station_numbers]
    rows_after = stations.stops[station_numbers] - rows - 1

    is_stray = (np.minimum(rows_before, rows_after) <= MAX_STRAY_ROWS) & (lengths >= MIN_STRAY_DISTANCE // step)
    if lengths[is_stray].sum() > frame.height + SPARE_STRAY_SLOTS:
        gap = np.where(is_stray, lengths, 0).argmax()
        count = is_stray.sum()
        fix = "correct the wrong date, or remove that row"
    elif lengths.sum() > OUTAGE_SLOTS_PER_ROW * frame.height + SPARE_OUTAGE_SLOTS:
        gap = lengths.argmax()
        count = len(lengths)
        fix = _OUTAGE_FIX
    else:
        return
    raise _jump(frame, int(rows[gap]), rows_before[gap] < rows_after[gap], count, fix)


def refuse_mostly_empty_panel(frame: pl.DataFrame, step: timedelta, station_count: int) -> None:
    """The same limit for an array of times by stations, in which one station's wrong date makes a gap for all."""
    frame = frame.select("time", "station").sort("time")
    steps_to_next = np.diff(microseconds(frame["time"])) // (step // MICROSECOND)
    lengths = steps_to_next[steps_to_next > ORDINARY_GAP_STEPS]
    if lengths.sum() * station_count > OUTAGE_SLOTS_PER_ROW * frame.height + SPARE_OUTAGE_SLOTS:
        row = int(steps_to_next.argmax())
        raise _jump(frame, row, row < frame.height / 2, len(lengths), _OUTAGE_FIX)


def _jump(frame: pl.DataFrame, row: int, is_earlier_odd: bool, count: int, fix: str) -> DataError:
    """The refusal of `count` gaps, of which the longest follows `row`."""
    before, after = frame["time"][row : row + 2]
    odd_time, station = frame.select("time", "station").row(row if is_earlier_odd else row + 1)
    where = f" at station '{station}'" if station else ""
    others = f", one of {count:,} such gaps" if count > 1 else ""
    return DataError(f"the row of {odd_time}{where} lies apart: time jumps from {before} to {after}{others}; {fix}")


def microseconds(times: pl.Series) -> np.ndarray:
    """Times as whole numbers, counted from 1970."""
    return times.to_physical().to_numpy()
