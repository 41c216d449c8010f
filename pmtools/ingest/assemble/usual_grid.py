"""A few odd stamps, such as 00:59:59 among whole hours, must not change the step of all the other rows."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from pmtools.progress import log
from pmtools.table.measurements.resampling import resample
from pmtools.table.time.steps import DAY, HOUR, MICROSECOND, MINUTE, format_steps

# The share of times that may lie well off the grid.
_MAX_ODD_SHARE = 0.05
# Irregular readings would be averaged over hours anyway, so an hourly grid may have more.
_MAX_ODD_SHARE_OF_HOURS = 1 / 3
# Unless this share of a station's stamps are on time, its early ones are the ends of periods, as 00:59:59 may be.
_MIN_SHARE_ON_TIME = 0.1


@dataclass(frozen=True)
class UsualGrid:
    """The times that nearly all rows have: one every `step`, starting `phase` after midnight."""

    step: timedelta
    phase: timedelta

    @property
    def tolerance(self) -> timedelta:
        """How far a logger's clock or a spreadsheet's rounding may put a stamp off its time."""
        return min(MINUTE, self.step / 30)

    def at_or_before(self, time: pl.Expr) -> pl.Expr:
        return (time - self.phase).dt.truncate(self.step) + self.phase

    def nearest(self, time: pl.Expr) -> pl.Expr:
        return self.at_or_before(time + self.step / 2)

    def is_near(self, time: pl.Expr) -> pl.Expr:
        return (time - self.nearest(time)).abs() <= self.tolerance

    def with_stamps_moved(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Put the rows that are only early or late on the time that they stand for."""
        time = pl.col("time")
        nearest = self.nearest(time)
        is_on_time = self.is_near(time) & (time >= nearest)
        keeps_time = is_on_time.mean().over("station") >= _MIN_SHARE_ON_TIME
        # 00:55 stands for 01:00 if its station has a row for 00:00, and none for 01:00.
        takes_free_place = (
            (nearest - time <= self.step / 4)
            & self.is_near(time).any().over("station", self.at_or_before(time + self.tolerance))
            & ~self.is_near(time).any().over("station", nearest)
        )
        odd = frame.filter(~self.is_near(time))
        if not odd.is_empty():
            where = f" at station '{odd['station'][0]}'" if odd["station"][0] else ""
            log.warning(
                f"{len(odd):,} rows are off the {format_steps(1, self.step)} steps of the others, first "
                f"{odd['time'][0]}{where}, and were put on them; correct their times if that is wrong"
            )
        is_moved = keeps_time & (self.is_near(time) | takes_free_place)
        return frame.with_columns(time=pl.when(is_moved).then(nearest).otherwise(time))

    def with_rest_averaged(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Count any other row of a cleaned frame in the period that it falls in."""
        time = pl.col("time")
        if frame.select((self.at_or_before(time) == time).all()).item():
            return frame
        means = resample(frame.with_columns(time - self.phase), self.step, pl.lit(1))
        return means.with_columns(time + self.phase)


def usual_grid(times: pl.Series) -> UsualGrid | None:
    """The grid of distinct, sorted times. None if all are on it, or so few that the readings are irregular."""
    minutes = times.dt.round(MINUTE).unique().sort().dt.epoch("us").to_numpy()
    if len(minutes) < 2:
        return None
    step = min(DAY, _commonest(np.diff(minutes)))
    if DAY % step:
        return None
    grid = UsualGrid(step, phase=_commonest(minutes % (step // MICROSECOND)))

    time = pl.lit(times)
    is_exact, is_odd = pl.select(is_exact=grid.nearest(time) == time, is_odd=~grid.is_near(time))
    if is_exact.all():
        return None
    is_clock_hours = step >= HOUR and not grid.phase
    if is_exact.sum() < len(times) / 2 and not is_clock_hours:
        return None
    max_odd_share = _MAX_ODD_SHARE_OF_HOURS if step == HOUR and is_clock_hours else _MAX_ODD_SHARE
    if is_odd.sum() > max_odd_share * len(times):
        return None
    # A run of hourly rows among three-hourly ones is finer data, and an hourly table holds both.
    if step > HOUR and (is_odd & is_odd.shift()).any():
        return None
    return grid


def _commonest(microseconds: np.ndarray) -> timedelta:
    lengths, counts = np.unique(microseconds, return_counts=True)
    return int(lengths[counts.argmax()]) * MICROSECOND
