"""The base of every model that maps one row of features to one target, a horizon at a time."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, get_type_hints

import numpy as np

from pmtools.errors import DataError, listing
from pmtools.features.derive import matrix, series
from pmtools.features.fuzzy.memberships import require_classes
from pmtools.features.names import CORNER_COUNTS, parse
from pmtools.features.task import Task
from pmtools.models.filling import filled, missing, with_filled_inputs
from pmtools.models.protocol import Details, Model, Needs, Output, Prediction, details_by_horizon
from pmtools.models.samples import MIN_SAMPLES, Samples
from pmtools.parallel import parallel_map
from pmtools.progress import log
from pmtools.standards.scales import class_numbers
from pmtools.table.grid import Table

# Rows times features in training.
MAX_CELLS = 400_000_000
# Forecasting goes in blocks, so that a model's intermediate arrays stay small.
BLOCK_ROWS = 32_768

# What is learnt for one horizon: a dataclass, under the same rules as any model's state.
Fit = TypeVar("Fit")


@dataclass(frozen=True)
class TabularState(Generic[Fit]):
    features: list[str]
    # (features,): the training means, which stand in for missing values.
    means: np.ndarray
    # A fit for each of the task's horizons.
    horizons: list[Fit]


class Tabular(Model[TabularState[Fit]]):
    """Chooses features, fills their gaps and loops over the horizons, which leaves a subclass two methods to write."""

    @abstractmethod
    def fit_samples(self, samples: Samples) -> Fit:
        """Fit one horizon."""

    @abstractmethod
    def predict_samples(self, fit: Fit, x: np.ndarray) -> np.ndarray:
        """One value per row of `x`; for a classifier, one probability per row and class."""

    def fit_details(self, fit: Fit, names: list[str]) -> Details:
        """The card's tables for one horizon. Put a row such as `Samples.score` gives first, under "validation"."""
        return {}

    def samples(self, training: Table) -> tuple[list[str], np.ndarray, Iterator[Samples]]:
        """The features in use, their training means, and each horizon's samples."""
        names, x = usable_features(training, self.task)
        means = np.nanmean(x, axis=0)
        _fill_lacking_sensors(x, means, training, series(training, self.task.measured))
        is_missing = np.isnan(x)
        sparsest = [names[position] for position in np.argsort(-is_missing.sum(axis=0))[:3]]
        advice = f"give more data, or leave out the sparsest inputs ({listing(sparsest)}) with --features"
        is_complete = ~is_missing.any(axis=1)
        return names, means, samples_by_horizon(self, training, x, names, is_complete, advice)

    def fit(self, training: Table) -> TabularState[Fit]:
        names, means, samples = self.samples(training)
        fits = parallel_map(self.fit_samples, samples, "horizons", len(self.task.horizons))
        return TabularState(names, means, list(fits))

    def needs(self, state: TabularState[Fit]) -> Needs:
        return self.needs_columns(state.features)

    def predict(self, state: TabularState[Fit], table: Table, rows: np.ndarray) -> Prediction:
        with_gaps = matrix(table, state.features)
        x = filled(with_filled_inputs(with_gaps, state.features, table, self.task), table, state.means)[rows]
        blocks = np.array_split(x, max(1, len(x) // BLOCK_ROWS))
        by_horizon = []
        for fit in state.horizons:
            by_horizon.append(np.concatenate([self.predict_samples(fit, block) for block in blocks]))
        outputs = np.stack(by_horizon, axis=1)
        degraded = missing(state.features, np.isnan(with_gaps)[rows])
        if self.output is Output.CLASSES:
            return Prediction(degraded, probabilities=outputs)
        return Prediction(degraded, value=outputs)

    def details(self, state: TabularState[Fit]) -> Details:
        tables = (self.fit_details(fit, state.features) for fit in state.horizons)
        return details_by_horizon(self.task.horizons, tables)

    @classmethod
    def state_type(cls) -> Any:
        generic_state: Any = TabularState
        return generic_state[get_type_hints(cls.fit_samples)["return"]]


def usable_features(training: Table, task: Task) -> tuple[list[str], np.ndarray]:
    """The features worth learning from, and their values on every row."""
    if training.frame.height * len(task.features) > MAX_CELLS:
        raise DataError(f"rows times features is over {MAX_CELLS:,}; use --per-station, fewer --features, or `auto`")
    x = with_filled_inputs(matrix(training, task.features), task.features, training, task)
    nearest_target = series(training, task.target_column(task.horizons[0]))
    has_target = ~np.isnan(nearest_target) & task.in_season(training)
    if has_target.sum() < MIN_SAMPLES:
        raise DataError(
            f"only {has_target.sum()} training rows have {task.target} at horizon {task.horizons[0]}; "
            f"give at least {MIN_SAMPLES}"
        )
    kept = []
    for position, (name, values) in enumerate(zip(task.features, x[has_target].T, strict=True)):
        reason = _why_useless(name, values, task)
        if reason is None:
            kept.append(position)
        elif task.features_named:
            log.warning(f"{name} is left out: {reason}")
        else:
            log.debug(f"{name} is left out: {reason}")
    if not kept:
        raise DataError(f"no usable feature is left for {task.target}; add measurements, or name some with --features")
    return [task.features[position] for position in kept], x[:, kept]


def _why_useless(name: str, values: np.ndarray, task: Task) -> str | None:
    known = values[~np.isnan(values)]
    if not len(known):
        return "it is empty"
    if task.features_named:
        return None
    if len(known) < len(values) / 2:
        return "over half of it is missing"
    # A rare class has a membership that is nearly always 0, and needs it.
    is_membership = parse(name).has(*CORNER_COUNTS)
    if (known == np.median(known)).mean() > 0.99 and not is_membership:
        return "it is nearly constant"
    return None


def _fill_lacking_sensors(x: np.ndarray, means: np.ndarray, training: Table, target: np.ndarray) -> None:
    """Where a station mostly lacks a feature, give it the mean. Only complete rows train, so it would drop out."""
    if len(training.spans) == 1:
        return
    for span in training.spans.values():
        is_missing = np.isnan(x[span])
        has_target = ~np.isnan(target[span])
        mostly_missing = is_missing[has_target].sum(axis=0) > has_target.sum() / 2
        x[span] = np.where(is_missing & mostly_missing, means, x[span])


def samples_by_horizon(
    model: Model[Any], training: Table, x: np.ndarray, names: list[str], is_complete: np.ndarray, advice: str
) -> Iterator[Samples]:
    """The complete rows of `x` that have a target. `advice` ends the error when they are too few."""
    task = model.task
    times = training.times
    is_classifier = model.output is Output.CLASSES
    measured = series(training, task.measured)
    mean = float(np.nanmean(measured)) if np.isfinite(measured).any() else 0.0
    persistence = filled(measured, training, mean)
    for horizon, is_ahead in zip(task.horizons, task.is_ahead, strict=True):
        y = task.answers(training, horizon, is_classifier)
        rows = np.flatnonzero(is_complete & ~np.isnan(y))
        rows = rows[np.argsort(times[rows], kind="stable")]
        if len(rows) < MIN_SAMPLES:
            raise DataError(
                f"only {len(rows)} complete training rows at horizon {horizon}, and {MIN_SAMPLES} are needed; {advice}"
            )
        baseline = persistence[rows] if is_ahead else np.full(len(rows), mean)
        if is_classifier:
            require_classes(y[rows], task)
            baseline = class_numbers(baseline, task.edges)
        issued = times[rows]
        yield Samples(x[rows], y[rows], names, issued, task.target_times(issued, horizon), baseline)
