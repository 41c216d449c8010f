"""One standard's table, and the way from a concentration to its index and back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import takewhile

import polars as pl

from pmtools.errors import UsageError
from pmtools.standards.breakpoints import Breakpoints
from pmtools.standards.definitions import (
    Above,
    Averaging,
    Health,
    Nowcast,
    Rounding,
    check_definition,
    entries_of,
    read_definition,
)
from pmtools.standards.scales import FLOAT_NOISE, classify, parse_scale, plain_limits, standards
from pmtools.table.files.toml import is_toml_name
from pmtools.table.measurements.peaks import WHOLE_DAY, daily_step
from pmtools.table.schema import PARTICLES, POLLUTANTS

# The last class has no top. To rank concentrations within it, it is given one this many times its bottom.
OPEN_CLASS_SPAN = 1000


@dataclass(frozen=True)
class Band:
    """A range of concentrations over which the index rises in a straight line."""

    low: float
    high: float
    index_low: int
    index_high: int

    @property
    def index_per_concentration(self) -> float:
        return (self.index_high - self.index_low) / (self.high - self.low)

    @property
    def concentration_per_index(self) -> float:
        return (self.high - self.low) / (self.index_high - self.index_low)


@dataclass(frozen=True)
class Standard:
    """An air-quality index. Each field is a key in TOML: see docs/aqi.md and standards.toml."""

    name: str
    # For hours and for days. A pollutant's first is its main one.
    tables: Sequence[Breakpoints]
    title: str = ""
    source: str = ""
    status: str = ""
    averaging: Averaging = "running"
    # Whose formula the averaging 'nowcast' is.
    nowcast: Nowcast = "us"
    # Whether a standard that rates single hours has an index for days too.
    also_days: bool = False
    # How many of 24 hours a mean needs.
    valid_hours: int = 18
    # The index at each of a pollutant's `band_tops`. Without them there are only classes.
    knots: Sequence[int] = ()
    rounding: Rounding = "nearest"
    # The index of clean air.
    lowest: int = 0
    # What the index is past the last knot.
    above: Above = "none"
    labels: Sequence[str] = ()
    colours: Sequence[str] = ()
    # Which advice the bulletin gives in each class.
    health: Sequence[Health] = ()

    def for_days(self) -> "Standard":
        """This standard as it rates whole calendar days. One of single hours rates a day on its worst."""
        tables = self.tables
        if self.averaging == "hour" and not self.also_days:
            tables = [replace(table, hours=table.hours or 1) for table in tables]
        return replace(self, averaging="day", tables=tables)

    @cached_property
    def columns(self) -> dict[str, Breakpoints]:
        """The tables in force, by the column of means that each rates.

        A pollutant's main table rates the column of its name. Its others rate one named by a recipe: `o3:dailymax1h`.
        """
        is_daily = self.averaging == "day"
        columns: dict[str, Breakpoints] = {}
        for table in self.tables:
            if table.only == ("hours" if is_daily else "days"):
                continue
            name = table.pollutant
            if name in columns:
                name += ":" + (daily_step(table.hours or WHOLE_DAY) if is_daily else f"mean{table.hours}h")
            columns[name] = table
        return columns

    @property
    def pollutants(self) -> dict[str, Breakpoints]:
        """Each pollutant's main table."""
        return {name: table for name, table in self.columns.items() if name == table.pollutant}

    def columns_of(self, pollutant: str) -> list[str]:
        return [name for name, table in self.columns.items() if table.pollutant == pollutant]

    @property
    def classes_over_limit(self) -> range:
        """The numbers of the classes that are warned of: from the first in which anyone's health is at risk."""
        within = list(takewhile(lambda health: health in ("good", "moderate"), self.health))
        return range(len(within) + 1, len(self.health) + 1)

    def day_hours(self, column: str) -> int:
        """Of a standard `for_days`: it rates the day's highest mean over this many hours. 24 is the day's mean."""
        return self.columns[column].hours or WHOLE_DAY

    def limits(self, pollutant: str) -> list[float]:
        """The top of each class in µg/m³, as published. US ozone and others have fewer than the standard's classes."""
        return self.columns[pollutant].class_tops

    def edges(self, pollutant: str) -> list[float]:
        """The value in µg/m³ to exceed to enter each class after the first. There is one for each of `limits`."""
        return self.columns[pollutant].edges

    def classes(self, concentration: pl.Expr, column: str) -> pl.Expr:
        return self.columns[column].classes(concentration)

    def index(self, concentration: pl.Expr, column: str) -> pl.Expr:
        """Whole numbers, each within its class's own range; null where the standard gives none."""
        if not self.knots:
            return pl.lit(None, pl.Int64)
        table = self.columns[column]
        concentration = table.as_reported(concentration)
        bands = self._bands(table)
        position = _band_position(concentration, [band.high + FLOAT_NOISE for band in bands])
        low = _look_up([band.low for band in bands], position)
        index_low = _look_up([band.index_low for band in bands], position)
        slope = _look_up([band.index_per_concentration for band in bands], position)
        index = self._rounded(index_low + (concentration - low) * slope)
        # Just inside a band, rounding could give an index that belongs to the band below.
        lowest_indices = [self.lowest, *(knot + 1 for knot in self.knots[:-1])]
        index = index.clip(lower_bound=_look_up(lowest_indices[table.first_class - 1 :], position))

        is_past_last_knot = concentration > bands[-1].high + FLOAT_NOISE
        index = pl.when(is_past_last_knot).then(self._past_last_knot(index)).otherwise(index)
        return index.cast(pl.Int64, strict=False)

    def _rounded(self, index: pl.Expr) -> pl.Expr:
        if self.rounding == "up":
            return (index - FLOAT_NOISE).ceil()
        return (index + 0.5 + FLOAT_NOISE).floor()

    def _past_last_knot(self, extrapolated: pl.Expr) -> pl.Expr:
        if self.above == "slope":
            return extrapolated
        if self.above == "cap":
            return pl.lit(self.knots[-1])
        if self.above == "next":
            return pl.lit(self.knots[-1] + 1)
        return pl.lit(None)

    def concentration(self, index: pl.Expr, pollutant: str) -> pl.Expr:
        """The concentration that gives this index: approximate, since indices are rounded. Null below 0."""
        if not self.knots or pollutant not in self.pollutants:
            raise UsageError(f"{self.name} has no index for {pollutant}, so it cannot be turned into µg/m³")
        bands = self._bands(self.columns[pollutant])
        position = _band_position(index, [band.index_high for band in bands])
        low = _look_up([band.low for band in bands], position)
        index_low = _look_up([band.index_low for band in bands], position)
        slope = _look_up([band.concentration_per_index for band in bands], position)
        concentration = low + (index - index_low) * slope
        return pl.when(index >= 0).then(concentration.round(2))

    def severity(self, concentration: pl.Expr, column: str) -> pl.Expr:
        """A number to rank pollutants by: the class, plus up to a half for how far through it the concentration is."""
        table = self.columns[column]
        classes = table.classes(concentration)
        low = _look_up([table.start, *table.limits], classes - table.first_class)
        high = _look_up([*table.limits, OPEN_CLASS_SPAN * table.limits[-1]], classes - table.first_class)
        share_of_class = ((concentration - low) / (high - low)).clip(0, 1)
        return classes + share_of_class / 2

    def _bands(self, table: Breakpoints) -> list[Band]:
        # Some standards leave a step between bands: 0–9.0 gives 0–50, and 9.1–35.4 gives 51–100.
        index_step = 1 if table.step else 0
        classes_below = table.first_class - 1
        low = table.start + table.step if classes_below else 0
        index_low = self.knots[classes_below - 1] + index_step if classes_below else 0
        bands = []
        # A capped table ends before the knots do.
        for high, index_high in zip(table.band_tops, self.knots[classes_below:], strict=False):
            bands.append(Band(low, high, index_low, index_high))
            low = high + table.step
            index_low = index_high + index_step
        return bands


def _band_position(value: pl.Expr, tops: Sequence[float]) -> pl.Expr:
    """Which band each value is in, counted from 0. A value above the last top is in the last band."""
    if len(tops) == 1:
        return pl.lit(0)
    return classify(value, tops[:-1]) - 1


def _look_up(values: Sequence[float], position: pl.Expr) -> pl.Expr:
    """`values[position]` for each row."""
    return pl.lit(pl.Series(values, dtype=pl.Float64)).gather(position)


def load_standard(text: str) -> Standard:
    """A standard by name, from a user's TOML file, or from limits such as 37,50."""
    if is_toml_name(text):
        name = text
        definition = read_definition(text)
    else:
        name = parse_scale(text)
        if name in standards():
            definition = standards()[name]
        else:
            definition = {pollutant: {"limits": plain_limits(name)} for pollutant in PARTICLES}
    check_definition(name, definition)
    tables = [Breakpoints.read(key, entry) for key in POLLUTANTS for entry in entries_of(definition, key)]
    settings = {key: value for key, value in definition.items() if key not in POLLUTANTS}
    return Standard(name, tables, **settings)
