"""An outlook is what was known at an issue time of each variable's course: over the last day, and in the steps to come.

It comes from guidance or, under `--future`, from the table's own later rows. All that follows treats the two alike.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from pmtools.features.request import as_components
from pmtools.models.auto.guided.newest import Issues
from pmtools.models.auto.inputs.clock import Clock
from pmtools.models.auto.layout import AMOUNTS, Layout, log_level
from pmtools.models.panels.cells import Cells
from pmtools.models.panels.gaps import fill_nan, mean_of_stations
from pmtools.models.panels.origins import Origins
from pmtools.table.guidance import Guidance
from pmtools.table.schema import WEATHER
from pmtools.table.stations.geography import distance_km

# For these, the change since the same time of the last day says more than the value. A forecast's constant error, as
# from the height of its grid cell, cancels in it too.
READ_AS_CHANGE = ("temp", "dewp", "pres", "rh")
# A station's area is itself and those of so many neighbours that lie this near.
AREA_NEIGHBOURS = 5
AREA_KM = 40
# Steps times cells of one variable that are held at once.
MAX_VALUES = 2_000_000


@dataclass(frozen=True)
class Course:
    """One variable, with amounts as log levels. Each is (steps, cells), with NaN where nothing was known."""

    # The day that ends with the issue row.
    last_day: np.ndarray
    ahead: np.ndarray
    # The same day, as the station measured it.
    measured: np.ndarray

    @property
    def last_day_or_measured(self) -> np.ndarray:
        """A first issue has no word on the past."""
        return fill_nan(self.last_day, self.measured)

    @cached_property
    def reference(self) -> np.ndarray:
        """The last day, to measure changes from.

        Where the guidance has no word on it, the readings stand in, shifted to meet the guidance's first value. Where
        there are none of those either, the guidance's own first day does.
        """
        first_known = np.isnan(self.ahead).argmin(axis=0)
        first_value = self.ahead[first_known, np.arange(len(first_known))]
        shifted_readings = self.measured + (first_value - self.measured[-1])
        first_day = self.ahead[np.arange(len(self.last_day)) % len(self.ahead)]
        return fill_nan(self.last_day, fill_nan(shifted_readings, first_day))

    @property
    def change(self) -> np.ndarray:
        """(steps ahead, cells): since the same time of the last day."""
        same_time = np.arange(len(self.ahead)) % len(self.last_day)
        changes: np.ndarray = self.ahead - self.reference[same_time]
        return changes


Outlook = dict[str, Course]


def outlooks(
    origins: Origins,
    units: Mapping[str, float],
    guidance: Guidance | None,
    later_rows: tuple[str, ...],
    layout: Layout,
) -> Iterator[tuple[slice, Outlook]]:
    """Blocks of the origins, each with its outlook on the variables of `units`, which has the mean of each amount.

    Only without guidance are the columns `later_rows` read from the table: weather that was observed must not fill in
    for a forecast that is missing.
    """
    task = origins.task
    day = Clock(task.step).steps_per_day
    offsets = np.arange(1 - day, task.steps_ahead + 1)[:, None] * origins.width
    places = layout.places_in(origins.panel)
    issues = [Issues(each, origins, places, day) for each in guidance.in_order_of_use] if guidance else []
    areas = _areas(layout.neighbours_in(origins.panel), places)
    columns = {name: _measured(origins, name, areas).ravel() for name in units}
    block_size = max(MAX_VALUES // len(offsets), 1)
    for start in range(0, len(origins.cells), block_size):
        block = slice(start, start + block_size)
        cells = Cells(origins.cells[block], origins.width)
        outlook = {}
        for name, unit in units.items():
            column = columns[name]
            if issues:
                known = reduce(fill_nan, (each.as_known(name, cells, day) for each in issues))
            elif name in as_components(later_rows):
                known = column[cells.cells + offsets]
            else:
                known = np.full((len(offsets), len(cells.cells)), np.nan, np.float32)
            measured = column[cells.cells + offsets[:day]]
            if name in AMOUNTS:
                known = log_level(known / np.float32(unit))
                measured = log_level(measured / np.float32(unit))
            outlook[name] = Course(known[:day], known[day:], measured)
        yield block, outlook


def _areas(all_neighbours: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(stations, members): each station, and its near neighbours. It takes the place of those that are far."""
    itself = np.arange(len(places))[:, None]
    neighbours = all_neighbours[:, :AREA_NEIGHBOURS]
    is_near = distance_km(places[itself], places[neighbours]) <= AREA_KM
    return np.column_stack([itself, np.where(is_near, neighbours, itself)])


def _measured(origins: Origins, name: str, areas: np.ndarray) -> np.ndarray:
    """(times, stations)"""
    values = origins.panel.column(name)
    if variable_of(name) not in WEATHER:
        return values
    # A weather model forecasts an area, and so is more like the mean of some stations than like one of them.
    return mean_of_stations(values, areas)


def variable_of(name: str) -> str:
    """The column of the guidance that a component comes from."""
    return "wd" if name in ("wd:sin", "wd:cos") else name
