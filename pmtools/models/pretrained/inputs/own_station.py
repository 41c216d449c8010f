"""Inputs from the target's past at the forecast's own station. Numbers in names count steps."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from pmtools.models.panels.gaps import Windows, changes_over, fill_nan
from pmtools.models.panels.inputs import CLOCK, OWN, Input, inputs_by_block
from pmtools.models.pretrained.inputs.record import RecordView

# Added to a mean change in level before its logarithm is taken, since a coarse monitor may not change at all.
SMALL_CHANGE = 0.02
# The usual course of a day is averaged over the whole context, and over this many days.
RECENT_PROFILE_DAYS = 4
PROFILE_LEADS = (1, 2, 3, 4, 6, 9, 12, 15, 18, 21, 23)
RECENT_PROFILE_LEADS = (1, 3, 6, 9, 12, 15, 18, 21)
DAILY_HARMONICS = (1, 2, 3)


def level_inputs(view: RecordView) -> Iterator[Input]:
    """The present level beside the usual one, and how much of the record there is."""
    pace = view.pace
    level = np.log(view.now)
    yield Input("level", OWN, level, is_slow=True)
    yield Input("usual difference", OWN, view.difference(view.usual))
    yield Input("scale to now", OWN, np.log(view.scale) - level)
    yield Input("silence", OWN, np.log1p(view.at(view.carried.age), dtype=np.float32))
    for steps in (pace.recent, pace.context):
        yield Input(f"readings {steps}", OWN, np.sqrt(view.level_windows.count(view.cells, steps) / steps))
    for steps in (*pace.long_windows, pace.context):
        yield Input(f"above mean level {steps}", OWN, level - view.level_windows.mean(view.cells, steps))


def course_inputs(view: RecordView) -> Iterator[Input]:
    """How the concentration came to be where it is."""
    pace = view.pace
    for lag in pace.lags:
        yield Input(f"difference {lag}", OWN, view.difference(view.at(view.carried.value, lag)))
    for steps in pace.windows:
        yield Input(f"mean difference {steps}", OWN, view.difference(view.amount_windows.mean(view.cells, steps)))

    yield from inputs_by_block(partial(_recent_range, view), len(view.cells))


def _recent_range(view: RecordView, block: slice) -> Iterator[Input]:
    pace = view.pace
    cells = view.cells[block, None] - np.arange(pace.recent) * view.width
    recent = fill_nan(view.amounts.take(cells), view.now[block, None])
    for steps in (pace.recent // 4 + 1, pace.recent):
        rising = np.sort(recent[:, :steps], axis=1)
        yield Input(f"lowest {steps}", OWN, view.difference(rising[:, 0], block))
        yield Input(f"median {steps}", OWN, view.difference(rising[:, steps // 2], block))
        yield Input(f"highest {steps}", OWN, view.difference(rising[:, -1], block))


def persistence_inputs(view: RecordView) -> Iterator[Input]:
    """How far the level has usually moved in each span of time, which tells noise from lasting change."""
    pace = view.pace
    usual_changes = {}
    for lag in pace.neighbour_lags:
        sizes = Windows(np.abs(changes_over(view.levels, lag)))
        usual_changes[lag] = np.log(sizes.mean(view.cells, pace.context) + SMALL_CHANGE)
        recent = np.log(sizes.mean(view.cells, 3 * pace.recent) + SMALL_CHANGE)
        yield Input(f"recent change size {lag}", "persistence", recent - usual_changes[lag], is_slow=True)
        if lag == 1:
            yield Input("usual change size 1", OWN, usual_changes[1])
            for steps in (pace.recent // 4 + 1, pace.recent):
                yield Input(f"volatility {steps}", OWN, np.log(sizes.mean(view.cells, steps) + SMALL_CHANGE))
    lags = list(usual_changes)
    for shorter, longer in pairwise(lags):
        growth = usual_changes[longer] - usual_changes[shorter]
        yield Input(f"change growth {longer}", "persistence", growth, is_slow=longer > 3)

    mean = view.level_windows.mean(view.cells, pace.context)
    mean_square = Windows(view.levels**2).mean(view.cells, pace.context)
    deviation = np.sqrt(np.maximum(mean_square - mean**2, 0))
    yield Input("deviation", "persistence", np.log(deviation + SMALL_CHANGE) - usual_changes[lags[-1]], is_slow=True)


def daily_profile_inputs(view: RecordView) -> Iterator[Input]:
    """How earlier days went on from this time of day, here and at all stations."""
    steps_per_day = view.pace.steps_per_day
    if steps_per_day == 1:
        return
    # Each of these windows holds the same time on successive days.
    by_day = Windows(view.departures, stride=steps_per_day)
    context_days = view.pace.context // steps_per_day
    usual = by_day.rolling_mean(context_days)
    recent = by_day.rolling_mean(RECENT_PROFILE_DAYS)
    of_network = np.broadcast_to(view.network_mean(usual)[:, None], usual.shape).copy()
    yield from _profile(view, "profile", usual, PROFILE_LEADS)
    yield from _profile(view, "recent profile", recent, RECENT_PROFILE_LEADS)
    yield from _profile(view, "network profile", of_network, PROFILE_LEADS)


def _profile(view: RecordView, name: str, profile: np.ndarray, leads: tuple[int, ...]) -> Iterator[Input]:
    day = view.pace.steps_per_day
    # The profile of a time ahead is the one that stood at that time yesterday.
    now = view.at(profile, lag=day)
    yield Input(f"{name} now", name, now)
    for lead in leads:
        yield Input(f"{name} ahead {lead}", name, view.at(profile, lag=day - lead) - now)


def time_of_day_inputs(view: RecordView) -> Iterator[Input]:
    steps_per_day = view.pace.steps_per_day
    if steps_per_day == 1:
        return
    for harmonic in DAILY_HARMONICS:
        angle = (2 * np.pi * harmonic / steps_per_day * view.step_of_day).astype(np.float32)
        yield Input(f"clock sin {harmonic}", CLOCK, np.sin(angle))
        yield Input(f"clock cos {harmonic}", CLOCK, np.cos(angle))
