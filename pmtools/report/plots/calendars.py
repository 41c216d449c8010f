"""Daily means as a calendar, with a column for each week and a row for each weekday."""

from calendar import day_abbr, month_abbr, monthrange
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from pmtools.errors import DataError
from pmtools.features.derive import column, derive
from pmtools.features.names import extend
from pmtools.report.colours import text_colour_on
from pmtools.report.labels import axis_title, quantity
from pmtools.report.plots.bands import observation_bands
from pmtools.report.plots.drawing.colours import CellColours
from pmtools.report.plots.drawing.layout import Size, new_figure, set_labels
from pmtools.report.plots.drawing.legends import add_legend
from pmtools.report.plots.drawing.printing import current_printing
from pmtools.report.plots.drawing.style import BLACK, small_font_size, styled
from pmtools.report.plots.selection import select_one_column
from pmtools.report.plots.stations import station_names
from pmtools.table.grid import NO_STATION, Table
from pmtools.table.measurements.resampling import COVERAGE
from pmtools.table.time.steps import DAY

DAYS_IN_WEEK = 7
# For panels of so many months, how many weeks they can touch, counting the part weeks at their two ends.
WEEKS_BY_MONTHS = {12: 54, 6: 28, 3: 14}
# In units of the font's size: a cell that holds a date, and the labels around a panel or the whole figure.
CELL = 1.65
LABELS = 4
# In inches. A calendar with a given width goes without its dates sooner than grow past a page.
PAGE_HEIGHT = 9.5


@dataclass(frozen=True)
class _Period:
    """The months that one panel shows."""

    year: int
    months: range

    @classmethod
    def around(cls, day: date, length: int) -> "_Period":
        first = day.month - (day.month - 1) % length
        return cls(day.year, range(first, first + length))

    def week_of(self, day: date) -> int:
        """Weeks start on Monday, and are counted from the period's first."""
        first = date(self.year, self.months[0], 1)
        return ((day - first).days + first.weekday()) // DAYS_IN_WEEK


@styled
def calendar(observations: pl.DataFrame, columns: Sequence[str] = (), scale: str | None = None) -> Figure:
    """Daily means, averaged over the stations. A panel shows a year or, in a narrow figure, a part of one."""
    table, name = select_one_column(observations, columns, "a calendar shows one column")
    days = _network_daily_means(table, name)
    bands = observation_bands(observations, name, scale, DAY)
    if days.is_empty():
        raise DataError(f"no day has {COVERAGE:.0%} of its values of {name}; give more data")

    colours = CellColours.of(days["value"].to_numpy(), bands)
    levels = dict(zip(days["day"], colours.levels(days["value"].to_numpy()), strict=True))
    months_with_dates = _months_with_room_for_dates(list(levels))
    months = months_with_dates or 12
    periods = list(dict.fromkeys(_Period.around(day, months) for day in levels))
    size = Size(10.5, 1.85, has_rows=True) if months_with_dates else Size(10.5, 1.4)
    figure, grid = new_figure([str(period.year) for period in periods], size, columns=1)
    for axes, period in zip(grid, periods, strict=True):
        own = {day: level for day, level in levels.items() if _Period.around(day, months) == period}
        _draw_days(axes, period, own, colours)
        _label_period(axes, period, in_full=months_with_dates is not None)
        if months_with_dates:
            _write_dates(axes, period, own, colours)

    set_labels(figure, _title(name, list(table.spans), station_names(observations)))
    colours.add_key(figure, grid, axis_title(name))
    if bands and months_with_dates:
        (sample,) = grid[0].plot([], color=BLACK, linewidth=1)
        add_legend(figure, {"longer for a higher class": sample})
    return figure


def _network_daily_means(table: Table, name: str) -> pl.DataFrame:
    """`day` and `value`: the mean over stations of each complete day's mean."""
    daily = extend(name, "daily")
    rows = derive(table, [daily]).frame
    station_days = rows.group_by("station", day=pl.col("time").dt.date()).agg(value=column(daily).first())
    # Sorting fixes the order of the sum, so that the same table gives the same bytes.
    days = station_days.sort("station").group_by("day").agg(pl.col("value").mean())
    return days.drop_nulls().sort("day")


def _months_with_room_for_dates(days: list[date]) -> int | None:
    """The most months that a panel can show while its cells hold dates. None if the size has no room for dates."""
    printing = current_printing()
    if printing.width is None:
        return 12
    for months, weeks in WEEKS_BY_MONTHS.items():
        panels = len({_Period.around(day, months) for day in days})
        width = (weeks * CELL + LABELS) * printing.em
        height = (panels * (DAYS_IN_WEEK * CELL + LABELS) + 2 * LABELS) * printing.em
        if width <= printing.width and height <= (printing.height or max(PAGE_HEIGHT, printing.width)):
            return months
    return None


def _draw_days(axes: Axes, period: _Period, levels: dict[date, float], colours: CellColours) -> None:
    cells = np.full((DAYS_IN_WEEK, WEEKS_BY_MONTHS[len(period.months)]), np.nan)
    for day, level in levels.items():
        cells[day.weekday(), period.week_of(day)] = level
    axes.pcolormesh(cells, cmap=colours.colour_map, norm=colours.value_range, edgecolors="white", linewidth=0.3)

    for month in period.months:
        first = date(period.year, month, 1)
        last = date(period.year, month, monthrange(period.year, month)[1])
        left, top = period.week_of(first), first.weekday()
        right, bottom = period.week_of(last), last.weekday() + 1
        # Clockwise from the top left corner of the first day.
        x = [left, left + 1, left + 1, right + 1, right + 1, right, right, left, left]
        y = [top, top, 0, 0, bottom, bottom, DAYS_IN_WEEK, DAYS_IN_WEEK, top]
        axes.plot(x, y, color=BLACK, linewidth=1.1, clip_on=False)


def _write_dates(axes: Axes, period: _Period, levels: dict[date, float], colours: CellColours) -> None:
    """Under each date, a line as long as its class is high, for those who cannot tell the official colours apart."""
    weeks = np.array([period.week_of(day) for day in levels])
    weekdays = np.array([day.weekday() for day in levels])
    values = np.array(list(levels.values()))
    inks = [text_colour_on(to_hex(fill)) for fill in colours.colour_map(colours.value_range(values))]
    for day, week, weekday, ink in zip(levels, weeks, weekdays, inks, strict=True):
        place = (week + 0.5, weekday + 0.5)
        axes.text(*place, str(day.day), ha="center", va="center", size=small_font_size(), color=ink, in_layout=False)
    if colours.bands:
        lengths = 0.8 * values / len(colours.bands.classes)
        axes.hlines(weekdays + 0.86, weeks + 0.1, weeks + 0.1 + lengths, colors=inks, linewidth=1)


def _label_period(axes: Axes, period: _Period, in_full: bool) -> None:
    """Name each month under its middle, and some weekdays. A cell's centre is half a cell in."""
    middles = [
        np.mean([period.week_of(date(period.year, month, day)) for day in range(12, 19)]) + 0.5
        for month in period.months
    ]
    names = [month_abbr[month] if in_full else month_abbr[month][0] for month in period.months]
    axes.set_xticks(middles, names)
    weekdays = range(0, DAYS_IN_WEEK, 2 if in_full else DAYS_IN_WEEK - 1)
    axes.set_yticks([weekday + 0.5 for weekday in weekdays], [day_abbr[weekday] for weekday in weekdays])
    axes.set(xlim=(0, WEEKS_BY_MONTHS[len(period.months)]), ylim=(DAYS_IN_WEEK, 0))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _title(name: str, stations: list[str], names: dict[str, str]) -> str:
    title = f"Daily mean {quantity(name)}"
    if len(stations) > 1:
        return f"{title}, mean of {len(stations)} stations"
    if stations == [NO_STATION]:
        return title
    return f"{title}, {names.get(stations[0], stations[0])}"
