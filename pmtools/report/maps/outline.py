"""Borders for a map, from a GeoJSON file."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from pmtools.errors import DataError

# A city's or a country's borders take a few megabytes. The drawing keeps only what it can show.
MAX_MEGABYTES = 50


@dataclass(frozen=True)
class Border:
    # Each (points, 2), of latitude and longitude: a polygon's outer ring and its holes, or one open line.
    lines: list[np.ndarray]
    is_closed: bool


def read_outline(path: Path) -> list[Border]:
    """Every polygon and line in the file."""
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise DataError(f"{path} is over {MAX_MEGABYTES} MB; simplify its borders first")
    try:
        borders = list(_borders(msgspec.json.decode(path.read_text(encoding="utf-8-sig"))))
    except (msgspec.DecodeError, ValueError, KeyError, TypeError, IndexError, RecursionError):
        raise DataError(f"{path} is not GeoJSON; save the borders in that format") from None
    if not borders:
        raise DataError(f"{path} has no polygon or line to draw")
    for border in borders:
        if not all((np.abs(line) <= (90, 360)).all() for line in border.lines):
            raise DataError(f"{path} is not in degrees of longitude and latitude; save it in WGS 84 (EPSG:4326)")
    return borders


def _borders(item: Any) -> Iterator[Border]:
    match item["type"] if item else None:
        case "FeatureCollection":
            for feature in item["features"]:
                yield from _borders(feature)
        case "Feature":
            yield from _borders(item["geometry"])
        case "GeometryCollection":
            for geometry in item["geometries"]:
                yield from _borders(geometry)
        case "Polygon" | "MultiPolygon" as kind:
            polygons = [item["coordinates"]] if kind == "Polygon" else item["coordinates"]
            yield from (Border([_places(ring) for ring in rings], is_closed=True) for rings in polygons if rings)
        case "LineString" | "MultiLineString" as kind:
            lines = [item["coordinates"]] if kind == "LineString" else item["coordinates"]
            yield from (Border([_places(line)], is_closed=False) for line in lines if line)
        case "Point" | "MultiPoint" | None:
            return
        case _:
            raise ValueError(item["type"])


def _places(positions: list[list[float]]) -> np.ndarray:
    """GeoJSON has the longitude first, and may add a height."""
    return np.array([(position[1], position[0]) for position in positions], dtype=float).reshape(-1, 2)
