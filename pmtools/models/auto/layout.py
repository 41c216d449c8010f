"""What `auto` learns about the stations before it learns to forecast: units, sensors, neighbours and landmarks."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from pmtools.features.derive import derive
from pmtools.features.names import parse
from pmtools.features.request import as_components
from pmtools.features.task import Task
from pmtools.models.panels.gaps import fill_nan, row_means
from pmtools.models.panels.panel import Panel, numeric_facts
from pmtools.models.panels.threads import side_by_side, threads_for
from pmtools.spatial.nearest import nearest
from pmtools.table.grid import Table
from pmtools.table.schema import POLLUTANTS
from pmtools.table.time.steps import DAY, HOUR

MAX_NEIGHBOURS = 11
MAX_LANDMARKS = 12
# Stations are compared by their changes over this long, on at most this many of the latest steps.
COMPARED_CHANGE = 6 * HOUR
COMPARED_STEPS = 9000
# A station is live if it reported within this long of the end of training.
LIVE_WITHIN = 30 * DAY
NEARLY_A_YEAR = 360 * DAY
# Added, as a share of the mean, before taking logarithms: near zero, sensor noise would dominate.
LOG_OFFSET = 0.15
# Measurements that start at zero and are skewed, so that they are read as logarithms.
AMOUNTS = (*POLLUTANTS, "ws", "rain")


@dataclass(frozen=True)
class Covariate:
    """A column that is read beside the target."""

    # Of its absolute values.
    mean: float
    # (stations,): whether it had a value on most of the station's rows.
    has_sensor: np.ndarray


@dataclass(frozen=True)
class Layout:
    # Those of training. Everywhere else, a station is its number in this list.
    stations: list[str]
    # (stations, 2): latitude and longitude; NaN where unknown.
    places: np.ndarray
    # The target is measured from `floor`, in units of its mean.
    floor: float
    unit: float
    # (stations,): the target's mean log level.
    mean_levels: np.ndarray
    # (stations, neighbours): the stations that move most like each one, best first.
    neighbours: np.ndarray
    # (landmarks,): stations spread over the area, which every forecast reads. A front reaches one of them first.
    landmarks: np.ndarray
    # (stations,): whether it still reported at the end of training.
    is_live: np.ndarray
    covariates: dict[str, Covariate]
    # A shorter record cannot tell the season from the weather.
    covers_year: bool

    def in_target_units(self, values: np.ndarray) -> np.ndarray:
        scaled: np.ndarray = (values - np.float32(self.floor)) / np.float32(self.unit)
        return scaled

    def places_in(self, panel: Panel) -> np.ndarray:
        """(stations, 2): for a panel whose first stations are these. A place that the table lacks is the learnt one."""
        learnt = np.concatenate([self.places, panel.places[len(self.stations) :]])
        return fill_nan(panel.places, learnt)

    def neighbours_in(self, panel: Panel) -> np.ndarray:
        """(stations, neighbours): for such a panel."""
        return np.vstack([self.neighbours, *map(self.neighbours_of_new, panel.places[len(self.stations) :])])

    def neighbours_of_new(self, place: np.ndarray) -> np.ndarray:
        """For a station that was not in training: the nearest live stations, and then the landmarks."""
        usable = np.flatnonzero(self.is_live & np.isfinite(self.places + place).all(axis=1))
        nearest_first = usable[nearest(place[None], self.places[usable], self.neighbours.shape[1]).station[0]]
        # Station 0 is the last resort, since a single station has no landmarks. Too few are repeated.
        candidates = np.concatenate([nearest_first, self.landmarks, [0]])
        return np.resize(candidates, self.neighbours.shape[1])


def learn_layout(training: Table, task: Task) -> Layout:
    stations = list(training.spans)
    first = training.times.min()
    last = training.times.max()
    target_only = derive(training, [task.target]).only(task.target, "utc_offset")
    target = Panel.between(target_only, stations, first, last).column(task.target)

    floor = 0.0 if parse(task.target).source in AMOUNTS else float(np.nanmin(target))
    unit = float(np.nanmean(np.abs(target - floor), dtype=np.float64)) or 1.0
    levels = log_level((target - floor) / unit)
    mean_levels = fill_nan(row_means(levels.T).ravel(), np.nanmean(levels))

    slots_with_readings = np.flatnonzero(np.isfinite(levels).any(axis=1))
    recent_slots = slots_with_readings[-max(LIVE_WITHIN // task.step, 1) :]
    is_live = np.isfinite(levels[recent_slots]).any(axis=0)
    correlations = _change_correlations(levels - mean_levels, max(COMPARED_CHANGE // task.step, 1))
    return Layout(
        stations=stations,
        places=numeric_facts(training, stations, ["lat", "lon"]),
        floor=floor,
        unit=unit,
        mean_levels=mean_levels,
        neighbours=_choose_neighbours(correlations, is_live),
        landmarks=_choose_landmarks(correlations, is_live),
        is_live=is_live,
        covariates=_usable_covariates(training, task),
        covers_year=bool(last - first >= np.timedelta64(NEARLY_A_YEAR)),
    )


def log_level(values: np.ndarray) -> np.ndarray:
    """The logarithm of values that are in units of their training mean."""
    levels: np.ndarray = np.log(np.maximum(values, 0) + np.float32(LOG_OFFSET))
    return levels


def _change_correlations(anomalies: np.ndarray, lag: int) -> np.ndarray:
    """(stations, stations). A gap counts as no change, which favours stations with complete records."""
    changes = fill_nan(anomalies[lag:] - anomalies[:-lag], 0)[-COMPARED_STEPS:]
    changes /= np.maximum(np.linalg.norm(changes, axis=0), 1e-9)
    correlations: np.ndarray = changes.T @ changes
    return correlations


def _choose_neighbours(correlations: np.ndarray, is_live: np.ndarray) -> np.ndarray:
    # Both lie below any correlation. A station with no live neighbour at all thus stands in as its own.
    score_of_itself = -2
    score_if_closed = -3
    scores = np.where(is_live, correlations, score_if_closed)
    np.fill_diagonal(scores, score_of_itself)
    count = max(1, min(MAX_NEIGHBOURS, is_live.sum() - 1))
    return np.argsort(-scores, axis=1, kind="stable")[:, :count]


def _choose_landmarks(correlations: np.ndarray, is_live: np.ndarray) -> np.ndarray:
    """Each in turn is the live station that most raises the others' best correlation with a landmark."""
    if len(is_live) == 1:
        return np.array([], int)
    chosen: list[int] = []
    is_candidate = is_live.copy()
    best_so_far = np.zeros(len(is_live))
    for _ in range(min(MAX_LANDMARKS, is_live.sum())):
        gains = np.maximum(correlations - best_so_far, 0).sum(axis=1)
        landmark = int(np.where(is_candidate, gains, -1).argmax())
        chosen.append(landmark)
        is_candidate[landmark] = False
        best_so_far = np.maximum(best_so_far, correlations[landmark])
    return np.array(chosen, int)


def _usable_covariates(training: Table, task: Task) -> dict[str, Covariate]:
    """The task's features and inputs known ahead, less those that are empty or constant."""
    names = [name for name in dict.fromkeys((*task.features, *as_components(task.future))) if name != task.target]
    with threads_for(training.frame.height):
        found = dict(zip(names, side_by_side(partial(_covariate, training), names), strict=True))
    return {name: covariate for name, covariate in found.items() if covariate}


def _covariate(training: Table, name: str) -> Covariate | None:
    column = derive(training, [name]).frame[name]
    # A station at a time, since a copy of a whole column of a large table is slow to make.
    sums, counts, extremes, has_sensor = [], [], [], []
    for span in training.spans.values():
        values = column[span].cast(pl.Float64).to_numpy()
        known = values[~np.isnan(values)]
        has_sensor.append(len(known) > len(values) / 2)
        if len(known):
            sums.append(np.abs(known).sum())
            counts.append(len(known))
            extremes += [known.min(), known.max()]
    if len(set(extremes)) < 2:
        return None
    return Covariate(float(sum(sums) / sum(counts)), np.array(has_sensor))
