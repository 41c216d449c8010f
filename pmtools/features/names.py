"""The names of derived columns.

A name such as `pm25:mean24h:lag1h` is the column's whole recipe: a source column, then the steps to apply to it.
"""

import math
import re
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import lru_cache
from urllib.parse import quote, unquote

from pmtools.errors import UsageError
from pmtools.standards.scales import parse_scale
from pmtools.table.time.steps import DAY, DURATION, HOUR, parse_duration

# What a rolling window can give.
STATISTICS = ("mean", "min", "max", "std", "sum")
# The parts of `time`, and the value at which each comes round again.
CALENDAR_PERIODS = {"hour": 24, "weekday": 7, "month": 12, "dayofyear": 365.25}
# The fuzzy sets, and how many corners each has: two for each of its ramps.
CORNER_COUNTS = {"low": 2, "medium": 4, "high": 2}

_STEPS_WITHOUT_ARGUMENT = ("sin", "cos", "fit", *CALENDAR_PERIODS)
_STEP_WITH_DURATION = re.compile(rf"(?P<kind>lag|lead|diff|{'|'.join(STATISTICS)})(?P<duration>{DURATION})")
_DAILY_HIGHEST = re.compile(r"dailymax(?P<hours>[1-9]|1[0-9]|2[0-3])h")
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e-?\d+)?")
# ASCII that a shell, a CSV file or this grammar would act on, and any kind of space.
_UNSAFE_CHARACTER = re.compile(r"[^A-Za-z0-9._\-\x80-\U0010ffff]|\s")


@dataclass(frozen=True)
class Step:
    # As it stands in the name, such as 'lag3h'.
    text: str
    # Such as 'lag'.
    kind: str
    # Of a lag, a lead, a difference or a window. For `daily`, that of the mean whose highest it takes.
    duration: timedelta = timedelta(0)
    # Of a fuzzy set.
    corners: tuple[float, ...] = ()
    # The station of `at`, or the scale of `class`.
    argument: str = ""


@dataclass(frozen=True)
class Recipe:
    """A parsed name. An ordinary column has no steps."""

    source: str
    steps: tuple[Step, ...] = ()

    @property
    def name(self) -> str:
        if not self.steps:
            return self.source
        return ":".join([encode(self.source), *(step.text for step in self.steps)])

    @property
    def parent(self) -> "Recipe":
        """The column that the last step is applied to."""
        return replace(self, steps=self.steps[:-1])

    @property
    def root(self) -> str:
        """The column that this one is rebuilt from: its source, or the model output that it reads."""
        recipe = self
        while recipe.steps and recipe.steps[-1].kind != "fit":
            recipe = recipe.parent
        return recipe.name

    def has(self, *kinds: str) -> bool:
        """Whether any step is of one of these kinds."""
        return any(step.kind in kinds for step in self.steps)

    def without(self, *kinds: str) -> "Recipe":
        return replace(self, steps=tuple(step for step in self.steps if step.kind not in kinds))

    @property
    def is_target(self) -> bool:
        """Whether it reads the future."""
        return self.has("lead", "daily")

    @property
    def is_direction(self) -> bool:
        """Whether it holds a wind direction in degrees."""
        return self.source == "wd" and all(step.kind in ("lag", "at", "mean") for step in self.steps)

    @property
    def stations(self) -> list[str]:
        """The neighbours that it reads."""
        return [step.argument for step in self.steps if step.kind == "at"]

    def day_hours(self, step: timedelta) -> int | None:
        """If its values are of days, in a table with this step: the hours of the mean whose daily highest they are."""
        for each in self.steps:
            if each.kind == "daily":
                return each.duration // HOUR
        return DAY // HOUR if step >= DAY else None

    def total(self, kind: str) -> timedelta:
        """The summed durations of the steps of one kind."""
        return sum((step.duration for step in self.steps if step.kind == kind), timedelta(0))

    def lookback(self, step: timedelta) -> timedelta:
        """How long before a row the oldest value lies that it reads, in a table with this time step."""
        lookback = self.total("lag") + self.total("diff")
        for window in self.steps:
            if window.kind in STATISTICS:
                # A window includes the row itself.
                lookback += window.duration - step
        if self.has("daily"):
            lookback += DAY
        return lookback


@lru_cache(maxsize=65536)
def parse(name: str) -> Recipe:
    """The recipe that a name spells. A name that breaks the grammar is an ordinary column."""
    ordinary = Recipe(name)
    source, *texts = name.split(":")
    if not source or not texts:
        return ordinary
    steps = []
    for text in texts:
        step = _parse_step(text)
        if step is None:
            return ordinary
        steps.append(step)
    if not _uses_calendar_properly(source, steps):
        return ordinary
    recipe = Recipe(unquote(source), tuple(steps))
    # The source must be encoded just as `encode` does it, so that a recipe has only one name.
    return recipe if recipe.name == name else ordinary


def is_derived(name: str) -> bool:
    return bool(parse(name).steps)


def extend(name: str, *steps: str) -> str:
    """The name of a column with further steps applied to it."""
    if not steps:
        return name
    start = name if is_derived(name) else encode(name)
    return ":".join([start, *steps])


def encode(text: str) -> str:
    """A station id or column name, made safe to stand inside a derived name by percent-encoding."""
    return _UNSAFE_CHARACTER.sub(_percent_encoded, text)


def _percent_encoded(character: re.Match[str]) -> str:
    # `quote` leaves a tilde as it is, but a shell may expand it.
    return quote(character[0], safe="").replace("~", "%7E")


def _uses_calendar_properly(source: str, steps: list[Step]) -> bool:
    """`time` must be followed by a calendar step, and no such step may stand anywhere else."""
    positions = [position for position, step in enumerate(steps) if step.kind in CALENDAR_PERIODS]
    if source == "time":
        return positions == [0]
    return not positions


def _parse_step(text: str) -> Step | None:
    if text in _STEPS_WITHOUT_ARGUMENT:
        return Step(text, kind=text)

    if text == "daily":
        return Step(text, "daily", DAY)
    if highest := _DAILY_HIGHEST.fullmatch(text):
        return Step(text, "daily", int(highest["hours"]) * HOUR)

    timed = _STEP_WITH_DURATION.fullmatch(text)
    if timed:
        duration = parse_duration(timed["duration"])
        if not duration and timed["kind"] not in ("lag", "lead"):
            return None
        return Step(text, timed["kind"], duration)

    kind, _, argument = text.partition("_")
    if kind == "at" and argument:
        return Step(text, kind, argument=unquote(argument))
    if kind == "class":
        try:
            return Step(text, kind, argument=parse_scale(argument))
        except UsageError:
            return None
    if kind in CORNER_COUNTS:
        corners = _parse_corners(argument)
        if len(corners) == CORNER_COUNTS[kind]:
            return Step(text, kind, corners=corners)
    return None


def _parse_corners(text: str) -> tuple[float, ...]:
    """Read '750_1050'. It is empty unless all are finite numbers, in rising order."""
    parts = text.split("_")
    if not all(_NUMBER.fullmatch(part) for part in parts):
        return ()
    corners = [float(part) for part in parts]
    if corners != sorted(corners) or not all(math.isfinite(corner) for corner in corners):
        return ()
    return tuple(corners)
