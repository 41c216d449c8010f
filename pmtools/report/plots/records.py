"""The observations themselves: where they are missing, their calendar and their distribution."""

import math
from calendar import day_abbr, month_abbr
from collections.abc import Sequence
from datetime import date

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.colors import Colormap, ListedColormap, Normalize
from matplotlib.figure import Figure

from pmtools.errors import DataError
from pmtools.features.derive import column, derive
from pmtools.features.names import extend
from pmtools.report.labels import axis_title, quantity
from pmtools.report.plots.bands import Bands, observation_bands
from pmtools.report.plots.drawing.layout import (
    Size,
    add_band_legend,
    format_time_axis,
    height_for_rows,
    new_figure,
    new_untitled_figure,
    set_labels,
    time_axis_title,
)
from pmtools.report.plots.drawing.style import BLUE, styled, text_colour_on
from pmtools.report.plots.selection import select_columns, select_one_column
from pmtools.standards.scales import class_numbers
from pmtools.table.grid import NO_STATION, Table
from pmtools.table.steps import DAY

# Days are merged until a row of the coverage plot has no more cells than this.
MAX_COVERAGE_CELLS = 500
DAYS_IN_WEEK = 7
# A year can touch this many weeks, counting the part weeks at its two ends.
MAX_WEEKS_IN_YEAR = 54
HISTOGRAM_BINS = 40
MAX_COLOUR_BAR_INCHES = 3


@styled
def coverage(observations: pl.DataFrame, columns: Sequence[str] = ()) -> Figure:
    """The share of each period that has a value, station by station."""
    table, names = select_columns(observations, columns)
    panel_size = Size(8, height_for_rows(len(table.spans)), has_rows=True)
    figure, grid = new_figure([quantity(name) for name in names], panel_size, columns=1)
    for axes, name in zip(grid, names, strict=True):
        cells = _draw_coverage(axes, table, name)
    set_labels(figure, "Data coverage", time_axis_title(grid))
    _add_colour_bar(figure, grid, cells, "Steps with a value (%)")
    return figure


@styled
def calendar(observations: pl.DataFrame, columns: Sequence[str] = (), scale: str | None = None) -> Figure:
    """Daily means, with a panel for each year, a column for each week and a row for each weekday."""
    table, name = select_one_column(observations, columns, "a calendar shows one column")
    days = _network_daily_means(table, name)
    bands = observation_bands(observations, name, scale)
    if days.is_empty():
        raise DataError(f"no day has 75% of its values of {name}; give more data")

    values = days["value"].to_numpy()
    colour_map: Colormap
    if bands:
        values = class_numbers(values, bands.edges)
        colour_map = ListedColormap([band.colour for band in bands.classes])
        value_range = Normalize(0.5, len(bands.classes) + 0.5)
    else:
        colour_map = colormaps["magma_r"]
        value_range = Normalize(min(0, values.min()), values.max())

    years = _values_by_year(days["day"].to_list(), values)
    figure, grid = new_figure([str(year) for year in years], Size(9, 1.55), columns=1)
    for axes, (year, year_values) in zip(grid, years.items(), strict=True):
        cells = axes.pcolormesh(year_values, cmap=colour_map, norm=value_range, edgecolors="white", linewidth=0.6)
        if bands:
            _write_class_numbers(axes, year_values, bands)
        _label_calendar(axes, year)

    set_labels(figure, _calendar_title(name, list(table.spans)))
    if bands:
        add_band_legend(figure, bands)
    else:
        _add_colour_bar(figure, grid, cells, axis_title(name))
    return figure


@styled
def histogram(observations: pl.DataFrame, columns: Sequence[str] = ()) -> Figure:
    """The distribution of each column."""
    table, names = select_columns(observations, columns)
    figure, grid = new_untitled_figure(len(names), Size(4.8, 3) if len(names) == 1 else Size(3, 2.2))
    set_labels(figure, "Distribution of the observations", y="Count")
    for axes, name in zip(grid, names, strict=True):
        axes.hist(table.frame[name].drop_nulls().to_numpy(), HISTOGRAM_BINS, color=BLUE)
        axes.set_xlabel(axis_title(name))
    return figure


def _add_colour_bar(figure: Figure, grid: list[Axes], cells: QuadMesh, label: str) -> None:
    share_of_height = min(1, MAX_COLOUR_BAR_INCHES / figure.get_figheight())
    figure.colorbar(cells, ax=grid, label=label, shrink=share_of_height)


def _draw_coverage(axes: Axes, table: Table, name: str) -> QuadMesh:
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

    time_edges = start + cell_edges * step
    row_edges = np.arange(len(stations) + 1) - 0.5
    percentages = 100 * counts / np.diff(cell_edges)
    cells = axes.pcolormesh(time_edges, row_edges, percentages, cmap="Blues", vmin=0, vmax=100, rasterized=True)
    axes.hlines(row_edges, time_edges[0], time_edges[-1], color="white", linewidth=1.2)

    shares = counts.sum(axis=1) / step_count
    labels = [f"{station}  {share:.0%}" for station, share in zip(stations, shares, strict=True)]
    axes.set_yticks(range(len(stations)), labels)
    axes.invert_yaxis()
    format_time_axis(axes, max_ticks=10)
    return cells


def _steps_per_cell(table: Table, step_count: int) -> int:
    """One if all steps fit, else the fewest whole days' worth that do."""
    if step_count <= MAX_COVERAGE_CELLS:
        return 1
    steps_per_day = max(1, DAY // table.step)
    days_per_cell = math.ceil(step_count / (steps_per_day * MAX_COVERAGE_CELLS))
    return steps_per_day * days_per_cell


def _network_daily_means(table: Table, name: str) -> pl.DataFrame:
    """`day` and `value`: the mean over stations of each complete day's mean."""
    daily = extend(name, "daily")
    rows = derive(table, [daily]).frame
    station_days = rows.group_by("station", day=pl.col("time").dt.date()).agg(value=column(daily).first())
    # Sorting fixes the order of the sum, so that the same table gives the same bytes.
    days = station_days.sort("station").group_by("day").agg(pl.col("value").mean())
    return days.drop_nulls().sort("day")


def _week_of(day: date) -> int:
    """Weeks start on Monday, and the days before a year's first Monday are its week 0."""
    return int(day.strftime("%W"))


def _values_by_year(days: list[date], values: np.ndarray) -> dict[int, np.ndarray]:
    """For each year, (weekdays, weeks), with NaN for a day that has no value."""
    years = {}
    for day, value in zip(days, values, strict=True):
        if day.year not in years:
            years[day.year] = np.full((DAYS_IN_WEEK, MAX_WEEKS_IN_YEAR), np.nan)
        years[day.year][day.weekday(), _week_of(day)] = value
    return years


def _write_class_numbers(axes: Axes, year_classes: np.ndarray, bands: Bands) -> None:
    """For those who cannot tell the official colours apart."""
    for weekday, week in np.argwhere(np.isfinite(year_classes)):
        number = int(year_classes[weekday, week])
        axes.text(
            week + 0.5,
            weekday + 0.55,
            str(number),
            ha="center",
            va="center",
            fontsize=5.5,
            color=text_colour_on(bands.classes[number - 1].colour),
            in_layout=False,
        )


def _label_calendar(axes: Axes, year: int) -> None:
    """Name each month under its middle week, and every other weekday. A cell's centre is half a cell in."""
    months = range(1, 13)
    middle_weeks = [_week_of(date(year, month, 15)) for month in months]
    axes.set_xticks([week + 0.5 for week in middle_weeks], [month_abbr[month] for month in months])
    weekdays = range(0, DAYS_IN_WEEK, 2)
    axes.set_yticks([weekday + 0.5 for weekday in weekdays], [day_abbr[weekday] for weekday in weekdays])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _calendar_title(name: str, stations: list[str]) -> str:
    title = f"Daily mean {quantity(name)}"
    if len(stations) > 1:
        return f"{title}, mean of {len(stations)} stations"
    if stations == [NO_STATION]:
        return title
    return f"{title}, {stations[0]}"
