"""`auto`'s forecast: the pretrained start, the local change and the correction for guidance, each as far as trusted."""

from functools import partial

import numpy as np

from pmtools.features.task import Task
from pmtools.models.auto.guided.correcting import correct
from pmtools.models.auto.inputs.view import batches_of
from pmtools.models.auto.leaning import recent_worth
from pmtools.models.auto.past_only import past_only_forecast
from pmtools.models.auto.state import AutoState
from pmtools.models.filling import Reasons
from pmtools.models.panels.forecasts.estimate import Estimate
from pmtools.models.panels.forecasts.forecast import forecast_batches
from pmtools.models.panels.forecasts.track_record import TrackRecord, trial_steps
from pmtools.models.protocol import Prediction
from pmtools.table.grid import Table
from pmtools.table.guidance import Guidance


def forecast(state: AutoState, task: Task, table: Table, rows: np.ndarray, guidance: Guidance | None) -> Prediction:
    batches = batches_of(table, rows, state.layout, task, state.pretrained, extra_steps=trial_steps(task))
    estimator = partial(_estimate, state, guidance)
    shapes = state.calibration.error_shapes
    return forecast_batches(batches, len(rows), task, estimator, shapes, len(state.layout.stations))


def _estimate(
    state: AutoState, guidance: Guidance | None, track_record: TrackRecord
) -> tuple[Estimate, Estimate, Reasons]:
    """Only the issues lean on their trials. To lean in turn, each trial would need a week of trials of its own."""
    issues = track_record.issues
    past_only = past_only_forecast(state, track_record.origins)
    estimate = past_only.estimate
    reasons = past_only.reasons
    mean = estimate.mean[issues]
    if state.pretrained is not None:
        worth = recent_worth(track_record, past_only.start, estimate.mean, estimate.upper_width)
        start = past_only.start[issues]
        # start + worth * (mean - start), in place for speed.
        mean -= start
        mean *= worth
        mean += start

    if state.correction is not None:
        corrected = correct(state.correction, track_record.origins, past_only, state.layout, guidance)
        # A trial without guidance says nothing of its worth.
        width = np.where(corrected.is_guided, estimate.upper_width, np.nan)
        worth = recent_worth(track_record, estimate.mean, corrected.estimate.mean, width)
        mean += worth * (corrected.estimate.mean[issues] - estimate.mean[issues])
        estimate = corrected.estimate
        reasons = reasons | corrected.reasons
    issued = Estimate(mean, estimate.lower_width[issues], estimate.upper_width[issues])
    return issued, estimate.take(track_record.trials), reasons
