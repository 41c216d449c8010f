"""A table's header, and what it says about each column. A position counts columns from 0."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from pmtools.ingest.providers.description import LEVELS, ROLES, Provider, Variable
from pmtools.ingest.recognise.variables import variable_named
from pmtools.ingest.spelling import fold, search, split_note
from pmtools.table.schema import POLLUTANTS, is_guidance

Rows = Sequence[Sequence[str]]

# A spreadsheet stores a time of day as that time on its day zero, in 1899, so 24:00 falls in 1900.
SPREADSHEET_HOUR_24 = "1900-01-01 00:00:00"
# What marks the hours of a day laid out as columns: 0, 01, 24:00, H01, 1시, MonitorValue07.
_HOUR = r"(?:h|hr|hour|hora|monitorvalue|1899-12-3.)?[ _]?(?P<hour>\d\d?)(?:h|시|時|时|:00(?::00)?|\.0)?"

# Likewise the days of a month: D01 to D31.
_DAY = r"(?:d|day|d[ií]a)?[ _]?(?P<day>\d\d?)(?:\.0)?"


class Layout(StrEnum):
    # A column for each variable.
    WIDE = "wide"
    # One column of values, and one that names each row's variable.
    LONG = "long"
    # A row for each day, and a column for each hour.
    HOURS = "hours"
    # A row for each month, and a column for each day.
    DAYS = "days"
    # A column for each station, and one variable or a row for each.
    STATIONS = "stations"


class RoleColumn(NamedTuple):
    """One of the columns that are joined to fill a role. Most roles have just one."""

    position: int
    # Its cells are padded with zeros to this many characters.
    digits: int = 0


@dataclass(frozen=True)
class Header:
    """One row of names, read by one provider's description."""

    names: Sequence[str]
    provider: Provider
    # The rows above it.
    titles: Rows = ()
    # The row of units below it, if there is one.
    units: Sequence[str] = ()
    # The position of each role that the names do not show: the cells do, or its column was added in parsing.
    found: Mapping[str, int] = field(default_factory=dict)
    # Where the header comes again: the titles of this block and of those before it, the nearest first.
    block_titles: Sequence[Rows] = ()

    @cached_property
    def positions(self) -> dict[str, int]:
        """The first column with each folded name. Failing that, the first that has it before a note in brackets."""
        whole: dict[str, int] = {}
        without_note: dict[str, int] = {}
        for position, name in enumerate(self.names):
            whole.setdefault(fold(name), position)
            without_note.setdefault(fold(split_note(name).name), position)
        return without_note | whole

    @cached_property
    def roles(self) -> dict[str, list[RoleColumn]]:
        """The columns of each role that the table has."""
        roles = {}
        for role in ROLES:
            for name in self.provider.names[role]:
                columns = self._columns_named(name)
                if columns and columns[0].position not in self.found.values():
                    roles[role] = columns
                    break
        return roles | {role: [RoleColumn(position)] for role, position in self.found.items()}

    def _columns_named(self, name: str) -> list[RoleColumn]:
        """The columns that a description's entry stands for, if all are there. 'State:2+Site:4' stands for two."""
        is_one_column = fold(name) in self.positions
        parts = [(name, "")] if is_one_column else re.findall(r"([^+:]+)(?::(\d+))?", name)
        columns = []
        for part, digits in parts:
            if not fold(part) or fold(part) not in self.positions:
                return []
            columns.append(RoleColumn(self.positions[fold(part)], int(digits or 0)))
        return columns

    def position_of(self, role: str) -> int:
        """The role's first column."""
        return self.roles[role][0].position

    def name_of(self, role: str) -> str:
        return self.names[self.position_of(role)]

    def positions_of(self, roles: Sequence[str]) -> set[int]:
        """All the columns of those of the roles that the table has."""
        return {column.position for role in roles for column in self.roles.get(role, [])}

    @cached_property
    def variables(self) -> dict[int, Variable]:
        """The measurement at each position that names one."""
        taken = self.positions_of(ROLES)
        variables = {}
        for position, name in enumerate(self.names):
            if position not in taken:
                variable = variable_named(name, self.provider)
                if variable:
                    variables[position] = variable
        return variables

    @cached_property
    def hours(self) -> dict[int, int]:
        """The hour at each position, if a day's hours are columns."""
        hours = {}
        for position, name in enumerate(self.names):
            match = re.fullmatch(_HOUR, name.strip().lower().replace(SPREADSHEET_HOUR_24, "24"))
            if match:
                hours[position] = int(match["hour"])
        is_whole_day = sorted(hours.values()) in (list(range(24)), list(range(1, 25)))
        if is_whole_day or self.provider.layout == Layout.HOURS:
            return hours
        return {}

    @cached_property
    def days(self) -> dict[int, int]:
        """The day at each position, if a month's days are columns."""
        if "year" not in self.roles or "month" not in self.roles or "day" in self.roles:
            return {}
        matches = [re.fullmatch(_DAY, name.strip().lower()) for name in self.names]
        days = {position: int(match["day"]) for position, match in enumerate(matches) if match}
        return days if list(days.values()) == list(range(1, 32)) else {}

    @property
    def levels(self) -> list[int]:
        """The positions of the values, best first, if each stands in the column for how well it has been checked."""
        positions = [self.position_of(level) for level in LEVELS if level in self.roles]
        return positions if len(positions) > 1 and "value" not in self.roles else []

    @cached_property
    def layout(self) -> Layout:
        # Only reshaping finds a column of values.
        if "value" in self.found:
            return Layout.LONG
        if self.provider.layout:
            return Layout(self.provider.layout)
        if self.hours:
            return Layout.HOURS
        if self.days:
            return Layout.DAYS
        if any(variable.name in POLLUTANTS for variable in self.variables.values()):
            return Layout.WIDE
        if self.levels or ("value" in self.roles and ("variable" in self.roles or self.provider.variable)):
            return Layout.LONG
        if "variable" in self.found or "variable" in self.provider.rename.values():
            return Layout.LONG if "station" in self.roles else Layout.STATIONS
        if self.provider.variable:
            return Layout.STATIONS
        return Layout.WIDE

    @property
    def named_width(self) -> int:
        """How many columns there are up to the last one that has a name."""
        return max((position + 1 for position, name in enumerate(self.names) if name.strip()), default=0)

    @property
    def time_column(self) -> int | None:
        """The position of the column that says most about the time."""
        for role in ("time", "date", "year", "end", "day"):
            if role in self.roles:
                return self.position_of(role)
        return None

    @property
    def has_measurements(self) -> bool:
        if self.variables or self.levels or "value" in self.roles or "variable" in self.found:
            return True
        # The columns may be stations or hours, whose names say nothing.
        return bool(self.provider.variable) or self.layout not in (Layout.WIDE, Layout.LONG)

    @property
    def is_guidance(self) -> bool:
        return "issued" in self.roles and is_guidance({"issued", *map(fold, self.names)})

    @property
    def is_station_list(self) -> bool:
        return "lat" in self.roles and "lon" in self.roles and not self.variables and "value" not in self.roles

    @property
    def has_only_facts(self) -> bool:
        """Whether it is a list of stations that gives no places, such as `station,name`."""
        facts = self.positions_of(["station", "region", "name", "iana_zone", "zone", "credit"])
        return "station" in self.roles and len(facts) == self.named_width

    @property
    def is_name_list(self) -> bool:
        """Whether all that it tells of the stations is their names, beside columns that are of no use."""
        is_fuller_list = self.is_station_list or self.has_only_facts
        return "name" in self.roles and self.named_width > 1 and self.time_column is None and not is_fuller_list

    @cached_property
    def _all_titles(self) -> Rows:
        """A block's own come first, and so win."""
        return [row for titles in (*self.block_titles, self.titles) for row in titles]

    @cached_property
    def title_text(self) -> str:
        return "\n".join(",".join(row).rstrip(", ") for row in self._all_titles)

    def above(self, position: int) -> dict[str, str]:
        """What the title rows say about a column's site. They say it once, over the first of the site's columns."""
        facts = {}
        # A row's label stands over the columns of time.
        first = (self.time_column or 0) + 1
        for role, label_pattern in self.provider.above.items():
            for row in self._all_titles:
                if search(label_pattern, " ".join(row[:first]).strip()) is None:
                    continue
                cell = next((cell.strip() for cell in reversed(row[first : position + 1]) if cell.strip()), None)
                if cell:
                    # Two spaces are left where a provider has taken a comma out of a name.
                    facts[role] = cell.replace("  ", ", ")
                    break
        return facts

    def from_titles(self, fact: str) -> str | None:
        """What the title rows give for a fact such as 'station', if the description has a pattern for it."""
        return search(self.provider.titles.get(fact, ""), self.title_text)

    @property
    def first_data_row(self) -> int:
        """How many rows come before the data. None do if the names come from the description."""
        return 0 if self.provider.header else len(self.titles) + 1
