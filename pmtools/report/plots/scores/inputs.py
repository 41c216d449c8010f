"""Inputs by their relevance."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pmtools.features.selection.rough_sets import SELECTORS
from pmtools.report.labels import quantity
from pmtools.report.plots.drawing.layout import Size, height_for_rows, new_untitled_figure, set_labels
from pmtools.report.plots.drawing.legends import LegendEntries, add_legend
from pmtools.report.plots.drawing.rows import name_rows, write_values
from pmtools.report.plots.drawing.style import BLACK, BLUE, SKY_BLUE, marker, styled
from pmtools.table.schema import as_numbers, require


@styled
def relevance(table: pl.DataFrame) -> Figure:
    """Each input's relevance, from `select --relevance`, with the single selectors' votes where it has them."""
    require(table.columns, ["feature", "relevance"], "this needs the table that `pmtools select --relevance` writes")
    is_correlation = "r" in table.columns
    values = as_numbers(table["r" if is_correlation else "relevance"]).to_numpy()
    figure, (axes,) = new_untitled_figure(1, Size(5.6, 1.3 * height_for_rows(table.height), has_rows=True))
    entries = _draw_relevance_bars(axes, table, values)
    entries |= _draw_votes(axes, table)
    name_rows(axes, [quantity(str(feature)) for feature in table["feature"]])
    axes.axvline(0, color=BLACK, linewidth=0.8)
    write_values(axes, np.arange(table.height), values)
    if list(entries) != ["selected"]:
        add_legend(figure, entries)
    set_labels(figure, "Relevance of the inputs", "Pearson's r with the target" if is_correlation else "Relevance")
    return figure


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
