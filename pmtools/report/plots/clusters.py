"""Stations grouped into regions."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pmtools.errors import DataError
from pmtools.features.regions.aggregation import region_summary
from pmtools.features.regions.assignment import stored_assignment, with_region
from pmtools.features.regions.clustering import (
    DEFAULT_LINKAGE,
    DEFAULT_REGIONS,
    cluster_stations,
    daily_means,
    region_names,
)
from pmtools.report.labels import axis_title, quantity, with_unit
from pmtools.report.plots.drawing.layout import (
    Size,
    height_for_rows,
    new_untitled_figure,
    set_labels,
)
from pmtools.report.plots.drawing.legends import LegendEntries, add_legend
from pmtools.report.plots.drawing.rows import name_rows, shortened
from pmtools.report.plots.drawing.style import BLACK, GREY, colour, styled
from pmtools.report.plots.selection import select_one_column
from pmtools.report.plots.stations import station_names
from pmtools.table.schema import require
from pmtools.table.source import Source

# A box is as tall as this many rows of text.
ROWS_PER_BOX = 3
_LEVELS = {"HPR": "high", "MPR": "medium", "LPR": "low"}


@styled
def dendrogram(
    observations: pl.DataFrame, columns: Sequence[str] = (), k: int = DEFAULT_REGIONS, linkage: str = DEFAULT_LINKAGE
) -> Figure:
    """The tree that `cluster` cuts into `k` regions."""
    from scipy.cluster import hierarchy

    daily, column = _station_days(observations, columns)
    clustering = cluster_stations(daily, k, linkage)
    region_of = clustering.assignment
    region_colours = {region: colour(number) for number, region in enumerate(region_names(k))}
    leaf_regions = [region_of[station] for station in clustering.stations]
    node_regions = _node_regions(clustering.linkage, leaf_regions)
    node_colours = [region_colours[region] if region else BLACK for region in node_regions]

    height = max(2.5, height_for_rows(len(clustering.stations)))
    figure, (axes,) = new_untitled_figure(1, Size(6, height, has_rows=True))
    leaves = hierarchy.leaves_list(clustering.linkage)
    _draw_tree(axes, clustering.linkage, leaves, node_colours)
    names = station_names(observations)
    stations = [clustering.stations[leaf] for leaf in leaves]
    name_rows(axes, [f"{shortened(names.get(station, station))}  {region_of[station]}" for station in stations])
    axes.spines["left"].set_visible(False)

    station_counts = Counter(region_of.values())
    entries: LegendEntries = {}
    for region, region_colour in region_colours.items():
        # An empty line, only for the legend to show its colour.
        (line,) = axes.plot([], color=region_colour)
        entries[f"{_described(region)} ({station_counts[region]})"] = line
    if 1 < k < len(stations):
        # Between the last merge inside a region and the first that joins two.
        distances = clustering.linkage[:, 2]
        cut = (distances[-k] + distances[-k + 1]) / 2
        entries["cut"] = axes.axvline(cut, color=GREY, linestyle="--", linewidth=0.8)
    add_legend(figure, entries, "Region (stations)")
    distance = with_unit(f"Distance, {linkage.capitalize()} linkage", column)
    set_labels(figure, f"Stations by their daily mean {quantity(column)} on train rows", distance)
    return figure


@styled
def regions(observations: pl.DataFrame, columns: Sequence[str] = ()) -> Figure:
    """A box plot of each region's station-days: the rows that `cluster --summary` describes."""
    require(observations.columns, ["region"], "run it through `pmtools cluster` first")
    daily, column = _station_days(observations, columns)
    assignment = stored_assignment(Source(observations))
    summary = region_summary(daily, assignment)
    if summary.is_empty():
        raise DataError("no station with values has a region; run the table through `pmtools cluster` first")
    days = with_region(daily, assignment)

    figure, (axes,) = new_untitled_figure(1, Size(6, height_for_rows(ROWS_PER_BOX * summary.height), has_rows=True))
    parts = axes.boxplot(
        [days.filter(pl.col("region") == region)["value"].to_numpy() for region in summary["region"]],
        tick_labels=[f"{region} ({count})" for region, count in summary.select("region", "stations").iter_rows()],
        orientation="horizontal",
        widths=0.55,
        patch_artist=True,
        showmeans=True,
        medianprops={"color": BLACK},
        meanprops={"marker": "D", "markersize": 4, "markerfacecolor": "white", "markeredgecolor": BLACK},
        flierprops={"marker": ".", "markersize": 2, "markeredgecolor": GREY, "rasterized": True},
    )
    for number, box in enumerate(parts["boxes"]):
        box.set_facecolor((colour(number), 0.6))
    axes.invert_yaxis()
    axes.grid(axis="x")
    add_legend(figure, {"median": parts["medians"][0], "mean": parts["means"][0], "beyond 1.5 IQR": parts["fliers"][0]})
    title = f"Daily mean {quantity(column)} by region, on train rows"
    set_labels(figure, title, axis_title(column), "Region (stations)")
    return figure


def _described(region: str) -> str:
    return f"{region}, {_LEVELS[region]} pollution" if region in _LEVELS else region


def _draw_tree(axes: Axes, linkage: np.ndarray, leaves: np.ndarray, node_colours: list[str]) -> None:
    """Each branch has the colour of the node that it leaves. scipy would leave a region of one station black."""
    # By node: its distance, and its place among the rows.
    distances = [0.0] * len(leaves)
    rows: list[float] = np.argsort(leaves).tolist()
    for left, right, distance, _size in linkage:
        children = [int(left), int(right)]
        child_rows = [rows[child] for child in children]
        for child in children:
            axes.plot([distances[child], distance], [rows[child], rows[child]], color=node_colours[child])
        axes.plot([distance, distance], child_rows, color=node_colours[len(rows)])
        distances.append(distance)
        rows.append(sum(child_rows) / 2)
    axes.set_xlim(left=0)


def _station_days(observations: pl.DataFrame, columns: Sequence[str]) -> tuple[pl.DataFrame, str]:
    """The daily means that stations are compared by, and the column that they are of."""
    require(observations.columns, ["station"], "regions are groups of stations")
    table, column = select_one_column(observations, columns, "stations are compared by one column")
    return daily_means(Source.of(table), column), column


def _node_regions(linkage: np.ndarray, leaf_regions: list[str]) -> list[str | None]:
    """Each node's region, or None if its leaves are in several. scipy numbers the leaves first, then each merge."""
    node_regions: list[str | None] = list(leaf_regions)
    for left, right, _distance, _size in linkage:
        left_region = node_regions[int(left)]
        right_region = node_regions[int(right)]
        node_regions.append(left_region if left_region == right_region else None)
    return node_regions
