"""Make every input of the pretrained networks."""

from collections.abc import Iterator

from pmtools.models.panels.inputs import Input, inputs_side_by_side
from pmtools.models.pretrained.inputs import other_stations, own_station
from pmtools.models.pretrained.inputs.neighbours import choose_neighbours
from pmtools.models.pretrained.inputs.network_regression import network_regression_inputs
from pmtools.models.pretrained.inputs.record import RecordView
from pmtools.models.pretrained.inputs.station_regression import station_regression_inputs


def make_inputs(view: RecordView) -> Iterator[Input]:
    """Weights find their inputs by name, so the order does not matter to them."""
    # For speed, these are started early, and fill the time that threads would wait between the larger steps.
    of_each_station = inputs_side_by_side(
        [
            own_station.level_inputs(view),
            own_station.course_inputs(view),
            own_station.persistence_inputs(view),
            own_station.daily_profile_inputs(view),
            own_station.time_of_day_inputs(view),
            other_stations.network_inputs(view),
        ]
    )
    neighbours = choose_neighbours(view)
    yield from of_each_station
    of_neighbours = inputs_side_by_side([other_stations.neighbour_inputs(view, neighbours)])
    of_regressions = [*station_regression_inputs(view, neighbours), *network_regression_inputs(view)]
    yield from of_neighbours
    yield from of_regressions
