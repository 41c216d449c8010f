"""What the ensemble learns to give: at each horizon, the target's change from a start.

The start is the pretrained forecast or, in a model that has none, the present value.
Its outputs are the task's horizons and then the auxiliary ones.
"""

from dataclasses import dataclass

import numpy as np

from pmtools.features.task import Task
from pmtools.models.auto.inputs.view import View
from pmtools.models.auto.layout import log_level
from pmtools.models.panels.forecasts.estimate import Estimate
from pmtools.models.panels.gaps import fill_nan

# In steps. Near horizons hold the most signal, and learning them too keeps the far ones from overfitting.
AUXILIARY_HORIZONS = (1, 2, 3, 6, 12)
# An output's weight in the loss is its lead time to this power.
LEAD_EXPONENT = -1.5
# The task's own horizons together weigh at least this much beside the auxiliary ones.
MIN_OWN_WEIGHT = 0.3


@dataclass(frozen=True)
class ChangeBasis:
    """value = start + scale * change, in the layout's units. Each is (cells, outputs)."""

    start: np.ndarray
    # The square root of the level, since polluted air changes by more than clean air.
    scale: np.ndarray
    # The pretrained forecast's widths, or else 0.
    lower_width: np.ndarray
    upper_width: np.ndarray
    # What persistence forecasts.
    present: np.ndarray

    def in_changes(self, differences: np.ndarray) -> np.ndarray:
        """NaN where nothing is left to forecast, as at the last hour of today's mean."""
        changes: np.ndarray = differences / np.where(self.scale > 0, self.scale, np.nan)
        return changes

    @property
    def start_change(self) -> np.ndarray:
        """From the present value to the start, in units of the scale."""
        return fill_nan(self.in_changes(self.start - self.present), 0)

    def beside(self, other: "ChangeBasis") -> "ChangeBasis":
        return ChangeBasis(**{name: np.hstack([array, vars(other)[name]]) for name, array in vars(self).items()})


def change_basis(view: View, block: slice = slice(None)) -> ChangeBasis:
    """At the task's own horizons, for these of the view's cells."""
    part = view.known.take(block)
    now, sqrt_level = view.now[block], view.sqrt_level[block]
    if view.task.is_peak:
        # Ozone at dawn says little of the afternoon's, so a peak is forecast as the change from the last one.
        now = view.last_peak[block]
        sqrt_level = np.exp(log_level(now) / 2)
    present = part.known + part.unknown_share * now[:, None]
    run = view.pretrained_run
    return _basis(view, block, present, part.unknown_share * sqrt_level[:, None], run.for_task(block) if run else None)


def auxiliary_basis(view: View) -> ChangeBasis:
    horizons = auxiliary_horizons(view.task)
    present = np.repeat(view.now[:, None], len(horizons), axis=1)
    scale = np.repeat(view.sqrt_level[:, None], len(horizons), axis=1)
    run = view.pretrained_run
    return _basis(view, slice(None), present, scale, run.at_leads(horizons) if run else None)


def _basis(
    view: View, block: slice, present: np.ndarray, scale: np.ndarray, pretrained: Estimate | None
) -> ChangeBasis:
    if pretrained is None or view.pretrained_run is None:
        no_width = np.zeros_like(scale)
        return ChangeBasis(present, scale, no_width, no_width, present)
    unit = np.float32(view.layout.unit)
    # For a station that has long been silent, `auto` has the better estimate: it knows how the stations differ.
    start = np.where(view.pretrained_run.is_silent[block, None], present, view.layout.in_target_units(pretrained.mean))
    return ChangeBasis(start, scale, pretrained.lower_width / unit, pretrained.upper_width / unit, present)


def answers(view: View, measured: np.ndarray) -> np.ndarray:
    """(cells, outputs): what was measured, or NaN. `measured` is the target by time and station, with none hidden."""
    auxiliary = [view.at(measured, lag=-horizon) for horizon in auxiliary_horizons(view.task)]
    return np.column_stack([view.answers(measured), *auxiliary])


def auxiliary_horizons(task: Task) -> list[int]:
    """Horizons, in steps, that are learnt beside the task's own and never given out."""
    nearer = [horizon for horizon in AUXILIARY_HORIZONS if horizon < task.steps_ahead]
    if _forecasts_single_steps(task):
        return [horizon for horizon in nearer if horizon not in task.horizons]
    return nearer


def loss_weights(task: Task) -> np.ndarray:
    """(outputs,). Far horizons have few independent cases; given equal weight, they make a network overfit."""
    periods_ahead = np.array(task.horizons, float)
    if not _forecasts_single_steps(task):
        # A mean's lead time runs to the middle of its period.
        periods_ahead += 0.5
    own = np.maximum(periods_ahead * task.period.steps, 1) ** LEAD_EXPONENT
    auxiliary = np.array(auxiliary_horizons(task), float) ** LEAD_EXPONENT
    own *= max(1, MIN_OWN_WEIGHT * auxiliary.sum() / own.sum())
    return np.concatenate([own, auxiliary])


def _forecasts_single_steps(task: Task) -> bool:
    return task.period.steps == 1
