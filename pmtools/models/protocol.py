"""What every model implements. To add one, subclass `Model` or `Tabular` and name it in the registry.

A subclass of `Model` works with these:

- The rows: a `Table` is sorted by station and time, with a row for every step. `table.spans` gives each station's rows.
- Inputs: `matrix(table, ["pm25", "pm25:lag1h"])`, from `features.derive`. Name lags this way, since shifting an array
  would cross from one station into the next.
- Gaps: `filled(values, table, fallback)`, and `missing(names, gaps)` for the `reason`, from `models.filling`.
- The answers to learn: `self.task.answers(training, horizon)`.
- What `predict` reads: `self.needs_columns(names)`.
- Guidance: set `takes_guidance`, read `self.guidance`, and name the variables in `Needs.guidance`.
- Refusing a task: override `accept`. A model that reads the target itself calls `refuse_estimates` there, since at
  horizon 0 the target is the answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, ClassVar, Generic, TypeVar, get_type_hints

import numpy as np

from pmtools.errors import UsageError
from pmtools.features.names import parse
from pmtools.features.task import Task
from pmtools.models.distribution import Distribution
from pmtools.models.filling import FILL_STEPS, Reasons, any_reason
from pmtools.table.grid import Table
from pmtools.table.guidance import Guidance

# All that a fit has learnt. It is a dataclass of numpy arrays, numbers, text, lists, dicts and other such
# dataclasses, because it is saved field by field: renaming a field changes the model file's format.
# A plain `float` field cannot hold NaN.
State = TypeVar("State")
# The model card's tables by title, and one row of such a table.
Row = dict[str, Any]
Details = dict[str, list[Row]]


class Output(Enum):
    CONCENTRATION = auto()
    # The probability of each class, and no concentration.
    CLASSES = auto()


class Pooling(Enum):
    """Whether stations share one fit, where the user does not say."""

    POOLED = auto()
    PER_STATION = auto()
    # The method follows a single series, so stations can never share a fit.
    ONE_SERIES = auto()


class Baseline(Enum):
    """What a model's forecasts are scored against."""

    # Persistence or, for an estimate, the training mean.
    SHORT_RANGE = auto()
    # The training mean and last year's value, since persistence is no rival months ahead.
    YEAR_AHEAD = auto()


@dataclass(frozen=True)
class Needs:
    """What a fitted model reads in order to forecast from one row."""

    # Plain or derived names.
    columns: tuple[str, ...]
    # Rows before the issue row; None for the whole record.
    steps_before: int | None
    # Rows after it, for inputs that are known ahead.
    steps_after: int = 0
    # A record with fewer rows than this, gaps or not, gives degraded forecasts.
    min_record: int = 1
    # Those of `columns` that it can forecast without, less well.
    optional_columns: tuple[str, ...] = ()
    # Otherwise it reads the forecast's own station, and those that `columns` name.
    every_station: bool = False
    # The variables of guidance that it reads, and can do without.
    guidance: tuple[str, ...] = ()
    # The mean wind speed that it was trained on as guidance, by which a change of unit shows.
    usual_wind: float | None = None

    @property
    def required_columns(self) -> list[str]:
        return [name for name in self.columns if name not in self.optional_columns]

    @property
    def named_stations(self) -> list[str]:
        """The stations that columns such as `pm25:at_Dongsi` read."""
        return sorted({station for name in self.columns for station in parse(name).stations})

    @classmethod
    def of_all(cls, needs: Sequence["Needs"]) -> "Needs":
        """What several fits need between them."""
        steps_before = [each.steps_before for each in needs if each.steps_before is not None]
        return cls(
            columns=tuple(dict.fromkeys(name for each in needs for name in each.columns)),
            steps_before=max(steps_before) if len(steps_before) == len(needs) else None,
            steps_after=max(each.steps_after for each in needs),
            min_record=max(each.min_record for each in needs),
            optional_columns=tuple(dict.fromkeys(name for each in needs for name in each.optional_columns)),
            every_station=any(each.every_station for each in needs),
            guidance=tuple(dict.fromkeys(name for each in needs for name in each.guidance)),
            usual_wind=max((each.usual_wind for each in needs if each.usual_wind), default=None),
        )


@dataclass(frozen=True)
class Prediction:
    # Why forecasts may be less good than usual. `filling.missing` gives this for inputs that were filled in.
    degraded: Reasons
    # (rows, horizons): the concentration. A classifier has none.
    value: np.ndarray | None = None
    # (rows, horizons, classes): a classifier's output.
    probabilities: np.ndarray | None = None
    distribution: Distribution | None = None

    def take(self, rows: np.ndarray) -> "Prediction":
        return Prediction(
            degraded={reason: applies[rows] for reason, applies in self.degraded.items()},
            value=None if self.value is None else self.value[rows],
            probabilities=None if self.probabilities is None else self.probabilities[rows],
            distribution=None if self.distribution is None else self.distribution.take(rows),
        )

    @property
    def is_degraded(self) -> np.ndarray:
        """(rows,): whether any reason applies."""
        return any_reason(self.degraded, len(self.point_forecast))

    @property
    def point_forecast(self) -> np.ndarray:
        """(rows, horizons): the concentration or, from a classifier, the number of the likeliest class."""
        if self.value is not None:
            return self.value
        assert self.probabilities is not None
        classes: np.ndarray = self.probabilities.argmax(axis=-1) + 1
        return classes


class Model(ABC, Generic[State]):
    """A method, set to a task. It holds nothing learnt: `fit` returns that, and `predict` takes it."""

    @dataclass(frozen=True)
    class Settings:
        """Fields made with `settings.setting`; `--set name=value` reaches each."""

    # A subclass declares `settings: Settings` after its own class of that name.
    settings: Any
    output: ClassVar[Output] = Output.CONCENTRATION
    pooling: ClassVar[Pooling] = Pooling.POOLED
    # The values of each setting that `--search` draws from.
    grid: ClassVar[dict[str, Sequence[Any]]] = {}
    # Whether `fit` and `predict` read `self.guidance`.
    takes_guidance: ClassVar[bool] = False

    def __init__(self, task: Task, settings: Any, seed: int = 0, guidance: Guidance | None = None) -> None:
        self.task = task
        self.settings = settings
        self.seed = seed
        self.guidance = guidance

    @classmethod
    def accept(cls, task: Task, name: str) -> Task:
        """The task as this model takes it on. Raises UsageError, calling the model `name`, if it cannot."""
        if task.daily or task.future:
            raise UsageError(f"{name} takes neither --daily nor --future; `auto` does")
        return task

    @abstractmethod
    def fit(self, training: Table) -> State:
        """Learn from every row given; test rows are already gone. Slow libraries are imported in here."""

    def fit_after(self, leader: State, training: Table) -> State:
        """As `fit`, given what was learnt for another target from the same rows. A model may save time by it."""
        return self.fit(training)

    @abstractmethod
    def needs(self, state: State) -> Needs:
        """What `predict` reads."""

    @abstractmethod
    def predict(self, state: State, table: Table, rows: np.ndarray) -> Prediction:
        """Forecast from these row numbers, reading no more than `needs` says."""

    def details(self, state: State) -> Details:
        """What the model card shows: validation scores, searches, rules."""
        return {}

    def learnt_beforehand(self, state: State, stations: Collection[str]) -> str | None:
        """If it holds pretrained weights that were learnt from these stations: up to which time, in ISO 8601."""
        return None

    @property
    def baseline(self) -> Baseline:
        return Baseline.SHORT_RANGE

    @classmethod
    def draw(cls, rng: np.random.Generator, settings: Any) -> dict[str, Any]:
        """Changes to `settings` for a search to try. Override this where one setting depends on another."""
        return {name: values[int(rng.integers(len(values)))] for name, values in cls.grid.items()}

    @classmethod
    def state_type(cls) -> Any:
        """The type that a saved state is read back as: the one that `fit` is annotated to return."""
        return get_type_hints(cls.fit)["return"]

    def needs_columns(self, columns: Iterable[str], window: int = 1) -> Needs:
        """The needs of a model that reads the last `window` rows of these columns, and fills their gaps."""
        names = tuple(columns)
        step = self.task.step
        lookback = max((parse(name).lookback(step) // step for name in names), default=0)
        record = lookback + window
        return Needs(names, steps_before=record - 1 + FILL_STEPS, min_record=record)


def refuse_estimates(task: Task, name: str) -> None:
    """For the `accept` of a model that continues the target's own series."""
    if not task.reads_target:
        raise UsageError(f"{name} forecasts from the target's past, so its horizons start at 1; for estimates, try rf")


def details_by_horizon(horizons: Sequence[int], details: Iterable[Details]) -> Details:
    """Join each horizon's tables, with the horizon as their first column."""
    return joined_details(({"horizon": horizon}, tables) for horizon, tables in zip(horizons, details, strict=True))


def joined_details(parts: Iterable[tuple[Row, Details]]) -> Details:
    """Join the tables that share a title. Each part has the columns that go in front of its rows, and its tables."""
    joined: Details = {}
    for label, tables in parts:
        for title, rows in tables.items():
            joined.setdefault(title, []).extend(label | row for row in rows)
    return joined
