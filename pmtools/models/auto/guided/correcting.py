"""Apply the correction. Where the outlook says nothing of a target's period, the past-only forecast stands."""

from dataclasses import dataclass

import numpy as np

from pmtools.features.task import Task
from pmtools.models.auto.calibration import blended_width
from pmtools.models.auto.guided.inputs import Pairs, Scene
from pmtools.models.auto.guided.outlook import outlooks
from pmtools.models.auto.guided.state import Correction
from pmtools.models.auto.layout import Layout
from pmtools.models.auto.past_only import PastOnly
from pmtools.models.filling import GUIDANCE_MISSING, Reasons
from pmtools.models.panels.forecasts.estimate import Estimate
from pmtools.models.panels.inputs import input_matrix
from pmtools.models.panels.network import Cases
from pmtools.models.panels.origins import Origins
from pmtools.table.guidance import Guidance
from pmtools.table.time.clock import DEFAULT_MAX_AGE
from pmtools.table.time.steps import HOUR

# Pairs whose inputs are made at once.
BLOCK_PAIRS = 8192
# A new issue begins after the newest reading. It adds little this near, so that gap degrades nothing.
NEAR = DEFAULT_MAX_AGE + 2 * HOUR


@dataclass(frozen=True)
class Corrected:
    estimate: Estimate
    # (origins, horizons)
    is_guided: np.ndarray
    reasons: Reasons


def correct(
    correction: Correction, origins: Origins, past_only: PastOnly, layout: Layout, guidance: Guidance | None
) -> Corrected:
    before = past_only.estimate
    estimate = Estimate(before.mean.copy(), before.lower_width.copy(), before.upper_width.copy())
    horizon_count = len(origins.task.horizons)
    has_variable = np.empty((len(correction.variables), *before.mean.shape), bool)
    for block, outlook in outlooks(origins, correction.units, guidance, origins.task.future, layout):
        scene = Scene(origins.take(block), past_only.take(block), outlook, layout)
        pairs = Pairs(*np.divmod(np.arange(len(scene.origins.cells) * horizon_count), horizon_count))
        coverage = np.array(list(scene.coverage(pairs).values()))
        has_variable[:, block] = coverage.reshape(len(coverage), -1, horizon_count)
        guided = np.flatnonzero(coverage.any(axis=0))
        for start in range(0, len(guided), BLOCK_PAIRS):
            _correct_pairs(correction, scene, pairs.take(guided[start : start + BLOCK_PAIRS]), estimate.take(block))

    is_guided = np.asarray(has_variable.any(axis=0))
    # At its last hour, nothing is left to forecast of today's mean.
    is_open = past_only.scale > 0
    return Corrected(estimate, is_guided, _reasons(correction, origins.task, has_variable, is_open, guidance))


def _reasons(
    correction: Correction, task: Task, has_variable: np.ndarray, is_open: np.ndarray, guidance: Guidance | None
) -> Reasons:
    """`has_variable` is (variables, origins, horizons). A lack counts only where training seldom had it."""
    is_unguided = is_open & ~has_variable.any(axis=0)
    is_near = (np.array(task.horizons) + 1) * task.period.length <= NEAR
    lacks_usual_horizon = (is_unguided & correction.is_usual.any(axis=0) & ~is_near).any(axis=1)
    lacks_everything = is_unguided.any(axis=1) & ~has_variable.any(axis=(0, 2))
    reasons = {GUIDANCE_MISSING: lacks_usual_horizon | lacks_everything}
    for variable, has_it, is_usual in zip(correction.variables, has_variable, correction.is_usual, strict=True):
        # A calm has no direction.
        may_be_empty = variable == "wd" and guidance is not None and variable in guidance.variables
        if is_usual.any() and not may_be_empty:
            lacks_it = is_open.any(axis=1) & ~has_it.any(axis=1)
            reasons[f"{variable} {GUIDANCE_MISSING}"] = lacks_it & ~reasons[GUIDANCE_MISSING]
    return reasons


def _correct_pairs(correction: Correction, scene: Scene, pairs: Pairs, estimate: Estimate) -> None:
    """`estimate` is of the scene's origins, and is changed in place."""
    x = input_matrix(scene.inputs(pairs), correction.input_names)
    outputs = correction.ensemble.run(cases_of(scene, pairs, x).scaled(correction.scaler)).take(np.s_[:, 0])
    scale = pairs.of(scene.past_only.scale) * correction.typical_change[pairs.horizon]
    at_pairs = np.s_[pairs.origin, pairs.horizon]
    change = correction.network_weight * outputs.mean + correction.ridge_weight * outputs.ridge_mean
    estimate.mean[at_pairs] += scale * change
    for widths, learnt in ((estimate.lower_width, outputs.lower_width), (estimate.upper_width, outputs.upper_width)):
        blend = blended_width(correction.width_factor * scale * learnt, widths[at_pairs], correction.width_share)
        widths[at_pairs] = correction.narrowing[pairs.horizon] * blend


def cases_of(scene: Scene, pairs: Pairs, x: np.ndarray) -> Cases:
    """All stations share one bias: the past-only forecast already knows how they differ."""
    return Cases(x, np.zeros(len(x), int), np.exp(scene.past_only.level[pairs.origin] / 2))
