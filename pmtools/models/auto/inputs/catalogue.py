"""Make every input. A model picks out by name those that it takes."""

from collections.abc import Callable, Iterable, Iterator

from pmtools.models.auto.inputs import calendar, covariates, other_stations, own_station, pretrained
from pmtools.models.auto.inputs.view import View
from pmtools.models.panels.inputs import Input, inputs_side_by_side

# Their order affects only which weights a seed gives in training. A saved model does not depend on it.
INPUT_MAKERS: list[Callable[[View], Iterable[Input]]] = [
    pretrained.pretrained_inputs,
    own_station.level_inputs,
    own_station.difference_inputs,
    own_station.daily_profile_inputs,
    other_stations.other_station_inputs,
    covariates.covariate_inputs,
    calendar.time_of_day_inputs,
    calendar.season_inputs,
    calendar.weekday_inputs,
]


def make_inputs(view: View) -> Iterator[Input]:
    """Every input that suits the view's task and layout."""
    return inputs_side_by_side(maker(view) for maker in INPUT_MAKERS)
