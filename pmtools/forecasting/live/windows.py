"""Cut a long archive down to the rows that its newest forecasts read."""

from collections.abc import Iterator
from datetime import datetime

import numpy as np
import polars as pl

from pmtools.forecasting.prediction.windows import Window, has_observation, time_after, time_screened
from pmtools.forecasting.trained import Trained
from pmtools.table.grid import Table, check_keys, with_station
from pmtools.table.schema import conform
from pmtools.table.source import Source


def newest_windows(trained: Trained, source: Source, records: pl.DataFrame) -> Iterator[Window]:
    """Windows that between them hold one row for each station of `records`: its newest observation."""
    # An estimate may be made for a row that holds nothing of its own, so for any up to the last.
    until = dict(records.select("station", "newest" if trained.task.reads_target else "last").iter_rows())
    for table, stations in recent_tables(trained, source, records):
        own_until = {station: until[station] for station in stations}
        # A comparison with a time that is missing is false, which leaves out the other stations.
        limits = np.array([own_until.get(station) for station in table.spans], "datetime64[us]")
        rows = np.flatnonzero(has_observation(trained, table) & (table.times <= limits[table.station_index]))
        is_last_of_station = np.diff(table.station_index[rows], append=-1) != 0
        yield Window(table, rows[is_last_of_station])


def recent_tables(trained: Trained, source: Source, records: pl.DataFrame) -> Iterator[tuple[Table, list[str]]]:
    """Tables, each with the stations whose newest forecast it serves."""
    before = time_screened(trained)
    if before is None:
        for table in source.by_station(trained.task.step, trained.needs.named_stations):
            yield table, records["station"].to_list()
        return
    spans = records.select(
        "station",
        start=pl.coalesce("newest", "last"),
        end=pl.col("newest" if trained.task.reads_target else "last"),
    )
    # A station that fell silent long ago gets its own table, so that the years between are not gridded.
    follows_long_gap = (pl.col("start").diff() > before).fill_null(False)
    spans = spans.drop_nulls("end").sort("start").with_columns(group=follows_long_gap.cum_sum())
    for _, group in spans.group_by("group", maintain_order=True):
        start, end = group.select(pl.col("start").min(), pl.col("end").max()).row(0)
        stations = group["station"].to_list()
        yield read_stretch(trained, source, stations, start - before, end + time_after(trained)), stations


def read_stretch(trained: Trained, source: Source, stations: list[str], start: datetime | None, end: datetime) -> Table:
    """These stations' rows between two times, with those of the other stations that the model reads."""
    rows = with_station(source.data.lazy()).filter(pl.col("time") <= end)
    if start is not None:
        rows = rows.filter(pl.col("time") >= start)
    if not trained.needs.every_station:
        rows = rows.filter(pl.col("station").is_in([*stations, *trained.needs.named_stations]))
    return Table.on_grid(check_keys(conform(rows.collect())), trained.task.step)
