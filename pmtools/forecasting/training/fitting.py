"""Fit any model to a table's training rows."""

from collections.abc import Mapping
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from typing import Any

import numpy as np

from pmtools.errors import DataError, UsageError, listing
from pmtools.features.derive import derive, require_sources, series
from pmtools.features.names import parse
from pmtools.features.request import Request, resolve
from pmtools.features.task import Task
from pmtools.forecasting.trained import POOLED, Trained
from pmtools.forecasting.training.rows import TrainingData, all_rows, training_table
from pmtools.forecasting.training.summary import (
    absolute_changes,
    held_out_runs,
    input_ranges,
    last_time,
    library_versions,
)
from pmtools.models.baselines import station_means
from pmtools.models.protocol import Model, Needs, Output, Pooling, State
from pmtools.models.registry import model_class
from pmtools.models.settings import make_settings
from pmtools.parallel import parallel_map
from pmtools.progress import log
from pmtools.table.grid import Table
from pmtools.table.guidance import Guidance
from pmtools.table.source import Source


def task_for(name: str, request: Request, columns: list[str], step: timedelta) -> Task:
    """Resolve the request, and refuse what this model cannot do."""
    kind = model_class(name)
    task = resolve(request, columns, step, needs_classes=kind.output is Output.CLASSES)
    return kind.accept(task, name)


def fit(
    name: str,
    table: Table | Source | TrainingData,
    task: Task,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    per_station: bool | None = None,
    warn: bool = False,
    guidance: Guidance | None = None,
    leader: Trained | None = None,
) -> Trained:
    """Fit a resolved task on the table's training rows. With `warn`, name the suspect readings that are left out.

    `leader` is the same model, fitted to another target on the same table. This fit may build on that one.
    """
    data = table if isinstance(table, TrainingData) else TrainingData(table)
    kind = model_class(name)
    model = kind(task, make_settings(kind.Settings, settings or {}, name), seed, guidance)
    require_sources([task.measured, task.target], data.table.columns)
    training, suspects = training_table(data, task)
    if warn:
        suspects.warn("and so not learnt from")

    if _is_per_station(name, per_station, len(training.spans)):
        fits = _fit_stations(model, training)
        last = {station: last_time(training.station(station)) for station in fits}
    else:
        fits = {POOLED: _fit_one(model, training, _state_to_follow(leader, model, training))}
        last = {POOLED: last_time(training)}

    measured = series(training, task.measured)
    needs = Needs.of_all([model.needs(state) for state in fits.values()])
    return Trained(
        name=name,
        task=task,
        settings=asdict(model.settings),
        seed=seed,
        fits=fits,
        first=str(training.times.min().astype("datetime64[s]")),
        last=last,
        held_out=held_out_runs(all_rows(data.table)),
        rows=int(np.isfinite(measured).sum()),
        ranges=input_ranges(training, needs.columns),
        means=station_means(training, measured),
        mean_changes=station_means(training, absolute_changes(training, measured)),
        versions=library_versions(),
    )


def _is_per_station(name: str, asked: bool | None, station_count: int) -> bool:
    pooling = model_class(name).pooling
    if pooling is Pooling.ONE_SERIES:
        if asked is False and station_count > 1:
            raise UsageError(f"{name} follows one series, so it cannot pool stations; drop --pooled")
        return True
    if asked is None:
        return pooling is Pooling.PER_STATION
    return asked


def _state_to_follow(leader: Trained | None, model: Model[Any], training: Table) -> Any:
    """The leader's fit, unless it has other settings or has learnt from a much shorter record."""
    if leader is None or leader.settings != asdict(model.settings):
        return None
    rows = np.isfinite(series(training, model.task.measured)).sum()
    return leader.fits.get(POOLED) if leader.rows >= rows / 2 else None


def _fit_one(model: Model[State], training: Table, leader: State | None = None) -> State:
    task = model.task
    if np.isnan(task.answers(training, task.horizons[0])).all():
        raise DataError(f"no training row has {task.target} at horizon {task.horizons[0]}; give more data")
    return model.fit(training) if leader is None else model.fit_after(leader, training)


def _fit_or_error(model: Model[State], training: Table) -> State | DataError:
    try:
        return _fit_one(model, training)
    except DataError as error:
        return error


def _fit_stations(model: Model[State], training: Table) -> dict[str, State]:
    """A station that cannot be fitted is named, and does not stop the others."""
    stations = list(training.spans)
    # Neighbours' columns are made while all stations are still in one table.
    training = derive(training, [name for name in model.task.features if parse(name).stations])
    results = parallel_map(partial(_fit_or_error, model), map(training.station, stations), "stations", len(stations))
    fits: dict[str, State] = {}
    errors: dict[str, DataError] = {}
    for station, result in zip(stations, results, strict=True):
        if isinstance(result, DataError):
            errors[station] = result
        else:
            fits[station] = result
    if errors:
        station, error = next(iter(errors.items()))
        if len(stations) == 1:
            raise error
        if not fits:
            raise DataError(f"station '{station}': {error}")
        log.warning(f"no model for {listing(errors)}; at {station}, {error}")
    return fits
