"""Merge rows that have the same station and time. This runs on each table, and again on all files together."""

from collections.abc import Callable, Sequence
from datetime import datetime

import polars as pl

from pmtools.errors import DataError
from pmtools.ingest.accounting.advice import on_repeats, refuse_forecasts
from pmtools.ingest.accounting.ledger import Ledger
from pmtools.ingest.guidance.rows import LocationKind
from pmtools.ingest.marks import value_columns, without_withdrawn
from pmtools.table.grid import NO_STATION
from pmtools.table.measurements.resampling import KEYS
from pmtools.table.measurements.wind import mean_direction
from pmtools.table.schema import FACTS, MEASUREMENTS

# The place of a row's file among the inputs: a later one corrects an earlier one.
FILE_ORDER = "_file"
# That number also counts a workbook's sheets, and has room for this many in each.
SHEETS_PER_FILE = 10_000
# Tells apart the instruments that stand side by side at one station.
MONITOR = "_monitor"

# Values that are closer than this differ only by rounding.
_TOLERANCE = 1e-9
# If this share of a file's rows conflict, and at least this many, a column that tells them apart was missed.
_NEARLY_ALL = 0.9
_MIN_ROWS_TO_JUDGE = 6
# In the table of conflicts: how many rows and how many files each one involves.
_ROW_COUNT = "_rows"
_FILE_COUNT = "_files"
_IN_ONE_WORKBOOK = "_in_one_workbook"
# The months in which some country's clocks go back, and the hours that then come twice.
_MONTHS_OF_CLOCK_CHANGE = (2, 3, 4, 9, 10, 11)
_HOURS_OF_CLOCK_CHANGE = (23, 0, 1, 2, 3)


class NotRepeats(DataError):
    """The rows of one time are different series, and what tells them apart was missed."""

    def __init__(self, first_time: datetime, advice: str) -> None:
        self.first_time = first_time
        advice = advice or "nothing was found that tells them apart, so add a column that names each row's station"
        super().__init__(f"nearly every time is repeated with other values, first {first_time}; {advice}")


def merge_repeats(
    frame: pl.DataFrame,
    rule: str,
    ledger: Ledger,
    report: Callable[[str], None] | None = None,
    *,
    files_correct_each_other: bool = False,
    keep_monitors: bool = False,
    row_keys: Sequence[str] = KEYS,
) -> pl.DataFrame:
    """Sort the rows and merge the repeated ones. Then average each station's monitors, unless they are to be kept.

    `rule` is 'last', 'mean' or 'drop', or '' if nobody chose one, which keeps the last. A null never wins.
    `report` is told of repeats that disagree. `row_keys` are the columns in which repeats are alike.
    """
    if row_keys == KEYS and _is_sorted_without_repeats(frame):
        return frame if keep_monitors else frame.drop(FILE_ORDER, MONITOR, strict=False)

    keys = [name for name in (*row_keys, MONITOR) if name in frame.columns]
    frame = frame.sort([name for name in (*keys, FILE_ORDER) if name in frame.columns], maintain_order=True)
    if report and rule != "mean":
        conflicts = _conflicts(frame, keys)
        if not conflicts.is_empty():
            if not rule:
                _refuse_misread_table(frame, conflicts, row_keys)
            report(_describe_conflicts(frame, conflicts, rule, files_correct_each_other, row_keys))

    latest = without_withdrawn(frame, keys) if rule in ("", "last") else frame
    merged = _merged(latest.drop(FILE_ORDER, strict=False), keys, rule)
    if rule == "mean":
        ledger.merge_difference(frame, merged)
    else:
        ledger.drop_difference(frame, merged, "values whose station and time come again")
    if keep_monitors or MONITOR not in keys:
        return merged
    return ledger.merge_difference(merged, _merged(merged.drop(MONITOR), list(row_keys), "mean"))


def _is_sorted_without_repeats(frame: pl.DataFrame) -> bool:
    if not frame["station"].is_sorted():
        return False
    is_later = pl.col("time") > pl.col("time").shift()
    is_new_station = pl.col("station") != pl.col("station").shift()
    return bool(frame.select((is_later | is_new_station).all()).item())


def _is_repeated(frame: pl.DataFrame, keys: list[str]) -> pl.Series:
    """Which rows of a sorted frame have the same keys as a neighbour."""
    same_as_previous = pl.all_horizontal(pl.col(keys).eq_missing(pl.col(keys).shift()))
    same_as_next = same_as_previous.shift(-1, fill_value=False)
    return frame.select(same_as_previous | same_as_next).to_series()


def _merged(frame: pl.DataFrame, keys: list[str], rule: str) -> pl.DataFrame:
    # For speed, only the repeated rows are grouped.
    repeated = _is_repeated(frame, keys)
    if not repeated.any():
        return frame
    values = [_merged_value(name, dtype, rule).alias(name) for name, dtype in frame.schema.items() if name not in keys]
    merged = frame.filter(repeated).group_by(keys, maintain_order=True).agg(values)
    return pl.concat([frame.filter(~repeated), merged], how="diagonal_relaxed").sort(keys)


def _merged_value(name: str, dtype: pl.DataType, rule: str) -> pl.Expr:
    column = pl.col(name)
    if name == "split":
        # 'test' sorts before 'train', so a row that any file holds out stays held out.
        return column.min()
    if rule in ("", "last") or not _holds_values(name, dtype):
        return column.last(ignore_nulls=True)
    all_agree = column.min() == column.max()
    if rule == "drop":
        return pl.when(all_agree).then(column.min())
    mean = mean_direction(column) if name == "wd" else column.mean().round_sig_figs(12)
    return pl.when(all_agree).then(column.min()).otherwise(mean)


def _holds_values(name: str, dtype: pl.DataType) -> bool:
    return dtype.is_float() and name not in FACTS


def _conflicts(frame: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    """A row for each key whose repeats disagree. Each column of values becomes whether they disagree in it."""
    repeats = frame.filter(_is_repeated(frame, keys))
    names = [name for name, dtype in repeats.schema.items() if _holds_values(name, dtype) and name not in keys]
    if not set(names) & set(MEASUREMENTS):
        # Beside measurements, whole numbers are ids. Without any, they may be the readings.
        names = value_columns(repeats.drop(keys))
    if not names or repeats.is_empty():
        return pl.DataFrame()
    disagreements = [pl.col(name).max() - pl.col(name).min() > _TOLERANCE for name in names]
    if FILE_ORDER not in repeats.columns:
        repeats = repeats.with_columns(pl.lit(0).alias(FILE_ORDER))
    file_count = pl.col(FILE_ORDER).n_unique()
    in_one_workbook = (pl.col(FILE_ORDER) // SHEETS_PER_FILE).n_unique() == 1
    groups = repeats.group_by(keys, maintain_order=True)
    summary = groups.agg(
        *disagreements,
        file_count.alias(_FILE_COUNT),
        in_one_workbook.alias(_IN_ONE_WORKBOOK),
        pl.len().alias(_ROW_COUNT),
    )
    return summary.filter(pl.any_horizontal(names))


def _refuse_misread_table(frame: pl.DataFrame, conflicts: pl.DataFrame, row_keys: Sequence[str]) -> None:
    """Stop if the conflicts show that the rows are not repeats at all."""
    refuse_forecasts(frame.columns)
    rows_within_one_file = conflicts.filter(pl.col(_FILE_COUNT) == 1)[_ROW_COUNT].sum()
    if rows_within_one_file >= max(_MIN_ROWS_TO_JUDGE, _NEARLY_ALL * len(frame)):
        raise NotRepeats(conflicts["time"][0], _what_tells_apart(frame, row_keys))


def _what_tells_apart(frame: pl.DataFrame, row_keys: Sequence[str]) -> str:
    others = [column for column in frame if column.name not in (*row_keys, *MEASUREMENTS) and column.name[0] != "_"]
    return on_repeats(frame.select(row_keys), others, has_stations=frame["station"][0] != NO_STATION)


def _describe_conflicts(
    frame: pl.DataFrame, conflicts: pl.DataFrame, rule: str, files_correct_each_other: bool, row_keys: Sequence[str]
) -> str:
    """The message for the user. Files that name no station are refused instead, as each may be another station."""
    first = conflicts.row(0, named=True)
    name = next(name for name, disagrees in first.items() if disagrees is True)
    where = f"{name} at {first['time']}"
    if LocationKind.of(first["station"]) is LocationKind.STATIONS:
        where += f", station '{first['station']}'"
    elif first[_FILE_COUNT] > 1 and not files_correct_each_other:
        parts, flag = ("sheets", "--station '{sheet}'") if first[_IN_ONE_WORKBOOK] else ("files", "--station-from-name")
        raise DataError(
            f"the {parts} name no station and differ in {where}; add {flag} "
            "if each is a station, or --repeats last if later ones are corrections"
        )
    outcome = "all were left out" if rule == "drop" else "the last was kept"
    problem = f"{len(conflicts):,} repeated times hold different values, first {where}; {outcome}"
    if _may_be_clock_change(conflicts["time"]):
        return f"{problem}. If the clocks went back, give the stations' --zone; otherwise choose with --repeats"
    advice = _what_tells_apart(frame, row_keys) if not rule and first[_FILE_COUNT] == 1 else ""
    if advice:
        return f"{problem}. {advice}"
    return f"{problem}. If they are one instrument's readings, choose with --repeats"


def _may_be_clock_change(times: pl.Series) -> bool:
    """That happens on one night in a year."""
    is_its_season = times.dt.month().is_in(_MONTHS_OF_CLOCK_CHANGE) & times.dt.hour().is_in(_HOURS_OF_CLOCK_CHANGE)
    return is_its_season.all() and times.dt.date().n_unique() == times.dt.year().n_unique()
