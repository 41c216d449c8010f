"""Means by hour of the day, day of the week and month of the year."""

from calendar import day_abbr, month_abbr
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pmtools.errors import DataError, UsageError
from pmtools.report.analyses.readings import Readings
from pmtools.report.analyses.variation import HOURS, variation_of
from pmtools.report.labels import axis_title, quantity
from pmtools.report.plots.analyses.groups import named_parts
from pmtools.report.plots.drawing.layout import MAX_PANELS, Size, blank_figure, columns_that_fit, set_title
from pmtools.report.plots.drawing.legends import LegendEntries, add_legend
from pmtools.report.plots.drawing.style import GREY, MAX_LINES_IN_LEGEND, colour, line_style, marker, styled

PANEL = Size(2.9, 2.0)
# More intervals than this would hide one another. The table still has them.
MAX_INTERVALS = 4
# The intervals of one weekday or month stand side by side, over this share of the way to the next.
SPREAD = 0.4


@dataclass(frozen=True)
class _Axis:
    title: str
    place: pl.Expr
    limits: tuple[float, float]
    ticks: Sequence[float]
    labels: Sequence[str]
    # Hours get a line and a band. Weekdays and months get points and bars.
    is_continuous: bool


_DAYS = list(day_abbr)
_WEEK = 7 * HOURS
_AXES = {
    "week": _Axis(
        "Hour of the week (local standard time)",
        (pl.col("weekday") - 1) * HOURS + pl.col("hour"),
        (0, _WEEK),
        range(HOURS // 2, _WEEK, HOURS),
        _DAYS,
        is_continuous=True,
    ),
    "hour": _Axis("Hour", pl.col("hour"), (0, 23), (0, 6, 12, 18, 23), ("0", "6", "12", "18", "23"), True),
    "weekday": _Axis("Weekday", pl.col("weekday"), (0.5, 7.5), range(1, 8), [day[:2] for day in _DAYS], False),
    "month": _Axis("Month", pl.col("month"), (0.5, 12.5), range(1, 13), [name[0] for name in month_abbr[1:]], False),
}


@styled
def variation(observations: pl.DataFrame, columns: Sequence[str] = (), by: Sequence[str] = ()) -> Figure:
    """A row of panels for each column, and a line for each group. A lone column also gets the hours of the week."""
    readings = Readings.of(observations, columns, by)
    table = variation_of(readings)
    groups = named_parts(table, readings)
    figure, panels = _new_panels(readings.names, _cycles_worth_drawing(table, len(readings.names)))

    entries: LegendEntries = {}
    for number, (group, rows) in enumerate(groups):
        for (name, cycle), axes in panels.items():
            means = rows.filter(variable=name, cycle=cycle)
            if means.height:
                entries[group] = _draw_means(axes, means, _AXES[cycle], number, len(groups))
    if readings.by and len(groups) <= MAX_LINES_IN_LEGEND:
        add_legend(figure, entries)

    subject = quantity(readings.names[0]) if len(readings.names) == 1 else "Variation"
    set_title(figure, f"{subject}, {readings.scope()}")
    if len(groups) > MAX_LINES_IN_LEGEND:
        figure.supxlabel(f"Means, with a line for each {' and '.join(readings.by)} ({len(groups)})")
    elif len(groups) <= MAX_INTERVALS and table["low"].count():
        figure.supxlabel("Means with 95% confidence intervals")
    else:
        figure.supxlabel("Means")
    return figure


def _cycles_worth_drawing(table: pl.DataFrame, column_count: int) -> list[str]:
    """One point is no variation, and the hours of one day are no week."""
    places = {cycle: table.filter(cycle=cycle).select(axis.place).n_unique() for cycle, axis in _AXES.items()}
    cycles = [cycle for cycle in ("hour", "weekday", "month") if places[cycle] > 1]
    if not cycles:
        raise DataError("one time has no variation; give more data")
    if column_count == 1 and "hour" in cycles and "weekday" in cycles:
        return ["week", *cycles]
    return cycles


def _new_panels(names: list[str], cycles: list[str]) -> tuple[Figure, dict[tuple[str, str], Axes]]:
    """The panels are keyed by column and cycle. The week has a row to itself."""
    if len(names) * len(cycles) > MAX_PANELS:
        raise UsageError(f"that would be {len(names) * len(cycles)} panels; choose fewer with --columns")
    short = [cycle for cycle in cycles if cycle != "week"]
    # A narrow figure has its panels one above another.
    in_one_row = columns_that_fit(len(short), PANEL, len(short)) == len(short)
    rows_of_cycles = [short] if in_one_row else [[cycle] for cycle in short]
    if "week" in cycles:
        rows_of_cycles.insert(0, ["week"])
    rows = [(name, row) for name in names for row in rows_of_cycles]

    figure = blank_figure(len(rows), len(rows_of_cycles[-1]), Size(PANEL.width, PANEL.height, has_rows=True))
    cells = figure.add_gridspec(len(rows), len(rows_of_cycles[-1]))
    panels = {}
    for row_number, (name, row) in enumerate(rows):
        for position, cycle in enumerate(row):
            axes = figure.add_subplot(cells[row_number, :] if len(row) == 1 else cells[row_number, position])
            _label_panel(axes, cycle, axis_title(name) if position == 0 else "")
            panels[name, cycle] = axes
    return figure, panels


def _label_panel(axes: Axes, cycle: str, y_title: str) -> None:
    axis = _AXES[cycle]
    axes.set(xlim=axis.limits, xlabel=axis.title, ylabel=y_title)
    axes.set_xticks(axis.ticks, axis.labels)
    axes.locator_params(axis="y", nbins=5)
    axes.grid(axis="y")
    if cycle == "week":
        axes.set_xticks(range(0, _WEEK + 1, HOURS), minor=True)
        axes.tick_params(axis="x", length=0)
        axes.grid(axis="x", which="minor")


def _draw_means(axes: Axes, means: pl.DataFrame, axis: _Axis, number: int, group_count: int) -> Artist:
    places = means.select(axis.place).to_series().to_numpy()
    # A line breaks where a place has no mean.
    steps = np.diff(places)
    usual_step = steps.min() if axis.is_continuous and len(steps) else 1
    breaks = np.flatnonzero(steps > usual_step) + 1
    x, mean, low, high = (
        np.insert(values.astype(float), breaks, np.nan)
        for values in (places, *means.select("mean", "low", "high").to_numpy().T)
    )

    if group_count > MAX_LINES_IN_LEGEND:
        return axes.plot(x, mean, color=GREY, linewidth=0.6, alpha=0.6)[0]
    if group_count <= MAX_INTERVALS and axis.is_continuous:
        axes.fill_between(x, low, high, color=colour(number), alpha=0.18, linewidth=0)
    elif group_count <= MAX_INTERVALS:
        x += SPREAD * ((number + 0.5) / group_count - 0.5)
        axes.vlines(x, low, high, color=colour(number), linewidth=0.9)
    mark = "" if axis.is_continuous else marker(number)
    return axes.plot(x, mean, color=colour(number), linestyle=line_style(number), marker=mark, markersize=3.5)[0]
