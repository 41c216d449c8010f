"""A scale's classes as a figure shows them: bands of concentration, each with a name and a colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

import polars as pl

from pmtools.errors import UsageError, listing
from pmtools.features.names import parse
from pmtools.report.labels import horizon_unit, target_of, target_recipes
from pmtools.standards.averaging import is_single_hour
from pmtools.standards.classing import breakpoints_for, has_classes
from pmtools.standards.index import load_standard
from pmtools.standards.scales import spell_number, standards
from pmtools.table.files.toml import is_toml_name
from pmtools.table.time.steps import DAY, HOUR

# What --scale takes to leave the classes out.
NO_SCALE = "none"
# A scale with no colours of its own runs between these, as red, green and blue.
_YELLOW = (255, 237, 160)
_DARK_RED = (128, 0, 38)


@dataclass(frozen=True)
class Band:
    # From 1, for the cleanest air.
    number: int
    label: str
    # Its range of concentrations, such as '9–35.4'.
    span: str
    colour: str


@dataclass(frozen=True)
class Bands:
    scale: str
    title: str
    # The concentrations between one class and the next.
    edges: Sequence[float]
    # The same as the scale states them, before its rounding.
    limits: Sequence[float]
    classes: Sequence[Band]
    # Otherwise the standard is defined on means over many hours.
    rates_single_hours: bool
    # Otherwise the labels only repeat the numbers.
    has_names: bool = True

    @classmethod
    def of(cls, scale: str, column: str, step: timedelta = HOUR) -> "Bands":
        """The classes of a standard, a TOML file or limits such as '37,50', for this column at this time step."""
        standard = load_standard(scale)
        is_plain_limits = standard.name not in standards() and not is_toml_name(scale)
        # Plain limits are the same whatever they are applied to, so any pollutant's will do.
        pollutant = "pm25" if is_plain_limits else parse(column).source
        if pollutant not in standard.pollutants:
            what = column or "forecasts without a `target` column"
            raise UsageError(f"scale {scale} has no classes for {what}; give limits instead, such as --scale 37,50")

        table = breakpoints_for(standard, pollutant, parse(column).day_hours(step))
        spans = class_spans(table.class_tops)
        numbers = range(1, len(spans) + 1)
        labels = standard.labels or [f"Class {number}" for number in numbers]
        colours = standard.colours or _yellow_to_red(len(spans))
        title = standard.title or standard.name
        return cls(
            scale=standard.name,
            title="Classes" if is_plain_limits else title,
            edges=table.edges,
            limits=table.class_tops,
            # A gas's table may end before the standard's last class.
            classes=[Band(*fields) for fields in zip(numbers, labels, spans, colours, strict=False)],
            rates_single_hours=is_plain_limits or is_single_hour(standard, pollutant),
            has_names=bool(standard.labels),
        )


def forecast_bands(forecasts: pl.DataFrame, scale: str | None = None) -> Bands | None:
    """By the scale that is asked for, else that of `aqi`, else the forecasts' own. None is assumed."""
    target = target_of(forecasts)
    step = DAY if horizon_unit(forecasts) == "1d" else HOUR
    own_scales = _scales_in_targets(forecasts)
    if "forecast" not in forecasts.columns and own_scales:
        # Without concentrations, classes cannot be put on another scale.
        _require_one_scale(own_scales, scale)
    elif not scale:
        scale = _standard_from_aqi(forecasts)

    if scale == NO_SCALE:
        return None
    if scale:
        return Bands.of(scale, target, step)
    if own_scales:
        return Bands.of(own_scales[0], target, step)
    return None


def observation_bands(
    observations: pl.DataFrame, column: str, scale: str | None = None, step: timedelta = HOUR
) -> Bands | None:
    """By the scale that is asked for, else the one that `aqi` rated this column by."""
    if scale == NO_SCALE:
        return None
    if scale:
        return Bands.of(scale, column, step)
    standard = _standard_from_aqi(observations)
    recipe = parse(column)
    if standard and has_classes(load_standard(standard), recipe.source, recipe.day_hours(step)):
        return Bands.of(standard, column, step)
    return None


def _scales_in_targets(forecasts: pl.DataFrame) -> list[str]:
    """The scales that targets such as `pm25:class_th-2018` name."""
    steps = [step for recipe in target_recipes(forecasts) for step in recipe.steps]
    return sorted({step.argument for step in steps if step.kind == "class"})


def _require_one_scale(own_scales: list[str], asked: str | None) -> None:
    scales = set(own_scales)
    if asked and asked != NO_SCALE:
        scales.add(load_standard(asked).name)
    if len(scales) > 1:
        raise UsageError(f"classes of {' and '.join(sorted(scales))} cannot share a figure; give one scale")


def _standard_from_aqi(table: pl.DataFrame) -> str | None:
    """The standard that `aqi` used, if the table has been through it."""
    if "aqi_standard" not in table.columns:
        return None
    names: list[str] = table["aqi_standard"].cast(pl.String).drop_nulls().unique().sort().to_list()
    if not names:
        return None
    if len(names) > 1:
        raise UsageError(f"the table was rated by {listing(names)}; choose one with --scale")
    name = names[0]
    if is_toml_name(name) and not Path(name).is_file():
        raise UsageError(f"the table was rated by {name}, which is not here; name it with --scale")
    return name


def class_spans(limits: Sequence[float]) -> list[str]:
    spelled = [spell_number(limit) for limit in limits]
    between = [f"{low}–{high}" for low, high in pairwise(spelled)]
    return [f"≤ {spelled[0]}", *between, f"> {spelled[-1]}"]


def _yellow_to_red(count: int) -> list[str]:
    """Evenly spaced colours. They are mixed here because a plot in the terminal must not load matplotlib."""
    colours = []
    for position in range(count):
        share = position / (count - 1)
        red, green, blue = (round(start + (end - start) * share) for start, end in zip(_YELLOW, _DARK_RED, strict=True))
        colours.append(f"#{red:02x}{green:02x}{blue:02x}")
    return colours
