"""Choose the part of a table that a model reads, and the rows that it forecasts from."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import polars as pl

from pmtools.errors import listing, suggestion
from pmtools.features.derive import derive, missing_sources, require_sources
from pmtools.features.names import parse
from pmtools.forecasting.trained import Trained
from pmtools.progress import log
from pmtools.table.gate.suspect import lookback
from pmtools.table.grid import PRESENT, Table
from pmtools.table.schema import KNOWN, MEASUREMENTS
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY


@dataclass(frozen=True)
class Window:
    """Rows to forecast from, in a table that holds all that those forecasts read."""

    table: Table
    # Row numbers of the table, rising.
    rows: np.ndarray
    # If suspect readings were taken out: the table as it was, and for each of its rows why a forecast from there is
    # suspect, or null.
    unscreened: Table | None = None
    faults: pl.Series | None = None

    @property
    def as_measured(self) -> Table:
        return self.unscreened or self.table

    def of_station(self, station: str) -> "Window":
        span = self.table.spans[station]
        first, stop = np.searchsorted(self.rows, [span.start, span.stop])
        return Window(
            table=self.table.station(station),
            rows=self.rows[first:stop] - span.start,
            unscreened=None if self.unscreened is None else self.unscreened.station(station),
            faults=None if self.faults is None else self.faults[span],
        )


def check_columns(trained: Trained, columns: list[str]) -> None:
    """Refuse a table that lacks a required input, and warn of one that lacks an optional input."""
    require_sources(trained.needs.required_columns, columns)
    missing = missing_sources(trained.needs.optional_columns, columns)
    if missing:
        unknown_columns = [name for name in columns if name not in KNOWN]
        named = listing(name + suggestion(name, unknown_columns) for name in missing)
        log.warning(f"the table has no {named}, so forecasts are degraded; restore it, or train again without it")


def time_before(trained: Trained) -> timedelta | None:
    """How far before the issue time a forecast and its baseline read; None for the whole record."""
    if trained.needs.steps_before is None:
        return None
    # The baseline of a daily mean reads all of yesterday.
    return trained.needs.steps_before * trained.task.step + 2 * DAY


def time_screened(trained: Trained) -> timedelta | None:
    """The same, with what the gate reads to judge the newest reading."""
    before = time_before(trained)
    return None if before is None else max(before, lookback(trained.task.step) + DAY)


def time_after(trained: Trained) -> timedelta:
    """How far after it they read, for inputs that are known ahead and for what was observed."""
    task = trained.task
    last_target = task.horizons[-1] * task.period.length + DAY
    return max(last_target, trained.needs.steps_after * task.step)


def batches_for(trained: Trained, source: Source, having: pl.Expr | None = None) -> Iterable[Table]:
    """The source, in batches that each hold all that the model reads. `having` is as in `Source.by_time`."""
    before = time_screened(trained)
    if trained.needs.every_station and before is not None:
        return source.by_time(trained.task.step, before, time_after(trained), having)
    return source.by_station(trained.task.step, trained.needs.named_stations)


def back_test_windows(trained: Trained, source: Source, every_row: bool) -> Iterator[Window]:
    # For speed, stretches that have only train rows are not read.
    having = pl.col("split").ne_missing("train") if "split" in source.columns and not every_row else None
    for table in batches_for(trained, source, having):
        yield Window(table, back_test_rows(trained, table, every_row))


def back_test_rows(trained: Trained, table: Table, every_row: bool) -> np.ndarray:
    """The test rows of a table that is split, and otherwise all rows, where they hold an observation."""
    is_chosen = has_observation(trained, table) & has_monitor(trained, table) & trained.task.in_season(table)
    if "split" in table.columns and not every_row:
        is_chosen &= (table.frame["split"] == "test").fill_null(False).to_numpy()
    return np.flatnonzero(is_chosen)


def has_monitor(trained: Trained, table: Table) -> np.ndarray:
    """Whether each row's station measured the target in training, or has by that row. Only an estimate needs none."""
    task = trained.task
    strangers = [station for station in table.spans if station not in trained.means]
    if not (strangers and task.reads_target and task.pollutant in table.columns):
        return np.ones(table.frame.height, bool)
    has_measured = pl.col(task.pollutant).is_not_null().cum_max().over("station")
    return table.frame.select(has_measured | ~pl.col("station").is_in(strangers)).to_series().to_numpy()


def observation_columns(trained: Trained, columns: list[str]) -> list[str]:
    """The columns in which a value shows that the station has reported."""
    task = trained.task
    names = {*MEASUREMENTS, *(parse(name).root for name in trained.needs.columns)} - {*task.future, "time"}
    if not task.reads_target:
        # A site may have no instrument of its own, and be estimated from its neighbours' columns alone.
        names |= {name for name in trained.needs.columns if parse(name).source != "time"}
    return [name for name in columns if name in names]


def has_observation(trained: Trained, table: Table) -> np.ndarray:
    """Whether each row holds an observation. An empty row, or one with only a weather forecast, does not."""
    task = trained.task
    if not task.reads_target:
        derivable = [name for name in trained.needs.columns if not missing_sources([name], table.columns)]
        table = derive(table, derivable)
    holds_value = [pl.selectors.by_name(name).is_not_null() for name in observation_columns(trained, table.columns)]
    is_observed = pl.col(PRESENT) & pl.any_horizontal(pl.lit(False), *holds_value)
    if task.excluded_stations:
        is_observed &= ~pl.col("station").is_in(task.excluded_stations)
    return table.frame.select(is_observed).to_series().to_numpy()
