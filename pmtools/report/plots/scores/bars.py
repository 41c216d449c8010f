"""Models by their scores, as bars."""

import math
import textwrap
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pmtools.report.labels import lead_time, with_minus
from pmtools.report.plots.drawing.layout import Size, height_for_rows, new_figure, set_labels, widen
from pmtools.report.plots.drawing.legends import CHARACTER_WIDTH, LegendEntries, add_legend
from pmtools.report.plots.drawing.printing import Printing, current_printing
from pmtools.report.plots.drawing.rows import name_room, name_rows, write_values
from pmtools.report.plots.drawing.style import BLACK, GREY, SKY_BLUE, VERMILION, styled
from pmtools.report.plots.scores.table import (
    KEYS,
    DefaultMetrics,
    as_scores,
    baseline_label,
    choose_metrics,
    figure_title,
    row_names,
    score_title,
)
from pmtools.report.plots.stations import sorted_by
from pmtools.scoring.rows.scorable import Split
from pmtools.table.schema import as_numbers

_DEFAULTS = DefaultMetrics(["rmse", "mae", "ia"], ["accuracy", "f1", "mcc"], ["skill"])
# A leaderboard's differences between two models.
_DIFFERENCES = ("lead", "gain")
_MODEL_KEYS = ("model", "scenario")
# In inches.
PANEL_WIDTH = 2.5
LINE_HEIGHT = 0.13
# With its column of values, in units of the font's size.
MIN_PANEL_WIDTH = 8.5
# In place of a row's name, so that one panel's values are not taken for the next one's.
_GAP = "  "


@styled
def scores(
    table: pl.DataFrame, metrics: Sequence[str] = (), by: Sequence[str] = (), split: Split | None = None
) -> Figure:
    """A bar for each model and a panel for each metric, from forecasts (all horizons together) or their scores."""
    scored = as_scores(table, by, split, pool=True)
    shown = choose_metrics(scored, metrics, _DEFAULTS)
    # A leaderboard's interval says whether the order of its bars means anything.
    if not metrics:
        shown = [*shown, *(name for name in _DIFFERENCES if f"{name}_low" in scored and scored[f"{name}_low"].count())]
    # The models that are to be compared stand together. A leaderboard keeps its order.
    groups = [key for key in dict.fromkeys([*KEYS, *by]) if key in scored.columns and key not in _MODEL_KEYS]
    scored = sorted_by(scored, groups)
    names, rows = _list_rows(scored, groups, table)
    names = [textwrap.fill(name, name_room()) for name in names]

    longest = max(len(line) for name in names for line in name.split("\n"))
    lines_per_row = max(name.count("\n") + 1 for name in names)
    height = height_for_rows(len(names)) + LINE_HEIGHT * (lines_per_row - 1) * len(names)
    columns = _column_count(len(shown), CHARACTER_WIDTH * longest)
    titles = [_title(metric, scored) for metric in shown]
    figure, grid = new_figure(titles, Size(PANEL_WIDTH, height, has_rows=True), columns)
    widen(figure, CHARACTER_WIDTH * longest * Printing().em)

    entries: LegendEntries = {}
    for position, (axes, metric) in enumerate(zip(grid, shown, strict=True)):
        entries |= _draw_bars(axes, rows, scored, metric)
        entries |= _draw_intervals(axes, rows, scored, metric)
        name_rows(axes, names if position % columns == 0 else [_GAP] * len(names))
        for row in set(range(len(names))) - set(rows):
            axes.get_yticklabels()[row].set_fontweight("bold")
    add_legend(figure, entries)
    is_pooled = "horizon" in table.columns and "horizon" not in scored.columns
    set_labels(figure, figure_title(f"scores, {lead_time(table)}" if is_pooled else "scores", table))
    return figure


def _list_rows(scored: pl.DataFrame, groups: list[str], table: pl.DataFrame) -> tuple[list[str], np.ndarray]:
    """The name of each row of the figure, and the rows that have bars. The others head a group, such as a station."""
    headings = row_names(scored, groups, table)
    if not 1 < headings.n_unique() < scored.height:
        return row_names(scored, [*_MODEL_KEYS, *groups], table).to_list(), np.arange(scored.height)
    names = []
    rows = []
    models = row_names(scored, _MODEL_KEYS, table)
    for heading, is_new, model in zip(headings, headings.is_first_distinct(), models, strict=True):
        if is_new:
            names.append(heading)
        rows.append(len(names))
        names.append(model)
    return names, np.array(rows)


def _column_count(panels: int, names_width: float) -> int:
    """As many as fit beside the names, evened out over the rows that this takes."""
    printing = current_printing()
    if printing.width is None:
        return panels
    room = printing.width / printing.em - names_width
    rows = math.ceil(panels / max(1, math.floor(room / MIN_PANEL_WIDTH)))
    return math.ceil(panels / rows)


def _title(metric: str, scored: pl.DataFrame) -> str:
    if metric not in _DIFFERENCES:
        return score_title(metric, scored)
    # `compare` goes by RMSE, unless some model has none.
    measure = ""
    if "rmse" in scored.columns:
        is_by_rmse = scored["rmse"].count() > scored[metric].count() and "validation_accuracy" not in scored.columns
        measure = " in RMSE" if is_by_rmse else " in accuracy"
    elif "validation_accuracy" in scored.columns:
        measure = " in accuracy"
    if metric == "gain" and "against" in scored.columns:
        return f"Gain{measure} over {scored['against'].first(ignore_nulls=True)!s}"
    return f"Winner's lead{measure}" if metric == "lead" else f"Gain{measure}"


def _numbers(scored: pl.DataFrame, column: str) -> np.ndarray:
    return as_numbers(scored[column]).to_numpy()


def _draw_bars(axes: Axes, rows: np.ndarray, scored: pl.DataFrame, metric: str) -> LegendEntries:
    values = _numbers(scored, metric)
    axes.barh(rows, values, height=0.68, color=SKY_BLUE)
    write_values(axes, rows, values)
    axes.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(lambda value, _: with_minus(f"{value:zg}"))
    if f"baseline_{metric}" not in scored.columns:
        return {}
    baseline = _numbers(scored, f"baseline_{metric}")
    axes.vlines(baseline, rows - 0.5, rows + 0.5, color=VERMILION, linewidth=1.6)
    # Upright in the legend too, so that it is not taken for an interval.
    (sample,) = axes.plot([], "|", color=VERMILION, markersize=9, markeredgewidth=1.6)
    return {baseline_label(scored): sample}


def _draw_intervals(axes: Axes, rows: np.ndarray, scored: pl.DataFrame, metric: str) -> LegendEntries:
    """Whichever the table has: the ends of an interval, or a standard deviation."""
    if f"{metric}_low" in scored.columns and f"{metric}_high" in scored.columns:
        low, high = _numbers(scored, f"{metric}_low"), _numbers(scored, f"{metric}_high")
        label, ink, width = "95% interval", BLACK, 1.0
    elif f"{metric}_sd" in scored.columns:
        spread = _numbers(scored, f"{metric}_sd")
        low, high = _numbers(scored, metric) - spread, _numbers(scored, metric) + spread
        label, ink, width = "± 1 SD over the folds", GREY, 2.2
    else:
        return {}
    if np.isnan(low).all():
        return {}
    if np.nanmin(low) < 0:
        axes.axvline(0, color=BLACK, linewidth=0.6)
        axes.use_sticky_edges = False
    return {label: axes.hlines(rows, low, high, color=ink, linewidth=width)}
