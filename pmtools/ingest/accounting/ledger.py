"""What a run understood of its files, and what became of each of their cells. `-v` shows both."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import SupportsInt

import polars as pl

from pmtools.errors import listing
from pmtools.progress import log
from pmtools.table.measurements.resampling import KEYS
from pmtools.table.schema import FACTS, is_guidance

_MAX_LISTED = 24


@dataclass
class Ledger:
    """Each stage counts what it does with the cells that reach it, so a cell that nobody counts shows as a gap."""

    # The cells below the headers.
    cells: int = 0
    # Values that no file has a cell for: copies of one that stations share, and corrected ones.
    added: int = 0
    # Cells that say where and when a value was measured, in which unit, or how well.
    labels: int = 0
    missing: int = 0
    # For each reason, how many were dropped of each variable. Cells that are no variable's count under ''.
    dropped: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    # Values that live on in a mean, in an equal value, or in the weather of a station.
    merged: int = 0
    written: int = 0

    # For each topic and each thing that was understood about it, the files of which it is true.
    _notes: dict[str, dict[str, set[str]]] = field(default_factory=dict)
    _warnings: set[str] = field(default_factory=set)

    @property
    def unaccounted(self) -> int:
        return self.cells + self.added - self.labels - self.missing - self.total_dropped - self.merged - self.written

    @property
    def total_dropped(self) -> int:
        return sum(counts.total() for counts in self.dropped.values())

    def drop(self, count: SupportsInt, reason: str, name: str = "") -> None:
        """`reason` follows the count and the name, as in '5 pm25 values flagged as invalid'."""
        if int(count):
            self.dropped[reason][name] += int(count)

    def drop_difference(self, before: pl.DataFrame, after: pl.DataFrame, reason: str) -> pl.DataFrame:
        """Count the values that one rule has removed, and pass on its result."""
        if after is not before:
            for name, count in (value_counts(before) - value_counts(after)).items():
                self.drop(count, reason, name)
        return after

    def merge_difference(self, before: pl.DataFrame, after: pl.DataFrame) -> pl.DataFrame:
        """The same for a step that only joins values."""
        if after is not before:
            self.merged += value_count(before) - value_count(after)
        return after

    def note(self, topic: str, text: str, file_name: str = "") -> None:
        self._notes.setdefault(topic, {}).setdefault(text, set()).add(file_name)

    def is_new_warning(self, text: str) -> bool:
        """A year of daily files has the same header 365 times."""
        is_new = text not in self._warnings
        self._warnings.add(text)
        return is_new

    def report_notes(self) -> None:
        """A line for each topic that has come up since the last report."""
        all_files = {name for notes in self._notes.values() for files in notes.values() for name in files if name}
        for topic, notes in self._notes.items():
            texts = [text + _which_files(files, all_files) for text, files in notes.items()]
            log.debug(f"{topic}: {listing(texts, _MAX_LISTED)}" if topic else "; ".join(texts[:_MAX_LISTED]))
        self._notes = {}

    def report_counts(self) -> None:
        for reason, counts in self.dropped.items():
            amounts = [f"{count:,} {name}".strip() for name, count in counts.most_common()]
            log.debug(f"removed {listing(amounts)} {reason}")
        fates = {
            "values in the table": self.written,
            "merged into those": self.merged,
            "missing": self.missing,
            "removed": self.total_dropped,
            "times, stations, units and flags": self.labels,
            "unaccounted for": self.unaccounted,
        }
        added = f" and {self.added:,} values made from them" if self.added else ""
        parts = ", ".join(f"{count:,} {fate}" for fate, count in fates.items() if count)
        log.debug(f"{self.cells:,} cells{added}: {parts}")


def value_counts(frame: pl.DataFrame) -> Counter[str]:
    """How many values each column of readings has, whether pmtools knows it or not."""
    not_values = {*KEYS, *FACTS, "split"}
    if is_guidance(frame.columns):
        not_values |= {"issued", "hours"}
    columns = [column for column in frame if column.name not in not_values and not column.name.startswith("_")]
    return Counter({column.name: len(column) - column.null_count() for column in columns})


def value_count(frame: pl.DataFrame) -> int:
    return value_counts(frame).total()


def _which_files(files: set[str], all_files: set[str]) -> str:
    if files >= all_files or "" in files:
        return ""
    return f" (in {min(files)})" if len(files) == 1 else f" (in {len(files):,} files)"
