"""Set published forecasts beside what the archive says happened."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.features.derive import series
from pmtools.features.names import parse
from pmtools.progress import log
from pmtools.scoring.baselines import EARLIER_MEAN, NAME, PERSISTENCE
from pmtools.scoring.exceedances.episodes import DAY_BEFORE, with_day_before
from pmtools.scoring.published import (
    HORIZON,
    ISSUED,
    TIME,
    Target,
    is_forecast_of,
    observations_for,
    station_batches,
    targets_of,
    with_numeric_types,
)
from pmtools.scoring.rows.impossible import without_impossible_values
from pmtools.standards.classing import class_edges
from pmtools.standards.scales import classify
from pmtools.table.files.read import spill
from pmtools.table.grid import Table, without_placeholder
from pmtools.table.schema import default_target
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY

# These are made afresh from the archive, whatever the forecasts say.
_REPLACED_COLUMNS = ("observed", "observed_class", "baseline_class", DAY_BEFORE)
# Rows that agree in these, and in the columns of --by, are one forecast that was published twice.
_IDENTITY_COLUMNS = ("model", "station", "target", "issued", "horizon", "time")
# These describe the run that published a forecast. They never tell two forecasts apart, even under --by.
_RUN_COLUMNS = ("status", "age_hours", "alert")
# Each column of classes, and the concentration that it classifies.
_CLASSIFIED = {"observed_class": "observed", "baseline_class": "baseline", "class": "forecast"}


def with_observations(
    forecasts: Source, observations: Source, target: str | None = None, by: list[str] | None = None
) -> pl.DataFrame | pl.LazyFrame:
    """The forecasts with `observed` from the archive. One that was published twice counts once, as it first stood."""
    if "forecast" not in forecasts.columns and "class" not in forecasts.columns:
        raise DataError("the table has no `forecast`; give the forecasts first, and the archive after --observations")
    targets = targets_of(forecasts, target, default_target(observations.columns))
    if "forecast" not in forecasts.columns and not all(each.scale for each in targets):
        raise DataError("the table has no `forecast`; if it has classes, name their scale: --target pm25:class_th-2023")
    issue_time = ISSUED if "issued" in forecasts.columns else TIME
    first_issue = forecasts.data.lazy().select(issue_time.min()).collect().item()
    identity = {*_IDENTITY_COLUMNS, *(by or [])}.difference(_RUN_COLUMNS)
    forecasts = replace(forecasts, data=forecasts.data.drop(_REPLACED_COLUMNS, strict=False))
    unknown_stations: set[str] = set()

    def verified_batches() -> Iterator[pl.DataFrame]:
        for batch in station_batches(forecasts):
            keys = [name for name in batch.columns if name in identity]
            batch = batch.unique(keys, keep="first", maintain_order=True)
            # The empty frame keeps the batch's columns in order, and stands for it if nothing is matched.
            parts = [batch.clear()]
            for each in targets:
                rows = batch.filter(is_forecast_of(batch, each, targets))
                if rows.is_empty():
                    continue
                archive = observations_for(rows, observations, each)
                stations = set(rows["station"].unique())
                if archive is None:
                    unknown_stations.update(stations)
                else:
                    unknown_stations.update(stations.difference(archive.spans))
                    parts.append(_verify(rows, archive, each, first_issue))
            yield without_placeholder(pl.concat(parts, how="diagonal_relaxed"))

    is_one_batch = isinstance(forecasts.data, pl.DataFrame)
    verified = next(verified_batches()) if is_one_batch else spill(verified_batches())
    if unknown_stations:
        message = f"the observations have no station {listing(sorted(unknown_stations))}; check the stations' names"
        if "observed" not in verified.collect_schema():
            raise DataError(message)
        log.warning(message)
    return verified


def _verify(rows: pl.DataFrame, archive: Table, target: Target, first_issue: datetime) -> pl.DataFrame:
    """One target's forecasts, with the columns that scoring reads."""
    truth = _truth(archive, target)
    rows = rows.with_columns(target=pl.lit(target.name))
    rows = without_impossible_values(with_numeric_types(rows))
    # For speed, only the part of a long archive that the forecasts can refer to is joined to them.
    recent = truth.filter(_earliest_needed(rows, target.step) <= TIME)
    rows = rows.join(recent, on=["station", "time"], how="left", maintain_order="left")
    rows = with_day_before(rows.lazy(), recent.lazy()).collect()

    # Only periods that had ended by the first issue are used, as a forecaster would have known no others.
    known_periods = truth.filter(TIME.le(first_issue + archive.step - target.step))
    observed = pl.col("observed")
    history = known_periods.group_by("station").agg(_mean=observed.mean(), _mean_change=observed.diff().abs().mean())
    rows = rows.join(history, on="station", how="left", maintain_order="left")

    rows = with_issue_and_horizon(rows, target.step)
    if "issued" in rows.columns:
        rows = _with_baseline(rows, recent, archive.step, target)
    if "mase_scale" in rows.columns:
        rows = rows.cast({"mase_scale": pl.Float64})
    rows = _unless_published(rows, "mase_scale", pl.col("_mean_change")).drop("_mean", "_mean_change")

    if target.scale:
        edges = class_edges(target.scale, parse(target.measured).source, target.day_hours)
        for name, concentration in _CLASSIFIED.items():
            if concentration in rows.columns:
                rows = _unless_published(rows, name, classify(pl.col(concentration), edges))
    return rows


def _earliest_needed(rows: pl.DataFrame, step: timedelta) -> datetime:
    """Persistence looks back one period from the issue time, and an episode's first day needs the day before."""
    times = with_issue_and_horizon(rows, step).select(pl.selectors.by_name("issued", "time", require_all=False))
    earliest: datetime = times.min().min_horizontal().item()
    return earliest - 2 * max(step, DAY)


def with_issue_and_horizon(rows: pl.DataFrame, step: timedelta) -> pl.DataFrame:
    """A table that has one of `issued` and `horizon` gains the other."""
    if "horizon" in rows.columns and "issued" not in rows.columns:
        return rows.with_columns(issued=TIME - HORIZON.cast(pl.Int64) * step)
    if "issued" in rows.columns and "horizon" not in rows.columns:
        lead_seconds = (TIME - ISSUED.dt.truncate(step)).dt.total_seconds()
        return rows.with_columns(horizon=lead_seconds // int(step.total_seconds()))
    return rows


def _truth(archive: Table, target: Target) -> pl.DataFrame:
    """`observed` for each station and period of the target."""
    needs_daily_means = archive.step < target.step
    name = target.column_at(archive.step)
    observed = pl.Series("observed", series(archive, name), nan_to_null=True)
    truth = archive.frame.select("station", "time", observed)
    if needs_daily_means:
        # Every hour holds its day's mean, so one row of each day is kept.
        truth = truth.with_columns(TIME.dt.truncate(DAY)).unique(["station", "time"], maintain_order=True)
    return truth


def _with_baseline(rows: pl.DataFrame, truth: pl.DataFrame, archive_step: timedelta, target: Target) -> pl.DataFrame:
    """Where no baseline was published, add persistence: the last whole period at the issue time."""
    # A forecast is issued from a row once that row's own period has ended.
    known_until = ISSUED + archive_step
    rows = rows.with_columns(_last_period=known_until.dt.truncate(target.step) - target.step)
    persistence = truth.select("station", _last_period="time", _persistence="observed")
    rows = rows.join(persistence, on=["station", "_last_period"], how="left", maintain_order="left")
    # For an estimate of the issue time itself, persistence would be the answer. It gets the earlier mean.
    is_ahead = pl.lit(archive_step < target.step) | (pl.col("_last_period") < TIME)
    baseline = pl.when(is_ahead).then("_persistence").otherwise("_mean")
    name: pl.Expr = pl.when(is_ahead).then(pl.lit(PERSISTENCE)).otherwise(pl.lit(EARLIER_MEAN))
    if "baseline" in rows.columns:
        name = pl.when(pl.col("baseline").is_null()).then(name)
    rows = _unless_published(rows, NAME, name)
    return _unless_published(rows, "baseline", baseline).drop("_last_period", "_persistence")


def _unless_published(rows: pl.DataFrame, name: str, value: pl.Expr) -> pl.DataFrame:
    """Add a column or, if the forecasts have it, fill only its empty cells."""
    if name in rows.columns:
        value = pl.coalesce(name, value)
    return rows.with_columns(value.alias(name))
