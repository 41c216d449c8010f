"""Models by their scores, and inputs by their relevance."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pmtools.errors import DataError
from pmtools.features.selection.rough_sets import SELECTORS
from pmtools.progress import log
from pmtools.report.labels import horizon_unit, metric_title, quantity
from pmtools.report.plots.drawing.layout import (
    LegendEntries,
    Size,
    add_legend,
    height_for_rows,
    new_figure,
    new_untitled_figure,
    set_labels,
    widen,
)
from pmtools.report.plots.drawing.style import (
    BLACK,
    BLUE,
    GREY,
    MAX_LINES_IN_LEGEND,
    ORANGE,
    SKY_BLUE,
    colour,
    line_style,
    marker,
    styled,
)
from pmtools.scoring import evaluation
from pmtools.scoring.scorable import Split, scorable
from pmtools.table.schema import as_numbers, require


@dataclass(frozen=True)
class _DefaultMetrics:
    """What is drawn without --metrics. The first of each list is its main metric."""

    for_concentrations: list[str]
    for_classes: list[str]
    last_resort: list[str]


_SKILL_DEFAULTS = _DefaultMetrics(["skill"], ["mcc"], ["rmse"])
_SCORES_DEFAULTS = _DefaultMetrics(["rmse", "mae", "ia"], ["accuracy", "f1", "mcc"], ["skill"])
# The columns that tell rows of a table of scores apart, beside those named with --by.
_KEYS = ("model", "target", "station", "scenario", "split", "year", "month", "weekday", "hour", "horizon")
_HORIZON_UNITS = {"1h": "hours", "1d": "days"}
# A line through more horizons than this gets no markers.
MAX_MARKED_HORIZONS = 48
INCHES_PER_CHARACTER = 0.06


@styled
def skill(
    table: pl.DataFrame, metrics: Sequence[str] = (), by: Sequence[str] = (), split: Split | None = None
) -> Figure:
    """A score against the horizon, with a line for each model, from forecasts or from their scores."""
    return _scores_by_horizon(_as_scores(table, by, split), metrics, by, horizon_unit(table), width=5.2)


@styled
def small_skill_chart(scored: pl.DataFrame, step: str) -> Figure:
    """`skill` for the report, small enough to be read on a phone. `step` is the horizon's unit, such as '1h'."""
    return _scores_by_horizon(scored, asked=(), by=(), step=step, width=2.7)


@styled
def scores(
    table: pl.DataFrame, metrics: Sequence[str] = (), by: Sequence[str] = (), split: Split | None = None
) -> Figure:
    """A bar for each model and a panel for each metric, from forecasts (all horizons together) or their scores."""
    scored = _as_scores(table, by, split, pool=True)
    metrics = _choose_metrics(scored, metrics, _SCORES_DEFAULTS)
    row_names = _row_names(scored, [*_KEYS, *by]).to_list()
    panel_size = Size(2.7, height_for_rows(scored.height) + 0.2, has_rows=True)
    figure, grid = new_figure([metric_title(metric) for metric in metrics], panel_size, columns=len(metrics))
    widen(figure, INCHES_PER_CHARACTER * max(len(name) for name in row_names))

    y = np.arange(scored.height)
    entries: LegendEntries = {}
    for axes, metric in zip(grid, metrics, strict=True):
        entries["model"] = axes.barh(y, as_numbers(scored[metric]).to_numpy(), height=0.65, color=BLUE)
        if f"baseline_{metric}" in scored.columns:
            baseline = as_numbers(scored[f"baseline_{metric}"]).to_numpy()
            entries["baseline"] = axes.vlines(baseline, y - 0.45, y + 0.45, color=ORANGE, linewidth=2.5)
        is_first_panel = axes is grid[0]
        _label_bars(axes, row_names if is_first_panel else ["" for _ in row_names])
    if "baseline" in entries:
        add_legend(figure, entries)
    set_labels(figure, "Scores")
    return figure


@styled
def relevance(table: pl.DataFrame) -> Figure:
    """Each input's relevance, from `select --relevance`, with the single selectors' votes where it has them."""
    require(table.columns, ["feature", "relevance"], "this needs the table that `pmtools select --relevance` writes")
    is_correlation = "r" in table.columns
    values = as_numbers(table["r" if is_correlation else "relevance"]).to_numpy()
    figure, (axes,) = new_untitled_figure(1, Size(5.6, 1.3 * height_for_rows(table.height), has_rows=True))
    entries = _draw_relevance_bars(axes, table, values)
    entries |= _draw_votes(axes, table)
    _label_bars(axes, [quantity(str(feature)) for feature in table["feature"]])
    axes.axvline(0, color=BLACK, linewidth=0.8)
    add_legend(figure, entries)
    set_labels(figure, "Relevance of the inputs", "Pearson's r with the target" if is_correlation else "Relevance")
    return figure


def _as_scores(table: pl.DataFrame, by: Sequence[str], split: Split | None, pool: bool = False) -> pl.DataFrame:
    """Score a forecast table. A table of scores is only filtered."""
    if "observed" in table.columns or "observed_class" in table.columns:
        return evaluation.scores(scorable(table, by, pool, split))
    require(table.columns, list(by), "check --by")
    if "baseline" in table.columns and table["baseline"].drop_nulls().n_unique() > 1:
        log.warning("these scores have different baselines; for skills that compare, evaluate the forecasts together")
    if split in ("test", "train") and "split" in table.columns:
        return table.filter(pl.col("split") == split)
    return table


def _choose_metrics(scored: pl.DataFrame, asked: Sequence[str], defaults: _DefaultMetrics) -> list[str]:
    metrics = list(asked) or _default_metrics(scored, defaults)
    require(scored.columns, metrics, "give forecasts, or what `evaluate` or `compare` writes, and check --metrics")
    if scored.is_empty():
        raise DataError("the table has no scores; check --split, and the stage that made it")
    return metrics


def _default_metrics(scored: pl.DataFrame, defaults: _DefaultMetrics) -> list[str]:
    """The list of defaults that covers the most rows, less the metrics that the table lacks."""

    def rows_with(metric: str) -> int:
        return scored[metric].count() if metric in scored.columns else 0

    main_metrics = [defaults.for_concentrations[0], defaults.for_classes[0]]
    if all(0 < rows_with(metric) < scored.height for metric in main_metrics):
        # A classifier is beside a model that gives no classes, and each needs a panel of its own.
        return main_metrics
    lists = [defaults.for_concentrations, defaults.for_classes, defaults.last_resort]
    fullest = max(lists, key=lambda metrics: max(rows_with(metric) for metric in metrics))
    present = [metric for metric in fullest if rows_with(metric) > 0]
    # If the table has none, the caller's error names the first.
    return present or fullest


def _row_names(scored: pl.DataFrame, keys: Sequence[str]) -> pl.Series:
    """Each row's model, and whatever else differs between rows, as in 'rf, Dongsi, month 3'."""
    parts = []
    for key in dict.fromkeys(keys):
        if key not in scored.columns:
            continue
        if key == "model" or scored[key].n_unique() > 1:
            # A number means nothing without its column's name.
            prefix = f"{key} " if scored[key].dtype.is_numeric() else ""
            parts.append(pl.format(prefix + "{}", key))
    name = pl.concat_str(parts, separator=", ", ignore_nulls=True) if parts else pl.lit("forecast")
    return scored.with_columns(name=name)["name"]


def _scores_by_horizon(
    scored: pl.DataFrame, asked: Sequence[str], by: Sequence[str], step: str, width: float
) -> Figure:
    """A panel for each metric. `width` is that of a panel that stands alone."""
    require(scored.columns, ["horizon"], "score it without --pool")
    metrics = _choose_metrics(scored, asked, _SKILL_DEFAULTS)
    keys = [key for key in (*_KEYS, *by) if key != "horizon"]
    named = scored.with_columns(name=_row_names(scored, keys)).sort("horizon", maintain_order=True)
    rows_by_name = {str(name): rows for (name,), rows in named.partition_by("name", as_dict=True).items()}

    panel_size = Size(width, 0.62 * width) if len(metrics) == 1 else Size(3.6, 2.8)
    figure, grid = new_untitled_figure(len(metrics), panel_size)
    set_labels(figure, "Scores by horizon", f"Horizon ({_HORIZON_UNITS.get(step, 'steps')})")
    entries: LegendEntries = {}
    for axes, metric in zip(grid, metrics, strict=True):
        entries |= _draw_score_lines(axes, rows_by_name, metric)
        entries |= _draw_baselines(axes, rows_by_name, metric)
        axes.set_ylabel(metric_title(metric))
        # Ticks that are 3 or 6 apart fall on whole days.
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 3, 6, 10]))
        axes.grid()
    add_legend(figure, entries)
    return figure


def _draw_score_lines(axes: Axes, rows_by_name: dict[str, pl.DataFrame], metric: str) -> LegendEntries:
    entries: LegendEntries = {}
    for number, (name, rows) in enumerate(rows_by_name.items()):
        (line,) = axes.plot(rows["horizon"], as_numbers(rows[metric]))
        if len(rows_by_name) > MAX_LINES_IN_LEGEND:
            line.set(color=BLUE, linestyle="-", marker="", alpha=0.3)
            entries[f"each of {len(rows_by_name)}"] = line
        else:
            mark = marker(number) if rows.height <= MAX_MARKED_HORIZONS else ""
            line.set(color=colour(number), linestyle=line_style(number), marker=mark, markersize=4)
            entries[name] = line
    return entries


def _draw_baselines(axes: Axes, rows_by_name: dict[str, pl.DataFrame], metric: str) -> LegendEntries:
    entries: LegendEntries = {}
    column = f"baseline_{metric}"
    for rows in rows_by_name.values():
        if column in rows.columns:
            (entries["baseline"],) = axes.plot(
                rows["horizon"], as_numbers(rows[column]), "x-", color=GREY, linewidth=0.8, markersize=4, zorder=1
            )
    if metric == "skill":
        entries["baseline"] = axes.axhline(0, color=GREY, linewidth=1.2, zorder=1)
    return entries


def _label_bars(axes: Axes, names: list[str]) -> None:
    """Name horizontal bars that stand at 0, 1, 2 and so on, with the first on top."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.grid(axis="x")


def _draw_relevance_bars(axes: Axes, table: pl.DataFrame, values: np.ndarray) -> LegendEntries:
    entries: LegendEntries = {}

    def draw_bars(name: str, rows: np.ndarray, fill: str, edge: str = BLUE, hatch: str = "") -> None:
        if rows.any():
            y = np.flatnonzero(rows)
            entries[name] = axes.barh(y, values[y], height=0.7, color=fill, edgecolor=edge, hatch=hatch, linewidth=0.6)

    selected = _true_unless_false(table, "selected")
    beyond_chance = _true_unless_false(table, "beyond_chance")
    draw_bars("selected", selected, fill=SKY_BLUE)
    draw_bars("left out", ~selected & beyond_chance, fill="white")
    draw_bars("no better than chance", ~selected & ~beyond_chance, fill="white", edge="#bbbbbb", hatch="///")
    return entries


def _draw_votes(axes: Axes, table: pl.DataFrame) -> LegendEntries:
    entries: LegendEntries = {}
    selectors = [selector for selector in SELECTORS if selector in table.columns]
    for number, selector in enumerate(selectors):
        # The markers are spread over the height of a bar, so that equal votes do not hide each other.
        offset = 0.16 * (number - (len(SELECTORS) - 1) / 2)
        (markers,) = axes.plot(
            as_numbers(table[selector]).to_numpy(),
            np.arange(table.height) + offset,
            marker(number),
            color=BLACK,
            fillstyle="none",
            markersize=4,
            markeredgewidth=0.7,
            clip_on=False,
        )
        entries[selector.upper().replace("_", "-")] = markers
    return entries


def _true_unless_false(table: pl.DataFrame, column: str) -> np.ndarray:
    """(rows,): a column of true and false, which CSV may bring as text. What is missing counts as true."""
    if column not in table.columns:
        return np.ones(table.height, dtype=bool)
    return table[column].cast(pl.String).str.to_lowercase().ne_missing("false").to_numpy()
