"""Add a standard's index, class, label and colour to a forecast table."""

from collections.abc import Iterator
from functools import reduce
from operator import or_

import numpy as np
import polars as pl

from pmtools.errors import UsageError, at_stations
from pmtools.progress import log
from pmtools.scoring.index.forecast_means import hourly_means
from pmtools.scoring.index.rateable import require_rateable
from pmtools.scoring.published import (
    IS_UNTRUSTED,
    ISSUED,
    TIME,
    Target,
    is_forecast_of,
    observations_for,
    station_batches,
)
from pmtools.standards.averaging import is_single_hour
from pmtools.standards.index import Standard
from pmtools.standards.rating import class_columns, rate, standard_column, without_lone_gases
from pmtools.table.gate.impossible import is_impossible
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.gate.suspect import find_suspect
from pmtools.table.grid import Table, without_placeholder
from pmtools.table.measurements.resampling import AQI_COLUMNS
from pmtools.table.schema import PARTICLES, as_numbers
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY, HOUR


def rate_forecasts(
    standard: Standard, forecasts: Source, targets: list[Target], observations: Source | None = None
) -> Iterator[pl.DataFrame]:
    """Concentrations are rated on the standard's mean. A forecast that is only a class gains its label and colour."""
    for target in targets:
        require_rateable(standard, target, targets)
    class_only_targets = _class_only_targets(forecasts, targets)
    for target in class_only_targets:
        _require_official_classes(standard, target)

    pollutants = list(dict.fromkeys(target.measured for target in targets))
    lacking: dict[str, list[str]] = {name: [] for name in pollutants}
    for batch in station_batches(forecasts):
        if "forecast" not in batch.columns:
            batch = batch.with_columns(_forecast_classes(batch))
            batch = batch.with_columns(**class_columns(standard, pl.col("class")))
        else:
            batch = batch.with_columns(*_ratings(standard, batch, targets, observations))
            if class_only_targets:
                is_class_only = pl.col("forecast").is_null()
                classes = pl.when(is_class_only).then(pl.lit(_forecast_classes(batch))).otherwise("aqi_class")
                batch = batch.with_columns(**class_columns(standard, classes))
        batch = _without_suspect_classes(batch, targets)
        if len(pollutants) > 1 and "aqi_inputs" in batch.columns:
            for name in pollutants:
                lacking[name] += _stations_without(batch, name)
        yield without_placeholder(batch.with_columns(standard_column(standard)))
    for name, stations in lacking.items():
        if stations:
            log.warning(
                f"some classes{at_stations(stations)} leave out {name}, which has no usable forecast for their time, "
                "so they may be too good"
            )


def _stations_without(rated: pl.DataFrame, pollutant: str) -> list[str]:
    """Those where a row was rated without this pollutant."""
    combinations = rated.select("station", "aqi_inputs").drop_nulls().unique(maintain_order=True)
    is_left_out = ~pl.col("aqi_inputs").str.split(" ").list.contains(pollutant)
    return combinations.filter(is_left_out)["station"].unique(maintain_order=True).to_list()


def _without_suspect_classes(batch: pl.DataFrame, targets: list[Target]) -> pl.DataFrame:
    """A forecast from a reading that cannot be believed, or that is old, gets no official class."""
    if "status" not in batch.columns:
        return batch
    is_trusted = ~IS_UNTRUSTED
    if len(targets) > 1:
        # Each row shows the worst of the pollutants, which is not known without the particles. A gas is only left out.
        is_gas = pl.col("target").is_in([target.name for target in targets if target.measured not in PARTICLES])
        keys = [key for key in ("station", "issued", "time") if key in batch.columns]
        is_trusted &= (is_trusted | is_gas).all().over(keys)
    return batch.with_columns(pl.when(is_trusted).then(name) for name in AQI_COLUMNS if name in batch.columns)


def _forecast_classes(batch: pl.DataFrame) -> pl.Series:
    return as_numbers(batch["class"]).cast(pl.Int64)


def _class_only_targets(forecasts: Source, targets: list[Target]) -> list[Target]:
    """The targets of which some forecasts are a class and no concentration."""
    if "forecast" not in forecasts.columns:
        return targets
    if "class" not in forecasts.columns:
        return []
    rows = forecasts.data.lazy().filter(pl.col("forecast").is_null(), pl.col("class").is_not_null())
    one_of_each = rows.unique("target") if len(targets) > 1 else rows.head(1)
    examples = one_of_each.collect()
    return [target for target in targets if is_forecast_of(examples, target, targets).any()]


def _require_official_classes(standard: Standard, target: Target) -> None:
    """A class can only be labelled as it stands, so it must already be the standard's."""
    if target.scale != standard.name:
        raise UsageError(f"the table has only classes, and they are not {standard.name}'s; forecast with its --scale")
    if _needs_averaging(standard, target):
        raise UsageError(
            f"the table has only hourly classes, and {standard.name} needs a mean of concentrations; "
            "to label them as they stand, add --averaging hour"
        )


def _ratings(
    standard: Standard, batch: pl.DataFrame, targets: list[Target], observations: Source | None
) -> pl.DataFrame:
    """For each row, the columns that `rate` gives. Days and hours have tables of their own, and are rated apart."""
    parts = []
    for step in {target.step for target in targets}:
        of_step = [target for target in targets if target.step == step]
        is_of_step = reduce(or_, (is_forecast_of(batch, target, targets) for target in of_step))
        rows = batch.filter(is_of_step)
        in_force = standard.for_days() if step == DAY else standard
        ratings = rate(in_force, _means(in_force, rows, of_step, observations))
        if rows.height == batch.height:
            return ratings
        parts.append(ratings.with_columns(row=is_of_step.arg_true()))
    return pl.concat(parts).sort("row").drop("row")


def _means(standard: Standard, batch: pl.DataFrame, targets: list[Target], observations: Source | None) -> pl.DataFrame:
    """For each row, the means of each pollutant: its own, and those forecast for the same issue and period."""
    means = {name: np.full(batch.height, np.nan) for target in targets for name in standard.columns_of(target.measured)}
    is_particles = np.zeros(batch.height, bool)
    for target in targets:
        is_own = is_forecast_of(batch, target, targets).to_numpy()
        if is_own.any():
            for name, values in _target_means(standard, batch.filter(is_own), target, observations).items():
                means[name][is_own] = values
            is_particles[is_own] = target.measured in PARTICLES
    own_means = pl.DataFrame(means, nan_to_null=True)
    if len({target.measured for target in targets}) == 1:
        return own_means

    if "status" in batch.columns:
        # An old or suspect forecast of a gas must not reach the other targets' rows.
        own_means = own_means.select(pl.when(batch.select(~IS_UNTRUSTED).to_series()).then(pl.all()))
    keys = [batch[key] for key in ("station", "issued", "time") if key in batch.columns]
    if "model" in batch.columns and batch.select("target", "model").n_unique() > len(targets):
        # Several models forecast the same target, so a row takes other pollutants only from a model of its own name.
        keys.append(batch["model"])
    shared_means = [pl.col(name).fill_null(pl.col(name).max().over(keys)) for name in means]
    has_particles = batch["station"].is_in(batch["station"].filter(is_particles).unique().implode())
    return without_lone_gases(own_means.with_columns(keys).select(shared_means), has_particles.to_numpy())


def _target_means(
    standard: Standard, rows: pl.DataFrame, target: Target, observations: Source | None
) -> dict[str, np.ndarray]:
    """By the standard's `columns`."""
    if not _needs_averaging(standard, target):
        return {target.measured: rows["forecast"].to_numpy()}
    if observations is None:
        past = _own_observations(rows, target.measured)
        network = None
    else:
        past = observations_for(rows, observations, target)
        network = Neighbours(observations.data.lazy())
    if past is not None:
        past = find_suspect(past, network).removed_from(past)
    return {name: hourly_means(standard, rows, past, name) for name in standard.columns_of(target.measured)}


def _needs_averaging(standard: Standard, target: Target) -> bool:
    columns = standard.columns_of(target.measured)
    return target.step == HOUR and not all(is_single_hour(standard, name) for name in columns)


def _own_observations(rows: pl.DataFrame, pollutant: str) -> Table | None:
    """A back-test carries what was measured, in `observed`."""
    if "observed" not in rows.columns:
        return None
    measured = rows.select("station", "time", as_numbers(rows["observed"]).alias(pollutant))
    measured = measured.filter(~is_impossible(pollutant)).drop_nulls().unique(["station", "time"])
    if measured.is_empty():
        return None
    return Table.on_grid(measured, HOUR)


def lacks_past(standard: Standard, forecasts: Source, targets: list[Target]) -> bool:
    """Whether the mean needs hours from before the issue time, which the table itself does not hold."""
    if not any(_needs_averaging(standard, target) for target in targets):
        return False
    if "issued" not in forecasts.columns or "forecast" not in forecasts.columns:
        return False
    # Estimates are one series, in which each hour follows the ones before.
    holds_past = TIME.eq(ISSUED).all()
    if "observed" in forecasts.columns:
        was_observed_by_last_issue = pl.col("observed").is_not_null() & TIME.le(ISSUED.max())
        holds_past |= was_observed_by_last_issue.any()
    return not forecasts.data.lazy().select(holds_past).collect(engine="streaming").item()
