"""What is forecast from what. A task knows when its targets fall, what they turned out to be, and its baseline."""

from dataclasses import dataclass, replace
from datetime import timedelta

import numpy as np

from pmtools.features.derive import derive, missing_sources, series
from pmtools.features.names import Recipe, extend, parse
from pmtools.features.periods import CalendarDay, Period, TimeStep
from pmtools.standards.classing import class_edges
from pmtools.table.grid import Table
from pmtools.table.measurements.peaks import WHOLE_DAY
from pmtools.table.schema import POLLUTANTS
from pmtools.table.time.steps import DAY, format_steps


@dataclass(frozen=True)
class Task:
    target: str
    horizons: tuple[int, ...]
    # The table's time step.
    step: timedelta
    scale: str | None = None
    features: tuple[str, ...] = ()
    # Features that the user named are kept even where they look useless.
    features_named: bool = False
    # Only issue times in these months count; empty means all.
    months: tuple[int, ...] = ()
    # The flag `--daily`, which chooses the `period`.
    daily: bool = False
    # Inputs that are known ahead.
    future: tuple[str, ...] = ()
    # With `daily`, the forecast is of the day's highest mean over this many hours.
    mean_hours: int = WHOLE_DAY

    # What is forecast

    @property
    def pollutant(self) -> str:
        return parse(self.target).source

    @property
    def measured(self) -> str:
        """What forecasts are scored against: never a model's output."""
        return parse(self.target).without("fit").name

    @property
    def is_never_negative(self) -> bool:
        """Whether the target is an amount of a pollutant, and not a change in one or a wave."""
        return self.pollutant in POLLUTANTS and not parse(self.target).has("diff", "sin", "cos")

    @property
    def period(self) -> Period:
        """What each forecast is a mean of, and what horizons count."""
        return CalendarDay(self.step, self.mean_hours) if self.daily else TimeStep(self.step)

    @property
    def is_peak(self) -> bool:
        """Whether it is of a day's highest value, and not of a period's mean."""
        return self.mean_hours != WHOLE_DAY

    @property
    def day_hours(self) -> int | None:
        """The `mean_hours`, if it forecasts days."""
        return self.mean_hours if self.period.length >= DAY else None

    @property
    def edges(self) -> list[float]:
        """The concentrations at which the scale's classes change."""
        return class_edges(self.scale, self.pollutant, self.day_hours) if self.scale else []

    @property
    def label(self) -> str:
        """The forecast table's `target`, such as `pm25:daily:class_th-2023`."""
        name = self.period.column(self.measured)
        return extend(name, f"class_{self.scale}") if self.scale else name

    def target_column(self, horizon: int, classes: bool = False) -> str:
        """The derived column that holds, on each row, the answer at this horizon."""
        name = self.period.column(self.target)
        if classes:
            name = extend(name, f"class_{self.scale}")
        return extend(name, f"lead{format_steps(horizon, self.period.length)}")

    # When its targets fall

    def target_times(self, issued: np.ndarray, horizon: int | np.ndarray) -> np.ndarray:
        """When the periods begin that are forecast from these issue times."""
        starts: np.ndarray = self.period.start(issued) + horizon * np.timedelta64(self.period.length)
        return starts

    @property
    def steps_ahead(self) -> int:
        """How many of the table's steps after the issue row the furthest target can end."""
        return (self.horizons[-1] + 1) * self.period.steps - 1

    @property
    def is_ahead(self) -> np.ndarray:
        """For each horizon, whether it is a forecast. If not, it is an estimate of the issue row itself."""
        return self.period.is_ahead(np.array(self.horizons))

    def in_season(self, table: Table) -> np.ndarray:
        if not self.months:
            return np.ones(table.frame.height, bool)
        return table.frame["time"].dt.month().is_in(self.months).to_numpy()

    # What a model may read

    @property
    def reads_target(self) -> bool:
        """Whether a model may read the target. An estimate may not, since that is its answer."""
        return bool(self.is_ahead.all())

    @property
    def hidden(self) -> tuple[str, ...]:
        """The measurements that a model must not read at the station that it forecasts for."""
        return () if self.reads_target else (self.pollutant,)

    def reads_hidden(self, recipe: Recipe) -> bool:
        """Whether a column holds the present value of a hidden measurement, at any station."""
        return recipe.source in self.hidden and not recipe.total("lag")

    @property
    def excluded_stations(self) -> list[str]:
        """Stations where a neighbour feature would be the very value that is to be estimated."""
        recipes = [parse(name) for name in self.features]
        return [station for recipe in recipes if self.reads_hidden(recipe) for station in recipe.stations]

    def without_features(self) -> "Task":
        """The task of a model that reads only the target's own past."""
        return replace(self, features=(), features_named=False, future=())

    # Truth and baseline

    def answers(self, table: Table, horizon: int, classes: bool = False) -> np.ndarray:
        """For each row, the value to learn; NaN where there is none or the row is not to be used."""
        name = self.target_column(horizon, classes)
        values = np.where(self.in_season(table), series(table, name), np.nan)
        for station in self.excluded_stations:
            if station in table.spans:
                values[table.spans[station]] = np.nan
        return values

    def is_measured_in(self, table: Table) -> bool:
        return not missing_sources([self.measured], table.columns)

    def observed(self, table: Table, rows: np.ndarray) -> np.ndarray:
        """What was measured, by issue row and horizon; NaN where nothing was."""
        if not self.is_measured_in(table):
            return np.full((len(rows), len(self.horizons)), np.nan)
        starts = self.target_times(table.times[rows, None], np.array(self.horizons))
        observed = self.period.means(table, self.measured, rows, starts)
        # A target column that an earlier stage wrote also knows of rows that were left out since.
        of_measurements = replace(self, target=self.measured)
        for position, horizon in enumerate(self.horizons):
            name = of_measurements.target_column(horizon)
            if name in table.columns:
                observed[:, position] = series(table, name)[rows]
        return observed

    def baseline(self, table: Table, rows: np.ndarray, training_mean: np.ndarray) -> np.ndarray:
        """The forecast to beat, by issue row and horizon: the last complete period, which is persistence.

        An estimate cannot know that value, so it has to beat `training_mean`, which is given for each of `rows`.
        """
        if not self.is_measured_in(table):
            return np.broadcast_to(training_mean[:, None], (len(rows), len(self.horizons)))
        persistence = self.period.last_complete(table, self.measured)[rows]
        return np.where(self.is_ahead, persistence[:, None], training_mean[:, None])


def with_targets(table: Table, task: Task) -> Table:
    """Write the task into the table, in place of any other, so that the next stage needs no flags."""
    names = [task.target_column(horizon, classes=bool(task.scale)) for horizon in task.horizons]
    derivable = [name for name in names if not missing_sources([name], table.columns)]
    table = derive(table, derivable)
    other_targets = [name for name in table.columns if parse(name).has("lead") and name not in names]
    return table.drop(*other_targets)
