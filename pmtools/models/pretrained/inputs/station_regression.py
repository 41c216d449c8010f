"""A ridge regression for each station on its closest neighbours, fitted anew every midnight on the last weeks.

It finds out which neighbour lies upwind, and how much of the station's own movement is noise.
"""

from collections.abc import Iterator

import numpy as np

from pmtools.models.panels.gaps import changes_over, fill_nan
from pmtools.models.panels.inputs import Input
from pmtools.models.panels.network import row_blocks
from pmtools.models.panels.threads import for_each
from pmtools.models.pretrained.inputs.neighbours import Neighbours
from pmtools.models.pretrained.inputs.record import BLOCK_STATIONS, RecordView
from pmtools.models.pretrained.inputs.station_days import Day

NEIGHBOUR_COUNT = 6
# As a share of each predictor's sum of squares, and a fixed part that keeps the slopes of a short record small.
PENALTY_SHARE = 0.3
PENALTY = 0.3


def station_regression_inputs(view: RecordView, neighbours: Neighbours) -> Iterator[Input]:
    pace = view.pace
    leads = pace.station_regression_leads
    station_days = view.station_days
    predictors = [view.departures, *(changes_over(view.levels, lag) for lag in pace.short_lags)]
    answers = [np.roll(changes_over(view.levels, lead), -lead, axis=0) for lead in leads]
    series = _by_station([*predictors, *answers])

    # (station-days, columns): the kind and the station of each series in a regression. The answers come last.
    # The station after the last is an empty one, which stands for a neighbour that the network lacks.
    is_lacking = np.isnan(neighbours.correlation[:NEIGHBOUR_COUNT])
    members = [station_days.station, *np.where(is_lacking, view.width, neighbours.station[:NEIGHBOUR_COUNT])]
    stations = np.column_stack(members * len(predictors) + members[:1] * len(answers))
    kinds = np.repeat(np.arange(len(series)), [len(members)] * len(predictors) + [1] * len(answers))
    size = len(members) * len(predictors)

    forecasts = np.empty((len(view.cells), len(leads)), np.float32)

    def forecast_for(day: Day) -> None:
        of_day = stations[day.station_days]
        past = slice(day.midnight + 1 - pace.context, day.midnight + 1 - max(leads))
        products = []
        for block in row_blocks(len(of_day), BLOCK_STATIONS):
            columns = _with_gaps_to_own(series[kinds, of_day[block], past], len(members))
            products.append(columns[:, :size] @ columns.swapaxes(1, 2))
        slopes = _ridge(np.concatenate(products))

        own = station_days.of_cell[day.cells] - day.station_days.start
        now = _with_gaps_to_own(series[kinds[:size], of_day[own, :size], view.slot[day.cells, None]], len(members))
        forecasts[day.cells] = (now[:, None] @ slopes[own])[:, 0]

    for_each(forecast_for, station_days.days)
    for position, lead in enumerate(leads):
        yield Input(f"station regression {lead}", "station regression", forecasts[:, position])


def _by_station(series: list[np.ndarray]) -> np.ndarray:
    """(series, stations + 1, times), with 0 where a value is missing."""
    time_count, station_count = series[0].shape
    stacked = np.zeros((len(series), station_count + 1, time_count), np.float32)

    def fill(kind: int) -> None:
        stacked[kind, :-1] = fill_nan(series[kind], 0).T

    for_each(fill, range(len(series)))
    return stacked


def _with_gaps_to_own(columns: np.ndarray, member_count: int) -> np.ndarray:
    """Change (regressions, columns, ...) in place. The first columns are departures: the station's, then the others'.

    A neighbour's departure becomes its gap to the station's own, so that the penalty shrinks that gap's slope.
    """
    departures = columns[:, 1:member_count]
    departures -= columns[:, :1] * (departures != 0)
    return columns


def _ridge(products: np.ndarray) -> np.ndarray:
    """(stations, predictors, leads): the slopes, from the predictors' products with themselves and then the answers."""
    size = products.shape[1]
    diagonal = np.einsum("sii->si", products[:, :, :size])
    diagonal += PENALTY_SHARE * diagonal + PENALTY
    # Gauss-Jordan elimination at all stations at once, for speed. With the penalty, no rows need to be swapped.
    system = products.transpose(1, 2, 0).copy()
    for pivot in range(size):
        row = system[pivot, pivot + 1 :] / system[pivot, pivot]
        system[:, pivot + 1 :] -= system[:, pivot, None] * row
        system[pivot, pivot + 1 :] = row
    return system[:, size:].transpose(2, 0, 1).copy()
