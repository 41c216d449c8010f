"""The arrays that inputs are made from, and how to read them at the cells that forecasts are issued from.

The target appears in three forms. `target` is in the layout's units, with gaps. A level is its logarithm. An anomaly
is a level less the station's mean level, so that stations can be compared.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from pmtools.features.task import Task
from pmtools.models.auto.inputs.clock import MEMORY_STEPS, Clock, history_steps
from pmtools.models.auto.layout import AMOUNTS, LOG_OFFSET, Layout, log_level
from pmtools.models.panels.gaps import fill_nan, last_reading, mean_of_stations, row_means
from pmtools.models.panels.origins import KnownPart, Origins
from pmtools.models.panels.panel import MAX_CELLS, MAX_ROWS, Batch, Panel, batches
from pmtools.models.pretrained.inputs.covariates import WIND_COMPONENTS
from pmtools.models.pretrained.running import Run, readable_covariates, run_pretrained
from pmtools.models.pretrained.weights import Weights
from pmtools.table.grid import Table

# A silent station's last difference from its neighbours is kept this long, and shrinks by this factor at each step.
FILL_STEPS = MEMORY_STEPS // 2
FADING = 0.9
# Most steps are dry, so rain is measured in units of this many times its mean.
RAIN_UNIT = 7
DEWPOINT_DEPRESSION = "dewp:dryness"


class View(Origins):
    """Origins, as `auto` sees them. Arrays are (times, stations), or else have one value for each cell."""

    def __init__(
        self,
        panel: Panel,
        cells: np.ndarray,
        layout: Layout,
        task: Task,
        target: np.ndarray,
        pretrained: Weights | None = None,
    ) -> None:
        """`target` is in the layout's units, with NaN wherever the model may not see it."""
        self.pretrained_run = None
        if pretrained is not None:
            self.pretrained_run = _run_pretrained(pretrained, Origins(panel, cells, task), layout, target)
        # For speed, the weeks that only the pretrained model reads are left out from here on.
        first_slot = max(int(cells.min()) // panel.width - history_steps(task), 0)
        super().__init__(panel.from_slot(first_slot), cells - first_slot * panel.width, task)
        self.layout = layout
        self.target = target[first_slot:]
        self.clock = Clock(task.step)
        # The layout's covariates as they were measured.
        self.readings = self.panel.columns(layout.covariates)

        # For each of the panel's stations: the layout's, and then any that were not in training.
        self.known_count = len(layout.stations)
        new_places = panel.places[self.known_count :]
        self.places = np.concatenate([layout.places, new_places])
        self.neighbours = layout.neighbours_in(panel)
        new_levels = np.full(len(new_places), layout.mean_levels.mean(), np.float32)
        self.mean_levels = np.concatenate([layout.mean_levels, new_levels])

    # Reading at the cells

    def at_neighbours(self, values: np.ndarray, lag: int = 0) -> np.ndarray:
        """(neighbours, cells)"""
        picked: np.ndarray = values.ravel()[self._neighbour_cells - lag * self.panel.width]
        return picked

    @cached_property
    def _neighbour_cells(self) -> np.ndarray:
        cells: np.ndarray = self.slot * self.panel.width + self.neighbours[self.station].T
        return cells

    # The stations

    @property
    def known_station(self) -> np.ndarray:
        """Each cell's station, with all new stations sharing the number after the last known one."""
        numbers: np.ndarray = np.minimum(self.station, self.known_count)
        return numbers

    @property
    def reads_other_stations(self) -> bool:
        """Whether the target at other stations is an input."""
        return self.known_count > 1 and self.task.reads_target

    # The target

    @cached_property
    def anomalies(self) -> np.ndarray:
        """Without gaps: a silent station follows its neighbours, or else all stations, or else is at its mean."""
        measured = log_level(self.target) - self.mean_levels
        # New stations count only when no known one reports, so that adding one changes no other forecast.
        overall = fill_nan(row_means(measured[:, : self.known_count]), row_means(measured))
        overall = fill_nan(last_reading(overall, FILL_STEPS).value, 0)
        nearby = fill_nan(mean_of_stations(measured, self.neighbours), overall)
        difference = last_reading(measured - nearby, FILL_STEPS)
        faded_difference = fill_nan(difference.value, 0) * np.float32(FADING) ** difference.age.astype(np.float32)
        return fill_nan(measured, nearby + faded_difference)

    @cached_property
    def anomaly(self) -> np.ndarray:
        return self.at(self.anomalies)

    @cached_property
    def level(self) -> np.ndarray:
        level: np.ndarray = self.anomaly + self.mean_levels[self.station]
        return level

    @cached_property
    def sqrt_level(self) -> np.ndarray:
        """The square root of the value whose logarithm is `level`."""
        root: np.ndarray = np.exp(self.level / 2)
        return root

    @cached_property
    def now(self) -> np.ndarray:
        """The target's present value, or its estimate."""
        return fill_nan(self.at(self.target), np.exp(self.level) - np.float32(LOG_OFFSET))

    @cached_property
    def known(self) -> KnownPart:
        return self.known_part(self.target)

    @cached_property
    def last_peak(self) -> np.ndarray:
        """The task's peak over the last day, or else the present value."""
        return fill_nan(self.recent_peak(self.target), self.now)

    # The covariates

    @cached_property
    def covariates(self) -> dict[str, np.ndarray]:
        """The readings as the inputs read them: amounts as levels, the wind as a vector, and the dryness of the air."""
        readings = self.readings
        covariates = dict(readings)
        for name in readings.keys() & AMOUNTS:
            unit = self.layout.covariates[name].mean
            if name == "rain":
                unit *= RAIN_UNIT
            covariates[name] = log_level(readings[name] / np.float32(unit))
        if {"ws", *WIND_COMPONENTS} <= readings.keys():
            sqrt_speed = np.exp(covariates["ws"] / 2)
            for name in WIND_COMPONENTS:
                covariates[name] = readings[name] * sqrt_speed
        if {"temp", "dewp"} <= readings.keys():
            covariates[DEWPOINT_DEPRESSION] = readings["temp"] - readings["dewp"]
        return covariates


def _run_pretrained(weights: Weights, origins: Origins, layout: Layout, target: np.ndarray) -> Run:
    covariates = origins.panel.columns(readable_covariates(list(layout.covariates), origins.task))
    concentrations = target * np.float32(layout.unit) + np.float32(layout.floor)
    return run_pretrained(weights, origins, concentrations, covariates, len(layout.stations))


def batches_of(
    table: Table,
    rows: np.ndarray,
    layout: Layout,
    task: Task,
    pretrained: Weights | None,
    extra_steps: int = 0,
    max_cells: int = MAX_CELLS,
    max_rows: int = MAX_ROWS,
) -> Iterator[Batch]:
    """Batches whose panels reach as far ahead as the answers do, and `extra_steps` further back than the inputs."""
    # The daily profile is indexed up to a day ahead, though its values come from earlier days.
    steps_after = max(task.steps_ahead, Clock(task.step).steps_per_day)
    steps_before = steps_read(task, pretrained) + extra_steps
    return batches(table, rows, layout.stations, steps_before, steps_after, max_cells, max_rows)


def steps_read(task: Task, pretrained: Weights | None) -> int:
    """How many steps before the issue time the inputs read, with those of the pretrained model."""
    return max(history_steps(task), pretrained.pace.history if pretrained else 0)


def visible_target(target: np.ndarray, task: Task) -> np.ndarray:
    """An estimate sees nothing of its target, at any station."""
    return target if task.reads_target else np.full_like(target, np.nan)
