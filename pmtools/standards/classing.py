"""The classes that a scale gives one column or target. A scale is a built-in standard, or limits given by hand.

`day_hours` says what is classed: None for hourly values, 24 for daily means, and 8 for a day's highest 8-hour mean.
"""

from functools import cache

from pmtools.errors import UsageError
from pmtools.standards.breakpoints import Breakpoints
from pmtools.standards.index import Standard, load_standard
from pmtools.standards.scales import plain_limits, standards
from pmtools.table.measurements.peaks import WHOLE_DAY, daily_step, daily_words
from pmtools.table.schema import PARTICLES

# What most standards rate a day on.
_USUAL_DAY_HOURS = {"o3": 8, "co": 8, "no2": 1, "so2": 1}

_built_in = cache(load_standard)


def class_limits(scale: str, pollutant: str, day_hours: int | None = None) -> list[float]:
    """The top of each class but the last, in µg/m³."""
    return _scale_table(scale, pollutant, day_hours).class_tops


def class_edges(scale: str, pollutant: str, day_hours: int | None = None) -> list[float]:
    """The values that a concentration must exceed to enter each class after the first."""
    return _scale_table(scale, pollutant, day_hours).edges


def _scale_table(scale: str, pollutant: str, day_hours: int | None) -> Breakpoints:
    if scale not in standards():
        return Breakpoints(pollutant, plain_limits(scale))
    return breakpoints_for(_built_in(scale), pollutant, day_hours)


def has_classes(standard: Standard, pollutant: str, day_hours: int | None = None) -> bool:
    """Days of a gas have classes only if they are of the standard's own statistic."""
    if day_hours is None:
        return pollutant in standard.pollutants
    standard = standard.for_days()
    return pollutant in standard.pollutants and (pollutant in PARTICLES or day_hours == standard.day_hours(pollutant))


def breakpoints_for(standard: Standard, pollutant: str, day_hours: int | None = None) -> Breakpoints:
    """The standard's table for such values, which are refused if it has none."""
    if day_hours is not None:
        standard = standard.for_days()
    if pollutant not in standard.pollutants:
        raise UsageError(
            f"scale {standard.name} has no classes for {pollutant}; give limits instead, such as --scale 37,50"
        )
    wanted = standard.day_hours(pollutant)
    if not has_classes(standard, pollutant, day_hours):
        raise UsageError(
            f"{standard.name} rates a day's {pollutant} on its {daily_words(wanted)}, and has no classes for its "
            f"{daily_words(day_hours or WHOLE_DAY)}; use {pollutant}:{daily_step(wanted)} from hourly data, "
            "or give limits such as --scale 37,50"
        )
    return standard.pollutants[pollutant]


def official_day_hours(scale: str | None, pollutant: str) -> int:
    """The hours of the mean whose daily highest the scale rates. Without a standard, those that most of them use."""
    if scale is not None and scale in standards():
        for_days = _built_in(scale).for_days()
        if pollutant in for_days.pollutants:
            return for_days.day_hours(pollutant)
    return _USUAL_DAY_HOURS.get(pollutant, WHOLE_DAY)
