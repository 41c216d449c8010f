"""From the collected rows of guidance to the guidance table."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

import polars as pl

from pmtools.errors import DataError, UsageError
from pmtools.ingest.accounting.ledger import value_count
from pmtools.ingest.assemble.collection import Collection
from pmtools.ingest.assemble.row_store import RowStore, station_ranges
from pmtools.ingest.assemble.stations import find_places, report_near_duplicates, with_places, with_whole_facts
from pmtools.ingest.assemble.time_step import possible_values
from pmtools.ingest.guidance.lengths import hours_of_step, with_comparable_hours
from pmtools.ingest.guidance.rows import ISSUE_KEYS, LocationKind
from pmtools.ingest.options import Options
from pmtools.ingest.parse.repeats import merge_repeats
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.zones import STAMPS, UTC_OFFSET, as_duration, on_one_offset, standard_offsets
from pmtools.progress import log
from pmtools.table.files.read import reading


def all_guidance(collection: Collection, options: Options) -> RowStore:
    """The rows of all the files, as they were parsed."""
    flags = {
        "--every": options.every,
        "--weather": options.weather,
        "--withdraw": options.withdraw,
        "--upgrade": options.upgrade,
    }
    for flag, value in flags.items():
        if value:
            raise UsageError(f"{flag} is for observations, and the input is guidance; drop it")
    files = list(collection.guidance.values())
    for file in files:
        check_same_location_kind(files[0], files[0].files[0], file, file.files[0])
    rows = RowStore()
    for file in with_comparable_hours(files):
        rows.add(file.rows)
    return rows


def check_same_location_kind(first: RowStore, first_name: str, second: RowStore, second_name: str) -> None:
    one = LocationKind.of(first.stations[0])
    other = LocationKind.of(second.stations[0])
    if one is not other:
        raise DataError(
            f"{first_name} is {one}, but {second_name} is {other}; keep them apart, or name the stations in both"
        )


def shortest_period(rows: RowStore) -> timedelta:
    if "hours" not in rows.rows.collect_schema():
        return timedelta(hours=hours_of_step(rows.times))
    return timedelta(hours=rows.rows.lazy().select(pl.col("hours").min()).collect().item())


def keys_in(frame: pl.DataFrame) -> list[str]:
    return [name for name in ISSUE_KEYS if name in frame.columns]


def clean_batches(rows: RowStore, station_lists: Sequence[RawTable], options: Options) -> Iterator[pl.DataFrame]:
    """Batches of whole stations, sorted, with one row for each issue and period."""
    stations = rows.stations.to_list()
    if LocationKind.of(stations[0]) is LocationKind.STATIONS:
        report_near_duplicates(stations)
    places = find_places(station_lists, stations) if station_lists else None
    rule = options.overrides.get("repeats", "")
    ledger = options.ledger
    with reading("the input", "the files' columns must agree"):
        for first, last in station_ranges([rows]):
            frame = possible_values(on_one_offset(rows.between(first, last)), options)
            report = None if rule else log.warning
            frame = merge_repeats(frame, rule, ledger, report, files_correct_each_other=True, row_keys=keys_in(frame))
            frame = with_whole_facts(frame)
            ledger.written += value_count(frame)
            if places is not None:
                frame = with_places(frame, places)
            if "zone" not in options.overrides:
                frame = _in_standard_time_of_zones(frame)
                _warn_if_in_utc(frame, options)
            yield frame
    ledger.report_notes()
    ledger.report_counts()


def _in_standard_time_of_zones(frame: pl.DataFrame) -> pl.DataFrame:
    """Move rows whose offset is known to their station's zone, which a list of stations may have given."""
    if UTC_OFFSET not in frame.columns or "zone" not in frame.columns:
        return frame
    standard = pl.col(UTC_OFFSET)
    for zone in frame["zone"].drop_nulls().unique():
        is_movable = (pl.col("zone") == zone) & pl.col(UTC_OFFSET).is_not_null()
        standard = pl.when(is_movable).then(standard_offsets(frame["time"], zone)).otherwise(standard)
    # A station keeps one offset, even if its zone has changed over the years.
    offsets = (
        frame.with_columns(standard.alias(UTC_OFFSET)).select(pl.col(UTC_OFFSET).min().over("station")).to_series()
    )
    shift = (pl.lit(offsets) - pl.col(UTC_OFFSET)).fill_null(0)
    return frame.with_columns(STAMPS + as_duration(shift), offsets)


def _warn_if_in_utc(frame: pl.DataFrame, options: Options) -> None:
    """Models refuse guidance that is on another clock than their stations."""
    if UTC_OFFSET not in frame.columns:
        return
    if "zone" in frame.columns:
        frame = frame.filter(pl.col("zone").is_null())
    text = "the guidance stays in UTC; give the stations' zone with --zone, or with a column zone in --stations"
    if (frame[UTC_OFFSET] == 0).any() and options.ledger.is_new_warning(text):
        log.warning(text)
