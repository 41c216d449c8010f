"""A standard's definition, the TOML table that docs/aqi.md describes: reading a user's own, and checking any."""

import math
import re
import tomllib
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, get_args

from pmtools.errors import DataError, listing, suggestion
from pmtools.standards.scales import MAX_LIMITS
from pmtools.table.schema import POLLUTANTS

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
_POLLUTANT_KEYS = ("limits", "within", "beyond", "truncate", "round", "step")


def read_definition(path: str) -> Definition:
    try:
        definition = tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise DataError(f"{path} is not TOML in UTF-8: {error}") from None
    if len(definition) == 1:
        # An entry copied from standards.toml still stands under its heading, such as [th-2023].
        [(heading, entry)] = definition.items()
        if heading not in POLLUTANTS and isinstance(entry, dict) and "limits" not in entry:
            return entry
    return definition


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

    pollutants = [name for name in POLLUTANTS if name in definition]
    if not pollutants:
        return "it has no pollutant; add a line such as pm25.limits = [15, 35, 75]"
    for name in pollutants:
        fault = _pollutant_fault(definition[name], definition)
        if fault:
            return f"{name} {fault}"
    return None


def _pollutant_fault(table: object, definition: Definition) -> str | None:
    if not isinstance(table, dict) or any(key not in _POLLUTANT_KEYS for key in table):
        return f"takes the keys {listing(_POLLUTANT_KEYS)}"
    limits = table.get("limits")
    if not limits or not _rise_from_zero(limits) or len(limits) > MAX_LIMITS:
        return f"needs `limits`: up to {MAX_LIMITS} rising numbers above 0"
    within = table.get("within", [])
    beyond = table.get("beyond", [])
    steps = [table[key] for key in ("step", "truncate", "round") if key in table]
    steps_are_positive = all(_rise_from_zero([step]) for step in steps)
    if not steps_are_positive or not _rise_from_zero(within) or not _rise_from_zero(beyond):
        return "needs numbers above 0 for `step`, `truncate`, `round`, `within` and `beyond`"
    if "truncate" in table and "round" in table:
        return "takes `truncate` or `round`, not both"
    band_tops = [*sorted([*limits, *within]), *beyond]
    if not _rise_from_zero(band_tops, by_more_than=max(steps, default=0)):
        return "needs `limits` with `within`, then `beyond`, to rise by more than one step at a time"

    knots = definition.get("knots")
    if knots and len(knots) != len(band_tops):
        return f"has {len(band_tops)} `limits`, `within` and `beyond`, but there are {len(knots)} `knots`"
    class_count = len(limits) + 1
    for key in ("labels", "colours", "health"):
        texts = definition.get(key)
        if texts and len(texts) != class_count:
            return f"has {class_count} classes, the last open-ended, but there are {len(texts)} `{key}`"
    return None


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
