"""Forecasts against what was then observed."""

import math
import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.ticker import MaxNLocator

from pmtools.errors import DataError
from pmtools.report.labels import axis_title, lead_time, quantity, target_of
from pmtools.report.plots.bands import Bands, forecast_bands
from pmtools.report.plots.drawing.layout import Size, label_outer_panels, new_figure, set_labels, widen
from pmtools.report.plots.drawing.legends import LegendEntries, add_colour_bar, add_legend
from pmtools.report.plots.drawing.style import BLACK, BLUE, VERMILION, colour, marker, small_font_size, styled
from pmtools.report.plots.scores.table import baseline_name, short_model_names
from pmtools.report.plots.selection import at_horizons
from pmtools.report.plots.stations import sorted_by, station_names
from pmtools.scoring import evaluation, metrics
from pmtools.scoring.published import with_numeric_types
from pmtools.scoring.scorable import Split, scorable
from pmtools.standards.scales import FLOAT_NOISE
from pmtools.table.schema import require

# More horizons than this share a panel, unless they were asked for by name.
MAX_HORIZONS_APART = 4
MAX_SCATTER_POINTS = 200_000
# More points than this are drawn smaller and fainter.
DENSE_SCATTER_POINTS = 2000
# A cell of a confusion matrix with more than this percentage of its row is dark, and gets white text.
DARK_CELL_PERCENT = 55
RELIABILITY_BINS = 10
# The observed frequency in a bin with fewer forecasts is mostly noise.
MIN_FORECASTS_IN_BIN = 10
_QUANTILES = "quantiles"
_BASELINE_NAME = "baseline_name"


@styled
def scatter(
    forecasts: pl.DataFrame, horizon: Sequence[int] = (), by: Sequence[str] = (), split: Split | None = None
) -> Figure:
    """Predicted against observed, with the 95% prediction band of the least-squares line."""
    require(forecasts.columns, ["forecast"], "for classes, use `pmtools plot confusion`")
    groups = _rows_by_panel(forecasts, horizon, by, split, needed="forecast")
    target = target_of(forecasts)
    values = np.concatenate([rows.select("observed", "forecast").to_numpy().ravel() for rows in groups.values()])
    limits = (min(0, values.min()), max(1, values.max() * 1.03))

    figure, grid = _square_panels(list(groups))
    entries: LegendEntries = {}
    for axes, rows in zip(grid, groups.values(), strict=True):
        entries |= _draw_scatter(axes, rows, limits)
    add_legend(figure, entries)
    title = f"{quantity(target)}: predicted against observed"
    set_labels(figure, title, f"Observed {axis_title(target)}", f"Predicted {axis_title(target)}")
    return figure


@styled
def confusion(
    forecasts: pl.DataFrame, horizon: Sequence[int] = (), by: Sequence[str] = (), split: Split | None = None
) -> Figure:
    """Counts of observed against forecast class, shaded by their share of the observed class."""
    require(forecasts.columns, ["class", "observed_class"], "give `pmtools predict` a --scale")
    groups = _rows_by_panel(forecasts, horizon, by, split, needed="class")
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


@styled
def reliability(
    forecasts: pl.DataFrame, horizon: Sequence[int] = (), by: Sequence[str] = (), split: Split | None = None
) -> Figure:
    """How often things happened, against the probability that was given for them."""
    groups = _rows_by_panel(forecasts, horizon, by, split)
    curves_by_panel = [_reliability_curves(rows) for rows in groups.values()]
    names = list(dict.fromkeys(name for curves in curves_by_panel for name in curves))
    if not names:
        raise DataError("the table has no quantiles, and no or too few probabilities; `auto` and `nft-mep` give them")

    figure, grid = _square_panels(list(groups))
    entries: LegendEntries = {}
    for axes, curves in zip(grid, curves_by_panel, strict=True):
        (entries["perfect"],) = axes.plot([0, 1], [0, 1], color=BLACK, linewidth=0.8)
        for name, curve in curves.items():
            (line,) = axes.plot(curve["probability"], curve["frequency"])
            if name == _QUANTILES:
                line.set(color=BLACK, linestyle="", marker="x", markersize=8, zorder=3)
            else:
                number = names.index(name)
                line.set(color=colour(number), marker=marker(number), markersize=3.5, linewidth=1)
            entries[name] = line
        axes.set(xticks=np.linspace(0, 1, 6), yticks=np.linspace(0, 1, 6))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid()
    add_legend(figure, entries)
    set_labels(figure, f"{quantity(target_of(forecasts))}: reliability", "Stated probability", "Observed frequency")
    return figure


def prediction_limits(observed: np.ndarray, forecast: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares line of forecast on observed, and the half-width of its 95% prediction band, at `at`."""
    # The quantile of Student's t. scipy.stats has it too, but is much slower to import.
    from scipy.special import stdtrit

    centred = observed - observed.mean()
    sum_of_squares = centred @ centred
    slope = centred @ forecast / sum_of_squares
    line = forecast.mean() + slope * (at - observed.mean())

    degrees_of_freedom = len(observed) - 2
    residuals = forecast - forecast.mean() - slope * centred
    residual_deviation = np.sqrt((residuals**2).sum() / degrees_of_freedom)
    leverage = 1 / len(observed) + (at - observed.mean()) ** 2 / sum_of_squares
    half_width = stdtrit(degrees_of_freedom, 0.975) * residual_deviation * np.sqrt(1 + leverage)
    return line, half_width


def _rows_by_panel(
    forecasts: pl.DataFrame, horizon: Sequence[int], by: Sequence[str], split: Split | None, needed: str | None = None
) -> dict[str, pl.DataFrame]:
    """The rows that `evaluate` would score and that have a value in the `needed` column, by their panel's title."""
    table = scorable(at_horizons(with_numeric_types(forecasts), horizon), by, split=split)
    rows = table.collect(table.rows.drop_nulls(needed) if needed else table.rows)
    if rows.is_empty():
        raise DataError(f"no scored row has a `{needed}`; check the stage that made the table")

    keys = [key for key in table.keys if key not in ("target", "caveat")]
    if "horizon" in keys and not horizon and rows["horizon"].n_unique() > MAX_HORIZONS_APART:
        keys.remove("horizon")
    # The horizon is put in words at the title's end, and a split goes unsaid if all rows are test rows.
    title_keys = [key for key in keys if key != "horizon"]
    if "split" in title_keys and (rows["split"] == "test").all():
        title_keys.remove("split")

    names = {"station": station_names(forecasts), "model": short_model_names(rows)}
    groups = {}
    rows = rows.with_columns(pl.lit(table.baseline).alias(_BASELINE_NAME))
    for _, group in sorted_by(rows, keys).group_by(keys, maintain_order=True):
        values = {key: str(group[key][0]) for key in title_keys}
        words = [names.get(key, {}).get(value, value) for key, value in values.items()]
        groups[", ".join([*words, lead_time(group)])] = group
    return groups


def _square_panels(titles: list[str]) -> tuple[Figure, list[Axes]]:
    side = 4.2 if len(titles) == 1 else 3
    figure, grid = new_figure(titles, Size(side, side))
    label_outer_panels(grid)
    return figure, grid


def _draw_scatter(axes: Axes, rows: pl.DataFrame, limits: tuple[float, float]) -> LegendEntries:
    points = rows.gather_every(math.ceil(rows.height / MAX_SCATTER_POINTS))
    is_dense = points.height > DENSE_SCATTER_POINTS
    size = 3 if is_dense else 9
    opacity = 0.25 if is_dense else 0.55
    axes.scatter(points["observed"], points["forecast"], s=size, c=BLUE, alpha=opacity, linewidths=0, rasterized=True)
    entries: LegendEntries = {}
    (entries["1:1"],) = axes.plot(limits, limits, color=BLACK, linewidth=0.8)

    scores = metrics.concentration_metrics(evaluation.FORECAST, evaluation.OBSERVED)
    rmse, r2 = rows.select(rmse=scores["rmse"], r2=scores["r2"]).row(0)
    # The longest lines come first, where the corner above the diagonal is widest.
    notes = [f"RMSE {rmse:.1f}"]
    if "baseline" in rows.columns and rows["baseline"].count() > 0:
        baseline_rmse = rows.select(metrics.rmse(evaluation.BASELINE, evaluation.OBSERVED)).item()
        notes.append(f"({baseline_name(rows[_BASELINE_NAME])} {baseline_rmse:.1f})")
    notes.append(f"n = {rows.height:,}")

    if rows.height > 2 and r2 is not None:
        observed = rows["observed"].to_numpy()
        forecast = rows["forecast"].to_numpy()
        x = np.linspace(*limits)
        line, half_width = prediction_limits(observed, forecast, at=x)
        (entries["least squares"],) = axes.plot(x, line, color=VERMILION)
        for limit in (line - half_width, line + half_width):
            (entries["95% prediction band"],) = axes.plot(x, limit, linestyle="--", color=VERMILION, linewidth=0.9)
        notes.append(f"R² {r2:.2f}")

    axes.text(
        0.03,
        0.98,
        "\n".join(notes),
        transform=axes.transAxes,
        va="top",
        size=small_font_size(),
        in_layout=False,
    )
    ticks = [tick for tick in MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(*limits) if tick <= limits[1]]
    axes.set(xticks=ticks, yticks=ticks)
    axes.set(xlim=limits, ylim=limits)
    return entries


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


def _reliability_curves(rows: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """For each event that the table gives a `probability` of, by name: the `frequency` with which it happened."""
    curves = {}
    quantile_points = []
    for column in rows.columns:
        if rows[column].count() == 0:
            continue
        if re.fullmatch(r"q\d+(\.\d+)?", column):
            level = float(column.removeprefix("q")) / 100
            is_below = pl.col(column) >= evaluation.OBSERVED
            quantile_points.append(rows.select(probability=pl.lit(level), frequency=is_below.mean()))
        elif re.fullmatch(r"p\d+", column) and "observed_class" in rows.columns:
            number = column.removeprefix("p")
            curves[f"class {number}"] = _binned(rows, column, evaluation.OBSERVED_CLASS.eq(int(number)))
        elif re.fullmatch(r"p_over_\d+(\.\d+)?", column):
            limit = column.removeprefix("p_over_")
            curves[f"above {limit}"] = _binned(rows, column, evaluation.OBSERVED.gt(float(limit) + FLOAT_NOISE))
    if quantile_points:
        curves[_QUANTILES] = pl.concat(quantile_points)
    return {name: curve.sort("probability") for name, curve in curves.items() if not curve.is_empty()}


def _binned(rows: pl.DataFrame, probability_column: str, happened: pl.Expr) -> pl.DataFrame:
    probability = pl.col(probability_column)
    bin_number = (probability * RELIABILITY_BINS).floor().clip(0, RELIABILITY_BINS - 1)
    bins = (
        rows.drop_nulls(probability_column)
        .group_by(bin=bin_number)
        .agg(forecasts=pl.len(), probability=probability.mean(), frequency=happened.mean())
    )
    return bins.filter(pl.col("forecasts") >= MIN_FORECASTS_IN_BIN)
