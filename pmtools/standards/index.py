"""One standard's table, and the way from a concentration to its index and back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from pmtools.errors import UsageError
from pmtools.standards.definitions import Above, Averaging, Health, Nowcast, Rounding, check_definition, read_definition
from pmtools.standards.scales import (
    CONCENTRATION_DECIMALS,
    FLOAT_NOISE,
    PollutantTable,
    band_tops,
    class_limits,
    classify,
    parse_scale,
    standards,
    table_edges,
)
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
    """An air-quality index. docs/aqi.md describes each field, as a key of the TOML table that it is read from."""

    name: str
    pollutants: dict[str, PollutantTable]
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
        """This standard as it rates whole calendar days."""
        return replace(self, averaging="day")

    def classes(self, concentration: pl.Expr, pollutant: str) -> pl.Expr:
        return classify(concentration, table_edges(self.pollutants[pollutant]))

    def index(self, concentration: pl.Expr, pollutant: str) -> pl.Expr:
        """Whole numbers, each within its class's own range; null where the standard gives none."""
        if not self.knots:
            return pl.lit(None, pl.Int64)
        concentration = _as_reported(concentration.clip(lower_bound=0), self.pollutants[pollutant])
        bands = self._bands(pollutant)
        position = _band_position(concentration, [band.high + FLOAT_NOISE for band in bands])
        low = _look_up([band.low for band in bands], position)
        index_low = _look_up([band.index_low for band in bands], position)
        slope = _look_up([band.index_per_concentration for band in bands], position)
        index = self._rounded(index_low + (concentration - low) * slope)
        # Just inside a band, rounding could give an index that belongs to the band below.
        lowest_indices = [self.lowest, *(knot + 1 for knot in self.knots[:-1])]
        index = index.clip(lower_bound=_look_up(lowest_indices, position))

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
        bands = self._bands(pollutant)
        position = _band_position(index, [band.index_high for band in bands])
        low = _look_up([band.low for band in bands], position)
        index_low = _look_up([band.index_low for band in bands], position)
        slope = _look_up([band.concentration_per_index for band in bands], position)
        concentration = low + (index - index_low) * slope
        return pl.when(index >= 0).then(concentration.round(2))

    def severity(self, concentration: pl.Expr, pollutant: str) -> pl.Expr:
        """A number to rank pollutants by: the class, plus up to a half for how far through it the concentration is."""
        limits = self.pollutants[pollutant]["limits"]
        classes = self.classes(concentration, pollutant)
        low = _look_up([0, *limits], classes - 1)
        high = _look_up([*limits, OPEN_CLASS_SPAN * limits[-1]], classes - 1)
        share_of_class = ((concentration - low) / (high - low)).clip(0, 1)
        return classes + share_of_class / 2

    def _bands(self, pollutant: str) -> list[Band]:
        table = self.pollutants[pollutant]
        # Some standards leave a step between bands: 0–9.0 gives 0–50, and 9.1–35.4 gives 51–100.
        step = table.get("step", table.get("truncate", 0))
        index_step = 1 if step else 0
        bands = []
        low: float = 0
        index_low = 0
        for high, index_high in zip(band_tops(table), self.knots, strict=True):
            bands.append(Band(low, high, index_low, index_high))
            low = high + step
            index_low = index_high + index_step
        return bands


def _as_reported(concentration: pl.Expr, table: PollutantTable) -> pl.Expr:
    """A mean, cut or rounded to the precision that the standard works in."""
    if "truncate" in table:
        return ((concentration + FLOAT_NOISE) / table["truncate"]).floor() * table["truncate"]
    if "round" in table:
        multiples = (concentration / table["round"]).round(CONCENTRATION_DECIMALS)
        return multiples.round(mode="half_to_even") * table["round"]
    return concentration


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
    if text.lower().endswith(".toml"):
        name = text
        definition = read_definition(text)
    else:
        name = parse_scale(text)
        if name in standards():
            definition = standards()[name]
        else:
            definition = {pollutant: {"limits": class_limits(name, pollutant)} for pollutant in PARTICLES}
    check_definition(name, definition)
    pollutants = {key: definition[key] for key in POLLUTANTS if key in definition}
    settings = {key: value for key, value in definition.items() if key not in POLLUTANTS}
    return Standard(name, pollutants, **settings)
