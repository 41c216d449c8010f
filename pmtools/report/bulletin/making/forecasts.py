"""Choose the forecasts to publish, and tell when they were made."""

from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from pmtools.errors import DataError, at_stations
from pmtools.features.names import parse
from pmtools.ingest.zones import as_duration
from pmtools.progress import log
from pmtools.scoring.index.rateable import why_not_rateable
from pmtools.scoring.published import (
    IS_UNTRUSTED,
    ISSUED,
    Target,
    is_forecast_of,
    station_batches,
    targets_of,
    with_numeric_types,
)
from pmtools.scoring.rows.impossible import without_impossible_values
from pmtools.standards.averaging import require_step
from pmtools.standards.index import Standard
from pmtools.table.schema import as_numbers, require
from pmtools.table.source import Source
from pmtools.table.time.clock import FURTHEST_AHEAD, Clock, utc_offset
from pmtools.table.time.steps import DAY, HOUR

_OPTIONAL_COLUMNS = {
    "q10": pl.Float64,
    "q90": pl.Float64,
    "baseline": pl.Float64,
    "age_hours": pl.Float64,
    "status": pl.String,
    "reason": pl.String,
}


@dataclass(frozen=True)
class Forecasts:
    """Each station's newest issue of each target."""

    targets: list[Target]
    # With `pollutant`, `is_daily`, `known_at` (the end of the issue's period), `is_trusted` and the optional columns.
    rows: pl.DataFrame

    def of(self, target: Target) -> pl.DataFrame:
        return self.rows.filter("is_trusted", target=target.name)


def newest_forecasts(standard: Standard, source: Source, now: datetime | None) -> Forecasts:
    """With `now`, what was issued later is left out."""
    fix = "a bulletin takes forecasts of concentrations, as `pmtools predict --latest` writes them"
    require(source.columns, ["forecast", "issued"], fix)
    every_target = targets_of(source, None)
    targets = _rated_targets(standard, every_target)
    parts = []
    for batch in station_batches(source):
        lacking = [pl.lit(None, dtype).alias(name) for name, dtype in _OPTIONAL_COLUMNS.items() if name not in batch]
        batch = without_impossible_values(with_numeric_types(batch)).with_columns(lacking)
        batch = batch.with_columns(as_numbers(batch["age_hours"]))
        _check_offsets(batch)
        for target in targets:
            parts.append(_newest_issue(batch.filter(is_forecast_of(batch, target, every_target)), target, now))
    rows = pl.concat(parts, how="diagonal_relaxed")
    if rows.is_empty():
        raise DataError(f"no forecast had been issued by {now}; check --now")
    _refuse_rivals(rows)
    return Forecasts(targets, _with_trust(rows).sort("station", "time"))


def _check_offsets(rows: pl.DataFrame) -> None:
    if "utc_offset" not in rows.columns:
        return
    wrong = rows["utc_offset"].filter(rows["utc_offset"].abs() > FURTHEST_AHEAD)
    if len(wrong):
        raise DataError(f"column 'utc_offset' holds {wrong[0]:g}; give it in hours, such as -5")


def _rated_targets(standard: Standard, targets: list[Target]) -> list[Target]:
    rated = []
    faults = []
    for target in targets:
        require_step(target.step)
        if fault := why_not_rateable(standard.for_days(), target):
            faults.append(fault)
        else:
            rated.append(target)
    if not rated:
        raise DataError(faults[0])
    for fault in faults:
        log.warning(f"the bulletin leaves out some forecasts, as {fault}")
    return rated


def _newest_issue(rows: pl.DataFrame, target: Target, now: datetime | None) -> pl.DataFrame:
    # A model that was trained with --daily is issued from hours, and another program's forecast at any time of day.
    is_from_days = target.step == DAY and not parse(target.name).without("class").steps
    is_before_its_day = ISSUED.eq(ISSUED.dt.truncate(DAY)) & ISSUED.lt(pl.col("time"))
    is_from_days = is_from_days and rows.select(is_before_its_day.all()).item()
    issue_step = DAY if is_from_days else HOUR
    rows = rows.with_columns(
        target=pl.lit(target.name),
        pollutant=pl.lit(target.measured),
        is_daily=target.step == DAY,
        known_at=ISSUED + issue_step,
    )
    if now is not None:
        rows = rows.filter(pl.col("known_at") <= Clock(now).station_time(utc_offset(rows.columns), FURTHEST_AHEAD))
    return rows.filter(ISSUED.eq(ISSUED.max().over("station")))


def _refuse_rivals(rows: pl.DataFrame) -> None:
    """The same forecast twice is harmless, but two different ones leave no answer."""
    key = ["station", "target", "time"]
    distinct = rows.select(*key, "forecast").unique()
    rivals = distinct.filter(pl.struct(key).is_duplicated()).sort(key)
    if rivals.height:
        station, target, time, _ = rivals.row(0)
        raise DataError(f"there are two forecasts of {target} for {time}{at_stations([station])}; give one model's")


def _with_trust(rows: pl.DataFrame) -> pl.DataFrame:
    """A pollutant's newest issue speaks for its monitor, so it also discredits an older file's forecasts."""
    is_newest = pl.col("known_at") == pl.col("known_at").max()
    monitor_failed = (IS_UNTRUSTED & is_newest).any().over("station", "pollutant")
    has_value = pl.col("forecast").is_finite().fill_null(False)
    rows = rows.with_columns(is_trusted=has_value & ~IS_UNTRUSTED & ~monitor_failed)
    return rows.unique(["station", "target", "time"], keep="last", maintain_order=True)


def time_made(forecasts: Forecasts, stations: pl.DataFrame) -> datetime:
    """When the newest of the forecasts was made."""
    rows = forecasts.rows.select("station", "target", "known_at", "age_hours")
    rows = rows.join(stations.select("station", "utc_offset"), on="station")
    known_at = pl.col("known_at") - as_duration(pl.col("utc_offset"))
    # A monitor that is silent while the weather still arrives has an age that reaches further back than its issue.
    by_age = (known_at + as_duration(pl.col("age_hours"))).min()
    made: datetime = rows.group_by("target").agg(made=pl.coalesce(by_age, known_at.max())).select(pl.max("made")).item()
    return made.replace(tzinfo=UTC)
