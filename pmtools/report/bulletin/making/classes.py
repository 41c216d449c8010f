"""A standard's classes as the public sees them."""

import re

from pmtools.errors import UsageError
from pmtools.report.bulletin.contents import AirClass
from pmtools.standards.catalogue import class_table
from pmtools.standards.index import Standard


def require_public(standard: Standard) -> None:
    """Refuse a user's own table that lacks what the public is told."""
    if not (standard.labels and standard.colours and standard.health):
        raise UsageError(
            f"a bulletin needs a standard with `labels`, `colours` and `health`; {standard.name} lacks some"
        )
    if not all(re.fullmatch(r"#[0-9a-fA-F]{6}", colour) for colour in standard.colours):
        raise UsageError(f"{standard.name}: a bulletin needs `colours` written like #00e400")
    if not 0 < len(standard.classes_over_limit) < len(standard.health):
        raise UsageError(f"{standard.name}: `health` must start with good or moderate, and end with something worse")


def air_classes(standard: Standard) -> list[AirClass]:
    classes = []
    aqi_from = standard.lowest if standard.knots else None
    for row, health in zip(class_table(standard).iter_rows(named=True), standard.health, strict=True):
        number = row["aqi_class"]
        aqi_to = row.get("aqi_top")
        is_over_limit = number in standard.classes_over_limit
        classes.append(AirClass(number, row["aqi_label"], row["aqi_colour"], health, is_over_limit, aqi_from, aqi_to))
        aqi_from = None if aqi_to is None else aqi_to + 1
    return classes
