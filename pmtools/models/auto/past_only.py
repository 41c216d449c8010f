"""The forecast from past readings: make the inputs, run the ensemble, and add its change to the start."""

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from pmtools.models.auto.calibration import blended_width
from pmtools.models.auto.ensemble import Outputs
from pmtools.models.auto.inputs.catalogue import make_inputs
from pmtools.models.auto.inputs.degraded import degraded_reasons
from pmtools.models.auto.inputs.known_ahead import has_empty_lead_window, known_ahead_inputs, reads_ahead
from pmtools.models.auto.inputs.view import View, visible_target
from pmtools.models.auto.layout import log_level
from pmtools.models.auto.state import AutoState
from pmtools.models.auto.targets import change_basis
from pmtools.models.filling import GUIDANCE_MISSING, Reasons
from pmtools.models.panels.estimate import Estimate
from pmtools.models.panels.gaps import Windows
from pmtools.models.panels.inputs import input_matrix
from pmtools.models.panels.network import Cases, row_blocks
from pmtools.models.panels.origins import Origins
from pmtools.models.panels.threads import for_each


@dataclass(frozen=True)
class PastOnly:
    estimate: Estimate
    # Each (origins, horizons), in the target's own unit: what the ensemble added its change to, and the change's scale.
    start: np.ndarray
    scale: np.ndarray
    # Each (origins,): the target's log level now, and that of its mean over the last day.
    level: np.ndarray
    day_level: np.ndarray
    reasons: Reasons

    def take(self, block: slice) -> "PastOnly":
        return PastOnly(
            estimate=self.estimate.take(block),
            start=self.start[block],
            scale=self.scale[block],
            level=self.level[block],
            day_level=self.day_level[block],
            reasons={reason: applies[block] for reason, applies in self.reasons.items()},
        )


def past_only_forecast(state: AutoState, origins: Origins) -> PastOnly:
    layout = state.layout
    calibration = state.calibration
    task = origins.task
    measured = layout.in_target_units(origins.panel.column(task.target))
    view = View(origins.panel, origins.cells, layout, task, visible_target(measured, task), state.pretrained)
    inputs = make_inputs(view)
    reasons = degraded_reasons(view)
    if reads_ahead(state.input_names):
        inputs = chain(inputs, known_ahead_inputs(view))
        reasons[GUIDANCE_MISSING] = has_empty_lead_window(view)
    cases = Cases(input_matrix(inputs, state.input_names, len(view.cells)), view.known_station, view.sqrt_level)
    basis = change_basis(view)
    familiarity = state.experience.familiarity(view)
    level = view.level
    day_level = log_level(Windows(view.target).mean(view.cells, view.clock.steps(24)))
    # Its arrays are large, and the ensemble needs none of them.
    del view

    start = basis.start + calibration.persistence_weight * (basis.present - basis.start)
    start = start * np.float32(layout.unit) + np.float32(layout.floor)
    start_change = basis.start_change / state.typical_change
    change, lower_width, upper_width = np.empty((3, *start.shape), np.float32)

    def run_block(block: slice) -> None:
        outputs = _run(state, cases.take(block), start_change[block])
        scale = basis.scale[block] * state.typical_change * layout.unit
        familiar = familiarity[block, None]
        blend = calibration.network_weight * outputs.mean + calibration.ridge_weight * outputs.ridge_mean
        change[block] = familiar * scale * blend
        share = familiar * calibration.local_width_share
        lower_width[block] = blended_width(scale * outputs.lower_width, layout.unit * basis.lower_width[block], share)
        upper_width[block] = blended_width(scale * outputs.upper_width, layout.unit * basis.upper_width[block], share)

    for_each(run_block, row_blocks(len(start)))
    estimate = Estimate(start + change, lower_width, upper_width)
    return PastOnly(estimate, start, basis.scale * np.float32(layout.unit), level, day_level, reasons)


def _run(state: AutoState, unscaled: Cases, start_change: np.ndarray) -> Outputs:
    """The outputs at the task's own horizons, with the trees' correction if there are trees."""
    cases = unscaled.scaled(state.scaler)
    outputs = state.ensemble.run(cases).take(np.s_[:, : start_change.shape[1]])
    outputs = state.ensemble.from_start(outputs, start_change)
    if state.boosted is None:
        return outputs
    correction = state.boosted.correction(cases.x, outputs.mean)
    return replace(outputs, mean=(outputs.mean + correction).astype(np.float32))
