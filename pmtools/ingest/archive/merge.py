"""Decide for each value of a feed whether it replaces the stored one, and say where it does not."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum
from pathlib import Path

import polars as pl

from pmtools.ingest.accounting.ledger import Ledger
from pmtools.ingest.archive.notes import Notes
from pmtools.ingest.archive.units import in_wrong_unit
from pmtools.ingest.assemble.quality import without_stuck
from pmtools.ingest.assemble.stations import with_whole_facts
from pmtools.ingest.marks import CODED, INVALID, READINGS, SPANNED, WHOLE, is_mark, mark, value_columns
from pmtools.ingest.options import Options
from pmtools.ingest.parse.repeats import merge_repeats
from pmtools.progress import log
from pmtools.table.measurements.resampling import KEYS
from pmtools.table.schema import PM25_RAW, POLLUTANTS
from pmtools.table.time.steps import DAY

_IN_FEED = "_in_feed"


class Outcome(Enum):
    """What became of stored values, other than being replaced. The text follows a count, as in '3 pm25 values'."""

    WITHDRAWN = "were withdrawn, as the feed flags them as invalid"
    CUT_OFF = "were kept, as the feed has only part of their period"
    FEWER_READINGS = "were kept, as the feed has fewer readings for them; send all of a period's readings to replace it"
    MISSING_CODE = (
        "were kept, though the feed has a code for missing there; "
        "if they are wrong, add --withdraw, or send them with the flag 'invalid'"
    )
    PARTLY_INVALID = (
        "were kept, though the feed flags one of their readings as invalid; "
        "send all of a period's readings to average it again"
    )
    WRONG_UNIT = (
        "were kept, as the feed's differ by a factor of 1,000 and seem to be in another unit; "
        "send the feed again with --unit {name}=UNIT, which also mends its new rows"
    )


# These are the ordinary course of a feed, and are told only under -v.
_ORDINARY = (Outcome.WITHDRAWN, Outcome.CUT_OFF)


@dataclass
class _Tally:
    count: int
    # Of the first value.
    station: str
    time: datetime


class Merge:
    """Call `rows` for each batch of stations, and then `report`."""

    def __init__(self, path: Path, notes: Notes, step: timedelta, options: Options) -> None:
        self.options = options
        # The notes' counts for the rows that the feed has, as they stand after the merge.
        self.counts: list[pl.DataFrame] = []
        self._path = path
        self._notes = notes
        self._step = step
        self._tallies: dict[tuple[Outcome, str], _Tally] = {}

    def rows(self, stored: pl.DataFrame | None, feed: pl.DataFrame) -> pl.DataFrame:
        """The stations' rows after the update. A null in the feed erases nothing."""
        values = feed.drop(name for name in feed.columns if is_mark(name))
        stored = merge_repeats(values.clear() if stored is None else stored, "last", Ledger())
        # Both get all columns, and one type for each.
        no_rows = pl.concat([stored.clear(), values.clear()], how="diagonal_relaxed")
        stored = pl.concat([no_rows, stored], how="diagonal_relaxed")
        values = pl.concat([no_rows, values], how="diagonal_relaxed")
        if feed.is_empty():
            return stored

        # For speed, only the rows that the feed may touch are joined.
        is_recent = pl.col("time") >= feed["time"].min()
        recent = stored.filter(is_recent)
        old = feed.select(KEYS).join(recent, KEYS, "left", maintain_order="left")
        updated, old = self._updated(old, values, feed, stored)
        untouched = pl.concat([stored.filter(~is_recent), recent.join(feed, KEYS, "anti")])
        rows = pl.concat([untouched, updated.with_columns(pl.lit(True).alias(_IN_FEED))], how="diagonal").sort(KEYS)
        in_feed = rows.drop_in_place(_IN_FEED).fill_null(False)
        return self._without_stuck(with_whole_facts(rows), in_feed, old)

    def report(self) -> None:
        for (outcome, name), tally in self._tallies.items():
            where = f" at station '{tally.station}'" if tally.station else ""
            what = f"{tally.count:,} {name} values, first {tally.time}{where},"
            say = log.debug if outcome in _ORDINARY else log.warning
            say(f"{self._path}: {what} {outcome.value.format(name=name)}")

    def _updated(
        self, old: pl.DataFrame, new: pl.DataFrame, feed: pl.DataFrame, stored: pl.DataFrame
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The feed's rows after the merge, and `old` without what is withdrawn. All but `stored` have the same keys."""
        noted = feed.select(KEYS).join(self._notes.counts, KEYS, "left", maintain_order="left")
        names = [name for name in value_columns(new) if name in feed.columns]
        updated = {name: new[name].fill_null(old[name]) for name in new.columns if name not in KEYS}
        counts = noted
        # The corrected value comes first, as its raw one shares its fate.
        fates: dict[str, pl.DataFrame] = {}
        for name in sorted(names, key=lambda name: name == PM25_RAW):
            cells = _cells(name, old, new, feed, noted)
            if name == PM25_RAW and "pm25" in fates:
                cells = cells.with_columns(fates["pm25"].select("is_replaced", "is_withdrawn"))
            else:
                cells = self._judged(cells, name, stored)
            fates[name] = cells
            kept = pl.when(~pl.col("is_withdrawn")).then("old")
            old = old.with_columns(cells.select(kept.alias(name)))
            value = pl.when("is_replaced").then(pl.coalesce("new", kept)).otherwise(kept)
            updated[name] = cells.select(value.alias(name)).to_series()
            if READINGS + name in feed.columns or name in noted.columns:
                counts = counts.with_columns(updated[name]).with_columns(_counts_after(cells, name))
        if counts.width > len(KEYS):
            self.counts.append(counts)

        if "split" in updated:
            # 'test' sorts before 'train', so a row that was ever held out stays held out.
            updated["split"] = pl.select(pl.min_horizontal(old["split"], new["split"]).alias("split")).to_series()
        if "pm25" in fates and PM25_RAW in updated and PM25_RAW not in fates:
            updated[PM25_RAW] = updated[PM25_RAW].set(fates["pm25"]["is_withdrawn"], None)
            old = old.with_columns(updated[PM25_RAW])
        return new.with_columns(updated.values()), old

    def _judged(self, cells: pl.DataFrame, name: str, stored: pl.DataFrame) -> pl.DataFrame:
        """Add `is_replaced` and `is_withdrawn`."""
        has_new = pl.col("new").is_not_null()
        has_old = pl.col("old").is_not_null()
        is_mean = pl.col("readings").is_not_null()
        # One row on the hour may be an hour's mean or a single reading. Several, or a day's, are the source's means.
        is_lone_reading = (pl.len().over("station") == 1) & (self._step < DAY)
        readings = pl.when(is_mean).then("readings").when(is_lone_reading).then(1)
        # A stored value that has no count is taken to be made from all the readings of its period.
        is_as_full = (readings >= pl.col("old_readings")).fill_null(pl.col("is_whole"))
        may_be_wrong_unit = name in POLLUTANTS and not self.options.is_download
        is_wrong_unit = in_wrong_unit(cells, stored, name) if may_be_wrong_unit else False
        cells = cells.with_columns(is_as_full=is_as_full, is_wrong_unit=pl.lit(is_wrong_unit))
        cells = cells.with_columns(
            is_replaced=has_new & (~has_old | (pl.col("is_as_full") & ~pl.col("is_wrong_unit"))),
            is_withdrawn=has_old & ~has_new & (pl.col("invalid") > 0) & pl.col("is_as_full"),
        )

        # Of the stored values that the feed disagrees with, the first reason that holds is the one told.
        left = cells.filter(has_old, ~pl.col("is_replaced"), pl.col("new").ne_missing(pl.col("old")))
        reasons = {
            Outcome.WITHDRAWN: pl.col("is_withdrawn"),
            Outcome.WRONG_UNIT: has_new & pl.col("is_wrong_unit"),
            Outcome.PARTLY_INVALID: pl.col("invalid") > pl.col("old_invalid"),
            Outcome.CUT_OFF: ~pl.col("is_spanned"),
            Outcome.MISSING_CODE: pl.col("coded") > 0,
            Outcome.FEWER_READINGS: has_new,
        }
        for outcome, holds in reasons.items():
            if left.is_empty():
                break
            self._count(outcome, name, left.filter(holds))
            left = left.filter(~holds)
        return cells

    def _count(self, outcome: Outcome, name: str, cells: pl.DataFrame) -> None:
        if not cells.is_empty():
            tally = self._tallies.setdefault((outcome, name), _Tally(0, cells["station"][0], cells["time"][0]))
            tally.count += len(cells)

    def _without_stuck(self, rows: pl.DataFrame, in_feed: pl.Series, old: pl.DataFrame) -> pl.DataFrame:
        """A sensor may stick across many feeds, which only the archive can show. Stored values stay."""
        checked = without_stuck(rows, self.options, self._step, may_change=in_feed)
        positions = in_feed.arg_true()
        for name in value_columns(rows):
            if checked[name].null_count() > rows[name].null_count():
                values = checked[name].gather(positions).fill_null(old[name])
                checked = checked.with_columns(checked[name].clone().scatter(positions, values))
        return checked


def _cells(name: str, old: pl.DataFrame, new: pl.DataFrame, feed: pl.DataFrame, noted: pl.DataFrame) -> pl.DataFrame:
    """All that is known of one variable in the feed's rows."""
    is_current = pl.col(name) == old[name] if name in noted.columns else pl.lit(False)
    of_feed = feed.select(
        *KEYS,
        readings=mark(feed, READINGS + name),
        invalid=mark(feed, INVALID + name).fill_null(0),
        coded=mark(feed, CODED + name).fill_null(0),
        is_whole=mark(feed, WHOLE + name).fill_null(1) == 1,
        is_spanned=mark(feed, SPANNED + name).fill_null(1) == 1,
    )
    of_notes = noted.with_columns(
        old_readings=pl.when(is_current).then(mark(noted, READINGS + name)),
        old_invalid=pl.when(is_current).then(mark(noted, INVALID + name)).fill_null(0),
    )
    return of_feed.with_columns(of_notes["old_readings"], of_notes["old_invalid"], new=new[name], old=old[name])


def _counts_after(cells: pl.DataFrame, name: str) -> pl.DataFrame:
    is_replaced = pl.col("is_replaced")
    return cells.select(
        pl.when(is_replaced).then("readings").otherwise("old_readings").alias(READINGS + name),
        pl.when(is_replaced).then("invalid").otherwise("old_invalid").alias(INVALID + name),
    )
