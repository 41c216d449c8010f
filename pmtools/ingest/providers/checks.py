"""Checks of a user's own description, and of the flags that override one."""

import re
from collections.abc import Collection, Iterable
from dataclasses import fields
from typing import Any, get_args, get_origin

from pmtools.errors import UsageError, listing, suggestion
from pmtools.ingest.corrections import EQUATIONS
from pmtools.ingest.providers.description import ROLES, VARIABLES, Provider
from pmtools.ingest.units import conversion
from pmtools.ingest.zones import SOLAR, STANDARD, check_zone
from pmtools.table.time.steps import parse_duration

_CHOICES = {
    "layout": ("wide", "long", "hours", "stations"),
    "stamp": ("start", "end"),
    "date_order": ("dmy", "mdy", "ymd"),
    "decimal": (".", ","),
    "repeats": ("last", "mean", "drop"),
}


def check_description(keys: dict[str, Any]) -> None:
    """Refuse keys of a description that make no sense."""
    _check_types(keys)
    given = Provider(**keys)
    _check_among(given.columns, (*ROLES, *VARIABLES), "a role or a measurement")
    _check_among([*given.units, *given.likely_units, *given.forced_units], VARIABLES, "a measurement")
    _check_among([*given.codes, *given.ending], VARIABLES, "a measurement")
    _check_among(given.titles, ("station", "lat", "lon", "variable", "unit", "clock"), "read from titles")
    _check_among(given.above, ("station", "lat", "lon", "variable", "unit"), "read from above a column")
    _check_among(given.corrections, EQUATIONS, "a correction")
    for variable, unit in given.forced_units.items():
        if not conversion(variable, unit):
            raise UsageError(f"'{unit}' is not a unit of {variable}; docs/your-data.md lists them")
    for pattern in _patterns(given):
        try:
            re.compile(pattern, re.IGNORECASE | re.MULTILINE)
        except re.error as error:
            raise UsageError(f"'{pattern}' is not a regular expression ({error})") from None
    for zone in (given.zone, *given.zones.values(), given.clock.removeprefix(STANDARD).removeprefix(SOLAR)):
        if zone:
            check_zone(zone)
    if given.every:
        parse_duration(given.every)


def _check_types(keys: dict[str, Any]) -> None:
    types = {field.name: field.type for field in fields(Provider)}
    _check_among(keys, types, "a key of a description")
    for key, value in keys.items():
        if not _has_type(value, types[key]):
            type_name = str(types[key]).removeprefix("<class ").removesuffix(">")
            raise UsageError(f"'{key}' must be {type_name}")
        if key in _CHOICES and value:
            _check_among([value], _CHOICES[key], f"a {key}")


def _has_type(value: object, annotation: object) -> bool:
    """Whether a value from TOML fits an annotation such as `str` or `dict[str, list[str]]`."""
    if get_origin(annotation) is list:
        [item_type] = get_args(annotation)
        return isinstance(value, list) and all(_has_type(item, item_type) for item in value)
    if get_origin(annotation) is dict:
        _, item_type = get_args(annotation)
        return isinstance(value, dict) and all(_has_type(item, item_type) for item in value.values())
    if annotation is float:
        return type(value) in (int, float)
    return type(value) is annotation


def _check_among(given: Iterable[str], allowed: Collection[str], what: str) -> None:
    for name in given:
        if name not in allowed:
            raise UsageError(f"'{name}' is not {what}{suggestion(name, allowed)}; use {listing(allowed, 20)}")


def _patterns(provider: Provider) -> list[str]:
    """All of a description's regular expressions."""
    return [
        provider.detect_text,
        provider.detect_name,
        provider.station_from_name,
        provider.station_pattern,
        provider.station_columns,
        provider.daily,
        provider.hourly,
        provider.flag_columns,
        provider.flag_unit,
        provider.invalid,
        provider.doubtful,
        provider.invalid_suffix,
        *provider.titles.values(),
        *provider.above.values(),
        *provider.skip.values(),
        *provider.corrections.values(),
        *provider.zones.keys(),
    ]
