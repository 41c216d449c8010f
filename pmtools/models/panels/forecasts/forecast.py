"""From a model's estimates to a forecast distribution, a batch of rows at a time."""

from collections.abc import Callable, Iterable

import numpy as np

from pmtools.features.task import Task
from pmtools.models.distribution import Distribution, without_wild_tails
from pmtools.models.filling import Reasons
from pmtools.models.panels.forecasts.estimate import Estimate
from pmtools.models.panels.forecasts.intervals import widened, width_factors
from pmtools.models.panels.forecasts.track_record import TrackRecord
from pmtools.models.panels.network import row_blocks
from pmtools.models.panels.panel import Batch
from pmtools.models.panels.threads import for_each, threads_for
from pmtools.models.protocol import Prediction

DECIMALS = 3
# Forecasts that are finished at a time, so that they stay in the processor's cache.
BLOCK_FORECASTS = 100_000

# A model's estimates from the issues and from the trials, and which of all the origins lack something.
Estimator = Callable[[TrackRecord], tuple[Estimate, Estimate, Reasons]]


def forecast_batches(
    batches: Iterable[Batch], row_count: int, task: Task, estimator: Estimator, shapes: np.ndarray, source_count: int
) -> Prediction:
    """`shapes` is as in `Distribution`. Only the errors at the first `source_count` stations count for the others."""
    whole = Distribution.empty(without_wild_tails(shapes), row_count)
    degraded: Reasons = {}
    for batch in batches:
        with threads_for(batch.panel.length * batch.panel.width):
            track_record = TrackRecord(batch, task, source_count)
            issued, tried, reasons = estimator(track_record)
            _fill_in(whole, batch.positions, track_record, issued, tried)
        for reason, applies in reasons.items():
            degraded.setdefault(reason, np.zeros(row_count, bool))[batch.positions] = applies[track_record.issues]
    value = whole.mean.astype(float)
    return Prediction(degraded, value.round(DECIMALS, out=value), distribution=whole)


def _fill_in(
    whole: Distribution, rows: np.ndarray, track_record: TrackRecord, issued: Estimate, tried: Estimate
) -> None:
    """Give these rows the issues' distributions, with their widths fitted to how the trials fared."""
    shapes = whole.shapes
    origins = track_record.origins
    known = origins.lowest_answers(origins.panel.column(origins.task.target))
    block_rows = BLOCK_FORECASTS // len(origins.task.horizons)

    def distribution(estimate: Estimate, floor: np.ndarray) -> Distribution:
        return Distribution.with_mean(estimate.mean, shapes, estimate.lower_width, estimate.upper_width, floor)

    of_trials = Distribution.empty(shapes, len(track_record.trials))

    def fill_trials(block: slice) -> None:
        floor = _lowest_possible(known[track_record.trials[block]], origins.task)
        of_trials.put(block, distribution(tried.take(block), floor))

    for_each(fill_trials, row_blocks(len(track_record.trials), block_rows))
    factors = width_factors(track_record, of_trials)

    def fill_issues(block: slice) -> None:
        floor = _lowest_possible(known[track_record.issues[block]], origins.task)
        estimate = widened(issued.take(block), factors[block], floor)
        whole.put(rows[block], distribution(estimate, floor))

    for_each(fill_issues, row_blocks(len(rows), block_rows))


def _lowest_possible(known: np.ndarray, task: Task) -> np.ndarray:
    """Today's mean or peak cannot fall below what the hours so far have made it."""
    floors: np.ndarray = np.maximum(known, 0) if task.is_never_negative else np.full_like(known, -np.inf)
    return floors
