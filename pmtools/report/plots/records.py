"""The observations themselves: where they are missing, and their distribution."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from pmtools.report.labels import axis_title, quantity
from pmtools.report.plots.drawing.bins import bin_edges
from pmtools.report.plots.drawing.layout import Size, height_for_rows, new_figure, new_untitled_figure, set_labels
from pmtools.report.plots.drawing.legends import add_colour_bar
from pmtools.report.plots.drawing.rows import shortened
from pmtools.report.plots.drawing.style import BLUE, styled
from pmtools.report.plots.drawing.time_axis import format_time_axis, time_axis_title
from pmtools.report.plots.selection import select_columns
from pmtools.report.plots.stations import in_order, station_names
from pmtools.table.grid import Table
from pmtools.table.time.steps import DAY

# Days are merged until a row of the coverage plot has no more cells than this.
MAX_COVERAGE_CELLS = 500
HISTOGRAM_BINS = 40


@styled
def coverage(observations: pl.DataFrame, columns: Sequence[str] = ()) -> Figure:
    """The share of each period that has a value, station by station."""
    table, names = select_columns(observations, columns)
    panel_size = Size(8, height_for_rows(len(table.spans)), has_rows=True)
    figure, grid = new_figure([quantity(name) for name in names], panel_size, columns=1)
    for axes, name in zip(grid, names, strict=True):
        cells = _draw_coverage(axes, table, name, station_names(observations))
    set_labels(figure, "Data coverage", time_axis_title(grid))
    add_colour_bar(figure, grid, cells, "Readings present (%)")
    return figure


@styled
def histogram(observations: pl.DataFrame, columns: Sequence[str] = ()) -> Figure:
    """The distribution of each column."""
    table, names = select_columns(observations, columns)
    figure, grid = new_untitled_figure(len(names), Size(4.8, 3) if len(names) == 1 else Size(3, 2.2))
    set_labels(figure, "Distribution of the observations", y="Count")
    for axes, name in zip(grid, names, strict=True):
        values = table.frame[name].drop_nulls().to_numpy()
        edges = bin_edges(values, values.min(), values.max(), HISTOGRAM_BINS)
        axes.hist(values, edges.tolist(), color=BLUE)
        axes.set_xlabel(axis_title(name))
    return figure


def _draw_coverage(axes: Axes, table: Table, name: str, names: dict[str, str]) -> QuadMesh:
    """A row of cells for each station, over the whole table's span."""
    start = table.times.min()
    step = np.timedelta64(table.step)
    step_of_row = (table.times - start) // step
    step_count = step_of_row.max() + 1
    steps_per_cell = _steps_per_cell(table, step_count)
    # In steps from the start. The last cell may be shorter than the others.
    cell_edges = np.append(np.arange(0, step_count, steps_per_cell), step_count)

    stations = list(table.spans)
    # (stations, cells): how many values each holds.
    counts = np.zeros((len(stations), len(cell_edges) - 1))
    np.add.at(counts, (table.station_index, step_of_row // steps_per_cell), np.isfinite(table.values(name)))
    row_of_station = {station: row for row, station in enumerate(stations)}
    stations = in_order(stations)
    counts = counts[[row_of_station[station] for station in stations]]

    time_edges = start + cell_edges * step
    row_edges = np.arange(len(stations) + 1) - 0.5
    percentages = 100 * counts / np.diff(cell_edges)
    cells = axes.pcolormesh(time_edges, row_edges, percentages, cmap="Blues", vmin=0, vmax=100, rasterized=True)
    axes.hlines(row_edges, time_edges[0], time_edges[-1], color="white", linewidth=1.2)

    shares = counts.sum(axis=1) / step_count
    # Only a complete record shows as 100%.
    shares = np.where(shares < 1, np.minimum(shares, 0.99), 1)
    labels = [
        f"{shortened(names.get(station, station))}  {share:.0%}"
        for station, share in zip(stations, shares, strict=True)
    ]
    axes.set_yticks(range(len(stations)), labels)
    axes.invert_yaxis()
    format_time_axis(axes)
    return cells


def _steps_per_cell(table: Table, step_count: int) -> int:
    """One if all steps fit, else the fewest whole days' worth that do."""
    if step_count <= MAX_COVERAGE_CELLS:
        return 1
    steps_per_day = max(1, DAY // table.step)
    days_per_cell = math.ceil(step_count / (steps_per_day * MAX_COVERAGE_CELLS))
    return steps_per_day * days_per_cell
