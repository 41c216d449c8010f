"""The memberships that `fuzzify` makes, and the classes that it works from."""

import math
from calendar import month_abbr
from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from pmtools.errors import DataError, UsageError, listing
from pmtools.features.derive import matrix
from pmtools.features.fuzzy.memberships import fuzzifiable_features, labelled_rows
from pmtools.features.names import CORNER_COUNTS, Recipe, parse
from pmtools.features.request import Request, parse_months, resolve
from pmtools.features.training_rows import training_rows
from pmtools.report.analyses.intervals import MONTHS
from pmtools.report.labels import axis_title, quantity
from pmtools.report.plots.bands import Bands
from pmtools.report.plots.drawing.bins import bin_edges
from pmtools.report.plots.drawing.layout import (
    Size,
    column_count,
    new_figure,
    new_untitled_figure,
    set_labels,
)
from pmtools.report.plots.drawing.legends import LegendEntries, add_legend
from pmtools.report.plots.drawing.style import LIGHT_GREY, colour, line_style, marker, styled
from pmtools.table.grid import Table
from pmtools.table.schema import require
from pmtools.table.time.steps import HOUR, format_steps

MAX_CLASS_POINTS = 5000
# The axis runs past the outer corners by this share of the distance between them.
MARGIN_SHARE = 0.3
HISTOGRAM_BINS = 30
# The membership that the histogram's tallest bar reaches to.
HISTOGRAM_HEIGHT = 0.6
_HISTOGRAM = "training values"


@styled
def memberships(fuzzified: pl.DataFrame, columns: Sequence[str] = (), months: str | None = None) -> Figure:
    """The trapezoids of each fuzzified column, over a histogram of the values that they were learnt from."""
    sets_by_source = _fuzzy_sets_by_source(fuzzified.columns)
    absent = sorted(set(columns) - set(sets_by_source))
    if absent or not sets_by_source:
        for_which = f" for {listing(absent)}" if absent else ""
        raise DataError(f"the table has no memberships{for_which}; run it through `pmtools fuzzify` first")

    if "split" in fuzzified.columns:
        fuzzified = fuzzified.filter(pl.col("split").ne_missing("test"))
    if months:
        require(fuzzified.columns, ["time"], "drop --months")
        fuzzified = fuzzified.filter(pl.col("time").dt.month().is_in(parse_months(months)))

    sources = list(columns or sets_by_source)
    is_single = len(sources) == 1
    figure, grid = new_untitled_figure(len(sources), Size(4.6, 2.8) if is_single else Size(3.6, 2.1, min_width=1.5))
    # The panel with the most sets gives their order.
    fullest_first = sorted((_set_names(sets_by_source[source]) for source in sources), key=len, reverse=True)
    set_names = list(dict.fromkeys(name for names in fullest_first for name in names))
    entries: LegendEntries = {}
    for axes, source in zip(grid, sources, strict=True):
        entries |= _draw_memberships(axes, fuzzified, source, sets_by_source[source], set_names)
    add_legend(figure, {name: entries[name] for name in [*set_names, _HISTOGRAM] if name in entries})
    set_labels(
        figure, f"Membership functions{_season(months)}", axis_title(sources[0]) if is_single else "", "Membership"
    )
    return figure


@styled
def classes(
    observations: pl.DataFrame,
    columns: Sequence[str] = (),
    horizon: Sequence[int] = (),
    scale: str | None = None,
    months: str | None = None,
) -> Figure:
    """Each input's training values by the class that followed, to show which inputs separate the classes."""
    table = Table.of(observations)
    table = table.drop(*(column for column in table.columns if _is_fuzzy_set(parse(column))))
    horizon_text = ",".join(str(steps) for steps in horizon)
    request = Request(horizon=horizon_text or None, scale=scale, features=columns, months=months)
    task = resolve(request, table.columns, table.step)
    if not task.scale:
        raise UsageError("the table has no classes; name them with --scale, such as us-2024 or 35,75")
    inputs = fuzzifiable_features(task)
    # (samples, inputs + 1), with the class last.
    samples = labelled_rows(training_rows(table), task)
    if not inputs or len(samples) == 0:
        raise DataError(
            f"no training row has an input and {task.pollutant} at that horizon; give more data or --columns"
        )
    samples = samples[:: math.ceil(len(samples) / MAX_CLASS_POINTS)]
    *input_values, class_numbers = samples.T

    bands = Bands.of(str(task.scale), task.pollutant, task.step)
    panel_size = Size(4.8, 3.2) if len(inputs) < 3 else Size(3.4, 2.3, min_width=1.5)
    figure, grid = new_figure([axis_title(name) for name in inputs], panel_size)
    entries: LegendEntries = {}
    for axes, values in zip(grid, input_values, strict=True):
        entries |= _draw_by_class(axes, values, class_numbers, bands)
    add_legend(figure, entries, bands.title)
    for axes in grid[: len(grid) - column_count(grid)]:
        axes.tick_params(labelbottom=False)
    later = f" {format_steps(task.horizons[0], task.step)} later" if task.horizons[0] else ""
    title = f"Inputs by the class of {quantity(task.measured)}{later}{_season(months)}"
    set_labels(figure, title, "Training samples, in order")
    return figure


def _season(months: str | None) -> str:
    """For a title, such as ', Feb to May'."""
    numbers = sorted(set(parse_months(months))) if months else []
    if len(numbers) == MONTHS:
        return ""
    # A run of months may pass through the new year.
    month_after = {month: month % MONTHS + 1 for month in numbers}
    firsts = [month for month in numbers if month not in month_after.values()]
    lasts = [month for month in numbers if month_after[month] not in numbers]
    if len(firsts) == 1 and len(numbers) > 1:
        return f", {month_abbr[firsts[0]]} to {month_abbr[lasts[0]]}"
    return "".join(f", {month_abbr[month]}" for month in numbers)


def _set_names(sets: list[Recipe]) -> list[str]:
    """Low, medium and high, as in the columns' names. Those of one kind are numbered."""
    kinds = [recipe.steps[-1].kind for recipe in sets]
    seen: Counter[str] = Counter()
    names = []
    for kind in kinds:
        seen[kind] += 1
        names.append(kind if kinds.count(kind) == 1 else f"{kind} {seen[kind]}")
    return names


def _is_fuzzy_set(recipe: Recipe) -> bool:
    return bool(recipe.steps) and recipe.steps[-1].kind in CORNER_COUNTS


def _fuzzy_sets_by_source(columns: Sequence[str]) -> dict[str, list[Recipe]]:
    """Columns such as `co:low_700_900`, by the column that they are memberships of."""
    sets: dict[str, list[Recipe]] = {}
    for column in columns:
        recipe = parse(column)
        if _is_fuzzy_set(recipe):
            sets.setdefault(recipe.parent.name, []).append(recipe)
    return sets


def _draw_memberships(
    axes: Axes, fuzzified: pl.DataFrame, source: str, sets: list[Recipe], set_names: list[str]
) -> LegendEntries:
    corners = np.array([corner for recipe in sets for corner in recipe.steps[-1].corners])
    low, high = _axis_limits(corners)
    # A trapezoid is straight between its corners. A point just past each lets a vertical side be drawn as one.
    x = np.unique([low, *corners, *np.nextafter(corners, np.inf), high])
    entries: LegendEntries = {}
    for name, degrees in zip(_set_names(sets), _membership_degrees(source, sets, x).T, strict=True):
        # A name has the same look in every panel, however many sets that panel has.
        number = set_names.index(name)
        (line,) = axes.plot(x, degrees, color=colour(number), linestyle=line_style(number), linewidth=1.8)
        entries[name] = line
    if source in fuzzified.columns:
        values = fuzzified[source].drop_nulls().to_numpy()
        counts, edges = np.histogram(values, bin_edges(values, low, high, HISTOGRAM_BINS))
        heights = HISTOGRAM_HEIGHT * counts / max(counts.max(), 1)
        entries[_HISTOGRAM] = axes.stairs(heights, edges, fill=True, color=LIGHT_GREY, zorder=0)
    axes.set(xlim=(low, high), ylim=(0, 1.05), xlabel=axis_title(source))
    return entries


def _axis_limits(corners: np.ndarray) -> tuple[float, float]:
    # Where all corners are at one value, the margin goes by the size of that value.
    extent = np.ptp(corners) or abs(corners[0]) or 1
    margin = MARGIN_SHARE * extent
    low = corners.min() - margin
    if corners.min() > 0:
        low = max(low, 0)
    return low, corners.max() + margin


def _membership_degrees(source: str, sets: list[Recipe], values: np.ndarray) -> np.ndarray:
    """(values, sets). The values are put in a made-up table, to go through the code that serves a model."""
    hours = np.arange(len(values)).astype("datetime64[h]").astype("datetime64[us]")
    table = Table.of(pl.DataFrame({"time": hours, source: values}), HOUR)
    return matrix(table, [recipe.name for recipe in sets])


def _draw_by_class(axes: Axes, values: np.ndarray, class_numbers: np.ndarray, bands: Bands) -> LegendEntries:
    # Light to dark, which needs no colour vision.
    colours = colormaps["viridis_r"](np.linspace(0.08, 1, len(bands.classes)))
    entries: LegendEntries = {}
    for position, band in enumerate(bands.classes):
        members = np.flatnonzero(class_numbers == band.number)
        share = len(members) / len(values)
        axes.scatter(
            members,
            values[members],
            s=4,
            color=colours[position],
            marker=marker(position),
            linewidths=0,
            rasterized=True,
            # Rare classes lie on top, or they would be hidden.
            zorder=2 - share,
        )
        # The points are too small to be told apart in a legend.
        sample = Line2D([], [], color=colours[position], marker=marker(position), markersize=5, linestyle="")
        entries[f"{band.number}: {band.span}"] = sample
    return entries
