"""Put the forecast tables of several tools on one scale of classes."""

from collections.abc import Sequence

import polars as pl

from pmtools.errors import DataError, UsageError
from pmtools.features.names import parse
from pmtools.scoring.published import targets_of
from pmtools.scoring.rows.choosing import scale_of
from pmtools.standards.classing import class_edges
from pmtools.standards.scales import MAX_LIMITS, classify, parse_scale
from pmtools.table.source import Source


def on_one_scale(
    forecasts: dict[str, pl.DataFrame], asked: str | None, targets: list[str], quantity: str | None, is_needed: bool
) -> tuple[dict[str, pl.DataFrame], Sequence[int]]:
    """The forecasts with classes of one scale, and the classes' numbers. There are none unless a scale is known."""
    stated = sorted({scale for scale in map(scale_of, targets) if scale})
    if not asked and len(stated) != 1:
        if not is_needed:
            return forecasts, ()
        if stated or any(not {"class", "observed_class"} <= set(rows.columns) for rows in forecasts.values()):
            raise UsageError("a model gives only classes; name their scale with --scale")
        classes_seen = pl.max_horizontal("class", "observed_class").max()
        highest = max(rows.select(classes_seen).item() for rows in forecasts.values())
        if highest > MAX_LIMITS + 1:
            raise DataError(f"classes run up to {highest:g}; `class` must hold class numbers, not concentrations")
        return forecasts, range(int(highest) + 1)

    scale = parse_scale(asked) if asked else stated[0]
    (target,) = targets_of(Source(next(iter(forecasts.values()))), quantity)
    edges = class_edges(scale, parse(target.measured).source, target.day_hours)
    classed = {}
    for label, rows in forecasts.items():
        own_scale = scale_of(rows["target"][0]) if "target" in rows.columns else None
        classes = {}
        if "observed" in rows.columns:
            classes["observed_class"] = classify(pl.col("observed"), edges)
        if "baseline" in rows.columns:
            classes["baseline_class"] = classify(pl.col("baseline"), edges)
        # A model's own class is its likeliest, which need not be that of its forecast.
        if "forecast" in rows.columns and ("class" not in rows.columns or own_scale != scale):
            classes["class"] = classify(pl.col("forecast"), edges)
        elif own_scale not in (scale, None):
            raise DataError(f"{label} gives only classes of {own_scale}, so it cannot be scored on {scale}")
        classed[label] = rows.with_columns(**classes)
    return classed, range(1, len(edges) + 2)
