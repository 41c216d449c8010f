"""Inputs from the issue time itself."""

from collections.abc import Iterator

import numpy as np

from pmtools.models.auto.inputs.view import View
from pmtools.models.panels.inputs import CLOCK, Input
from pmtools.table.schema import PARTICLES
from pmtools.table.time.steps import DAY

DAILY_HARMONICS = (1, 2, 3)
DAYS_PER_YEAR = 365.25
# Counted from Monday as 0.
THURSDAY = 3
FRIDAY = 4
SATURDAY = 5
SUNDAY = 6


def time_of_day_inputs(view: View) -> Iterator[Input]:
    if view.clock.steps_per_day == 1:
        return
    share_of_day = (view.times - view.times.astype("datetime64[D]")) / np.timedelta64(DAY)
    for harmonic in DAILY_HARMONICS:
        angle = 2 * np.pi * harmonic * share_of_day
        yield Input(f"clock sin {harmonic}", CLOCK, np.sin(angle))
        yield Input(f"clock cos {harmonic}", CLOCK, np.cos(angle))


def season_inputs(view: View) -> Iterator[Input]:
    if not view.layout.covers_year:
        return
    angle = 2 * np.pi * _days_since_1970(view) / DAYS_PER_YEAR
    yield Input("season sin", "season", np.sin(angle), is_slow=True)
    yield Input("season cos", "season", np.cos(angle), is_slow=True)


def weekday_inputs(view: View) -> Iterator[Input]:
    # Traffic gases follow the week. For particles, the weekday mostly helps a network to overfit.
    if view.task.pollutant in PARTICLES:
        return
    # 1970 began on a Thursday.
    weekday = (_days_since_1970(view) + THURSDAY) % 7
    yield Input("weekend today", "week", np.isin(weekday, (SATURDAY, SUNDAY)))
    yield Input("weekend tomorrow", "week", np.isin(weekday, (FRIDAY, SATURDAY)))


def _days_since_1970(view: View) -> np.ndarray:
    days: np.ndarray = view.times.astype("datetime64[D]").astype(int)
    return days
