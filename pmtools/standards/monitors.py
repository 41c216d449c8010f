"""When each pollutant's monitor last reported. The worst of several pollutants is not known if one has failed."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from pmtools.standards.averaging import REACH
from pmtools.table.gate.impossible import is_code, is_impossible
from pmtools.table.grid import Table, with_station
from pmtools.table.measurements.validity import LIMITS
from pmtools.table.schema import PARTICLES, TIME
from pmtools.table.source import Source
from pmtools.table.time.clock import CLOSED_AFTER
from pmtools.table.time.steps import DAY

# The pollutant that usually sets the class, so that the others' class alone could be far too good.
LEADING = "pm25"


def impossible_readings(source: Source, pollutants: list[str]) -> dict[str, pl.DataFrame]:
    """The `station` and `time` of those that the gate took out. A code such as -999 only says that one is missing."""
    if source.ungated is None or source.ungated is source.data:
        return {}
    rows = with_station(source.ungated.lazy())
    return {
        name: rows.filter(is_impossible(name), ~is_code(name))
        .select(pl.col("time").cast(TIME), pl.col("station").cast(pl.String))
        .collect()
        for name in pollutants
        if name in LIMITS and name in source.columns
    }


@dataclass(frozen=True)
class Monitor:
    """For each row of a table, the steps since a pollutant's newest reading of each kind. Infinite if it has none."""

    since_possible: np.ndarray
    since_impossible: np.ndarray

    @classmethod
    def of(cls, table: Table, name: str, impossible: pl.DataFrame | None) -> "Monitor":
        was_impossible = np.zeros(table.frame.height, bool)
        if impossible is not None and impossible.height:
            keys = table.frame.select("station", "time").with_row_index("row")
            was_impossible[keys.join(impossible, on=["station", "time"], how="semi")["row"].to_numpy()] = True
        return cls(_steps_since(table, ~np.isnan(table.values(name))), _steps_since(table, was_impossible))

    @property
    def since_any(self) -> np.ndarray:
        steps: np.ndarray = np.minimum(self.since_possible, self.since_impossible)
        return steps

    def is_in_service(self, step: timedelta) -> np.ndarray:
        return self.since_any <= CLOSED_AFTER / step

    def ends_impossible(self, max_steps: int) -> np.ndarray:
        """Whether the newest reading is impossible, and at most this old."""
        found: np.ndarray = (self.since_impossible < self.since_possible) & (self.since_impossible <= max_steps)
        return found


def _steps_since(table: Table, happened: np.ndarray) -> np.ndarray:
    if not happened.any():
        return np.full(len(happened), np.inf)
    rows = np.arange(len(happened))
    newest = np.maximum.accumulate(np.where(happened, rows, -1))
    is_own = (newest >= 0) & (table.station_index[newest] == table.station_index)
    return np.where(is_own, rows - newest, np.inf)


def reach(step: timedelta) -> int:
    """For how many more steps a reading can count as the newest."""
    return REACH if step < DAY else 0


def has_particles(monitors: dict[str, Monitor], step: timedelta) -> np.ndarray:
    """For each row, whether its station has a monitor of particles in service."""
    in_service = [monitor.is_in_service(step) & (name in PARTICLES) for name, monitor in monitors.items()]
    return np.asarray(np.any(in_service, axis=0))


def failed_rows(
    monitors: dict[str, Monitor], means: pl.DataFrame, step: timedelta, is_suspect: np.ndarray, is_live: bool
) -> dict[str, np.ndarray]:
    """The rows, other than the suspect, that get no class because a monitor has failed, by the warning for them.

    A gas's monitor takes no class away: the row is rated without it, and `partial_classes` says so.
    """
    failures = {}
    still_rated = ~is_suspect
    for name, monitor in monitors.items():
        if name not in PARTICLES:
            continue
        is_failed = still_rated & monitor.ends_impossible(reach(step))
        if not is_live:
            # In the record, an impossible reading is a missing one for as long as its pollutant has a mean.
            is_failed &= _lacks_only(means, name)
        failures[f"no class{{at}}, where the newest {name} reading is impossible; check the feed"] = is_failed
        still_rated &= ~is_failed
    if is_live and LEADING in monitors:
        note = f"no class{{at}}, as {LEADING} has too few recent readings for its mean; check the sensor"
        failures[note] = still_rated & monitors[LEADING].is_in_service(step) & _lacks_only(means, LEADING)
    return failures


def partial_classes(monitors: dict[str, Monitor], means: pl.DataFrame) -> dict[str, np.ndarray]:
    """The rows that are rated without a pollutant that their station has measured, by the warning for them."""
    return {
        f"some classes{{at}} leave out {name}, which has too few readings, so they may be too good": (
            _lacks_only(means, name) & np.isfinite(monitor.since_any)
        )
        for name, monitor in monitors.items()
    }


def _lacks_only(means: pl.DataFrame, name: str) -> np.ndarray:
    """Whether a row has some mean, but none of this pollutant."""
    return means.select(pl.col(name).is_null() & pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()


def reading_times(table: Table, monitors: dict[str, Monitor], means: pl.DataFrame, rows: np.ndarray) -> pl.Series:
    """When the reading behind each of these rows' class was taken. A mean outlasts its newest reading by hours."""
    ages = pl.DataFrame({name: monitor.since_possible[rows] for name, monitor in monitors.items()})
    ages = ages.select(pl.when(means[name].gather(rows).is_not_null()).then(name) for name in monitors)
    leading = [LEADING] if LEADING in monitors else []
    age = ages.select(pl.coalesce(*leading, pl.max_horizontal(pl.all()), 0)).to_series().to_numpy()
    # A calendar day's mean can stand on a row that comes before the day's first reading.
    return table.frame["time"].gather(rows - np.nan_to_num(age, posinf=0).astype(np.int64))
