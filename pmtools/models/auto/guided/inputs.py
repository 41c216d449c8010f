"""The inputs of the correction. They are placed relative to the target's time, so that all horizons share one model."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pmtools.models.auto.guided.outlook import READ_AS_CHANGE, Outlook, variable_of
from pmtools.models.auto.layout import Layout, log_level
from pmtools.models.auto.past_only import PastOnly
from pmtools.models.panels.gaps import row_means
from pmtools.models.panels.inputs import OWN, Input
from pmtools.models.panels.origins import Origins
from pmtools.table.time.steps import DAY, HOUR

# Windows lie end to end, and reach back from the end of the target's period to each of these hours.
WINDOW_HOURS = (1, 3, 9, 18, 36)
# A variable's present state is its mean over so many hours, and over the last day.
PRESENT_HOURS = 3


class _Means:
    """Means of a (steps ahead, cells) array between two leads, by running totals."""

    def __init__(self, ahead: np.ndarray) -> None:
        is_known = ~np.isnan(ahead)
        self._sums = np.pad(np.where(is_known, ahead, 0).cumsum(axis=0), ((1, 0), (0, 0))).ravel()
        self._counts = np.pad(is_known.cumsum(axis=0, dtype=np.float32), ((1, 0), (0, 0))).ravel()
        self._cell_count = ahead.shape[1]

    def between(self, cells: np.ndarray, after: np.ndarray, until: np.ndarray) -> np.ndarray:
        """What lies before the issue time is left out, since the present readings show its effect already."""
        first = np.maximum(after, 0) * self._cell_count + cells
        last = np.maximum(until, 0) * self._cell_count + cells
        counts = self._counts[last] - self._counts[first]
        means: np.ndarray = (self._sums[last] - self._sums[first]) / np.where(counts > 0, counts, np.nan)
        return means


@dataclass(frozen=True)
class Pairs:
    """Forecasts, each by its position among the origins and among the task's horizons."""

    origin: np.ndarray
    horizon: np.ndarray

    def take(self, index: np.ndarray) -> "Pairs":
        return Pairs(self.origin[index], self.horizon[index])

    def of(self, by_origin_and_horizon: np.ndarray) -> np.ndarray:
        picked: np.ndarray = by_origin_and_horizon[self.origin, self.horizon]
        return picked


class Scene:
    """Origins with their past-only forecasts and their outlook."""

    def __init__(self, origins: Origins, past_only: PastOnly, outlook: Outlook, layout: Layout) -> None:
        self.origins = origins
        self.past_only = past_only
        self._layout = layout
        self._task = task = origins.task
        self._outlook = outlook
        self._means = {name: _Means(self._ahead(name)) for name in outlook}
        self._anomalies = {
            name: _Means(course.ahead - row_means(course.reference.T).ravel())
            for name, course in outlook.items()
            if name in READ_AS_CHANGE
        }
        present_steps = max(PRESENT_HOURS * HOUR // task.step, 1)
        self._present = {
            (name, label): row_means(self._last_day(name)[-steps:].T).ravel()
            for name in outlook
            if name not in READ_AS_CHANGE
            for label, steps in {"present": present_steps, "last day": max(DAY // task.step, 1)}.items()
        }

    def _ahead(self, name: str) -> np.ndarray:
        course = self._outlook[name]
        return course.change if name in READ_AS_CHANGE else course.ahead

    def _last_day(self, name: str) -> np.ndarray:
        course = self._outlook[name]
        if name == self._task.target:
            # How far the other model has been off at this station.
            errors: np.ndarray = course.last_day - course.measured
            return errors
        return course.last_day_or_measured

    def coverage(self, pairs: Pairs) -> dict[str, np.ndarray]:
        """For each variable and pair, whether the outlook says anything of the target's period."""
        last_lead = self._last_lead(pairs)
        first_lead = last_lead - self._task.period.steps
        return {
            variable_of(name): ~np.isnan(means.between(pairs.origin, first_lead, last_lead))
            for name, means in self._means.items()
        }

    def inputs(self, pairs: Pairs) -> Iterator[Input]:
        task = self._task
        past_only = self.past_only
        last_lead = self._last_lead(pairs)
        level = past_only.level[pairs.origin]
        forecast = log_level(self._layout.in_target_units(pairs.of(past_only.estimate.mean)))
        width = pairs.of(past_only.estimate.lower_width) + pairs.of(past_only.estimate.upper_width)
        yield Input("level", OWN, level)
        yield Input("last day's level", OWN, past_only.day_level[pairs.origin] - level)
        yield Input("past-only forecast", OWN, forecast)
        yield Input("past-only width", OWN, log_level(width / np.float32(self._layout.unit)) - forecast)
        yield Input("lead", OWN, np.log(np.maximum(last_lead, 1)))
        due = self.origins.times[pairs.origin] + last_lead * np.timedelta64(task.step)
        angle = 2 * np.pi * ((due - due.astype("datetime64[D]")) / np.timedelta64(DAY)).astype(np.float32)
        yield Input("time of day sin", OWN, np.sin(angle))
        yield Input("time of day cos", OWN, np.cos(angle))

        edges = self._window_edges()
        for name, means in self._means.items():
            group = f"guidance {variable_of(name)}"
            reference = forecast if name == task.target else 0
            for near, far in zip([0, *edges], edges, strict=False):
                mean = means.between(pairs.origin, last_lead - far, last_lead - near)
                yield Input(f"{name} back to {far}", group, mean - reference)
            mean = means.between(pairs.origin, np.zeros_like(last_lead), last_lead)
            yield Input(f"{name} since the issue", group, mean - reference)
        for name, means in self._anomalies.items():
            mean = means.between(pairs.origin, last_lead - task.period.steps, last_lead)
            yield Input(f"{name} above the last day", f"guidance {name}", mean)
        for (name, label), values in self._present.items():
            yield Input(f"{name} {label}", f"guidance {variable_of(name)}", values[pairs.origin])

    def _last_lead(self, pairs: Pairs) -> np.ndarray:
        """How many steps after the issue row each target's period ends."""
        period = self._task.period
        steps_left = period.steps_left(self.origins.times[pairs.origin])
        leads: np.ndarray = steps_left + np.array(self._task.horizons)[pairs.horizon] * period.steps
        return leads

    def _window_edges(self) -> list[int]:
        """In steps. The target's own period and the one before it always have theirs."""
        task = self._task
        edges = {max(hours * HOUR // task.step, 1) for hours in WINDOW_HOURS}
        return sorted(edges | {task.period.steps, 2 * task.period.steps})
