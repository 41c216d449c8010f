"""Fill missing inputs from the past alone."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pmtools.features.derive import matrix
from pmtools.features.names import CORNER_COUNTS, is_derived, parse
from pmtools.features.task import Task
from pmtools.table.gate.filled import names_aside, with_filled_back
from pmtools.table.grid import Table

# A missing input takes its last value if that is at most this many steps old.
FILL_STEPS = 6

# For each reason, such as "ws missing", a (rows,) array of where it applies.
Reasons = dict[str, np.ndarray]
GUIDANCE_MISSING = "guidance missing"
RECORD_TOO_SHORT = "record too short"


def missing(names: Sequence[str], is_missing: np.ndarray) -> Reasons:
    """The reasons for a (rows, names) array of gaps. The parts of a direction or of a fuzzy set count as one input."""
    reasons: Reasons = {}
    for name, gaps in zip(names, is_missing.T, strict=True):
        reason = f"{parse(name).without('sin', 'cos', *CORNER_COUNTS).name} missing"
        reasons[reason] = reasons[reason] | gaps if reason in reasons else gaps
    return reasons


def any_reason(reasons: Reasons, row_count: int) -> np.ndarray:
    applies = np.zeros(row_count, bool)
    for each in reasons.values():
        applies |= each
    return applies


def with_filled_inputs(values: np.ndarray, names: Sequence[str], table: Table, task: Task) -> np.ndarray:
    """The (rows, names) matrix of a model's inputs, with what `pmtools fill` wrote in its gaps."""
    filled_names = names_aside(table.frame.columns)
    # A value may have been filled from the target at the same hour, which is the answer of an estimate.
    if not filled_names or not task.reads_target:
        return values
    stale = [name for name in table.columns if is_derived(name) and parse(name).root in filled_names]
    whole = replace(table, frame=with_filled_back(table.frame)).drop(*stale)
    return np.where(np.isnan(values), matrix(whole, names), values)


def carried_forward(values: np.ndarray, table: Table) -> np.ndarray:
    """Each gap takes its station's last value, if that is recent. The rows of `values` are the table's."""
    result = values.copy()
    # Only the cells that are still missing are visited, which is fast because gaps are few.
    gaps = np.unravel_index(np.flatnonzero(np.isnan(values)), values.shape)
    for age in range(1, FILL_STEPS + 1):
        rows = gaps[0]
        is_same_station = rows - age >= table.station_starts[table.station_index[rows]]
        gaps = tuple(indices[is_same_station] for indices in gaps)
        rows, *columns = gaps
        earlier = values[(rows - age, *columns)]
        result[gaps] = earlier
        gaps = tuple(indices[np.isnan(earlier)] for indices in gaps)
    return result


def filled(values: np.ndarray, table: Table, fallback: np.ndarray | float) -> np.ndarray:
    """Carry forward, then fall back on a training statistic."""
    carried = carried_forward(values, table)
    return np.where(np.isnan(carried), fallback, carried)
