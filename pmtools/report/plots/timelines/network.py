"""A timeline of more stations than can have a panel each: a row of coloured cells for each station."""

import math

import numpy as np
from matplotlib.figure import Figure

from pmtools.errors import DataError
from pmtools.report.plots.drawing.colours import CellColours
from pmtools.report.plots.drawing.layout import Size, height_for_rows, new_figure, set_labels, widen
from pmtools.report.plots.drawing.legends import CHARACTER_WIDTH
from pmtools.report.plots.drawing.printing import Printing
from pmtools.report.plots.drawing.rows import shortened
from pmtools.report.plots.drawing.style import LIGHT_GREY
from pmtools.report.plots.drawing.time_axis import format_time_axis, time_axis_title
from pmtools.report.plots.timelines.data import Line, Panel, Timeline
from pmtools.table.time.steps import DAY, HOUR, format_steps

# Steps are merged until a row has no more cells than this.
MAX_CELLS = 800
# Rows of cells can stand closer than bars do.
ROW_SHARE = 0.75
WIDTH = 7.5

# For each station with values, its line.
Rows = dict[str, Line]


def draw_network(timeline: Timeline) -> Figure:
    """A panel for the observations and one for each model, with the highest stations on top."""
    rows_by_line = _rows_by_line(timeline.panels)
    if not rows_by_line:
        raise DataError("the table has no values to draw; check the stage or file that made it")
    stations = _highest_first(timeline.panels)
    names = [shortened(timeline.name_of(station)) for station in stations]
    size = Size(WIDTH / len(rows_by_line), ROW_SHARE * height_for_rows(len(stations)), has_rows=True)
    titles = list(rows_by_line) if timeline.coloured_names else [""]
    figure, grid = new_figure(titles, size, columns=len(titles))
    widen(figure, CHARACTER_WIDTH * Printing().em * max(map(len, names)))

    # Class numbers have no mean, so they are never merged.
    limit = math.inf if timeline.shows_classes else MAX_CELLS
    meshes = [_cells(rows, stations, limit) for rows in rows_by_line.values()]
    colours = CellColours.of(np.concatenate([cells.ravel() for _, cells, _ in meshes]), timeline.bands)
    for axes, (edges, cells, _) in zip(grid, meshes, strict=True):
        axes.pcolormesh(
            edges,
            np.arange(len(stations) + 1) - 0.5,
            cells if timeline.shows_classes else colours.levels(cells),
            cmap=colours.colour_map,
            norm=colours.value_range,
            rasterized=True,
        )
        axes.hlines(np.arange(len(stations)) + 0.5, edges[0], edges[-1], color="white", linewidth=0.4)
        axes.set_facecolor(LIGHT_GREY)
        labels = names if axes is grid[0] else []
        axes.set_yticks(range(len(labels)), labels)
        axes.tick_params(axis="y", length=0)
        axes.set(xlim=(edges[0], edges[-1]), ylim=(len(stations) - 0.5, -0.5))
        format_time_axis(axes, is_daily=timeline.is_daily)

    title = timeline.title + max(note for _, _, note in meshes)
    set_labels(figure, f"{title} (grey: no value)", time_axis_title(grid, timeline.is_daily))
    colours.add_key(figure, grid, timeline.axis_title)
    return figure


def _rows_by_line(panels: list[Panel]) -> dict[str, Rows]:
    """By the name of the model, or of the observations."""
    issues = [panel.issued for panel in panels if panel.issued]
    newest = [panel for panel in panels if panel.issued == max(issues, default=None)]
    # A station that fell silent long ago would squeeze the others into a corner, so its row stays empty.
    start = min((line.times[0] for panel in newest for line in panel.lines if len(line.times)), default=None)
    rows_by_line: dict[str, Rows] = {}
    for panel in panels:
        for line in panel.lines:
            in_view = np.isfinite(line.values) & (start is None or line.times >= start)
            if in_view.any():
                part = Line(line.name, line.times[in_view], line.values[in_view])
                rows_by_line.setdefault(line.name, {})[panel.title] = part
    return rows_by_line


def _highest_first(panels: list[Panel]) -> list[str]:
    """By the mean of each station's last line, which is its forecast if it has one."""
    means = {}
    for panel in panels:
        has_values = panel.lines and len(panel.lines[-1].values) > 0
        means[panel.title] = np.nanmean(panel.lines[-1].values) if has_values else -math.inf
    return sorted(means, key=lambda station: -means[station])


def _cells(rows: Rows, stations: list[str], limit: float) -> tuple[np.ndarray, np.ndarray, str]:
    """The cells' edges in time, their means as (stations, cells), and a note if steps were merged."""
    times = np.unique(np.concatenate([line.times for line in rows.values()]))
    intervals = np.sort(np.diff(times))
    # The lower median, which is an interval that occurs.
    step = intervals[(len(intervals) - 1) // 2] if len(intervals) else np.timedelta64(HOUR)
    length = step
    note = ""
    if (times[-1] - times[0]) / step > limit:
        days = math.ceil((times[-1] - times[0]) / np.timedelta64(DAY) / limit)
        length = max(step, np.timedelta64(days * DAY))
        note = f", means over {format_steps(days, DAY)}"
    start = times[0] if length == step else times[0].astype("datetime64[D]")
    count = (times[-1] - start) // length + 1

    cells = np.full((len(stations), count), np.nan)
    for row, station in enumerate(stations):
        if station in rows:
            cell_of_point = (rows[station].times - start) // length
            sums = np.bincount(cell_of_point, rows[station].values, count)
            counts = np.bincount(cell_of_point, minlength=count)
            np.divide(sums, counts, out=cells[row], where=counts > 0)
    edges = start + np.arange(count + 1) * length
    if step == DAY:
        # A day's cell is centred on its date.
        edges = edges - step / 2
    return edges, cells, note
