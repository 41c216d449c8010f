"""Find, for each issue time and each step to come, the newest guidance that could be had.

Take a row that is issued at 06:20, for the three hours from 12:00. It is cut into the ticks 12:00, 13:00 and 14:00. The
first row of observations to end after its issue is that of 06:00, so those ticks have leads of 6, 7 and 8 steps. All
ticks are written into one array of time by place, from the longest lead down, each over what was there. After those
with a lead of 6, the array holds every hour as it was known 6 steps before, and is read for the forecasts' horizon 6.

It is index arithmetic, since a join would take a row for every issue time, lead and variable.
"""

from datetime import timedelta

import numpy as np
import polars as pl

from pmtools.models.panels.cells import Cells
from pmtools.models.panels.origins import Origins
from pmtools.models.panels.panel import numeric_facts
from pmtools.table.guidance import MAX_AGE, Guidance
from pmtools.table.measurements.resampling import TOTALS
from pmtools.table.time.steps import HOUR

# A step that is longer than the guidance's periods needs this share of its hours.
MIN_COVERAGE = 0.5


class Issues:
    """Guidance for a panel, cut into ticks. Those are the table's steps or, where the steps are longer, hours."""

    def __init__(self, guidance: Guidance, origins: Origins, places: np.ndarray, steps_before: int) -> None:
        """It serves these origins, and so many steps before the first of them. `places` is (stations, 2)."""
        self._panel = panel = origins.panel
        self._step = step = origins.task.step
        self._steps_ahead = origins.task.steps_ahead
        tick = HOUR if step % HOUR == timedelta(0) else step
        self._ticks_per_step = step // tick
        self._max_age = MAX_AGE / tick

        first = origins.times.min().item() - steps_before * step - MAX_AGE
        offsets = numeric_facts(panel.table, panel.stations, ["utc_offset"]).ravel()
        selection = guidance.select(panel.stations, places, offsets, first, origins.times.max().item() + step)
        self._rows = rows = selection.rows
        # One more place, which stays empty, serves the stations that have none.
        self._place_count = int(selection.place_of_station.max()) + 2
        self._place_of_station = np.where(
            selection.place_of_station < 0, self._place_count - 1, selection.place_of_station
        )

        # Ticks count on each station's own clock, from the panel's first time at the station that is furthest west.
        self._steps_early = int(panel.steps_behind.max())
        self._tick_count = (panel.length + self._steps_early) * self._ticks_per_step
        zero = panel.start - self._steps_early * np.timedelta64(step)
        issued = (rows["issued"].to_numpy() - zero) / np.timedelta64(tick)
        starts = (rows["time"].to_numpy() - zero) / np.timedelta64(tick)
        lengths = rows["hours"].to_numpy() * (HOUR / tick)
        row, ticks = _ticks_covered(starts, lengths)

        # A tick's lead runs from the first step that ends once its row has been issued.
        first_step_known = np.ceil(issued / self._ticks_per_step).astype(int) - 1
        leads = ticks // self._ticks_per_step - first_step_known[row]
        max_lead = self._steps_ahead + MAX_AGE // step + 1
        is_useful = (leads >= 0) & (leads <= max_lead) & (ticks >= 0) & (ticks < self._tick_count)
        row, ticks, leads = row[is_useful], ticks[is_useful], leads[is_useful]

        # In the order in which they overrule each other: later issues last, and within an issue the shortest period.
        rank_of_row = np.empty(rows.height, int)
        rank_of_row[np.lexsort((-lengths, issued))] = np.arange(rows.height)
        order = np.argsort((max_lead - leads) * rows.height + rank_of_row[row])
        self._row = row[order]
        self._lead = leads[order]
        self._issued = issued[self._row]
        self._position = ticks[order] * self._place_count + rows["place"].to_numpy()[self._row]

    def as_known(self, name: str, cells: Cells, steps_before: int) -> np.ndarray:
        """(steps, cells): a variable from so many steps up to each issue time, and then on to the furthest target.

        A step that has ended keeps the last word on it. NaN is where nothing was known.
        """
        values = self._values(name)[self._row]
        has_value = ~np.isnan(values)
        values, positions, issued = values[has_value], self._position[has_value], self._issued[has_value]
        rising_order = -self._lead[has_value]

        newest = np.full(self._tick_count * self._place_count, np.nan, np.float32)
        newest_issued = np.full(len(newest), np.nan)
        issue_step = cells.slot - self._panel.steps_behind[cells.station] + self._steps_early
        place = self._place_of_station[cells.station]
        known = np.empty((steps_before + self._steps_ahead, len(place)), np.float32)
        played = 0
        # Play the issues in turn. Once all with a lead of n or more are in, every step is as known n steps before it.
        for lead in range(self._steps_ahead, -steps_before, -1):
            due = slice(played, int(np.searchsorted(rising_order, -lead, side="right")))
            played = due.stop
            # Where a position is named twice, numpy keeps the last value.
            newest[positions[due]] = values[due]
            newest_issued[positions[due]] = issued[due]

            ticks = (issue_step + lead) * self._ticks_per_step + np.arange(self._ticks_per_step)[:, None]
            wanted = ticks * self._place_count + place
            tick_now = (issue_step + min(lead, 0) + 1) * self._ticks_per_step
            is_fresh = newest_issued[wanted] >= tick_now - self._max_age
            known[steps_before + lead - 1] = _step_means(np.where(is_fresh, newest[wanted], np.nan))
        return known

    def _values(self, name: str) -> np.ndarray:
        """(rows,): the variable as a table of observations would hold it, and NaN if the guidance has none."""
        rows = self._rows
        if name in ("wd:sin", "wd:cos") and "wd" in rows.columns:
            radians = pl.col("wd").radians()
            values = rows.select(radians.sin() if name == "wd:sin" else radians.cos()).to_series()
        elif name not in rows.columns:
            return np.full(rows.height, np.nan, np.float32)
        elif name in TOTALS:
            values = rows[name] * (self._step / HOUR) / rows["hours"]
        else:
            values = rows[name]
        return values.cast(pl.Float32).to_numpy()


def _ticks_covered(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of a period's position and a tick whose middle lies in that period."""
    first = np.ceil(starts - 0.5).astype(int)
    counts = np.ceil(starts + lengths - 0.5).astype(int) - first
    period = np.repeat(np.arange(len(starts)), counts)
    within = np.arange(len(period)) - (np.cumsum(counts) - counts)[period]
    return period, first[period] + within


def _step_means(by_tick: np.ndarray) -> np.ndarray:
    """Over the first axis."""
    if len(by_tick) == 1:
        only: np.ndarray = by_tick[0]
        return only
    counts = np.isfinite(by_tick).sum(axis=0)
    means = np.nansum(by_tick, axis=0) / np.maximum(counts, 1)
    return np.where(counts >= MIN_COVERAGE * len(by_tick), means, np.nan)
