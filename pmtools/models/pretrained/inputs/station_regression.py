"""A ridge regression for each station on its closest neighbours, fitted anew every midnight on the last weeks.

It finds out which neighbour lies upwind, and how much of the station's own movement is noise.
"""

from collections.abc import Iterator

import numpy as np

from pmtools.models.panels.gaps import changes_over, fill_nan
from pmtools.models.panels.inputs import Input
from pmtools.models.panels.network import row_blocks
from pmtools.models.panels.threads import for_each, side_by_side
from pmtools.models.pretrained.inputs.neighbours import Neighbours
from pmtools.models.pretrained.inputs.record import BLOCK_STATIONS, RecordView

NEIGHBOUR_COUNT = 6
# As a share of each predictor's sum of squares, and a fixed part that keeps the slopes of a short record small.
PENALTY_SHARE = 0.3
PENALTY = 0.3


def station_regression_inputs(view: RecordView, neighbours: Neighbours) -> Iterator[Input]:
    pace = view.pace
    leads = pace.station_regression_leads
    changes = [changes_over(view.levels, lag) for lag in pace.short_lags]
    later_changes = [np.roll(changes_over(view.levels, lead), -lead, axis=0) for lead in leads]
    # The last station is an empty one, which stands for a neighbour that the network lacks.
    predictors, answers = side_by_side(_by_station, [[view.departures, *changes], later_changes])
    members = np.where(
        np.isnan(neighbours.correlation[:NEIGHBOUR_COUNT]), view.width, neighbours.station[:NEIGHBOUR_COUNT]
    )
    members = np.vstack([view.station, members]).T

    forecasts = np.empty((len(view.cells), len(leads)), np.float32)

    def forecast_for(day: tuple[int, np.ndarray]) -> None:
        midnight, of_day = day
        stations, first, station_of_cell = np.unique(view.station[of_day], return_index=True, return_inverse=True)
        past = slice(midnight + 1 - pace.context, midnight + 1 - max(leads))
        grams, moments = [], []
        for block in row_blocks(len(stations), BLOCK_STATIONS):
            x = _with_gaps_to_own(predictors[members[of_day[first[block]]], :, past])
            grams.append(x @ x.swapaxes(1, 2))
            moments.append(x @ answers[stations[block], :, past].swapaxes(1, 2))
        slopes = _ridge(np.concatenate(grams), np.concatenate(moments))
        now = _with_gaps_to_own(predictors[members[of_day], :, view.slot[of_day, None], None])
        forecasts[of_day] = (now.swapaxes(1, 2) @ slopes[station_of_cell])[:, 0]

    for_each(forecast_for, view.days)
    for position, lead in enumerate(leads):
        yield Input(f"station regression {lead}", "station regression", forecasts[:, position])


def _by_station(series: list[np.ndarray]) -> np.ndarray:
    """(stations + 1, series, times), with 0 where a value is missing."""
    time_count, station_count = series[0].shape
    stacked = np.zeros((station_count + 1, len(series), time_count), np.float32)
    for position, values in enumerate(series):
        stacked[:-1, position] = fill_nan(values, 0).T
    return stacked


def _with_gaps_to_own(values: np.ndarray) -> np.ndarray:
    """From (stations, members, series, times) to (stations, predictors, times). The station is its own first member.

    A neighbour's departure becomes its gap to the station's own, so that the penalty shrinks that gap's slope.
    """
    departures = values[:, 1:, 0]
    departures -= values[:, :1, 0] * (departures != 0)
    return values.reshape(len(values), -1, values.shape[-1])


def _ridge(grams: np.ndarray, moments: np.ndarray) -> np.ndarray:
    """(stations, predictors, leads): the slopes, from the predictors' products with themselves and with the answers."""
    diagonal = np.einsum("sii->si", grams)
    diagonal += PENALTY_SHARE * diagonal + PENALTY
    # Gauss-Jordan elimination at all stations at once, for speed. With the penalty, no rows need to be swapped.
    size = grams.shape[1]
    system = np.concatenate([grams, moments], axis=2).transpose(1, 2, 0).copy()
    for pivot in range(size):
        row = system[pivot, pivot + 1 :] / system[pivot, pivot]
        system[:, pivot + 1 :] -= system[:, pivot, None] * row
        system[pivot, pivot + 1 :] = row
    return system[:, size:].transpose(2, 0, 1).copy()
