"""Choose each station's neighbours anew every midnight, by how alike they have moved in the weeks before."""

from dataclasses import dataclass

import numpy as np

from pmtools.models.panels.gaps import changes_over, fill_nan
from pmtools.models.panels.network import row_blocks
from pmtools.models.panels.threads import for_each
from pmtools.models.pretrained.inputs.record import BLOCK_STATIONS, RecordView
from pmtools.models.pretrained.inputs.station_days import Day
from pmtools.spatial.nearest import distances_between

COUNT = 12
# What a station loses in correlation each time that its distance grows e-fold. It decides while the record is short.
DISTANCE_PENALTY = 0.03
NEAR_KM = 5.0
UNKNOWN_KM = 50.0
# Added to a sum of squared changes, so that a few readings give a correlation near 0.
PRIOR_SQUARES = 0.5


@dataclass(frozen=True)
class Neighbours:
    """Each is (neighbours, station-days), best first."""

    station: np.ndarray
    # Of the two stations' changes at the same time. NaN pads a network that has too few stations.
    correlation: np.ndarray
    # How much better the neighbour's change foretells the station's than the other way round.
    lead: np.ndarray


def choose_neighbours(view: RecordView) -> Neighbours:
    pace = view.pace
    record = view.record
    changes = fill_nan(changes_over(view.levels, pace.compared_change), 0)
    has_reading = ~np.isnan(view.levels[:, : record.source_count])
    distances = distances_between(record.places, record.places[: record.source_count])
    penalties = (DISTANCE_PENALTY * np.log(fill_nan(distances, UNKNOWN_KM) + NEAR_KM)).astype(np.float32)
    np.fill_diagonal(penalties, np.inf)

    count = min(COUNT, record.source_count)
    station_days = view.station_days
    station = np.empty((count, len(station_days.station)), np.int32)
    correlation, lead = np.empty((2, *station.shape), np.float32)

    def choose_for(day: Day) -> None:
        own = station_days.station[day.station_days]
        past = slice(day.midnight + 1 - pace.context, day.midnight + 1)
        standardised = _standardised(changes[past])
        same_time = standardised.T @ standardised
        costs = penalties[own]
        costs -= same_time[own, : record.source_count]
        costs[:, ~has_reading[past].any(axis=0)] = np.inf
        best = _lowest(costs, count)
        exists = np.isfinite(np.take_along_axis(costs, best, axis=1))
        station[:, day.station_days] = best.T
        correlation[:, day.station_days] = np.where(exists, same_time[own[:, None], best], np.nan).T
        lead[:, day.station_days] = _leads(standardised, own, best, pace.compared_change).T

    for_each(choose_for, station_days.days)
    return Neighbours(station, correlation, lead)


def _lowest(costs: np.ndarray, count: int) -> np.ndarray:
    """(rows, count): the columns of each row's lowest costs, best first. Sorting whole rows takes far longer."""
    unordered = np.argpartition(costs, count - 1, axis=1)[:, :count]
    order = np.argsort(np.take_along_axis(costs, unordered, axis=1), axis=1, kind="stable")
    return np.take_along_axis(unordered, order, axis=1)


def _standardised(changes: np.ndarray) -> np.ndarray:
    """(times, stations): scaled so that the sum of the products of two columns is their correlation."""
    norms = np.sqrt(np.einsum("ts,ts->s", changes, changes) + np.float32(PRIOR_SQUARES))
    standardised: np.ndarray = changes / norms
    return standardised


def _leads(standardised: np.ndarray, own: np.ndarray, best: np.ndarray, lag: int) -> np.ndarray:
    """(own, neighbours): a neighbour's correlation with the station `lag` steps later, less that `lag` steps earlier.

    For speed, only these pairs are compared.
    """
    by_station = standardised.T.copy()
    later_less_earlier = np.zeros_like(by_station)
    later_less_earlier[:, :-lag] = by_station[:, lag:]
    later_less_earlier[:, lag:] -= by_station[:, :-lag]
    blocks = row_blocks(len(own), BLOCK_STATIONS)
    leads = [by_station[best[block]] @ later_less_earlier[own[block], :, None] for block in blocks]
    return np.concatenate(leads)[:, :, 0]
