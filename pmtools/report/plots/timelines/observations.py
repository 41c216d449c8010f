"""The timeline of `plot series`: observations, and what `fill` wrote between them."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pmtools.features.names import parse
from pmtools.report.labels import axis_title, quantity
from pmtools.report.plots.bands import observation_bands
from pmtools.report.plots.selection import select_columns
from pmtools.report.plots.stations import in_order, station_names
from pmtools.report.plots.timelines.data import FILLED, OBSERVED, Interval, Line, Panel, Timeline
from pmtools.table.gate.filled import interval_columns, is_filled, marked_measurements, with_filled_back
from pmtools.table.inputs import warn_of_filled


def series_timeline(observations: pl.DataFrame, columns: Sequence[str] = (), scale: str | None = None) -> Timeline:
    """One column with a panel for each station, or several columns with a panel each."""
    table, names = select_columns(with_filled_back(observations), columns)
    marked = marked_measurements(observations)
    has_filled_line = len(names) == 1 and names[0] in marked
    if not has_filled_line:
        warn_of_filled([name for name in marked if name in {parse(each).source for each in names}])
    rows_by_station = {station: table.station(station).frame for station in in_order(table.spans)}
    called = station_names(observations)
    if len(names) == 1:
        name = names[0]
        lines_of = _observed_and_filled if has_filled_line else _observed
        panels = [
            Panel(station, lines_of(rows, name), shows_directions=name == "wd")
            for station, rows in rows_by_station.items()
            # A station that does not measure it gets no empty panel.
            if rows[name].count() > 0
        ]
        bands = observation_bands(observations, name, scale, table.step)
        return Timeline(quantity(name), axis_title(name), panels, bands, names=called)

    labels = [called.get(station, station) for station in rows_by_station]
    title = "Observations"
    if len(labels) == 1:
        # One station needs no legend.
        title = f"Observations at {labels[0]}" if labels[0] else title
        labels = [OBSERVED]
    panels = []
    for name in names:
        lines = [Line.of(label, rows, name) for label, rows in zip(labels, rows_by_station.values(), strict=True)]
        panels.append(Panel(axis_title(name), lines, shows_directions=name == "wd"))
    return Timeline(title, "", panels, same_quantity=False)


def _observed(rows: pl.DataFrame, name: str) -> list[Line]:
    return [Line.of(OBSERVED, rows, name)]


def _observed_and_filled(rows: pl.DataFrame, name: str) -> list[Line]:
    """From one station's rows, which have every step. What `fill` wrote is a line of its own, with its interval."""
    times = rows["time"].to_numpy()

    def where(condition: pl.Expr, column: str) -> np.ndarray:
        return rows.select(pl.when(condition).then(column).cast(pl.Float64, strict=False)).to_series().to_numpy()

    ends = [where(is_filled(name), column) for column in interval_columns(name) if column in rows.columns]
    filled = Line(FILLED, times, where(is_filled(name), name), Interval(*ends) if len(ends) == 2 else None)
    return [Line(OBSERVED, times, where(~is_filled(name), name)), filled]
