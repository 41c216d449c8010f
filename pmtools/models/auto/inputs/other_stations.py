"""Inputs from the target at other stations. An excess is their anomaly less that of the forecast's own station."""

from collections.abc import Iterator

import numpy as np

from pmtools.models.auto.inputs.view import View
from pmtools.models.panels.gaps import Windows, fill_nan, mean_of_stations
from pmtools.models.panels.inputs import NEARBY, Input
from pmtools.table.stations.geography import bearing

# So many of the best neighbours are also inputs one by one.
CLOSEST_COUNT = 4


def other_station_inputs(view: View) -> Iterator[Input]:
    if not view.reads_other_stations:
        return
    yield from _mean_of_neighbours(view)
    yield from _mean_of_all_stations(view)

    at_neighbours = view.at_neighbours(view.anomalies)
    by_neighbour = {
        "excess": at_neighbours - view.anomaly,
        "change": at_neighbours - view.at_neighbours(view.anomalies, lag=1),
    }
    for quantity, values in by_neighbour.items():
        yield from _spread(quantity, values)
        for rank, of_neighbour in enumerate(values[:CLOSEST_COUNT]):
            yield Input(f"closest {quantity} {rank}", "closest", of_neighbour)
        if np.isfinite(view.layout.places).any():
            yield from _slopes(view, quantity, values)

    yield from _landmarks(view)


def _mean_of_neighbours(view: View) -> Iterator[Input]:
    nearby = mean_of_stations(view.anomalies, view.neighbours)
    yield Input("nearby excess", NEARBY, view.at(nearby) - view.anomaly)
    for lag in view.clock.distinct_steps(1, 2, 3, 6, 12, 24):
        yield Input(f"nearby change {lag}", NEARBY, view.change(nearby, lag))
    excesses = Windows(nearby - view.anomalies)
    for steps in view.clock.distinct_steps(6, 24):
        yield Input(f"nearby mean excess {steps}", NEARBY, excesses.mean(view.cells, steps))


def _mean_of_all_stations(view: View) -> Iterator[Input]:
    overall = view.anomalies[:, : view.known_count].mean(axis=1)
    now = overall[view.slot]
    yield Input("network excess", "network", now - view.anomaly)
    for lag in view.clock.distinct_steps(1, 3, 12):
        yield Input(f"network change {lag}", "network", now - overall[view.slot - lag])


def _spread(quantity: str, values: np.ndarray) -> Iterator[Input]:
    """How far the neighbours agree. `values` is (neighbours, cells)."""
    rising = np.sort(values, axis=0)
    yield Input(f"spread {quantity} min", "spread", rising[0])
    yield Input(f"spread {quantity} median", "spread", rising[len(rising) // 2])
    yield Input(f"spread {quantity} max", "spread", rising[-1])
    yield Input(f"spread {quantity} sd", "spread", values.std(axis=0))


def _slopes(view: View, quantity: str, values: np.ndarray) -> Iterator[Input]:
    """How `values` rise to the east and to the north. Beside the wind, that tells what is coming from upwind."""
    east, north = bearing(view.places[:, None], view.places[view.neighbours])
    for direction, component in {"east": east, "north": north}.items():
        towards_neighbours = fill_nan(component, 0).astype(np.float32)[view.station].T
        yield Input(f"slope {quantity} {direction}", "slope", (values * towards_neighbours).mean(axis=0))


def _landmarks(view: View) -> Iterator[Input]:
    for landmark in view.layout.landmarks:
        series = view.anomalies[:, landmark]
        now = series[view.slot]
        yield Input(f"landmark excess {landmark}", "landmarks", now - view.anomaly)
        yield Input(f"landmark change {landmark}", "landmarks", now - series[view.slot - 1])
