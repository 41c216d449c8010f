"""The folder as an update sees it: an outline for the checks, then the feed's months for the merge."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import chain
from pathlib import Path

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.archive.file import Archive, holding
from pmtools.ingest.archive.folder.commit import recover, replace_months
from pmtools.ingest.archive.folder.history import rows_around, spreads_a_fact
from pmtools.ingest.archive.folder.months import Months
from pmtools.ingest.archive.folder.outline import outline_of, renew_cache
from pmtools.ingest.assemble.row_store import RowStore
from pmtools.ingest.options import Options
from pmtools.table.files.folder import HIDDEN, MONTH_FORMAT, is_archive_folder, month_column, month_files
from pmtools.table.files.outline import MONTH
from pmtools.table.files.read import spill
from pmtools.table.files.write import copy_access, require_parent_folder

# Between these two names lies every month.
_ALL_MONTHS = ("0000", "9999-12")


@dataclass(frozen=True)
class FolderArchive(Archive):
    months: Months
    outline: pl.DataFrame
    # The first and last of the months that `stored` has whole, and that `write` replaces. None while it is an outline.
    window: tuple[str, str] | None = None

    @property
    def notes_path(self) -> Path:
        return self.path / HIDDEN / "notes"

    def give_access(self, path: Path) -> None:
        files = month_files(self.path)
        copy_access(files[max(files)], path)

    def whole(self) -> "FolderArchive":
        if self.stored is None or self.window == _ALL_MONTHS:
            return replace(self, window=_ALL_MONTHS)
        return replace(self, stored=RowStore.of(self.months.rows(list(self.months.files))), window=_ALL_MONTHS)

    def near(self, new: RowStore, margin: timedelta) -> "FolderArchive":
        if self.stored is None or self.window:
            return self
        near = self.months.between(*_window_of(new, margin))
        if not near:
            return self
        others = self.outline.lazy().filter(~pl.col(MONTH).is_in(near)).drop(MONTH)
        return replace(self, stored=RowStore.of(others, self.months.rows(near)))

    def reached_by(self, new: RowStore) -> "FolderArchive":
        feed = new.rows.lazy()
        if self.stored is None or self.window or spreads_a_fact(self.outline, feed):
            return self.whole()
        window = _window_of(new, timedelta(0))
        inside = self.months.between(*window)
        # The outline brings the archive's columns, even if the feed begins a new month.
        parts = [self.outline.clear().drop(MONTH).lazy()]
        if inside:
            parts.append(self.months.rows(inside))
        stored = pl.concat(parts, how="diagonal_relaxed")
        around = rows_around(self.months, self.outline, window, stored, feed)
        return replace(self, stored=RowStore.of(stored, *around), window=window)

    def write(self, batches: Iterator[pl.DataFrame]) -> None:
        first = next(batches)
        replace_months(self.path, self._changed_months(_by_month(first, batches), first.clear()))
        renew_cache(replace(self.months, files=month_files(self.path)))

    def _changed_months(
        self, merged: dict[str, list[pl.LazyFrame]], no_rows: pl.DataFrame
    ) -> Iterator[tuple[str, pl.DataFrame]]:
        assert self.window is not None
        first, last = self.window
        files = self.months.files
        # All files have the same columns, so that any program can read them as one table.
        has_other_columns = bool(files) and self.months.scan([max(files)]).collect_schema() != no_rows.schema
        for month in sorted({*merged, *files}):
            if first <= month <= last:
                parts = merged.get(month, [])
            elif has_other_columns:
                parts = [self.months.rows([month])]
            else:
                continue
            rows = pl.concat([no_rows.lazy(), *parts], how="diagonal_relaxed").select(no_rows.columns).collect()
            if month not in files or not _holds(self.months.scan([month]), rows):
                yield month, rows


@contextmanager
def locked_folder(path: Path, options: Options) -> Iterator[FolderArchive]:
    """Open the archive once no other update has it. A missing folder is made."""
    _make(path)
    with holding(path / HIDDEN / "lock", path):
        recover(path)
        months = Months(path, month_files(path), options)
        outline = outline_of(months) if months.files else pl.DataFrame()
        stored = None if outline.is_empty() else RowStore.of(outline.drop(MONTH))
        yield FolderArchive(path, "parquet", stored, months, outline)


def _make(path: Path) -> None:
    if is_archive_folder(path):
        return
    if path.exists() and not path.is_dir():
        raise DataError(f"{path} is a file; to update it, drop the slash after its name")
    require_parent_folder(path)
    path.mkdir(exist_ok=True)
    # A copy of an archive may have lost the hidden folder, and still has only months.
    members = [member for member in sorted(path.iterdir()) if not member.name.startswith(".")]
    months = month_files(path).values()
    others = [member for member in members if member not in months]
    if others and not is_archive_folder(path):
        raise DataError(f"{path} is not an archive, as it holds {others[0].name}; give --update a new or empty folder")
    (path / HIDDEN).mkdir(exist_ok=True)
    copy_access(path, path / HIDDEN)


def _window_of(new: RowStore, margin: timedelta) -> tuple[str, str]:
    time = pl.col(month_column(new.rows.collect_schema().names()))
    ends = new.rows.lazy().select(first=time.min() - margin, last=time.max() + margin)
    first, last = ends.select(pl.all().dt.to_string(MONTH_FORMAT)).collect().row(0)
    return first, last


def _by_month(first: pl.DataFrame, others: Iterator[pl.DataFrame]) -> dict[str, list[pl.LazyFrame]]:
    """Each month's part of each batch of stations. All but the first batch wait on disk."""
    start_of_month = pl.col(month_column(first.columns)).dt.truncate("1mo")
    parts: dict[str, list[pl.LazyFrame]] = {}
    for batch in chain([first], others):
        for (start,), rows in batch.group_by(start_of_month, maintain_order=True):
            part = rows.lazy() if batch is first else spill(iter([rows]))
            parts.setdefault(start.strftime(MONTH_FORMAT), []).append(part)
    return parts


def _holds(file: pl.LazyFrame, rows: pl.DataFrame) -> bool:
    """For speed, the file is read only if its footer leaves that open."""
    is_alike = file.collect_schema() == rows.schema and file.select(pl.len()).collect().item() == len(rows)
    return is_alike and file.collect().equals(rows)
