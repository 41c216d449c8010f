"""A ridge regression that is fitted anew every midnight, on the last weeks of the whole network.

What the wind or a gas foretells differs from city to city, so no fixed weights can say it. This regression learns it
on the spot, and the networks have learnt how far to believe it.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import pairwise

import numpy as np

from pmtools.models.panels.cells import Cells
from pmtools.models.panels.gaps import Windows, changes_over, fill_nan
from pmtools.models.panels.inputs import Input
from pmtools.models.panels.threads import for_each, side_by_side
from pmtools.models.pretrained.inputs.covariates import WIND_COMPONENTS, as_predictors
from pmtools.models.pretrained.inputs.own_station import DAILY_HARMONICS
from pmtools.models.pretrained.inputs.record import RecordView

# Stations take turns, so that about this many give an example at each step.
EXAMPLES_PER_STEP = 12
# The penalty has a part for each example, which grows with the lead, and a fixed part in examples.
PENALTY_PER_EXAMPLE = 0.015
PENALTY_EXAMPLES = 100
# A covariate this many times its usual size is a fault, such as a barometer that has been set to sea level.
FAULTY_SIZE = 8
GROUP = "network regression"
TINY = 1e-6


def network_regression_inputs(view: RecordView) -> Iterator[Input]:
    leads = view.pace.regression_leads
    examples = _examples(view)
    both = Cells(np.concatenate([examples.cells, view.cells]), view.width)
    of_covariates = (_covariate_predictors(view, *each) for each in as_predictors(view.record.covariates).items())
    by_variable = list(side_by_side(partial(_design_rows, both), [_target_predictors(view), *of_covariates]))
    target_count = len(by_variable[0])
    of_examples = [rows[:, : len(examples.cells)] for rows in by_variable]
    of_cells = [rows[:, len(examples.cells) :] for rows in by_variable]
    answers = [fill_nan(examples.at(view.levels, -lead) - examples.at(view.levels), 0) for lead in leads]
    sums = _sums_of_products(view, np.vstack([*of_examples, *answers]), examples.slot + max(leads))
    slopes, explained = _solve(sums, leads)
    squares = np.einsum("dii->di", sums)[:, : -len(leads)]
    # A column that has no value in the whole context is as good as absent.
    predictor_counts = (squares > TINY).sum(axis=1)
    limits = FAULTY_SIZE * np.sqrt(np.abs(squares) / np.maximum(squares[:, :1], 1))
    limits[:, :target_count] = np.inf

    forecasts = np.empty((len(view.cells), len(leads)), np.float32)
    day_of_cell = np.empty(len(view.cells), int)

    def forecast_for(day: int) -> None:
        of_day = view.station_days.days[day].cells
        x = np.vstack([rows[:, of_day] for rows in of_cells]).T
        x[np.abs(x) > limits[day]] = 0
        forecasts[of_day] = x @ slopes[day]
        day_of_cell[of_day] = day

    for_each(forecast_for, range(len(view.station_days.days)))
    yield Input("regression examples", GROUP, np.log1p(sums[:, 0, 0])[day_of_cell], is_slow=True)
    yield Input("regression predictors", GROUP, np.log1p(predictor_counts)[day_of_cell], is_slow=True)
    for position, lead in enumerate(leads):
        yield Input(f"network regression {lead}", GROUP, forecasts[:, position])
        yield Input(f"regression fit {lead}", GROUP, explained[day_of_cell, position], is_slow=True)


def _sums_of_products(view: RecordView, columns: np.ndarray, known_at: np.ndarray) -> np.ndarray:
    """(days, columns, columns): for each of the view's days, over the examples that became known in its context."""
    steps_per_day = view.pace.steps_per_day
    context_days = view.pace.context // steps_per_day
    midnights = np.array([day.midnight for day in view.station_days.days])
    every_midnight = np.arange(midnights[0] - view.pace.context, midnights[-1] + 1, steps_per_day)
    bounds = np.searchsorted(known_at, every_midnight, side="right")
    totals = np.zeros((len(every_midnight), len(columns), len(columns)))
    for day, (start, stop) in enumerate(pairwise(bounds)):
        of_day = columns[:, start:stop]
        totals[day + 1] = totals[day] + of_day @ of_day.T
    days = np.searchsorted(every_midnight, midnights)
    sums: np.ndarray = totals[days] - totals[days - context_days]
    return sums


def _examples(view: RecordView) -> Cells:
    record = view.record
    has_reading = ~np.isnan(record.target)
    has_reading[:, record.source_count :] = False
    has_reading[-max(view.pace.regression_leads) :] = False
    turn_length = np.maximum(has_reading.sum(axis=1, keepdims=True) // EXAMPLES_PER_STEP, 1)
    turn = has_reading.cumsum(axis=1) + record.first_step + np.arange(len(has_reading))[:, None]
    return Cells(np.flatnonzero(has_reading & (turn % turn_length == 0)), view.width)


def _design_rows(cells: Cells, predictors: Iterable[np.ndarray]) -> np.ndarray:
    """(predictors, cells), with 0 for a missing value. A predictor is by time and station, or by time alone."""
    rows = np.array([series[cells.slot] if series.ndim == 1 else cells.at(series) for series in predictors], np.float32)
    rows[np.isnan(rows)] = 0
    return rows


def _target_predictors(view: RecordView) -> Iterator[np.ndarray]:
    """After the intercept, all are changes or departures from a mean, so that 0 is a fair value for a missing one."""
    pace = view.pace
    yield np.ones(len(view.levels))
    yield from _of_series(view, view.levels, pace.regression_lags)
    yield view.levels - view.level_windows.rolling_mean(3 * pace.recent)
    if pace.steps_per_day > 1:
        steps = view.record.first_step + np.arange(len(view.levels))
        for harmonic in DAILY_HARMONICS:
            angle = 2 * np.pi * harmonic / pace.steps_per_day * (steps % pace.steps_per_day)
            yield np.sin(angle)
            yield np.cos(angle)


def _covariate_predictors(view: RecordView, name: str, values: np.ndarray) -> Iterator[np.ndarray]:
    yield from _of_series(view, values, view.pace.short_lags)
    if name in WIND_COMPONENTS:
        yield view.network_mean(values)


def _of_series(view: RecordView, values: np.ndarray, lags: tuple[int, ...]) -> Iterator[np.ndarray]:
    own = [values - Windows(values).rolling_mean(view.pace.recent), *(changes_over(values, lag) for lag in lags)]
    yield from own
    yield from map(view.network_mean, own)


def _solve(sums: np.ndarray, leads: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """For each day, from its sums of products: the slopes (days, predictors, leads), and the share explained."""
    size = sums.shape[1] - len(leads)
    gram = sums[:, :size, :size]
    moments = sums[:, :size, size:]
    count = np.maximum(gram[:, :1, 0], 1)
    squares = np.einsum("dii->di", gram)
    slopes = np.empty(moments.shape)
    for position, lead in enumerate(leads):
        penalties = squares * (PENALTY_PER_EXAMPLE * lead + PENALTY_EXAMPLES / count) + TINY
        penalised = gram + penalties[:, :, None] * np.eye(size)
        slopes[:, :, position] = np.linalg.solve(penalised, moments[:, :, position, None])[:, :, 0]
    answer_squares = np.einsum("dii->di", sums[:, size:, size:])
    explained = np.einsum("dpl,dpl->dl", slopes, moments) / (answer_squares + TINY)
    return slopes.astype(np.float32), explained
