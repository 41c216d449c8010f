"""Learn from held-out errors how far to trust the networks and the ridge regression, and how wide to be."""

import numpy as np

from pmtools.features.task import Task
from pmtools.models.auto.calibration import Calibration, blended_width
from pmtools.models.auto.ensemble import Ensemble, Outputs
from pmtools.models.auto.records import concatenated
from pmtools.models.auto.training.examples import Examples
from pmtools.models.auto.training.folds import Folds
from pmtools.models.distribution import logistic_shapes
from pmtools.models.panels.network import Cases, row_blocks
from pmtools.models.panels.threads import side_by_side, threads_for
from pmtools.models.panels.training.shapes import error_shape
from pmtools.models.pretrained import running
from pmtools.models.pretrained.weights import Weights
from pmtools.table.time.steps import DAY

# The weights of the networks and of the ridge regression before any evidence, and how firmly they hold against it.
PRIOR_WEIGHTS = np.array([0.85, 0.15])
PRIOR_STRENGTH = 0.1
# With fewer held-out blocks of time than this, the forecast is the start alone.
MIN_BLOCKS = 3
# How hard the weights shrink when the gain over the start is uncertain.
SHRINKAGE = 0.5
# A few days are one spell of weather, so even held-out scores are optimistic. Trust rises between these lengths.
NO_TRUST_DAYS = 5
FULL_TRUST_DAYS = 21
# The pretrained model's widths and shapes count as much as a record of this length, and its widths always count.
PRIOR_DAYS = 90
MAX_LOCAL_WIDTH_SHARE = 0.7


def calibrate(
    validators: dict[int, Ensemble],
    examples: Examples,
    folds: Folds,
    task: Task,
    target_unit: float,
    pretrained: Weights | None,
) -> Calibration:
    """`validators` has, for each held-out fold, an ensemble that has not seen it."""
    rows, all_outputs = held_out_outputs(validators, examples.training_set.cases, folds, examples.start_change)
    yardsticks = examples.yardsticks
    record_days = float(np.ptp(examples.issued) / np.timedelta64(DAY))
    trust = float(np.interp(record_days, [NO_TRUST_DAYS, FULL_TRUST_DAYS], [0, 1]))
    # The share of what the record says of its errors, beside what the pretrained model says.
    evidence = record_days / (record_days + PRIOR_DAYS)
    width_share = MAX_LOCAL_WIDTH_SHARE * evidence if pretrained else 1.0

    blends = []
    shapes = []
    validation = []
    for position, horizon in enumerate(task.horizons):
        has_answer = np.isfinite(examples.training_set.changes[rows, position])
        answered = np.s_[rows[has_answer], position]
        outputs = all_outputs.take(np.s_[has_answer, position]).in_double_precision()
        changes = examples.training_set.changes[answered].astype(float)
        typical_change = examples.typical_change[position]

        baseline_errors = (yardsticks.baseline_error[answered] / typical_change).astype(float)
        persistence_weight = trust * _persistence_weight(changes, baseline_errors) if pretrained else 0.0
        errors = changes + persistence_weight * (baseline_errors - changes)
        forecasts = np.column_stack([outputs.mean, outputs.ridge_mean])
        blend = trust * blend_weights(forecasts, errors, folds.block[rows[has_answer]])
        errors -= forecasts @ blend
        blends.append([*blend, persistence_weight])
        lower_width = blended_width(outputs.lower_width, yardsticks.lower_width[answered] / typical_change, width_share)
        upper_width = blended_width(outputs.upper_width, yardsticks.upper_width[answered] / typical_change, width_share)
        shapes.append(error_shape(errors, lower_width, upper_width))

        to_concentration = yardsticks.scale[answered] * target_unit
        row = {
            "horizon": horizon,
            "n": len(errors),
            "rmse": root_mean_square(errors * typical_change * to_concentration),
            "baseline_rmse": root_mean_square(yardsticks.baseline_error[answered] * to_concentration),
        }
        row |= {"network": float(blend[0]), "linear": float(blend[1])}
        if pretrained:
            row["persistence"] = persistence_weight
            row["pretrained_rmse"] = root_mean_square(changes * typical_change * to_concentration)
        validation.append(row)

    if pretrained:
        error_shapes = evidence * np.array(shapes) + (1 - evidence) * running.error_shapes(pretrained, task)
    else:
        error_shapes = _allowing_for_few_days(np.array(shapes), record_days)
    network_weight, ridge_weight, persistence_weight = np.array(blends, np.float32).T
    return Calibration(
        network_weight=network_weight,
        ridge_weight=ridge_weight,
        persistence_weight=persistence_weight,
        error_shapes=error_shapes.astype(np.float32),
        validation=validation,
        local_width_share=width_share,
    )


def _allowing_for_few_days(shapes: np.ndarray, record_days: float) -> np.ndarray:
    """The errors of a few days have no tails, and understate those to come. So add a logistic shape as wide."""
    widened: np.ndarray = shapes + NO_TRUST_DAYS / max(record_days, 1) * logistic_shapes(shapes)
    return widened


def held_out_outputs(
    validators: dict[int, Ensemble], cases: Cases, folds: Folds, start_change: np.ndarray | None = None
) -> tuple[np.ndarray, Outputs]:
    """The examples that were held out, and the outputs for them."""
    parts = []
    for fold, ensemble in validators.items():
        in_fold = folds.rows_in(fold)
        parts += [(ensemble, in_fold[block]) for block in row_blocks(len(in_fold))]

    def run(part: tuple[Ensemble, np.ndarray]) -> Outputs:
        ensemble, rows = part
        outputs = ensemble.run(cases.take(rows))
        return outputs if start_change is None else ensemble.from_start(outputs, start_change[rows])

    with threads_for(len(cases.x)):
        outputs = concatenated(list(side_by_side(run, parts)))
    return np.concatenate([rows for _, rows in parts]), outputs


def _persistence_weight(pretrained_errors: np.ndarray, persistence_errors: np.ndarray) -> float:
    """Its share in the best mix of the two, if it has been the better one, and else 0."""
    if np.sum(persistence_errors**2) >= np.sum(pretrained_errors**2):
        return 0.0
    differences = pretrained_errors - persistence_errors
    return min(float(pretrained_errors @ differences / (differences @ differences)), 1.0)


def blend_weights(
    forecasts: np.ndarray, changes: np.ndarray, time_blocks: np.ndarray, prior_strength: float = PRIOR_STRENGTH
) -> np.ndarray:
    """A weight for each column of `forecasts`. All are 0 unless they clearly help."""
    from scipy.optimize import nnls

    no_change = np.zeros(len(PRIOR_WEIGHTS))
    distinct_blocks, block_numbers = np.unique(time_blocks, return_inverse=True)
    if len(distinct_blocks) < MIN_BLOCKS:
        return no_change

    # Non-negative least squares, with an extra equation for each weight that pulls it towards its prior.
    mean_sum_of_squares = (forecasts**2).sum() / len(PRIOR_WEIGHTS)
    prior_equations = np.sqrt(prior_strength * mean_sum_of_squares) * np.eye(len(PRIOR_WEIGHTS))
    weights, _ = nnls(
        np.vstack([forecasts, prior_equations]), np.concatenate([changes, prior_equations @ PRIOR_WEIGHTS])
    )

    # Rows within a block of time are near copies, so the gain in squared error is judged block by block.
    gains = np.bincount(block_numbers, weights=changes**2 - (changes - forecasts @ weights) ** 2)
    if gains.sum() <= 0:
        return no_change
    squared_relative_error = gains.var(ddof=1) / len(gains) / gains.mean() ** 2
    shrunk: np.ndarray = weights * max(0, 1 - SHRINKAGE * squared_relative_error)
    return shrunk


def root_mean_square(errors: np.ndarray) -> float:
    return float(np.sqrt(np.sum(errors**2) / max(len(errors), 1)))
