"""From the collected readings to the observation table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from pmtools.ingest.accounting.advice import on_unknown_columns
from pmtools.ingest.accounting.ledger import value_count, value_counts
from pmtools.ingest.assemble.collection import Collection
from pmtools.ingest.assemble.sampling_points import with_stations_of_points
from pmtools.ingest.assemble.stations import (
    find_names,
    find_places,
    joined,
    report_near_duplicates,
    report_unmoved_times,
    station_ids,
    with_places,
)
from pmtools.ingest.assemble.time_step import batches_on_step, choose_step, usable_stores
from pmtools.ingest.assemble.weather import Weather
from pmtools.ingest.marks import value_columns
from pmtools.ingest.options import Options
from pmtools.ingest.parse.readings import Resolution
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.progress import log
from pmtools.table.files.read import reading
from pmtools.table.grid import NO_STATION, without_placeholder
from pmtools.table.schema import KNOWN, MEASUREMENTS
from pmtools.table.time.steps import DAY, format_steps


@dataclass(frozen=True)
class CleanTable:
    """Observations or guidance. Iterate over it, once, for batches of whole stations that are ready to be written."""

    # Made as they are asked for. These always have a `station` column, even if the files name none.
    batches: Iterator[pl.DataFrame]
    # Of guidance, the shortest period.
    step: timedelta
    # The format to write it in, unless the user chooses another.
    format: str

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return map(without_placeholder, self.batches)


def assemble(
    collection: Collection, station_lists: Sequence[RawTable], weather: Weather | None, options: Options
) -> CleanTable:
    stores = with_stations_of_points(collection.observations, station_lists)
    stores = usable_stores(stores, options)
    step = choose_step(stores, options)
    if weather and weather.step >= DAY and step < DAY and not options.every:
        log.warning("the weather is daily, so the table is too; --every 1h keeps hours, with the day before's weather")
        step = weather.step
    if collection.file_in_utc and step >= DAY and Resolution.SUB_DAILY in stores:
        log.warning(f"{collection.file_in_utc} is in UTC, so its days are too; give the stations' zone with --zone")

    stations = station_ids(stores.values())
    report_near_duplicates(stations)
    places = find_places(station_lists, stations) if station_lists else None
    names = find_names(collection.name_lists, stations)
    if places is not None:
        report_unmoved_times(places, stores.values())

    def batches() -> Iterator[pl.DataFrame]:
        with reading("the input", "the files' columns must agree"):
            for frame in batches_on_step(stores, step, options):
                options.ledger.written += value_count(frame)
                if names is not None:
                    frame = joined(frame, names, ["station"], prefer_other=False)
                if places is not None:
                    frame = with_places(frame, places)
                if weather:
                    frame = weather.join(frame, step, options.feed)
                yield in_table_order(frame)
        options.ledger.report_notes()
        options.ledger.report_counts()

    if options.is_download:
        # A download comes here station by station, and sums itself up.
        return CleanTable(batches(), step, collection.format)
    return CleanTable(_with_summary(batches(), step, len(stations)), step, collection.format)


def in_table_order(frame: pl.DataFrame) -> pl.DataFrame:
    known = [name for name in KNOWN if name in frame.columns]
    others = [name for name in frame.columns if name not in KNOWN]
    return frame.select(*known, *others)


def _with_summary(batches: Iterator[pl.DataFrame], step: timedelta, station_count: int) -> Iterator[pl.DataFrame]:
    """Pass the batches on, and then tell the user what they held."""
    row_count = 0
    first_and_last_times = []
    for batch in batches:
        if row_count == 0 and not set(batch.columns) & set(MEASUREMENTS):
            names = value_columns(batch) or list(value_counts(batch))
            log.warning(on_unknown_columns(names, has_stations=batch["station"][0] != NO_STATION))
        row_count += len(batch)
        first_and_last_times += [batch["time"].min(), batch["time"].max()]
        yield batch
    times = pl.Series(first_and_last_times)
    stations = "1 station" if station_count == 1 else f"{station_count:,} stations"
    log.info(f"{row_count:,} rows, {stations}, every {format_steps(1, step)}, from {times.min()!s} to {times.max()!s}")
