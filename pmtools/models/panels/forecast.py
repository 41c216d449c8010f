"""From a model's estimates to a forecast distribution, a batch of rows at a time."""

from collections.abc import Callable, Iterable

import numpy as np

from pmtools.features.task import Task
from pmtools.models.distribution import Distribution, without_wild_tails
from pmtools.models.filling import Reasons
from pmtools.models.panels.estimate import Estimate
from pmtools.models.panels.intervals import width_factors
from pmtools.models.panels.origins import Origins
from pmtools.models.panels.panel import Batch
from pmtools.models.panels.track_record import TrackRecord
from pmtools.models.protocol import Prediction

DECIMALS = 3

# A model's estimates from the issues and from the trials, and which of all the origins lack something.
Estimator = Callable[[TrackRecord], tuple[Estimate, Estimate, Reasons]]


def forecast_batches(
    batches: Iterable[Batch], row_count: int, task: Task, estimator: Estimator, shapes: np.ndarray, source_count: int
) -> Prediction:
    """`shapes` is as in `Distribution`. Only the errors at the first `source_count` stations count for the others."""
    mean, lower_width, upper_width, floor = np.empty((4, row_count, len(task.horizons)), np.float32)
    degraded: Reasons = {}
    shapes = without_wild_tails(shapes)
    for batch in batches:
        track_record = TrackRecord(batch, task, source_count)
        issued, tried, reasons = estimator(track_record)
        floors = _lowest_possible(track_record.origins)
        of_trials = Distribution.with_mean(
            tried.mean, shapes, tried.lower_width, tried.upper_width, floors[track_record.trials]
        )
        factors = width_factors(track_record, of_trials)

        rows = batch.positions
        mean[rows] = issued.mean
        lower_width[rows] = factors * issued.lower_width
        upper_width[rows] = factors * issued.upper_width
        floor[rows] = floors[track_record.issues]
        for reason, applies in reasons.items():
            degraded.setdefault(reason, np.zeros(row_count, bool))[rows] = applies[track_record.issues]

    distribution = Distribution.with_mean(mean, shapes, lower_width, upper_width, floor)
    return Prediction(degraded, distribution.mean.astype(float).round(DECIMALS), distribution=distribution)


def _lowest_possible(origins: Origins) -> np.ndarray:
    """(cells, horizons). Today's mean or peak cannot fall below what the hours so far have made it."""
    known = origins.lowest_answers(origins.panel.column(origins.task.target))
    floors: np.ndarray = np.maximum(known, 0) if origins.task.is_never_negative else np.full_like(known, -np.inf)
    return floors
