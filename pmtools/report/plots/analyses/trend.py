"""Monthly means, less their seasons, with the Theil–Sen line through them."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from pmtools.report.analyses.intervals import MONTHS
from pmtools.report.analyses.readings import Readings
from pmtools.report.analyses.trend import Trend, find_trends
from pmtools.report.labels import SMALLEST_P_VALUE, axis_title, quantity, unit, with_minus
from pmtools.report.plots.analyses.groups import group_name
from pmtools.report.plots.drawing.layout import Size, new_figure, set_labels
from pmtools.report.plots.drawing.legends import LegendEntries, add_legend
from pmtools.report.plots.drawing.style import BLUE, VERMILION, styled

LONE_PANEL = Size(5.4, 3.0)
SMALL_PANEL = Size(3.4, 2.2)
_BAND_OPACITY = 0.18


@styled
def trend(observations: pl.DataFrame, columns: Sequence[str] = (), by: Sequence[str] = ()) -> Figure:
    """A panel for each column and group, headed by its slope and that slope's 95% interval."""
    readings = Readings.of(observations, columns, by)
    trends = find_trends(readings)
    is_one_column = len(readings.names) == 1
    figure, grid = new_figure([""] * len(trends), LONE_PANEL if len(trends) == 1 else SMALL_PANEL)
    for axes, each in zip(grid, trends, strict=True):
        _draw_trend(axes, each)
        axes.set_title(_panel_title(each, readings))
        if not is_one_column:
            axes.set_ylabel(axis_title(each.name))
    _share_limits(grid, trends)

    name = readings.names[0]
    subject = f"Trend of {quantity(name)}" if is_one_column else "Trends"
    set_labels(figure, f"{subject}, {readings.scope()}", "Year", axis_title(name) if is_one_column else "")
    entries: LegendEntries = {
        "Deseasonalised monthly mean": Line2D([], [], color=BLUE, linewidth=0.7, marker="o", markersize=2.5),
        "Theil–Sen line": Line2D([], [], color=VERMILION),
        "95% interval of its slope": Patch(color=VERMILION, alpha=_BAND_OPACITY, linewidth=0),
    }
    add_legend(figure, entries)
    return figure


def _years(trend: Trend) -> np.ndarray:
    """The middle of each month, such as 2016.04."""
    return np.asarray(1970 + (trend.months.astype(int) + 0.5) / MONTHS)


def _draw_trend(axes: Axes, trend: Trend) -> None:
    line = trend.line
    years = _years(trend)
    breaks = np.flatnonzero(np.diff(trend.months.astype(int)) > 1) + 1
    x, y = (np.insert(values, breaks, np.nan) for values in (years, line.deseasonalised))
    axes.plot(x, y, color=BLUE, linewidth=0.7, marker="o", markersize=2.5)
    axes.plot(years, line.fitted, color=VERMILION)

    # The steepest and the flattest line cross at the middle of the record.
    middle = np.median(years)
    corners = np.array([years[0], middle, years[-1]])
    level = np.interp(middle, years, line.fitted)
    flattest, steepest = (level + slope * (corners - middle) for slope in (line.low, line.high))
    axes.fill_between(corners, flattest, steepest, color=VERMILION, alpha=_BAND_OPACITY, linewidth=0)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.ticklabel_format(axis="x", useOffset=False)
    axes.locator_params(axis="y", nbins=5)


def _share_limits(grid: list[Axes], trends: list[Trend]) -> None:
    """All panels have the same years, and those of one column have the same values."""
    years = np.concatenate([_years(each) for each in trends])
    limits_by_name: dict[str, list[float]] = {}
    for axes, each in zip(grid, trends, strict=True):
        limits_by_name.setdefault(each.name, []).extend(axes.get_ylim())
    for axes, each in zip(grid, trends, strict=True):
        limits = limits_by_name[each.name]
        axes.set(xlim=(math.floor(years.min()), years.max() + 1 / MONTHS), ylim=(min(limits), max(limits)))


def _panel_title(trend: Trend, readings: Readings) -> str:
    line = trend.line
    # As many decimals as give the interval's width two digits.
    width = line.high - line.low
    decimals = int(np.clip(1 - math.floor(math.log10(width / 2)), 0, 4)) if width > 0 else 2
    slope, low, high = (with_minus(f"{value:+.{decimals}f}") for value in (line.slope, line.low, line.high))
    p = f"p < {SMALLEST_P_VALUE}" if line.p < SMALLEST_P_VALUE else f"p = {line.p:.3f}"
    heading = f"{group_name(trend.group.key, readings) or quantity(trend.name)} ({p})"
    return f"{heading}\n{slope} [{low}, {high}] {unit(trend.name)}".rstrip() + " a year"
