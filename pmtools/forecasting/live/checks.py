"""Find what is wrong with the inputs of a live forecast: a changed unit, a renamed column, a short record."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import cast

import numpy as np
import polars as pl

from pmtools.errors import at_stations, suggestion
from pmtools.forecasting.live.units import TrainingRange, check_units
from pmtools.forecasting.prediction.running import ModelRun
from pmtools.forecasting.prediction.screening import screened
from pmtools.forecasting.prediction.status import with_station_status
from pmtools.forecasting.prediction.windows import Window
from pmtools.forecasting.trained import Trained
from pmtools.models.filling import FILL_STEPS, RECORD_TOO_SHORT
from pmtools.progress import log
from pmtools.scoring.published import DEGRADED, SUSPECT
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.schema import KNOWN, MEASUREMENTS
from pmtools.table.time.steps import format_steps

# A forecast is degraded if under this share of these last steps has a reading of the target.
RECENT_STEPS = 24
MIN_RECENT_SHARE = 0.25

# What to tell a person, by what is at fault: a column, or a word such as "clock". So each is named once.
Faults = dict[str, str]


def warn_of(faults: Faults) -> None:
    for message in faults.values():
        log.warning(message)


class InputChecks:
    """Checks the windows of one issue, and gathers what to tell a person and which stations are affected."""

    def __init__(self, trained: Trained, records: pl.DataFrame) -> None:
        self.trained = trained
        self.records = records
        self.faults: Faults = {}
        # The reason, by station.
        self.suspect: dict[str, str] = {}
        self.degraded: dict[str, str] = {}
        # The gate has already warned of these.
        self.suspect |= dict(records.select("station", "impossible").drop_nulls().iter_rows())

    def with_status(self, forecasts: pl.DataFrame) -> pl.DataFrame:
        forecasts = with_station_status(forecasts, DEGRADED, self.degraded)
        return with_station_status(forecasts, SUSPECT, self.suspect)

    def checked(self, window: Window, network: Neighbours) -> Window:
        """The window without the readings that cannot be believed."""
        window, suspects = screened(self.trained, window, network)
        self.faults |= suspects.messages("and so not used")
        self._note_outages(window)
        return self._without_wrong_units(window)

    def _note_outages(self, window: Window) -> None:
        """A reading that has little before it is a poor start for a forecast, and the gate cannot judge it."""
        task = self.trained.task
        if not task.reads_target or task.pollutant not in window.table.columns:
            return
        has_value = window.table.frame[task.pollutant].is_not_null().to_numpy()
        first_times = dict(self.records.select("station", "first").iter_rows())
        stations = list(window.table.spans)
        for row in window.rows[has_value[window.rows]]:
            station = stations[window.table.station_index[row]]
            record_steps = (window.table.times[row].item() - first_times[station]) // task.step + 1
            expected = min(RECENT_STEPS, record_steps)
            first_row = max(row + 1 - expected, window.table.spans[station].start)
            count = has_value[first_row : row + 1].sum()
            if count < MIN_RECENT_SHARE * expected:
                self.degraded[station] = f"only {count} of the last {expected} {task.pollutant} readings"

    def _without_wrong_units(self, window: Window) -> Window:
        """Readings in another unit become missing. Those that are only extreme, as in smoke, are named and kept."""
        table = window.table
        task = self.trained.task
        last_times = dict(self.records.select("station", "last").iter_rows())
        until = np.array([last_times.get(station) for station in table.spans], "datetime64[us]")
        is_known = ~(table.times > until[table.station_index])
        for name, (low, high) in self.trained.ranges.items():
            if name not in table.columns or name not in MEASUREMENTS or name in task.hidden:
                continue
            usual = self.trained.means if name == task.pollutant else {}
            found = check_units(window, is_known, TrainingRange(name, low, high), usual)
            table = table.with_columns(found.values)
            if found.message:
                self.faults[name] = found.message
            reasons = dict.fromkeys(found.in_another_unit, f"{name} in another unit")
            if name == task.pollutant:
                self.suspect |= reasons
            else:
                self.degraded |= reasons
        return replace(window, table=table)

    def note_stopped_columns(self, window: Window, runs: Sequence[ModelRun]) -> None:
        """Name an input that has stopped at every station. If the feed has renamed it, say what it may be called."""
        newest = self.records["newest"].max()
        table = window.table
        if not isinstance(newest, datetime) or np.datetime64(newest) not in table.times[window.rows]:
            return
        # A gap that the model is used to, as in a variable that is read once a day, is no news.
        if not any(run.prediction.is_degraded.any() for run in runs):
            return
        inputs = [name for name in self.trained.ranges if name in table.columns]
        others = [name for name in table.columns if name not in inputs and (name in MEASUREMENTS or name not in KNOWN)]
        rows = table.frame.filter(pl.col("time") <= newest)
        times_with_value = {name: rows["time"].filter(rows[name].is_not_null()) for name in (*inputs, *others)}
        still_arriving = {name: times_with_value[name] for name in others if times_with_value[name].max() == newest}
        for name in inputs:
            stopped = cast(datetime | None, times_with_value[name].max())
            if stopped == newest or name in self.trained.task.hidden:
                continue
            hint = _new_name_hint(name, stopped, still_arriving)
            if hint or stopped is None or newest - stopped > FILL_STEPS * self.trained.task.step:
                advice = f"give `pmtools etl` --rename OLD={name}" if hint else "check the feed"
                since = f"after {stopped!s}" if stopped else "lately"
                self.faults[name] = f"no station has {name} {since}{hint}; {advice}"

    def note_short_records(self) -> None:
        step = self.trained.task.step
        steps_needed = self.trained.needs.min_record
        records = self.records.with_columns(steps=(pl.col("newest") - pl.col("first") + step) / step)
        short = records.filter(pl.col("steps") < steps_needed)
        if short.is_empty():
            return
        steps_held = int(short["steps"][0])
        self.degraded |= dict.fromkeys(short["station"], RECORD_TOO_SHORT)
        self.faults["time"] = (
            f"too little history{at_stations(short['station'].to_list())}: {format_steps(steps_held, step)} of the "
            f"{format_steps(steps_needed, step)} that {self.trained.name} reads, so forecasts are degraded; "
            "give a longer archive"
        )


def _new_name_hint(name: str, stopped: datetime | None, still_arriving: dict[str, pl.Series]) -> str:
    """Suggest a column with a similar name, or else one that began when this one stopped."""
    successors = [other for other, times in still_arriving.items() if stopped is None or (times > stopped).all()]
    similar = suggestion(name, (other for other in successors if other not in KNOWN))
    if similar:
        return similar
    if stopped and successors:
        return f" (did you mean '{successors[0]}', which began then?)"
    return ""
