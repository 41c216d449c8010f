"""`plot scatter`: forecast concentrations against the observed."""

import math
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pmtools.report.analyses.intervals import t_quantile
from pmtools.report.labels import axis_title, quantity, target_of
from pmtools.report.plots.drawing.layout import set_labels
from pmtools.report.plots.drawing.legends import LegendEntries, add_legend
from pmtools.report.plots.drawing.style import BLACK, BLUE, VERMILION, small_font_size, styled
from pmtools.report.plots.scores.table import baseline_name
from pmtools.report.plots.verification.panels import BASELINE_NAME, rows_by_panel, square_panels
from pmtools.scoring import evaluation, metrics
from pmtools.scoring.rows.scorable import Split
from pmtools.table.schema import require

MAX_SCATTER_POINTS = 200_000
# More points than this are drawn smaller and fainter.
DENSE_SCATTER_POINTS = 2000


@styled
def scatter(
    forecasts: pl.DataFrame, horizon: Sequence[int] = (), by: Sequence[str] = (), split: Split | None = None
) -> Figure:
    """Predicted against observed, with the 95% prediction band of the least-squares line."""
    require(forecasts.columns, ["forecast"], "for classes, use `pmtools plot confusion`")
    groups = rows_by_panel(forecasts, horizon, by, split, needed="forecast")
    target = target_of(forecasts)
    values = np.concatenate([rows.select("observed", "forecast").to_numpy().ravel() for rows in groups.values()])
    limits = (min(0, values.min()), max(1, values.max() * 1.03))

    figure, grid = square_panels(list(groups))
    entries: LegendEntries = {}
    for axes, rows in zip(grid, groups.values(), strict=True):
        entries |= _draw_scatter(axes, rows, limits)
    add_legend(figure, entries)
    title = f"{quantity(target)}: predicted against observed"
    set_labels(figure, title, f"Observed {axis_title(target)}", f"Predicted {axis_title(target)}")
    return figure


def prediction_limits(observed: np.ndarray, forecast: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The least-squares line of forecast on observed, and the half-width of its 95% prediction band, at `at`."""
    centred = observed - observed.mean()
    sum_of_squares = centred @ centred
    slope = centred @ forecast / sum_of_squares
    line = forecast.mean() + slope * (at - observed.mean())

    degrees_of_freedom = len(observed) - 2
    residuals = forecast - forecast.mean() - slope * centred
    residual_deviation = np.sqrt((residuals**2).sum() / degrees_of_freedom)
    leverage = 1 / len(observed) + (at - observed.mean()) ** 2 / sum_of_squares
    half_width = t_quantile(degrees_of_freedom) * residual_deviation * np.sqrt(1 + leverage)
    return line, half_width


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
        notes.append(f"({baseline_name(rows[BASELINE_NAME])} {baseline_rmse:.1f})")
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
