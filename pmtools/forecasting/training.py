"""Fit any model to a table's training rows."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
import polars as pl

from pmtools import __version__
from pmtools.errors import DataError, UsageError, listing
from pmtools.features.derive import derive, require_sources, series
from pmtools.features.names import is_derived, parse
from pmtools.features.request import Request, resolve
from pmtools.features.task import Task
from pmtools.features.training_rows import require_training_rows, training_rows_and_suspects
from pmtools.forecasting.trained import POOLED, Trained
from pmtools.models.baselines import station_means
from pmtools.models.protocol import Model, Needs, Output, Pooling, State
from pmtools.models.registry import model_class
from pmtools.models.settings import make_settings
from pmtools.parallel import parallel_map
from pmtools.progress import log
from pmtools.table.gate.filled import is_aside
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.gate.suspect import Suspects
from pmtools.table.grid import PRESENT, Table
from pmtools.table.guidance import Guidance
from pmtools.table.schema import MEASUREMENTS, NUMERIC_FACTS, PM25_RAW
from pmtools.table.source import Source

_LIBRARIES = ("numpy", "polars", "scipy", "scikit-learn", "statsmodels", "torch", "xgboost-cpu", "xgboost")


@dataclass(frozen=True)
class TrainingData:
    """A table to learn from. Fits that are given the same one share the search for its suspect readings."""

    table: Table | Source
    # What `trusted_rows` has returned, by its columns.
    _trusted: dict[tuple[str, ...], tuple[Table, list[Suspects]]] = field(default_factory=dict, repr=False)

    def trusted_rows(self, value_columns: tuple[str, ...], step: timedelta) -> tuple[Table, list[Suspects]]:
        if value_columns not in self._trusted:
            self._trusted[value_columns] = _trusted_rows(self.table, value_columns, step)
        return self._trusted[value_columns]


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
    training, suspects = _training_table(data, task)
    if warn:
        suspects.warn("and so not learnt from")

    if _is_per_station(name, per_station, len(training.spans)):
        fits = _fit_stations(model, training)
        last = {station: _last_time(training.station(station)) for station in fits}
    else:
        fits = {POOLED: _fit_one(model, training, _state_to_follow(leader, model, training))}
        last = {POOLED: _last_time(training)}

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
        held_out=_held_out_runs(_all_rows(data.table)),
        rows=int(np.isfinite(measured).sum()),
        ranges=_ranges(training, needs.columns),
        means=station_means(training, measured),
        mean_changes=station_means(training, _absolute_changes(training, measured)),
        versions=_versions(),
    )


def _training_table(data: TrainingData, task: Task) -> tuple[Table, Suspects]:
    """The rows to learn from, and the suspect readings that this task would have read."""
    sources = {parse(name).root for name in (task.target, *task.features, *task.future)}
    value_columns = [name for name in data.table.columns if name in MEASUREMENTS or is_derived(name) or name in sources]
    training, by_batch = data.trusted_rows(tuple(value_columns), task.step)
    left_out = Suspects.joined(found.of(name) for found in by_batch for name in found.names if name in sources)
    _require_readings(training, task.pollutant, left_out)
    return training, left_out


def _trusted_rows(
    table: Table | Source, value_columns: tuple[str, ...], step: timedelta
) -> tuple[Table, list[Suspects]]:
    """The training rows that hold a value, so that an empty row and an absent one give the same model."""
    filled_columns = filter(is_aside, _all_rows(table).collect_schema())
    holds_value = pl.any_horizontal(pl.selectors.by_name(*value_columns, *filled_columns).is_not_null())
    network = Neighbours(_all_rows(table))
    frames = []
    suspects = []
    row_count = 0
    # A batch at a time, so that a large table's test rows and other columns are never all in memory.
    for batch in [table] if isinstance(table, Table) else table.by_station():
        kept = batch.only("split", PM25_RAW, *NUMERIC_FACTS, *value_columns)
        training, found = training_rows_and_suspects(kept, network)
        row_count += training.frame.height
        frames.append(derive(training, value_columns).where(holds_value).frame)
        suspects.append(found)
    require_training_rows(row_count)
    return Table(pl.concat(frames), step), suspects


def _require_readings(training: Table, name: str, left_out: Suspects) -> None:
    """Refuse training rows that have nothing to learn from, and say if that is because none is believed."""
    suspects = left_out.of(name)
    if len(suspects) and not training.frame[name].count():
        first_fault = next(iter(suspects.messages("which leaves nothing to learn from").values()))
        raise DataError(first_fault)
    if training.frame.is_empty():
        raise DataError(f"no training row has a possible {name} reading; check the data with `pmtools describe`")


def _all_rows(table: Table | Source) -> pl.LazyFrame:
    return table.frame.lazy() if isinstance(table, Table) else table.data.lazy()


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


def _last_time(training: Table) -> str:
    """The newest time whose value a fit can have seen. A target column may reach past the last row."""
    time = pl.col("time")
    candidates = [time.max()]
    for recipe in map(parse, training.columns):
        if recipe.has("lead"):
            last_written = time.filter(pl.col(recipe.name).is_not_null()).max()
            candidates.append(last_written + recipe.total("lead"))
    last: datetime = training.frame.select(pl.max_horizontal(candidates)).item()
    return last.isoformat()


def _held_out_runs(rows: pl.LazyFrame) -> np.ndarray:
    """The first and last time of each run of test times that has a training time after it."""
    if "split" not in rows.collect_schema():
        return np.empty((0, 2), "datetime64[us]")
    if PRESENT in rows.collect_schema():
        # An hour at which the whole network was silent is no training time.
        rows = rows.filter(PRESENT)
    by_time = rows.drop_nulls("split").group_by("time").agg(is_test=(pl.col("split") == "test").all())
    times = by_time.sort("time").collect().with_columns(run=pl.col("is_test").rle_id())
    inner_test_times = times.filter("is_test", pl.col("run") < pl.col("run").max())
    runs = inner_test_times.group_by("run", maintain_order=True).agg(
        first=pl.col("time").first(), last=pl.col("time").last()
    )
    return np.column_stack([runs["first"].to_numpy(), runs["last"].to_numpy()])


def _ranges(training: Table, inputs: Iterable[str]) -> dict[str, list[float]]:
    """The lowest and highest value of each column that the inputs are built from."""
    ranges = {}
    for name in dict.fromkeys(parse(name).root for name in inputs):
        if name != "time" and name in training.columns and training.frame[name].count():
            values = training.values(name)
            ranges[name] = [float(np.nanmin(values)), float(np.nanmax(values))]
    return ranges


def _absolute_changes(table: Table, values: np.ndarray) -> np.ndarray:
    """How far each row's value lies from the one before it at the same station."""
    changes: np.ndarray = np.abs(np.diff(values, prepend=np.nan))
    changes[[span.start for span in table.spans.values()]] = np.nan
    return changes


@cache
def _versions() -> dict[str, str]:
    found = {"pmtools": __version__}
    for library in _LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found
