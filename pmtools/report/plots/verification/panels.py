"""Divide the scored rows of a forecast table among panels."""

from collections.abc import Sequence

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pmtools.errors import DataError
from pmtools.report.labels import lead_time
from pmtools.report.plots.drawing.layout import Size, label_outer_panels, new_figure
from pmtools.report.plots.scores.table import short_model_names
from pmtools.report.plots.selection import at_horizons
from pmtools.report.plots.stations import sorted_by, station_names
from pmtools.scoring.published import with_numeric_types
from pmtools.scoring.rows.scorable import Split, scorable

# More horizons than this share a panel, unless they were asked for by name.
MAX_HORIZONS_APART = 4
BASELINE_NAME = "baseline_name"


def rows_by_panel(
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
    rows = rows.with_columns(pl.lit(table.baseline).alias(BASELINE_NAME))
    for _, group in sorted_by(rows, keys).group_by(keys, maintain_order=True):
        values = {key: str(group[key][0]) for key in title_keys}
        words = [names.get(key, {}).get(value, value) for key, value in values.items()]
        groups[", ".join([*words, lead_time(group)])] = group
    return groups


def square_panels(titles: list[str]) -> tuple[Figure, list[Axes]]:
    side = 4.2 if len(titles) == 1 else 3
    figure, grid = new_figure(titles, Size(side, side))
    label_outer_panels(grid)
    return figure, grid
