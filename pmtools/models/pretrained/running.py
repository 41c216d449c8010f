"""Run the pretrained networks on a panel."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pmtools.features.task import Task
from pmtools.models.panels.forecasts.estimate import Estimate
from pmtools.models.panels.inputs import matrix_of, named_values
from pmtools.models.panels.network import Cases, row_blocks, run_networks
from pmtools.models.panels.origins import KnownPart, Origins
from pmtools.models.panels.threads import for_each
from pmtools.models.pretrained.inputs.catalogue import make_inputs
from pmtools.models.pretrained.inputs.covariates import COVARIATES
from pmtools.models.pretrained.inputs.record import NOISE_FLOOR, Record, RecordView
from pmtools.models.pretrained.pace import PACES
from pmtools.models.pretrained.weights import Weights

TARGETS = ("pm25", "pm10")
# In µg/m³. Training saw next to no air with a larger scale, so it cannot promise that such air clears any faster.
LARGEST_LEARNT_SCALE = 800
# After a long silence the forecast is the estimate of the present, with widths of this share of the scale.
WIDTH_WHEN_SILENT = 0.7


def serves(task: Task) -> bool:
    """Whether there are weights for this target and step."""
    return task.target in TARGETS and task.step in PACES and task.reads_target and not task.is_peak


def readable_covariates(names: Sequence[str], task: Task) -> list[str]:
    return [name for name in COVARIATES if name in names and name != task.target]


@dataclass(frozen=True)
class Run:
    """All that the networks said from some origins."""

    weights: Weights
    # Of the task's answers, and the share of each output in the rest of them, as `task_mixture` has it.
    known_part: KnownPart
    mixture: np.ndarray
    # What the two regressions forecast, by the name of that input. Each is (cells,).
    regressions: dict[str, np.ndarray]
    # (cells,): whether the station has been silent for too long for the networks to know it.
    is_silent: np.ndarray
    # At each of the weights' outputs.
    outputs: Estimate

    def at_leads(self, leads: Sequence[int]) -> Estimate:
        """Of single steps."""
        return _mixed(self.outputs, _lead_mixture(self.weights, leads))

    def for_task(self, block: slice = slice(None)) -> Estimate:
        """At the task's horizons, for these of the cells."""
        unknown = _mixed(self.outputs.take(block), self.mixture)
        part = self.known_part.take(block)
        share = part.unknown_share
        return Estimate(part.known + share * unknown.mean, share * unknown.lower_width, share * unknown.upper_width)


def _mixed(outputs: Estimate, mixture: np.ndarray) -> Estimate:
    return Estimate(outputs.mean @ mixture, outputs.lower_width @ mixture, outputs.upper_width @ mixture)


def run_pretrained(
    weights: Weights, origins: Origins, target: np.ndarray, covariates: dict[str, np.ndarray], source_count: int
) -> Run:
    """`target` is in µg/m³, by time and station, as the `covariates` are. See `Record` for `source_count`."""
    panel = origins.panel
    task = origins.task
    if not task.daily:
        # For speed. Beside the task's horizons, `auto` reads the regressions' leads.
        weights = weights.up_to(max(*task.horizons, *weights.pace.regression_leads))
    record = Record(weights.pace, target, covariates, panel.first_step, panel.steps_behind, panel.places, source_count)
    view = RecordView(record, origins.cells)
    columns = named_values(make_inputs(view), weights.input_names)
    outputs = _run_networks(weights, columns, view)

    is_silent = view.at(view.carried.age) > view.pace.recent
    outputs.mean[is_silent] = view.now[is_silent, None] - NOISE_FLOOR
    for width in (outputs.lower_width, outputs.upper_width):
        width[is_silent] = WIDTH_WHEN_SILENT * view.scale[is_silent, None]
    regressions = {
        name: values
        for name, values in zip(weights.input_names, columns, strict=True)
        if name.startswith(("station regression", "network regression"))
    }
    return Run(weights, origins.known_part(target), task_mixture(weights, task), regressions, is_silent, outputs)


def _run_networks(weights: Weights, columns: list[np.ndarray], view: RecordView) -> Estimate:
    """`columns` has the values of each of the weights' inputs."""
    now, scale, sqrt_level = view.now, view.scale, view.sqrt_level
    networks = [network.converted(lambda array: array.astype(np.float32)) for network in weights.networks]
    mean, lower_width, upper_width = np.empty((3, len(now), len(weights.typical_change)), np.float32)

    def run_block(block: slice) -> None:
        x = weights.scaler.scale(matrix_of(columns, block))
        outputs = run_networks(networks, Cases(x, np.zeros(len(x), int), sqrt_level[block]))
        unit = scale[block, None] * weights.typical_change
        change = np.minimum(scale[block, None], LARGEST_LEARNT_SCALE) * weights.typical_change * outputs.mean
        mean[block] = now[block, None] - NOISE_FLOOR + change
        lower_width[block] = unit * outputs.lower_width
        upper_width[block] = unit * outputs.upper_width

    for_each(run_block, row_blocks(len(now)))
    return Estimate(mean, lower_width, upper_width)


def error_shapes(weights: Weights, task: Task) -> np.ndarray:
    """(horizons, levels)"""
    shapes: np.ndarray = task_mixture(weights, task).T @ weights.error_shapes
    return shapes


def task_mixture(weights: Weights, task: Task) -> np.ndarray:
    """(outputs, horizons): the share of each output in each horizon. A horizon past the last output takes that one."""
    if not task.daily:
        return _lead_mixture(weights, task.horizons)
    days = np.minimum(task.horizons, weights.daily_means - 1)
    return np.eye(len(weights.typical_change), dtype=np.float32)[:, len(weights.leads) + days]


def _lead_mixture(weights: Weights, leads: Sequence[int]) -> np.ndarray:
    """A lead between two of the weights' own is interpolated."""
    unit_vectors = np.eye(len(weights.typical_change), len(weights.leads))
    return np.array([np.interp(leads, weights.leads, unit) for unit in unit_vectors], np.float32)
