"""Inputs from the target's past at the forecast's own station. Numbers in names count steps."""

from collections.abc import Iterator

import numpy as np

from pmtools.models.auto.inputs.clock import LONGEST_MEAN_HOURS, MEMORY_STEPS, PROFILE_DAYS
from pmtools.models.auto.inputs.view import View
from pmtools.models.panels.gaps import Windows, last_reading
from pmtools.models.panels.inputs import OWN, Input

PROFILE = "profile"
# A mean over more steps than this varies slowly.
SLOW_MEAN_STEPS = 24


def level_inputs(view: View) -> Iterator[Input]:
    """The present level, how old its reading is, and how the level has moved."""
    clock = view.clock
    anomalies = view.anomalies
    yield Input("own level", OWN, view.level)
    yield Input("own sqrt level", OWN, view.sqrt_level)
    yield Input("own anomaly", OWN, view.anomaly)
    silent_steps = view.at(last_reading(view.target, MEMORY_STEPS).age)
    yield Input("own silence", OWN, np.log1p(silent_steps, dtype=np.float32))

    # The change over two steps is there whatever their length.
    for lag in sorted({2, *clock.distinct_steps(1, 2, 3, 4, 6, 9, 12, 18, 24)}):
        yield Input(f"own change {lag}", OWN, view.change(anomalies, lag))

    windows = Windows(anomalies)
    for steps in clock.distinct_steps(6, 24, LONGEST_MEAN_HOURS):
        above_mean = view.anomaly - windows.mean(view.cells, steps)
        yield Input(f"own above mean {steps}", OWN, above_mean, is_slow=steps > SLOW_MEAN_STEPS)

    absolute_changes = Windows(np.abs(np.diff(anomalies, axis=0, prepend=anomalies[:1])))
    for steps in clock.distinct_steps(6, 24):
        yield Input(f"own volatility {steps}", OWN, absolute_changes.mean(view.cells, steps))


def difference_inputs(view: View) -> Iterator[Input]:
    """Past changes on the very scale that is forecast, which a network can pass straight through."""
    concentrations = _concentrations(view)
    for lag in view.clock.distinct_steps(1, 2, 3, 4, 5, 6, 22, 23):
        yield Input(f"own difference {lag}", OWN, view.change(concentrations, lag) / view.sqrt_level)
    recent_mean = Windows(concentrations).mean(view.cells, view.clock.steps(24))
    yield Input("own difference to mean", OWN, (recent_mean - view.at(concentrations)) / view.sqrt_level)


def daily_profile_inputs(view: View) -> Iterator[Input]:
    """How the last week's days went on from this time of day."""
    steps_per_day = view.clock.steps_per_day
    if steps_per_day == 1:
        return
    concentrations = _concentrations(view)
    usual = np.zeros_like(concentrations)
    for days in range(1, PROFILE_DAYS + 1):
        usual[days * steps_per_day :] += concentrations[: -days * steps_per_day]
    usual /= PROFILE_DAYS
    usual_now = view.at(usual)
    yield Input("profile now", PROFILE, (usual_now - view.at(concentrations)) / view.sqrt_level, is_slow=True)
    for lead in view.clock.distinct_steps(1, 2, 3, 6, 9, 12, 15, 18, 21):
        yield Input(f"profile ahead {lead}", PROFILE, np.log(view.at(usual, lag=-lead) / usual_now), is_slow=True)


def _concentrations(view: View) -> np.ndarray:
    """(times, stations): the levels with their logarithm undone, and so without gaps."""
    concentrations: np.ndarray = np.exp(view.anomalies + view.mean_levels)
    return concentrations
