"""Train the ensemble on blocks of time, then blend and calibrate it on the blocks that were held out."""

import numpy as np

from pmtools.features.task import Task
from pmtools.models.auto.layout import learn_layout
from pmtools.models.auto.leaning import Experience
from pmtools.models.auto.state import AutoState
from pmtools.models.auto.training.boosting import grow_trees
from pmtools.models.auto.training.calibrating import calibrate
from pmtools.models.auto.training.ensemble import train_ensemble
from pmtools.models.auto.training.examples import training_examples
from pmtools.models.auto.training.folds import assign_folds
from pmtools.models.auto.training.head_start import starting_networks
from pmtools.models.panels.training.effort import SHORT_RECORD, Effort
from pmtools.models.pretrained.weights import Weights
from pmtools.table.grid import Table
from pmtools.table.time.steps import DAY

LONG_RECORD = 120 * DAY


def fit_auto(
    training: Table,
    task: Task,
    pretrained: Weights | None,
    effort: Effort,
    seed: int,
    device: str,
    leader: AutoState | None = None,
) -> AutoState:
    """`leader` was fitted to another target, on the same table and with the same effort."""
    layout = learn_layout(training, task)
    examples = training_examples(training, task, layout, pretrained, seed)
    training_set = examples.training_set
    cases = training_set.cases
    horizon_count = len(task.horizons)

    folds = assign_folds(examples.issued, task, training.times.min())
    # Networks that all build on one forecast share its errors. A long record can teach some of them to do without it.
    is_long = np.ptp(examples.issued) >= np.timedelta64(LONG_RECORD)
    independent_set = examples.without_pretrained() if pretrained and is_long else None
    starts = []
    if leader is not None and leader.layout.stations == layout.stations:
        starts = starting_networks(leader, training_set.inputs.names)
    ensemble, validators = train_ensemble(training_set, folds, effort, seed, device, independent_set, starts)
    calibration = calibrate(validators, examples, folds, task, layout.unit, pretrained)

    boosted = None
    if effort.grows_trees and len(examples.issued) >= SHORT_RECORD:
        boosted = grow_trees(cases.x, training_set.changes[:, :horizon_count], seed)

    levels = 2 * np.log(cases.sqrt_level)
    return AutoState(
        layout=layout,
        input_names=training_set.inputs.names,
        scaler=examples.scaler,
        ensemble=ensemble,
        boosted=boosted,
        typical_change=examples.typical_change[:horizon_count],
        calibration=calibration,
        pretrained=pretrained,
        experience=Experience.of(levels, examples.issued) if pretrained else Experience(),
    )
