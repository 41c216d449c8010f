"""Each variable against each other one.

All the cells are drawn on one pair of axes, with a unit square for each, which is several times quicker than a grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, to_hex
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from pmtools.errors import UsageError
from pmtools.report.analyses.pairs import correlations, paired_readings
from pmtools.report.colours import text_colour_on
from pmtools.report.labels import quantity, unit, with_minus
from pmtools.report.plots.drawing.bins import bin_edges
from pmtools.report.plots.drawing.layout import Size, blank_figure, set_title
from pmtools.report.plots.drawing.style import GREY, LIGHT_GREY, styled

MAX_COLUMNS = 12
CELL = Size(1.15, 1.05)
# A few cells are drawn as large as this many.
MIN_CELLS = 4
# Of a cell's side, to each edge.
PADDING = 0.04
# Each axis leaves out this share of the values at either end, so that one spike does not squeeze the rest.
TAIL = 0.001
MIN_BINS = 12
MAX_BINS = 40
# Empty bins are white. Clear ones would get grey edges in some PDF viewers.
_DENSITY_COLOURS = colormaps["YlGnBu"].with_extremes(bad="white")
READINGS_THAT_SHOW_ROUNDING = 20_000


@dataclass(frozen=True)
class _Binned:
    low: float
    high: float
    count: int
    # (rows,): each reading's bin, or -1 if it is missing or beyond the axis.
    bins: np.ndarray

    @classmethod
    def of(cls, values: pl.Series) -> "_Binned":
        known = values.drop_nulls().to_numpy()
        low, high = np.quantile(known, TAIL, method="lower"), np.quantile(known, 1 - TAIL, method="higher")
        wanted = int(np.clip(len(known) ** 0.5, MIN_BINS, MAX_BINS))
        edges = bin_edges(known[:: 1 + len(known) // READINGS_THAT_SHOW_ROUNDING], low, high, wanted)
        count = len(edges) - 1
        shares = (values.to_numpy() - edges[0]) / (edges[-1] - edges[0])
        bins = np.where((shares >= 0) & (shares <= 1), np.minimum(shares * count, count - 1), -1)
        return cls(edges[0], edges[-1], count, bins.astype(int))


@styled
def pairs(observations: pl.DataFrame, columns: Sequence[str] = ()) -> Figure:
    """Counts of readings below the diagonal, each column's histogram on it, and correlations above it."""
    readings = paired_readings(observations, columns)
    names = readings.names
    if len(names) > MAX_COLUMNS:
        raise UsageError(f"{len(names)} columns are too many to draw; choose {MAX_COLUMNS}, or add --to csv")
    binned = [_Binned.of(readings.rows[name]) for name in names]
    figure = blank_figure(max(len(names), MIN_CELLS), max(len(names), MIN_CELLS), CELL)
    axes = figure.add_subplot()

    places = list(combinations(range(len(names)), 2))
    counts = [_joint_counts(binned[first], binned[second]) for first, second in places]
    colours = ScalarMappable(LogNorm(1, max(10, *(each.max() for each in counts))), _DENSITY_COLOURS)
    numbers = correlations(readings).select("pearson", "spearman").rows()
    for (first, second), joint, (pearson, spearman) in zip(places, counts, numbers, strict=True):
        picture = colours.to_rgba(np.ma.masked_equal(joint, 0), bytes=True)
        axes.imshow(picture, extent=_extent(second, first), origin="lower", aspect="auto", interpolation="none")
        axes.add_artist(_square(second, first, "none"))
        _draw_correlation(axes, first, second, pearson, spearman)
    for position, each in enumerate(binned):
        _draw_histogram(axes, position, each)

    axes.set(xlim=(0, len(names)), ylim=(-len(names), 0))
    axes.spines[:].set_visible(False)
    axes.set_title("", y=1)
    _label_cells(axes.xaxis, names, binned, starts=range(len(names)))
    _label_cells(axes.yaxis, names, binned, starts=range(-1, -len(names) - 1, -1))
    figure.colorbar(colours, ax=axes, label="Readings", shrink=0.5, pad=0.02, format="{x:,.0f}").minorticks_off()
    set_title(figure, f"Pairs of variables, {readings.scope()}")
    figure.supxlabel("r is Pearson's correlation and ρ Spearman's")
    return figure


def _joint_counts(x: _Binned, y: _Binned) -> np.ndarray:
    """(bins of y, bins of x)"""
    cells = (y.bins + 1) * (x.count + 1) + x.bins + 1
    counts = np.bincount(cells, minlength=(y.count + 1) * (x.count + 1)).reshape(y.count + 1, x.count + 1)
    return counts[1:, 1:]


def _extent(row: int, column: int) -> tuple[float, float, float, float]:
    """A cell's left, right, bottom and top. Rows go down from 0."""
    return column + PADDING, column + 1 - PADDING, -row - 1 + PADDING, -row - PADDING


def _square(row: int, column: int, fill: str) -> Rectangle:
    left, right, bottom, top = _extent(row, column)
    return Rectangle((left, bottom), right - left, top - bottom, facecolor=fill, edgecolor=LIGHT_GREY, linewidth=0.6)


def _draw_correlation(axes: Axes, row: int, column: int, pearson: float | None, spearman: float | None) -> None:
    fill = "white" if pearson is None else to_hex(colormaps["RdBu_r"](0.5 + 0.35 * pearson))
    axes.add_artist(_square(row, column, fill))
    text = "none" if pearson is None else with_minus(f"r {pearson:.2f}\nρ {spearman:.2f}")
    axes.text(column + 0.5, -row - 0.5, text, ha="center", va="center", color=text_colour_on(fill), in_layout=False)


def _draw_histogram(axes: Axes, position: int, binned: _Binned) -> None:
    left, right, bottom, top = _extent(position, position)
    counts = np.bincount(binned.bins + 1, minlength=binned.count + 1)[1:]
    heights = bottom + (top - bottom) * counts / counts.max()
    axes.stairs(heights, np.linspace(left, right, binned.count + 1), baseline=bottom, fill=True, color=GREY)


def _label_cells(axis: Axis, names: list[str], binned: list[_Binned], starts: range) -> None:
    """Each cell's values as ticks, and its name beyond them. The first row has only a histogram, so no values."""
    is_vertical = starts.step < 0
    places = []
    labels = []
    for position, (each, start) in enumerate(zip(binned, starts, strict=True)):
        for value in MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(each.low, each.high):
            share = (value - each.low) / (each.high - each.low)
            # A label at the far edge would run into the next cell's first.
            if -0.02 <= share <= 0.85 and not (is_vertical and position == 0):
                places.append(start + PADDING + share * (1 - 2 * PADDING))
                labels.append(with_minus(f"{value:g}"))
    axis.set_ticks(places, labels)
    # The axis has no label of its own. With a place for one, matplotlib need not measure the ticks to find it.
    axis.set_label_coords(0, 0)
    axis.set_tick_params(rotation=0 if is_vertical else 90, length=2, pad=2)

    titles = [f"{quantity(name)}\n({unit(name)})" if unit(name) else quantity(name) for name in names]
    alignment = "center" if is_vertical else "top"
    axis.remove_overlapping_locs = False
    axis.set_ticks([start + 0.5 for start in starts], titles, minor=True, va=alignment, multialignment="center")
    label_length = 0.65 * max(map(len, labels), default=0) * axis.label.get_fontproperties().get_size_in_points()
    axis.set_tick_params(which="minor", length=0, pad=label_length + 7, rotation=90 if is_vertical else 0)
