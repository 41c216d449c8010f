"""Put a window through the gate, before a model reads it."""

from dataclasses import replace

import numpy as np
import polars as pl

from pmtools.features.names import parse
from pmtools.features.trusted import without_suspect
from pmtools.forecasting.prediction.windows import Window
from pmtools.forecasting.trained import Trained
from pmtools.models.filling import FILL_STEPS
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.gate.suspect import Suspects, find_suspect
from pmtools.table.grid import Table
from pmtools.table.schema import PARTICLES


def vital_inputs(trained: Trained) -> list[tuple[str, str | None]]:
    """The readings that a forecast is no better than: each a column, and the neighbour it is read at or None.

    That is the target. An estimate may not read the target, and rests on the particles that it reads in its place.
    """
    task = trained.task
    if task.reads_target:
        return [(task.pollutant, None)]
    inputs: list[tuple[str, str | None]] = []
    for recipe in map(parse, trained.needs.columns):
        if recipe.root not in PARTICLES:
            continue
        if recipe.stations:
            inputs.append((recipe.root, recipe.stations[0]))
        elif not task.reads_hidden(recipe):
            inputs.append((recipe.root, None))
    return list(dict.fromkeys(inputs))


def screened(trained: Trained, window: Window, network: Neighbours) -> tuple[Window, Suspects]:
    """The window with its suspect readings missing, and the runs of them that end in a forecast's newest input."""
    table = window.table
    names = {parse(name).root for name in trained.needs.columns}
    if trained.task.reads_target:
        names.add(trained.task.pollutant)
    suspects = find_suspect(table, network, names)
    if not len(suspects):
        return window, suspects
    newest = [suspects.as_newest_at(table, window.rows, FILL_STEPS)]
    faults = pl.repeat(None, table.frame.height, dtype=pl.String, eager=True)
    for name, neighbour in vital_inputs(trained):
        if neighbour is None:
            faults = faults.fill_null(newest[0].of(name).faults_by_row(table.frame.height))
        elif neighbour in table.spans:
            rows = np.arange(table.spans[neighbour].start, table.spans[neighbour].stop)
            rows = rows[np.isin(table.times[rows], table.times[window.rows])]
            newest.append(suspects.of(name).as_newest_at(table, rows, FILL_STEPS))
            faults = faults.fill_null(_at_every_station(newest[-1], table))
    cleaned = without_suspect(table, suspects)
    checked = replace(window, table=cleaned, unscreened=table, faults=faults if faults.count() else None)
    return checked, _runs_ending_in(Suspects.joined(newest), suspects, cleaned)


def _at_every_station(of_neighbour: Suspects, table: Table) -> pl.Series:
    """For each row of the table, the neighbour's fault at that time, such as `pm25 stuck at Dongsi`; mostly null."""
    found = of_neighbour.readings
    by_time = found.select(
        time=table.frame["time"].gather(found["row"]), reason=pl.format("{} {} at {}", "name", "fault", "station")
    )
    return table.frame.select("time").join(by_time, on="time", how="left", maintain_order="left")["reason"]


def _runs_ending_in(newest: Suspects, suspects: Suspects, cleaned: Table) -> Suspects:
    """The `newest`, with those of the same fault since the last reading that was believed. The oldest come first."""
    time = pl.col("time")
    runs = []
    for name in newest.names:
        ends = newest.of(name).readings.group_by("station", "fault").agg(end=time.max())
        believed = cleaned.frame.select("station", "time").filter(cleaned.frame[name].is_not_null())
        earlier = believed.join(ends, on="station").filter(time < pl.col("end"))
        bounds = ends.join(
            earlier.group_by("station", "fault").agg(after=time.max()), on=["station", "fault"], how="left"
        )
        found = suspects.of(name).readings.join(bounds, on=["station", "fault"])
        found = found.filter(time <= pl.col("end"), (time > pl.col("after")).fill_null(True))
        runs.append(Suspects(found.drop("end", "after").sort("time", "station")))
    return Suspects.joined(runs)
