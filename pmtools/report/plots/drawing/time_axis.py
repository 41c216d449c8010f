"""A horizontal axis of times, with as many ticks as its width has room for."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, Locator

from pmtools.report.plots.drawing.printing import current_printing

# An axis of more days than this has no hours on it.
MAX_DAYS_WITH_HOURS = 14
# Up to this many days, every sixth hour has a tick, even in a panel that is too narrow for its label.
MAX_DAYS_WITH_QUARTERS = 4
_MONTH = 30.4
_YEAR = 365.25


@dataclass(frozen=True)
class _Spacing:
    days: float
    locator: Locator

    @property
    def label_width(self) -> float:
        """With the gap to the next, in units of the font's size: '15 Nov' is wider than 'Nov' or '2016'."""
        return 4.4 if self.days < _MONTH else 3.3

    def label(self, time: datetime) -> str:
        """A tick that starts a day among hours, or a year among months, names that."""
        if self.days >= _MONTH:
            return f"{time:%Y}" if time.month == 1 else f"{time:%b}"
        if time.hour == 0 and time.minute == 0:
            return f"{time.day} {time:%b}"
        return f"{time:%H:%M}"


class _TimeTicks(Locator):
    """The panel's width is known only once the figure is laid out, so the ticks are chosen as it is drawn."""

    def __init__(self, axes: Axes, max_ticks: int, is_daily: bool) -> None:
        self.axes = axes
        self.max_ticks = max_ticks
        self.em = current_printing().em
        self.spacings = [
            _Spacing(15 / 1440, dates.MinuteLocator(range(0, 60, 15))),
            *(_Spacing(hours / 24, dates.HourLocator(range(0, 24, hours))) for hours in (1, 2, 3, 6, 12)),
            *(_Spacing(days, dates.DayLocator(interval=days)) for days in (1, 2, 4, 7, 14)),
            *(_Spacing(months * _MONTH, dates.MonthLocator(range(1, 13, months))) for months in (1, 2, 3, 6)),
            *(_Spacing(years * _YEAR, dates.YearLocator(years)) for years in (1, 2, 5, 10, 50, 1000)),
        ]
        # By the spacing's days and the axis's limits. matplotlib asks dozens of times, and dates are slow to work out.
        self.known_ticks: dict[tuple[float, tuple[float, float]], Sequence[float]] = {}
        if is_daily:
            self.spacings = [spacing for spacing in self.spacings if spacing.days >= 1]

    def spacing(self) -> _Spacing:
        first, last = self.axes.get_xlim()
        width = self.axes.bbox.width / self.axes.figure.dpi / self.em
        for spacing in self.spacings:
            ticks = (last - first) / spacing.days
            if ticks <= min(self.max_ticks, width / spacing.label_width):
                return spacing
        return self.spacings[-1]

    def __call__(self) -> Sequence[float]:
        spacing = self.spacing()
        key = (spacing.days, self.axes.get_xlim())
        if key not in self.known_ticks:
            spacing.locator.set_axis(self.axes.xaxis)
            self.known_ticks[key] = spacing.locator()
        return self.known_ticks[key]


def format_time_axis(axes: Axes, max_ticks: int = 13, is_daily: bool = False) -> None:
    ticks = _TimeTicks(axes, max_ticks, is_daily)
    axes.xaxis.set_major_locator(ticks)
    first, last = axes.get_xlim()
    if not is_daily and last - first <= MAX_DAYS_WITH_QUARTERS:
        axes.xaxis.set_minor_locator(dates.HourLocator(range(0, 24, 6)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda days, _: ticks.spacing().label(dates.num2date(days))))


def time_axis_title(grid: Sequence[Axes], is_daily: bool = False) -> str:
    """The title of the time axis, with the years that these panels' data spans."""
    # In days. A cell may reach just past the time that it stands for.
    slack = 0.51 if is_daily else 0.001
    first = min(axes.dataLim.x0 for axes in grid) + slack
    last = max(first, max(axes.dataLim.x1 for axes in grid) - slack)
    years = [dates.num2date(limit).year for limit in (first, last)]
    shortest = min(axes.dataLim.width for axes in grid)
    what = "Date" if is_daily or shortest > MAX_DAYS_WITH_HOURS else "Local standard time"
    if min(years) == max(years):
        return f"{what}, {min(years)}"
    return f"{what}, {min(years)} to {max(years)}"
