"""`plot confusion`: forecast classes against the observed."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from pmtools.report.labels import quantity, target_of
from pmtools.report.plots.bands import Bands, forecast_bands
from pmtools.report.plots.drawing.layout import Size, label_outer_panels, new_figure, set_labels, widen
from pmtools.report.plots.drawing.legends import add_colour_bar
from pmtools.report.plots.drawing.style import BLACK, small_font_size, styled
from pmtools.report.plots.verification.panels import rows_by_panel
from pmtools.scoring import evaluation
from pmtools.scoring.rows.scorable import Split, scorable
from pmtools.table.schema import require

# A cell of a confusion matrix with more than this percentage of its row is dark, and gets white text.
DARK_CELL_PERCENT = 55


@styled
def confusion(
    forecasts: pl.DataFrame, horizon: Sequence[int] = (), by: Sequence[str] = (), split: Split | None = None
) -> Figure:
    """Counts of observed against forecast class, shaded by their share of the observed class."""
    require(forecasts.columns, ["class", "observed_class"], "give `pmtools predict` a --scale")
    groups = rows_by_panel(forecasts, horizon, by, split, needed="class")
    # The classes are those of `predict`, whatever standard `aqi` has rated the table by since.
    bands = forecast_bands(forecasts.drop("aqi_standard", strict=False))
    tables = [evaluation.confusion_matrix(scorable(rows, pool=True, split="all")) for rows in groups.values()]
    classes = _class_numbers(tables, bands)

    width = max(2.4, 0.52 * len(classes))
    size = Size(width, 0.6 + 0.3 * len(classes), has_rows=True, min_width=0.45 * len(classes) + 0.3)
    figure, grid = new_figure(list(groups), size)
    label_outer_panels(grid)
    for axes, table in zip(grid, tables, strict=True):
        image = _draw_confusion(axes, table, classes, bands)
    widen(figure, 1.5)
    title = f"{quantity(target_of(forecasts))} classes"
    if bands:
        title += f": {bands.title}"
    set_labels(figure, title, "Forecast class", "Observed class")
    add_colour_bar(figure, grid, image, "Share of the row (%)")
    return figure


def _class_numbers(tables: list[pl.DataFrame], bands: Bands | None) -> range:
    """The classes of all panels: those that the tables count, and any higher ones that the scale has."""
    count_columns = [name for table in tables for name in table.columns if name.startswith("class_")]
    counted = [int(name.removeprefix("class_")) for name in count_columns]
    highest = max(counted)
    if bands:
        highest = max(highest, len(bands.classes))
    return range(min(counted), highest + 1)


def _draw_confusion(axes: Axes, table: pl.DataFrame, classes: range, bands: Bands | None) -> AxesImage:
    # (observed classes, forecast classes)
    counts = np.zeros((len(classes), len(classes)), dtype=int)
    for row in table.iter_rows(named=True):
        counts[classes.index(row["observed_class"])] += [row.get(f"class_{number}", 0) for number in classes]
    percentages = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    image = axes.imshow(percentages, cmap="Blues", vmin=0, vmax=100, aspect="auto")
    for (y, x), count in np.ndenumerate(counts):
        text_colour = "white" if percentages[y, x] > DARK_CELL_PERCENT else BLACK
        axes.text(x, y, str(count), ha="center", va="center", color=text_colour, size=small_font_size())

    numbers = [str(number) for number in classes]
    axes.set_xticks(range(len(classes)), numbers)
    if bands and len(bands.classes) == len(classes):
        axes.set_yticks(range(len(classes)), [f"{band.number} ({band.span})" for band in bands.classes])
    else:
        axes.set_yticks(range(len(classes)), numbers)
    return image
