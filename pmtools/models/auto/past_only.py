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
from pmtools.models.panels.forecasts.estimate import Estimate
from pmtools.models.panels.gaps import Windows
from pmtools.models.panels.inputs import matrix_of, named_values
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
    columns = named_values(inputs, state.input_names)
    stations = view.known_station
    familiarity = state.experience.familiarity(view)
    unit = np.float32(layout.unit)
    mean, lower_width, upper_width, start, scale = np.empty((5, len(view.cells), len(task.horizons)), np.float32)

    def run_block(block: slice) -> None:
        basis = change_basis(view, block)
        scaled_start = basis.start + calibration.persistence_weight * (basis.present - basis.start)
        start[block] = scaled_start * unit + np.float32(layout.floor)
        scale[block] = basis.scale * unit
        cases = Cases(matrix_of(columns, block), stations[block], view.sqrt_level[block])
        outputs = _run(state, cases, basis.start_change / state.typical_change)

        output_unit = basis.scale * state.typical_change * unit
        familiar = familiarity[block, None]
        blend = calibration.network_weight * outputs.mean + calibration.ridge_weight * outputs.ridge_mean
        mean[block] = start[block] + familiar * output_unit * blend
        share = familiar * calibration.local_width_share
        lower_width[block] = blended_width(output_unit * outputs.lower_width, unit * basis.lower_width, share)
        upper_width[block] = blended_width(output_unit * outputs.upper_width, unit * basis.upper_width, share)

    for_each(run_block, row_blocks(len(start)))
    day_level = log_level(Windows(view.target).mean(view.cells, view.clock.steps(24)))
    return PastOnly(Estimate(mean, lower_width, upper_width), start, scale, view.level, day_level, reasons)


def _run(state: AutoState, unscaled: Cases, start_change: np.ndarray) -> Outputs:
    """The outputs at the task's own horizons, with the trees' correction if there are trees."""
    cases = unscaled.scaled(state.scaler)
    outputs = state.ensemble.run(cases).take(np.s_[:, : start_change.shape[1]])
    outputs = state.ensemble.from_start(outputs, start_change)
    if state.boosted is None:
        return outputs
    correction = state.boosted.correction(cases.x, outputs.mean)
    return replace(outputs, mean=(outputs.mean + correction).astype(np.float32))
