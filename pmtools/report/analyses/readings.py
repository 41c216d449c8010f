"""The readings that an analysis works on, in the groups that `--by` asks for."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from pmtools.errors import DataError, UsageError
from pmtools.features.derive import column
from pmtools.features.names import parse
from pmtools.report.plots.selection import select_columns
from pmtools.report.plots.stations import sorted_by, station_names
from pmtools.table.grid import NO_STATION
from pmtools.table.inputs import as_source
from pmtools.table.schema import require
from pmtools.table.time.periods import PERIODS

_BY_CHOICES = f"station, {', '.join(PERIODS)} or a column of names"
_LONG_RECORD = timedelta(days=180)


@dataclass(frozen=True)
class Group:
    # Its value of each `--by` column.
    key: dict[str, object]
    rows: pl.DataFrame

    def with_key(self, table: pl.DataFrame) -> pl.DataFrame:
        """A table of this group's results, with the `--by` columns in front."""
        for name in self.key:
            if name in table.columns:
                raise UsageError(f"the result has a column '{name}' of its own; choose another --by")
        keys = self.rows.select(list(self.key)).head(1)
        return keys.join(table, how="cross", maintain_order="right") if self.key else table


@dataclass(frozen=True)
class Readings:
    """The stations are pooled, unless `by` names them."""

    rows: pl.DataFrame
    # The columns that are analysed.
    names: list[str]
    by: list[str]
    step: timedelta
    station_names: dict[str, str]

    @classmethod
    def of(cls, observations: pl.DataFrame, columns: Sequence[str], by: Sequence[str] = ()) -> "Readings":
        """Only what was measured: neither impossible nor filled values."""
        table, names = select_columns(as_source(observations).frame(), columns)
        for name in names:
            if parse(name).is_direction:
                raise UsageError(f"{name} is an angle, which has no plain mean; draw it with `pmtools plot rose`")

        by = list(dict.fromkeys(by))
        periods = [name for name in by if name in PERIODS and name not in observations.columns]
        require(observations.columns, [name for name in by if name not in periods], f"--by takes {_BY_CHOICES}")
        rows = table.frame.with_columns(PERIODS[name].alias(name) for name in periods)
        for name in by:
            if rows.schema[name].is_float() or rows.schema[name].is_nested() or name == "time":
                raise UsageError(f"--by takes {_BY_CHOICES}; not {name}")
        rows = rows.drop_nulls(by) if by else rows
        if rows.is_empty():
            raise DataError(f"no row has a value of {' and '.join(by)}; check --by")
        return cls(rows, names, by, table.step, station_names(observations))

    def groups(self, name: str, *others: str) -> list[Group]:
        """In order, each with the rows that have a value of `name`. They keep these other columns too."""
        kept = dict.fromkeys(["time", "station", *self.by, name, *others])
        rows = self.rows.select(map(column, kept)).filter(column(name).is_not_null())
        if rows.is_empty():
            raise DataError(f"column '{name}' has no values here; check --by")
        if not self.by:
            return [Group({}, rows)]
        parts = sorted_by(rows, self.by).partition_by(self.by, as_dict=True)
        return [Group(dict(zip(self.by, values, strict=True)), part) for values, part in parts.items()]

    def only_name(self, kind: str) -> str:
        if len(self.names) > 1:
            raise UsageError(f"`plot {kind}` takes one column; name it with --columns")
        return self.names[0]

    def station_name(self, station: str) -> str:
        return self.station_names.get(station, station)

    def scope(self) -> str:
        """Where and when they were measured, such as '12 stations, Mar 2013 to Feb 2017'."""
        has_value = pl.any_horizontal(column(name).is_not_null() for name in self.names)
        rows = self.rows.lazy().filter(has_value).select("station", "time").collect()
        first, last = rows.select(first=pl.col("time").min(), last=pl.col("time").max()).row(0)
        spelling = "%b %Y" if last - first > _LONG_RECORD else "%d %b %Y"
        parts = [" to ".join(dict.fromkeys([first.strftime(spelling), last.strftime(spelling)]))]
        stations = rows["station"].unique().to_list()
        if len(stations) > 1 and "station" not in self.by:
            parts.insert(0, f"{len(stations)} stations")
        elif stations != [NO_STATION] and "station" not in self.by:
            parts.insert(0, self.station_name(stations[0]))
        return ", ".join(parts)
