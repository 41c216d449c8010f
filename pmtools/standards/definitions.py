"""A standard's definition, the TOML table that docs/aqi.md describes: reading a user's own, and checking any."""

import math
import re
from itertools import groupby, pairwise
from typing import Any, Literal, get_args

from pmtools.errors import DataError, listing, suggestion
from pmtools.standards.breakpoints import Rows, Unit
from pmtools.standards.scales import MAX_LIMITS
from pmtools.table.files.toml import read_toml
from pmtools.table.schema import PARTICLES, POLLUTANTS

# As read from TOML, so it may hold anything until it is checked.
Definition = dict[str, Any]

Averaging = Literal["running", "day", "nowcast", "hour"]
Rounding = Literal["nearest", "up"]
Above = Literal["none", "cap", "slope", "next"]
Nowcast = Literal["us", "vn"]
# What a class means for health, from the best to the worst.
Health = Literal["good", "moderate", "sensitive", "unhealthy", "very_unhealthy", "hazardous"]
_CHOICES = {
    "averaging": get_args(Averaging),
    "rounding": get_args(Rounding),
    "above": get_args(Above),
    "nowcast": get_args(Nowcast),
}

# A definition's keys beside the pollutants. Each is a field of `Standard`.
_KEYS = (
    *("title", "source", "status", "labels", "colours", "health"),
    *("averaging", "nowcast", "also_days", "valid_hours"),
    *("knots", "rounding", "lowest", "above"),
)
_TABLE_KEYS = (
    *("limits", "within", "beyond", "truncate", "round", "step", "unit"),
    *("hours", "only", "first_class", "start", "takes_over", "capped"),
)


def read_definition(path: str) -> Definition:
    definition = read_toml(path)
    if len(definition) == 1:
        # An entry copied from standards.toml still stands under its heading, such as [th-2023].
        [(heading, entry)] = definition.items()
        if heading not in POLLUTANTS and isinstance(entry, dict) and "limits" not in entry:
            return entry
    return definition


def entries_of(definition: Definition, pollutant: str) -> list[Any]:
    """A pollutant has no table, one, or a list of them."""
    entries = definition.get(pollutant, [])
    return entries if isinstance(entries, list) else [entries]


def check_definition(name: str, definition: Definition) -> None:
    """Refuse a definition that makes no standard, naming its first fault."""
    fault = _fault(definition)
    if fault:
        raise DataError(f"{name}: {fault}")


def _fault(definition: Definition) -> str | None:
    for key in definition:
        if key not in _KEYS and key not in POLLUTANTS:
            hint = suggestion(key, [*_KEYS, *POLLUTANTS])
            return f"unknown key '{key}'{hint}; it takes a pollutant such as pm25, or {listing(_KEYS, 20)}"
    for key, choices in _CHOICES.items():
        if key in definition and definition[key] not in choices:
            return f"`{key}` must be one of: {listing(choices)}"
    if "valid_hours" in definition and definition["valid_hours"] not in range(1, 25):
        return "`valid_hours` must be from 1 to 24"
    if not isinstance(definition.get("also_days", False), bool):
        return "`also_days` must be true or false"
    if definition.get("lowest", 0) not in (0, 1):
        return "`lowest` must be 0 or 1"
    knots = definition.get("knots")
    if knots and not _are_knots(knots):
        return "`knots` must be whole numbers that rise by 2 or more"
    if not _are_texts(definition.get("labels", []), pattern=r".+"):
        return '`labels` must be a list such as ["Good", ...]'
    if not _are_texts(definition.get("colours", []), pattern=r"#?\w+"):
        return '`colours` must be a list such as ["#00e400", ...]'
    if not _are_texts(definition.get("health", []), pattern="|".join(get_args(Health))):
        return f"`health` must be a list with one of these for each class: {listing(get_args(Health))}"

    pollutants = [name for name in POLLUTANTS if entries_of(definition, name)]
    if not pollutants:
        return "it has no pollutant; add a line such as pm25.limits = [15, 35, 75]"
    for name in pollutants:
        fault = _pollutant_fault(name, definition)
        if fault:
            return f"{name} {fault}"
    return None


def _pollutant_fault(name: str, definition: Definition) -> str | None:
    tables = entries_of(definition, name)
    for table in tables:
        if not isinstance(table, dict) or any(key not in _TABLE_KEYS for key in table):
            return f"takes the keys {listing(_TABLE_KEYS, 20)}"
        fault = _setting_fault(table, name) or _limits_fault(table, definition)
        if fault:
            return fault
    for rows in get_args(Rows):
        in_force = [table for table in tables if table.get("only", rows) == rows]
        if in_force and "start" in in_force[0]:
            return f"needs a table from class 1 for {rows}, before any with `start`"
        hours = [table.get("hours") for table in in_force]
        if len(in_force) > 1 and (None in hours or len(set(hours)) < len(hours)):
            return f"has several tables for {rows}, so each needs `hours` of its own"
    return None


def _setting_fault(table: Definition, name: str) -> str | None:
    units = [unit for unit in get_args(Unit) if name not in PARTICLES or not unit.startswith("pp")]
    if table.get("unit", "ug/m3") not in units:
        return f"takes a `unit` of: {listing(units)}"
    if table.get("only", "days") not in get_args(Rows):
        return f"takes for `only` one of: {listing(get_args(Rows))}"
    if not _is_whole(table.get("hours", 1), 1, 24):
        return "needs `hours` from 1 to 24"
    if not all(isinstance(table.get(key, False), bool) for key in ("capped", "takes_over")):
        return "takes true or false for `capped` and `takes_over`"
    is_for_upper_classes = table.keys() & {"start", "first_class", "takes_over"}
    has_start = _is_whole(table.get("first_class"), 2, MAX_LIMITS) and _rise_from_zero([table.get("start")])
    if is_for_upper_classes and not has_start:
        return "needs, in a table of the upper classes, a `first_class` from 2 and a `start` above 0"
    return None


def _limits_fault(table: Definition, definition: Definition) -> str | None:
    limits = table.get("limits")
    knots = definition.get("knots")
    needs_limits = f"needs `limits`: up to {MAX_LIMITS} rising numbers above 0"
    if not isinstance(limits, list) or not limits or len(limits) > MAX_LIMITS:
        return needs_limits
    # Without an index, a pollutant may skip a class, by giving it the same top as the one before.
    distinct = limits if knots else [limit for limit, _ in groupby(limits)]
    if not _rise_from_zero(distinct):
        return needs_limits
    within = table.get("within", [])
    beyond = table.get("beyond", [])
    steps = [table[key] for key in ("step", "truncate", "round") if key in table]
    steps_are_positive = all(_rise_from_zero([step]) for step in steps)
    if not steps_are_positive or not _rise_from_zero(within) or not _rise_from_zero(beyond):
        return "needs numbers above 0 for `step`, `truncate`, `round`, `within` and `beyond`"
    if "truncate" in table and "round" in table:
        return "takes `truncate` or `round`, not both"
    is_capped = table.get("capped", False)
    if is_capped and (beyond or len(limits) < 2):
        return "is `capped`, so it needs two `limits` or more, and no `beyond`"
    start = [table["start"]] if "start" in table else []
    band_tops = [*sorted([*distinct, *within]), *beyond]
    if not _rise_from_zero([*start, *band_tops], by_more_than=max(steps, default=0)):
        return "needs `start`, `limits` with `within`, then `beyond`, to rise by more than one step at a time"

    classes_below = table.get("first_class", 1) - 1
    knot_count = classes_below + len(band_tops)
    if knots and (knot_count > len(knots) if is_capped else knot_count != len(knots)):
        return f"has {knot_count} `limits`, `within` and `beyond`, but there are {len(knots)} `knots`"
    class_count = classes_below + len(limits) + 1
    for key in ("labels", "colours", "health"):
        texts = definition.get(key)
        if texts and (class_count > len(texts) if is_capped else class_count != len(texts)):
            return f"has {class_count} classes, the last open-ended, but there are {len(texts)} `{key}`"
    return None


def _is_whole(value: object, lowest: int, highest: int) -> bool:
    return type(value) is int and lowest <= value <= highest


def _rise_from_zero(values: object, by_more_than: float = 0) -> bool:
    """Whether this is a list of finite numbers, each above the one before and the first above 0."""
    # isinstance would take true and false for numbers.
    if not isinstance(values, list) or any(type(value) not in (int, float) for value in values):
        return False
    return all(low + by_more_than < high for low, high in pairwise([0, *values, math.inf]))


def _are_knots(values: object) -> bool:
    are_whole = isinstance(values, list) and all(type(value) is int for value in values)
    return are_whole and _rise_from_zero(values, by_more_than=1)


def _are_texts(values: object, pattern: str) -> bool:
    if not isinstance(values, list):
        return False
    return all(isinstance(value, str) and re.fullmatch(pattern, value) for value in values)
