"""Inputs from the target at other stations. An excess is their anomaly less that of the forecast's own station."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from pmtools.models.panels.gaps import Windows, changes_over, fill_nan
from pmtools.models.panels.inputs import NEARBY, Input, inputs_by_block
from pmtools.models.pretrained.inputs.neighbours import Neighbours
from pmtools.models.pretrained.inputs.record import RecordView
from pmtools.table.stations.geography import bearing, distance_km

# A neighbour's weight grows e-fold with each such rise in its correlation, or in its lead.
CORRELATION_PER_E_FOLD = 0.1
LEAD_PER_E_FOLD = 0.05


def network_inputs(view: RecordView) -> Iterator[Input]:
    """The mean over all stations."""
    overall = view.network_anomaly
    own = view.at(view.anomalies)
    yield Input("network excess", "network", overall[view.slot] - own)
    for lag in view.pace.neighbour_lags:
        change = view.network_mean(changes_over(view.levels, lag))
        yield Input(f"network change {lag}", "network", change[view.slot])
    excesses = Windows(overall[:, None] - view.anomalies)
    for steps in view.pace.excess_windows:
        yield Input(f"network mean excess {steps}", "network", excesses.mean(view.cells, steps))


def neighbour_inputs(view: RecordView, neighbours: Neighbours) -> Iterator[Input]:
    """Weighted means over the neighbours: those most alike, those that lead, and those to the east and the pole."""
    directions = _directions(view, neighbours)
    carried_levels = np.log(view.carried.value)
    changes = {lag: fill_nan(changes_over(carried_levels, lag), 0) for lag in view.pace.neighbour_lags}
    level = np.log(view.now)
    own_anomaly = level - fill_nan(view.level_windows.mean(view.cells, view.pace.context), level)

    def inputs_of(block: slice) -> Iterator[Input]:
        """Arrays are (neighbours, cells of the block)."""
        pick = partial(np.take, indices=view.station_days.of_cell[block], axis=1)
        cells = view.slot[block] * view.width + pick(neighbours.station)
        correlation = pick(neighbours.correlation)
        is_read = ~np.isnan(correlation) & ~np.isnan(view.levels.take(cells))
        excess = view.anomalies.take(cells) - own_anomaly[block]
        quantities = {
            "excess": excess,
            "difference": view.difference(view.now[block] * np.exp(excess), block),
            "departure": view.departures.take(cells),
            **{f"change {lag}": values.take(cells) for lag, values in changes.items()},
        }
        return _summaries(quantities, is_read, correlation, pick(neighbours.lead), list(map(pick, directions)))

    yield from inputs_by_block(inputs_of, len(view.cells))


def _summaries(
    quantities: dict[str, np.ndarray],
    is_read: np.ndarray,
    correlation: np.ndarray,
    lead: np.ndarray,
    directions: list[np.ndarray],
) -> Iterator[Input]:
    """Sum up what is read of each neighbour. All arrays are (neighbours, cells)."""
    correlation = np.where(is_read, correlation, 0)
    lead = np.where(is_read, lead, 0)
    alike = _normalised(is_read * np.exp(correlation / CORRELATION_PER_E_FOLD))
    leading = _normalised(alike * np.exp(lead / LEAD_PER_E_FOLD))
    even = _normalised(is_read.astype(np.float32))
    east, poleward, log_distance = directions
    weightings = {"alike": alike, "leading": leading, "even": even, "east": even * east, "poleward": even * poleward}

    yield Input("neighbour count", NEARBY, np.sqrt(is_read.sum(axis=0, dtype=np.float32)))
    yield Input("neighbour correlation", NEARBY, _weighted(correlation, alike))
    yield Input("neighbour mean correlation", NEARBY, _weighted(correlation, even))
    yield Input("neighbour lead", NEARBY, _weighted(lead, leading))
    yield Input("neighbour distance", "bearings", _weighted(log_distance, even), is_slow=True)

    is_unread = ~is_read
    for quantity, values in quantities.items():
        values[is_unread] = 0
        for name, weights in weightings.items():
            group = "bearings" if name in ("east", "poleward") else NEARBY
            yield Input(f"{name} {quantity}", group, _weighted(values, weights))
        if quantity in ("excess", "change 1"):
            mean = _weighted(values, even)
            about_mean = np.where(is_read, values, mean)
            yield Input(f"lowest {quantity}", NEARBY, about_mean.min(axis=0))
            yield Input(f"highest {quantity}", NEARBY, about_mean.max(axis=0))
            yield Input(f"spread {quantity}", NEARBY, np.sqrt(_weighted((about_mean - mean) ** 2, even)))


def _directions(view: RecordView, neighbours: Neighbours) -> list[np.ndarray]:
    """Towards each neighbour: the east and poleward parts of the bearing, and the log distance. NaN without places."""
    places = view.record.places
    pairs = view.station_days.station * view.width + neighbours.station
    # For speed, each pair that occurs is measured once.
    occurs = np.zeros(view.width**2, bool)
    occurs[pairs] = True
    own, other = (places[stations] for stations in np.divmod(np.flatnonzero(occurs), view.width))
    east, north = bearing(own, other)
    # Weather moves alike in both hemispheres, but mirrored.
    poleward = np.where(own[:, 0] < 0, -north, north)
    log_distance = np.log1p(distance_km(own, other).astype(np.float32))
    pair_numbers = (occurs.cumsum(dtype=np.int32) - 1)[pairs]
    return [each.astype(np.float32)[pair_numbers] for each in (east, poleward, log_distance)]


def _normalised(weights: np.ndarray) -> np.ndarray:
    """NaN for a cell that has no neighbour, so that its inputs are missing."""
    totals = weights.sum(axis=0)
    shares: np.ndarray = weights / np.where(totals > 0, totals, np.nan)
    return shares


def _weighted(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    sums: np.ndarray = np.einsum("nc,nc->c", values, weights)
    return sums
