"""The page's charts, each as an image inside it, so that it needs no other file.

A station's chart is laid out here and drawn by chart.svg, since matplotlib takes seconds for a hundred of them.
"""

import base64
import math
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from pmtools.errors import CONTROL_CHARACTER
from pmtools.report.office.templates import template
from pmtools.report.plots.drawing.style import BLACK, colour
from pmtools.report.plots.timelines.data import Line, Panel, Timeline
from pmtools.report.round_numbers import round_at_least

WIDTH = 370
HEIGHT = 190
# The edges of the area that holds the lines. The left one makes room for the axis's title and its longest number.
TITLE_WIDTH = 26
DIGIT_WIDTH = 7
MIN_DIGITS = 4
RIGHT = 346
TOP = 8
BOTTOM = 164
MAX_VALUE_STEPS = 6
MAX_TIME_TICKS = 5
TICK_HOURS = (1, 2, 3, 6, 12, 24, 48, 96)
HOURS_PER_WEEK = 168
# Room beyond the highest and lowest values, as a share of their range.
MARGIN = 0.05
THINNEST = 1.5


@dataclass(frozen=True)
class Stroke:
    colour: str
    width: float
    # Each is the `d` of an SVG path, and may be empty.
    line: str
    interval: str
    # A value between two gaps would be invisible as part of a line, so it gets a dot, and its interval a bar.
    dots: str
    bars: str


@dataclass(frozen=True)
class Axis:
    """Where the values from `low` to `high` lie in the image."""

    low: float
    high: float
    start: float
    end: float

    def at(self, values: np.ndarray | list[float]) -> np.ndarray:
        return np.asarray(np.interp(values, (self.low, self.high), (self.start, self.end))).round(1)


def station_charts(timeline: Timeline) -> dict[str, str]:
    """By station. All have the same vertical axis, so that they can be compared."""
    y = _value_axis(timeline)
    if timeline.shows_classes:
        values = [float(number) for number in range(1, math.ceil(y.high))]
    else:
        values = _round_values(y.low, y.high)
    labels = [f"{value:.10g}" for value in values]
    left = TITLE_WIDTH + DIGIT_WIDTH * max(MIN_DIGITS, *map(len, labels))
    shared = {
        # No XML may hold them.
        "title": re.sub(CONTROL_CHARACTER, " ", timeline.axis_title),
        "value_ticks": list(zip(labels, y.at(values), strict=True)),
        "bands": _bands(timeline, y),
        "size": {"width": WIDTH, "height": HEIGHT, "left": left, "right": RIGHT, "top": TOP, "bottom": BOTTOM},
    }
    drawing = template("chart.svg")
    charts = {}
    for panel in timeline.panels:
        svg = drawing.render(shared | _of_panel(panel, timeline, y, left))
        charts[panel.title] = _data_url(svg.encode())
    return charts


def skill_chart(scores: pl.DataFrame, step: str) -> str:
    # These load most of matplotlib, which many pages do not need.
    from pmtools.report.plots.drawing.export import render
    from pmtools.report.plots.scores.horizons import small_skill_chart

    return _data_url(render(small_skill_chart(scores, step), "svg"))


def _data_url(svg: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()


def _value_axis(timeline: Timeline) -> Axis:
    values = np.concatenate([line.values_and_bounds for panel in timeline.panels for line in panel.lines])
    lowest, highest = np.nanmin(values), np.nanmax(values)
    if timeline.shows_classes:
        class_count = len(timeline.bands.classes) if timeline.bands else highest
        return Axis(0.5, class_count + 0.5, BOTTOM, TOP)
    is_level = math.isclose(lowest, highest)
    if lowest >= 0 and (is_level or timeline.extends_to_zero(lowest, highest)):
        return Axis(0, (1 + MARGIN) * highest or 1, BOTTOM, TOP)
    if is_level:
        return Axis((1 + MARGIN) * lowest, 0, BOTTOM, TOP)
    margin = MARGIN * (highest - lowest)
    return Axis(lowest - margin, highest + margin, BOTTOM, TOP)


def _round_values(low: float, high: float) -> list[float]:
    step = round_at_least((high - low) / MAX_VALUE_STEPS)
    return [step * number for number in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _bands(timeline: Timeline, y: Axis) -> list[tuple[str, float, float]]:
    """The colour, bottom and top of each class that is in view."""
    if not timeline.bands:
        return []
    edges = y.at([y.low, *timeline.band_edges, y.high])
    spans = zip(timeline.bands.classes, pairwise(edges), strict=True)
    return [(band.colour, bottom, top) for band, (bottom, top) in spans if top < bottom]


def _of_panel(panel: Panel, timeline: Timeline, y: Axis, left: int) -> dict[str, object]:
    issued = [_hours(np.array(panel.issued, "datetime64[s]"))] if panel.issued else []
    hours = np.hstack([*issued, *(_hours(line.times) for line in panel.lines)])
    x = Axis(hours.min(), max(hours.max(), hours.min() + 1), left, RIGHT)
    return {
        "strokes": [_stroke(line, timeline, x, y) for line in panel.lines],
        "issued": x.at(np.array(issued)),
        "time_ticks": _time_ticks(x, timeline.is_daily),
    }


def _hours(times: np.ndarray) -> np.ndarray:
    """Since 1970."""
    hours: np.ndarray = (times - np.datetime64(0, "s")) / np.timedelta64(1, "h")
    return hours


def _time_ticks(x: Axis, is_daily: bool) -> list[tuple[str, float]]:
    """Each a label and its x. A tick that starts a day names that."""
    least = max((x.high - x.low) / MAX_TIME_TICKS, 24 if is_daily else 0)
    step = next((hours for hours in TICK_HOURS if hours >= least), HOURS_PER_WEEK * math.ceil(least / HOURS_PER_WEEK))
    hours = np.arange(math.ceil(x.low / step), math.floor(x.high / step) + 1) * step
    times = [datetime(1970, 1, 1) + timedelta(hours=hour) for hour in hours.tolist()]
    labels = [f"{time:%H:%M}" if time.hour else f"{time.day} {time:%b}" for time in times]
    return list(zip(labels, x.at(hours), strict=True))


def _stroke(line: Line, timeline: Timeline, x: Axis, y: Axis) -> Stroke:
    xs = x.at(_hours(line.times))

    def points(values: np.ndarray, run: np.ndarray) -> str:
        return " ".join(f"{across},{down}" for across, down in zip(xs[run], y.at(values[run]), strict=True))

    def steps(run: np.ndarray) -> str:
        """A class holds until halfway to the next time."""
        edges = np.r_[xs[run[0]], (xs[run[:-1]] + xs[run[1:]]) / 2, xs[run[-1]]].round(1)
        spans = zip(pairwise(edges), y.at(line.values[run]), strict=True)
        return " ".join(f"{left},{down} {right},{down}" for (left, right), down in spans)

    path = dots = shading = bars = ""
    for run in _runs(line.values):
        if len(run) == 1:
            dots += f"M{points(line.values, run)}h0"
        else:
            path += f"M{steps(run) if timeline.shows_classes else points(line.values, run)}"
    if interval := line.interval:
        for run in _runs(interval.low + interval.high):
            outline = f"M{points(interval.high, run)} {points(interval.low, run[::-1])}"
            if len(run) == 1:
                bars += outline
            else:
                shading += f"{outline}Z"
    if line.is_observed:
        return Stroke(BLACK, THINNEST, path, shading, dots, bars)
    number = timeline.coloured_names.index(line.name)
    # Each model is thinner than the one beneath it, so that both show where they agree.
    lines_above = min(len(timeline.coloured_names) - 1 - number, 3)
    return Stroke(colour(number), THINNEST + 0.5 + lines_above, path, shading, dots, bars)


def _runs(values: np.ndarray) -> list[np.ndarray]:
    """The positions of each stretch without a gap."""
    known = np.flatnonzero(np.isfinite(values))
    return np.split(known, np.flatnonzero(np.diff(known) > 1) + 1) if len(known) else []
