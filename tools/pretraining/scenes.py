"""A scene is what some user might have: a few stations of one network, for some weeks, with some of their sensors."""

from dataclasses import dataclass

import numpy as np

from pmtools.models.panels.inputs import InputColumns, input_matrix
from pmtools.models.panels.origins import period_means
from pmtools.models.panels.training.training_set import with_outages
from pmtools.models.pretrained.inputs.catalogue import make_inputs
from pmtools.models.pretrained.inputs.record import NOISE_FLOOR, Record, RecordView
from pmtools.models.pretrained.pace import HOURLY, Pace
from pmtools.models.pretrained.running import TARGETS
from pmtools.table.time.steps import HOUR
from tools.pretraining.augmenting import augmented
from tools.pretraining.sources import Source

# A scene's length in contexts, drawn evenly. The short one is a record that has only just begun.
LENGTHS = (0.7, 4, 4, 8)
LONE_STATION = 0.25
FEW_STATIONS = 0.2
# How often a scene has PM10 as its target, no covariate, only some of them, and no coordinates.
PM10 = 0.25
NO_COVARIATES = 0.25
SOME_COVARIATES = 0.25
NO_PLACES = 0.2
# For outages of each length in steps, the share of the readings that they hide.
OUTAGES = {1: 0.005, 3: 0.005, 30: 0.01}
# A station is in a scene only if it has this share of its readings.
MIN_READINGS = 0.3
# From one scene.
MAX_EXAMPLES = 3000


@dataclass(frozen=True)
class Scene:
    """Its examples, each a row of these arrays."""

    inputs: InputColumns
    # Not standardised, and in half precision to save memory.
    x: np.ndarray
    sqrt_level: np.ndarray
    # (examples, outputs): from the newest reading, in units of the view's scale.
    changes: np.ndarray
    # That scale, beside its mean in this scene.
    relative_scale: np.ndarray


def draw_scene(source: Source, pace: Pace, rng: np.random.Generator) -> Scene | None:
    """None if the draw has nothing to learn from."""
    hours_per_step = pace.step // HOUR
    steps = min(int(rng.choice(LENGTHS) * pace.context), source.panel.length // hours_per_step)
    start = int(rng.integers(source.panel.length - steps * hours_per_step + 1))
    hours = slice(start, start + steps * hours_per_step)
    targets = [name for name in TARGETS if name in source.readings]
    target_name = targets[-1] if rng.random() < PM10 else targets[0]
    stations = _draw_stations(source.readings[target_name][hours], rng)
    if not len(stations):
        return None

    def on_grid(hourly: np.ndarray) -> np.ndarray:
        return _padded(_step_means(hourly, hours_per_step), pace)

    whole_record = source.readings[target_name]
    truth = on_grid(augmented(whole_record[hours, stations], whole_record[:, stations], rng))
    covariate_names = _draw_covariates([name for name in source.readings if name != target_name], rng)
    places = source.panel.places[stations]
    # Some networks stamp the end of the hour, or keep summer time.
    clock_error = int(rng.choice([-1, 0, 0, 1]))
    record = Record(
        pace=pace,
        target=with_outages(truth, OUTAGES, rng),
        covariates={name: on_grid(source.readings[name][hours, stations]) for name in covariate_names},
        first_step=(source.panel.first_step + start + clock_error) // hours_per_step - pace.history,
        steps_behind=source.panel.steps_behind[stations] // hours_per_step,
        places=np.full_like(places, np.nan) if rng.random() < NO_PLACES else places,
        source_count=len(stations),
    )
    cells = _draw_cells(truth, pace, steps, rng)
    return _scene(RecordView(record, cells), truth) if len(cells) else None


def _draw_stations(target: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    reporting = np.flatnonzero(np.isfinite(target).mean(axis=0) > MIN_READINGS)
    draw = rng.random()
    if draw < LONE_STATION:
        count = 1
    elif draw < LONE_STATION + FEW_STATIONS:
        count = int(rng.integers(2, 10))
    else:
        count = int(rng.integers(len(reporting) // 2, len(reporting) + 1)) + 1
    return np.sort(rng.permutation(reporting)[:count])


def _draw_covariates(names: list[str], rng: np.random.Generator) -> list[str]:
    draw = rng.random()
    if draw < NO_COVARIATES:
        return []
    if draw < NO_COVARIATES + SOME_COVARIATES:
        return [name for name in names if rng.random() < 0.5]
    return names


def _draw_cells(truth: np.ndarray, pace: Pace, steps: int, rng: np.random.Generator) -> np.ndarray:
    """A long scene's first weeks are left out, or most examples would come from a short record."""
    is_young = steps < pace.context
    has_reading = np.isfinite(truth)
    has_reading[: pace.history + (0 if is_young else min(pace.context, steps) // 3)] = False
    cells = np.flatnonzero(has_reading)
    count = min(MAX_EXAMPLES // 3 if is_young else MAX_EXAMPLES, len(cells) // 2)
    return np.sort(rng.choice(cells, count, replace=False))


def _step_means(hourly: np.ndarray, hours: int) -> np.ndarray:
    """A scene starts at any hour, so each draw cuts the same weeks into other days."""
    width = hourly.shape[1]
    last_rows = np.arange(hours, len(hourly) + 1, hours)
    after_empty_row = np.vstack([np.full((1, width), np.nan, np.float32), hourly])
    return period_means(after_empty_row, last_rows[:, None] * width + np.arange(width), hours)


def _padded(values: np.ndarray, pace: Pace) -> np.ndarray:
    """With empty rows for all that inputs and answers reach."""
    steps_after = max(pace.leads[-1], pace.daily_means * HOURLY.steps_per_day)
    return np.pad(values, ((pace.history, steps_after), (0, 0)), constant_values=np.nan)


def _scene(view: RecordView, truth: np.ndarray) -> Scene:
    pace = view.pace
    answers = [view.at(truth, lag=-lead) for lead in pace.leads]
    steps_left = pace.steps_per_day - 1 - view.step_of_day
    for day in range(pace.daily_means):
        last_cells = view.cells_after(steps_left + day * pace.steps_per_day)
        answers.append(period_means(truth, last_cells, pace.steps_per_day if day else steps_left))
    changes = (np.column_stack(answers) + NOISE_FLOOR - view.now[:, None]) / view.scale[:, None]

    inputs = list(make_inputs(view))
    columns = InputColumns.of(inputs)
    x = input_matrix(inputs, columns.names).astype(np.float16)
    return Scene(columns, x, view.sqrt_level, changes, view.scale / view.scale.mean())
