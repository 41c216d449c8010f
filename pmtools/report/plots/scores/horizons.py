"""Scores against the horizon."""

from collections.abc import Sequence

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pmtools.report.labels import horizon_unit, with_minus
from pmtools.report.plots.drawing.layout import Size, new_untitled_figure, set_labels
from pmtools.report.plots.drawing.legends import LegendEntries, add_legend
from pmtools.report.plots.drawing.style import (
    BLUE,
    GREY,
    MAX_LINES_IN_LEGEND,
    colour,
    line_style,
    marker,
    small_font_size,
    styled,
)
from pmtools.report.plots.scores.table import (
    KEYS,
    DefaultMetrics,
    as_scores,
    baseline_label,
    baseline_name,
    choose_metrics,
    figure_title,
    row_names,
    score_title,
)
from pmtools.scoring.rows.scorable import Split
from pmtools.table.schema import as_numbers, require

_DEFAULTS = DefaultMetrics(["skill"], ["mcc"], ["rmse"])
_HORIZON_UNITS = {"1h": "hours", "1d": "days"}
# A line through more horizons than this gets no markers.
MAX_MARKED_HORIZONS = 48


@styled
def skill(
    table: pl.DataFrame, metrics: Sequence[str] = (), by: Sequence[str] = (), split: Split | None = None
) -> Figure:
    """A score against the horizon, with a line for each model, from forecasts or from their scores."""
    return _scores_by_horizon(table, as_scores(table, by, split), metrics, by, horizon_unit(table), width=5.2)


@styled
def small_skill_chart(scored: pl.DataFrame, step: str) -> Figure:
    """`skill` for the report, small enough to be read on a phone. `step` is the horizon's unit, such as '1h'."""
    return _scores_by_horizon(scored, scored, asked=(), by=(), step=step, width=2.7)


def _scores_by_horizon(
    table: pl.DataFrame, scored: pl.DataFrame, asked: Sequence[str], by: Sequence[str], step: str, width: float
) -> Figure:
    """A panel for each metric. `scored` has the scores of `table`, and `width` is that of a panel on its own."""
    require(scored.columns, ["horizon"], "score it without --pool")
    metrics = choose_metrics(scored, asked, _DEFAULTS)
    keys = [key for key in (*KEYS, *by) if key != "horizon"]
    named = scored.with_columns(name=row_names(scored, keys, table)).sort("horizon", maintain_order=True)
    rows_by_name = {str(name): rows for (name,), rows in named.partition_by("name", as_dict=True).items()}

    panel_size = Size(width, 0.62 * width) if len(metrics) == 1 else Size(3.6, 2.8, min_width=1.5)
    figure, grid = new_untitled_figure(len(metrics), panel_size)
    set_labels(figure, figure_title("scores by horizon", table), f"Horizon ({_HORIZON_UNITS.get(step, 'steps')})")
    baseline = baseline_name(scored.get_column("baseline", default=None))
    entries: LegendEntries = {}
    for axes, metric in zip(grid, metrics, strict=True):
        has_baseline = metric == "skill" or f"baseline_{metric}" in scored.columns
        # The baseline has a line of its own.
        hidden = _lines_of_model(baseline, rows_by_name) if has_baseline else []
        entries |= _draw_score_lines(axes, rows_by_name, metric, hidden)
        entries |= _draw_baselines(axes, rows_by_name, metric, baseline_label(scored))
        if metric == "skill":
            _cut_off_climatology(axes, rows_by_name)
        axes.set_ylabel(score_title(metric, scored))
        # Ticks that are 3 or 6 apart fall on whole days.
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 3, 6, 10]))
        axes.grid()
    add_legend(figure, entries)
    return figure


def _lines_of_model(model: str, rows_by_name: dict[str, pl.DataFrame]) -> list[str]:
    """The lines of this model, unless it is the only one."""
    names = [name for name, rows in rows_by_name.items() if "model" in rows.columns and rows["model"][0] == model]
    return names if len(names) < len(rows_by_name) else []


def _cut_off_climatology(axes: Axes, rows_by_name: dict[str, pl.DataFrame]) -> None:
    """`compare` always adds it, and an hour ahead it is so poor that it would flatten the other lines."""
    names = _lines_of_model("climatology", rows_by_name)
    if not names:
        return
    climatology: list[float] = []
    # The baseline's line is at zero.
    others = [0.0]
    for name, rows in rows_by_name.items():
        skills = climatology if name in names else others
        skills.extend(as_numbers(rows["skill"]).drop_nulls())
    lowest = min(climatology, default=0)
    highest = max(others + climatology)
    span = highest - min(others)
    if span == 0 or lowest >= min(others) - span:
        return
    axes.set_ylim(min(others) - 0.3 * span, highest + 0.08 * span)
    note = with_minus(f"climatology falls to {lowest:.2f}")
    axes.text(0.99, 0.02, note, transform=axes.transAxes, ha="right", va="bottom", fontsize=small_font_size())


def _draw_score_lines(
    axes: Axes, rows_by_name: dict[str, pl.DataFrame], metric: str, hidden: Sequence[str]
) -> LegendEntries:
    entries: LegendEntries = {}
    line_count = len(rows_by_name) - len(hidden)
    for number, (name, rows) in enumerate(rows_by_name.items()):
        if name in hidden:
            continue
        (line,) = axes.plot(rows["horizon"], as_numbers(rows[metric]))
        if len(rows_by_name) > MAX_LINES_IN_LEGEND:
            line.set(color=BLUE, linestyle="-", marker="", alpha=0.3)
            entries[f"each of {line_count}"] = line
        else:
            mark = marker(number) if rows.height <= MAX_MARKED_HORIZONS else ""
            line.set(color=colour(number), linestyle=line_style(number), marker=mark, markersize=4)
            entries[name] = line
    return entries


def _draw_baselines(axes: Axes, rows_by_name: dict[str, pl.DataFrame], metric: str, label: str) -> LegendEntries:
    entries: LegendEntries = {}
    column = f"baseline_{metric}"
    for rows in rows_by_name.values():
        if column in rows.columns:
            (entries[label],) = axes.plot(
                rows["horizon"], as_numbers(rows[column]), "x-", color=GREY, linewidth=0.8, markersize=4, zorder=1
            )
    if metric == "skill":
        entries[label] = axes.axhline(0, color=GREY, linewidth=1.2, zorder=1)
    return entries
