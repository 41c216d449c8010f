"""Add guidance to an archive of it. Every issue is kept, and an empty cell erases nothing."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.accounting.ledger import Ledger
from pmtools.ingest.archive.file import Archive
from pmtools.ingest.archive.zones import on_one_clock
from pmtools.ingest.assemble.row_store import RowStore, station_ranges
from pmtools.ingest.assemble.stations import with_whole_facts
from pmtools.ingest.guidance.assemble import check_same_location_kind, keys_in
from pmtools.ingest.guidance.lengths import with_comparable_hours, with_hours
from pmtools.ingest.guidance.rows import as_written
from pmtools.ingest.options import Options
from pmtools.ingest.parse.repeats import merge_repeats
from pmtools.table.files.read import reading
from pmtools.table.grid import without_placeholder
from pmtools.table.time.steps import HOUR


def add_guidance(archive: Archive, new: RowStore, options: Options) -> None:
    """`new` is clean."""
    if archive.stored is not None:
        check_same_location_kind(archive.stored, str(archive.path), new, "the feed")
        _refuse_text_for_numbers(archive, new)
        archive, new = on_one_clock(archive, new, HOUR, has_only_dates=False, options=options)
        assert archive.stored is not None
        stored, new = with_comparable_hours([archive.stored, new])
        if stored is not archive.stored:
            archive = _with_hours_of(archive.whole(), stored)
    archive = archive.reached_by(new)
    tables = [new] if archive.stored is None else [archive.stored, new]
    with reading(str(archive.path), "the feed's columns must agree with it"):
        archive.write(_merged_batches(tables))


def _with_hours_of(archive: Archive, sample: RowStore) -> Archive:
    """Give all of the archive's rows the one length that `sample` has."""
    assert archive.stored is not None
    hours = sample.rows.lazy().select("hours").head(1).collect().to_series()
    return replace(archive, stored=with_hours(archive.stored, hours[0]))


def _refuse_text_for_numbers(archive: Archive, new: RowStore) -> None:
    """The whole variable would become text, which no model reads."""
    assert archive.stored is not None
    feed_types = new.rows.collect_schema()
    for name, dtype in archive.stored.rows.collect_schema().items():
        if dtype.is_numeric() and feed_types.get(name) == pl.String:
            raise DataError(f"'{name}' holds numbers in {archive.path}, but text in the feed; correct the feed")


def _merged_batches(tables: list[RowStore]) -> Iterator[pl.DataFrame]:
    """Of the values for one issue and period, the last table's wins."""
    for first, last in station_ranges(tables):
        rows = pl.concat((table.between(first, last) for table in tables), how="diagonal_relaxed")
        merged = merge_repeats(rows, "last", Ledger(), row_keys=keys_in(rows))
        yield without_placeholder(as_written(with_whole_facts(merged)))
