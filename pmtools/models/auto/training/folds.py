"""Blocked cross-validation: time is cut into blocks, which are dealt to the folds in turn."""

from dataclasses import dataclass

import numpy as np

from pmtools.errors import DataError
from pmtools.features.task import Task
from pmtools.models.panels.training.effort import SHORT_RECORD
from pmtools.table.time.steps import DAY

FOLD_COUNT = 8
# Not a whole week, so that held-out blocks start on every weekday.
BLOCK = 9 * DAY
# Blocks grow to this many times the furthest lead, and shrink until each fold has this many.
LEADS_PER_BLOCK = 4
MIN_BLOCKS_PER_FOLD = 3
# Members hold out folds this far apart, so that even a few spread over time. It shares no factor with FOLD_COUNT.
FOLD_SPACING = 3


@dataclass(frozen=True)
class Folds:
    # Each (examples,): the block of the issue time, its fold, and the fold that the furthest target reaches into.
    block: np.ndarray
    fold: np.ndarray
    target_fold: np.ndarray

    def rows_in(self, fold: int) -> np.ndarray:
        return np.flatnonzero(self.fold == fold)

    def rows_without(self, fold: int) -> np.ndarray:
        """The examples that neither start nor end in the fold."""
        return np.flatnonzero((self.fold != fold) & (self.target_fold != fold))

    def held_out_by_members(self, members: int) -> list[int]:
        """The fold that each member holds out. A short record gets more members, so that more folds validate."""
        if len(self.fold) < SHORT_RECORD:
            members = max(members, min(2 * members, FOLD_COUNT))
        in_turn = [member * FOLD_SPACING % FOLD_COUNT for member in range(members)]
        usable = [fold for fold in in_turn if len(self.rows_in(fold)) and len(self.rows_without(fold))]
        if not usable:
            raise DataError("the training rows span too few times to validate on; give a longer record")
        return usable


def assign_folds(issued: np.ndarray, task: Task, start: np.datetime64 | None = None) -> Folds:
    """Blocks count from `start`, so that the targets of one table can hold out the same days."""
    slots = (issued - (issued.min() if start is None else start)) // np.timedelta64(task.step)
    wanted_steps = max(BLOCK // task.step, LEADS_PER_BLOCK * task.steps_ahead)
    affordable_steps = int(np.ptp(slots)) // (MIN_BLOCKS_PER_FOLD * FOLD_COUNT)
    block_steps = max(min(wanted_steps, affordable_steps), 1)
    block = slots // block_steps
    target_block = (slots + min(task.steps_ahead, block_steps)) // block_steps
    return Folds(block, block % FOLD_COUNT, target_block % FOLD_COUNT)
