"""`plot reliability`: stated probabilities against how often things happened."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from pmtools.errors import DataError
from pmtools.report.labels import quantity, target_of
from pmtools.report.plots.drawing.layout import set_labels
from pmtools.report.plots.drawing.legends import LegendEntries, add_legend
from pmtools.report.plots.drawing.style import BLACK, colour, marker, styled
from pmtools.report.plots.verification.panels import rows_by_panel, square_panels
from pmtools.scoring import evaluation
from pmtools.scoring.rows.scorable import Split
from pmtools.standards.scales import FLOAT_NOISE

RELIABILITY_BINS = 10
# The observed frequency in a bin with fewer forecasts is mostly noise.
MIN_FORECASTS_IN_BIN = 10
_QUANTILES = "quantiles"


@styled
def reliability(
    forecasts: pl.DataFrame, horizon: Sequence[int] = (), by: Sequence[str] = (), split: Split | None = None
) -> Figure:
    """How often things happened, against the probability that was given for them."""
    groups = rows_by_panel(forecasts, horizon, by, split)
    curves_by_panel = [_reliability_curves(rows) for rows in groups.values()]
    names = list(dict.fromkeys(name for curves in curves_by_panel for name in curves))
    if not names:
        raise DataError("the table has no quantiles, and no or too few probabilities; `auto` and `nft-mep` give them")

    figure, grid = square_panels(list(groups))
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
