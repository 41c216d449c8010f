"""A plot through time, drawn in characters."""

from dataclasses import dataclass, replace

import numpy as np
import plotext
from rich.console import Console
from rich.text import Text

from pmtools.report.plots.timelines.data import Line, Panel, Timeline
from pmtools.report.round_numbers import round_at_least
from pmtools.table.files.cells import cell

MAX_PANELS = 4
# In characters.
PANEL_HEIGHT = 14
WIDTH_PER_TIME_LABEL = 28
# The vertical axis is cut into about this many steps.
VALUE_STEPS = 4
_COLOURS = ("blue", "red", "green", "magenta", "cyan")
# Lines differ in their marks too, for terminals without colour.
_MARKS = "•x+o*#"
_INTERVAL_MARK = "·"


@dataclass(frozen=True)
class _Pen:
    # A character, or the name of one of plotext's markers.
    mark: str
    mark_in_legend: str
    # None is the terminal's own colour.
    colour: str | None


def show_timeline(timeline: Timeline) -> None:
    console = Console(highlight=False)
    console.print(Text(cell(timeline.title), "bold"), Text(cell(timeline.axis_title), "dim"), sep="  ")
    panels = [panel for panel in timeline.panels if any(len(line.times) > 0 for line in panel.lines)]
    for panel in panels[:MAX_PANELS]:
        chart = _chart(panel, timeline, console.width)
        console.print(Text(cell(timeline.heading(panel)), "bold") + _legend(panel, timeline))
        console.print(Text.from_ansi(chart), no_wrap=True)
    if len(panels) > MAX_PANELS:
        console.print(f"{MAX_PANELS} of {len(panels)} panels. Choose with --station, or add -o FILE.png.", style="dim")


def _pen_for(line: Line, timeline: Timeline) -> _Pen:
    if line.is_observed:
        return _Pen(mark="braille", mark_in_legend="⠤", colour=None)
    number = timeline.coloured_names.index(line.name)
    mark = _MARKS[number % len(_MARKS)]
    return _Pen(mark=mark, mark_in_legend=mark, colour=_COLOURS[number % len(_COLOURS)])


def _legend(panel: Panel, timeline: Timeline) -> Text:
    legend = Text()
    for line in panel.lines:
        pen = _pen_for(line, timeline)
        legend.append(f"  {pen.mark_in_legend} {cell(line.name)}", pen.colour)
        if line.interval:
            legend.append(f"  {_INTERVAL_MARK} 80% interval", pen.colour)
    return legend


def _chart(panel: Panel, timeline: Timeline, width: int) -> str:
    # plotext has a single figure, which is cleared for each panel.
    figure = plotext.figure
    figure.clear()
    plotext.terminal.limit(False, False)
    figure.plot_size(width, PANEL_HEIGHT)
    figure.theme("colorless")
    for line in panel.lines:
        pen = _pen_for(line, timeline)
        if line.interval:
            interval_pen = replace(pen, mark=_INTERVAL_MARK)
            _draw_curve(line.times, line.interval.low, interval_pen, width)
            _draw_curve(line.times, line.interval.high, interval_pen, width)
        _draw_curve(line.times, line.values, pen, width)
    _set_time_axis(np.concatenate([line.times for line in panel.lines]), width)
    _set_value_axis(np.concatenate([line.values_and_bounds for line in panel.lines]))
    chart: str = figure.build().string()
    return chart


def _draw_curve(times: np.ndarray, values: np.ndarray, pen: _Pen, width: int) -> None:
    """Draw each run of values between two gaps as a line of its own."""
    positions = _positions_to_draw(values, width)
    if len(positions) == 0:
        return
    seconds = times.astype("datetime64[s]").astype(float)
    gaps_before = np.cumsum(np.isnan(values))[positions]
    starts_of_runs = np.flatnonzero(np.diff(gaps_before)) + 1
    for run in np.split(positions, starts_of_runs):
        marker = plotext.marker(pen.mark, plotext.pixel(pen.colour))
        signal = plotext.figure.signal(seconds[run].tolist(), values[run].tolist(), marker=marker)
        plotext.figure.draw(signal.lines())


def _positions_to_draw(values: np.ndarray, width: int) -> np.ndarray:
    """Of a long series, only the lowest and highest value in each character's width, so that no peak is lost."""
    known = np.flatnonzero(np.isfinite(values))
    if len(known) <= 2 * width:
        return known
    extremes = []
    for stretch in np.array_split(known, width):
        extremes.append(stretch[values[stretch].argmin()])
        extremes.append(stretch[values[stretch].argmax()])
    return np.unique(extremes)


def _set_time_axis(times: np.ndarray, width: int) -> None:
    times = np.unique(times.astype("datetime64[s]"))
    tick_count = max(2, width // WIDTH_PER_TIME_LABEL)
    ticks = times[np.linspace(0, len(times) - 1, tick_count).astype(int)]
    all_at_midnight = (times == times.astype("datetime64[D]")).all()
    time_format = "%Y-%m-%d" if all_at_midnight else "%Y-%m-%d %H:%M"
    labels = [tick.strftime(time_format) for tick in ticks.tolist()]
    plotext.figure.ruler("x").ticks(ticks.astype(float).tolist(), labels)


def _set_value_axis(values: np.ndarray) -> None:
    ticks = _round_ticks(np.nanmin(values), np.nanmax(values))
    ruler = plotext.figure.ruler("y")
    ruler.ticks(ticks, [f"{tick:g}" for tick in ticks])
    ruler.lim(ticks[0], ticks[-1])


def _round_ticks(low: float, high: float) -> list[float]:
    """A few round numbers, from `low` or below it to above `high`."""
    step = round_at_least((high - low) / VALUE_STEPS if high > low else 1)
    first = np.floor(low / step)
    last = np.floor(high / step) + 1
    return [float(step * multiple) for multiple in np.arange(first, last + 1)]
