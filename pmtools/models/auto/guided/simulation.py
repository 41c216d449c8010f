"""Give observed weather the errors of a forecast, so that a model that learns from it does not trust it too far."""

from datetime import timedelta

import numpy as np

from pmtools.features.names import parse
from pmtools.models.auto.guided.outlook import Course, Outlook
from pmtools.table.schema import MEASUREMENTS
from pmtools.table.time.steps import DAY, HOUR

# Errors are in units of how much the variable differs between days. One part is constant, as for a grid cell that is
# windier than the station. The other wanders, and grows with the lead time.
BIAS = 0.6
ERROR = 0.3
ERROR_PER_DAY = 0.12
ERROR_MEMORY = 10 * HOUR
# Some forecasts are better than others: the wandering error is multiplied by a draw from this range.
QUALITY = (0.3, 1.7)
# A front comes early or late by about this share of its lead time.
TIMING_SHARE = 0.13
# How often there are earlier issues, which tell of the last day with the same bias.
HAS_EARLIER_ISSUES = 0.7


def with_forecast_errors(outlook: Outlook, step: timedelta, rng: np.random.Generator) -> Outlook:
    from scipy.signal import lfilter

    lead_count, cell_count = next(iter(outlook.values())).ahead.shape
    leads = np.arange(1, lead_count + 1)[:, None]
    # All variables are early or late together.
    lateness = rng.standard_normal(cell_count) * TIMING_SHARE * leads
    mistimed = np.rint(leads + lateness).clip(1, lead_count).astype(int) - 1
    has_earlier_issues = rng.random(cell_count) < HAS_EARLIER_ISSUES
    error_size = (ERROR + ERROR_PER_DAY * leads * (step / DAY)) * rng.uniform(*QUALITY, cell_count)
    decay = np.exp(-step / ERROR_MEMORY)

    simulated = {}
    for name, course in outlook.items():
        if parse(name).source not in MEASUREMENTS:
            # The user's own columns, such as holidays, are taken to be known for certain.
            simulated[name] = course
            continue
        spread = _spread_between_days(course)
        shocks = rng.standard_normal((lead_count, cell_count))
        # The first shock is the whole error, so that the series starts with a variance of 1 and keeps it.
        shocks[1:] *= np.sqrt(1 - decay**2)
        wandering = lfilter([1], [1, -decay], shocks, axis=0)
        bias = BIAS * spread * rng.standard_normal(cell_count)
        ahead = np.take_along_axis(course.ahead, mistimed, axis=0) + bias + spread * error_size * wandering
        last_day = np.where(has_earlier_issues, course.last_day + bias, np.nan)
        simulated[name] = Course(last_day.astype(np.float32), ahead.astype(np.float32), course.measured)
    return simulated


def _spread_between_days(course: Course) -> float:
    """The standard deviation about the usual value for the time of day and of year."""
    differences = course.ahead[0] - course.last_day[0]
    differences = differences[~np.isnan(differences)]
    return float(differences.std() / np.sqrt(2)) if len(differences) else 0.0
