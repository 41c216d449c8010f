"""The description of a provider's format: what its columns, times, units and flags mean."""

import tomllib
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pmtools.ingest.spelling import fold
from pmtools.table.schema import MEASUREMENTS, PM25_RAW

FOLDER = Path(__file__).parent
# The description of a file that is no known provider's. It lists the usual names of columns.
ORDINARY = "table"

# The columns of a table that has one for each stage of checking, best first.
LEVELS = ("validated", "preliminary", "unvalidated")
# A role is what a column says about its row, other than being a named measurement.
ROLES = (
    *("time", "date", "end", "year", "month", "day", "doy", "hour", "minute"),
    *("utc", "zone", "utc_offset", "utc_offset_seconds", "duration", "issued", "hours"),
    *("station", "monitor", "lat", "lon", "region", "name", "iana_zone", "credit", "split"),
    *("variable", "value", "unit", "flag"),
    *LEVELS,
)
# The second laser of a two-channel sensor, and what it measures.
CHANNELS = {"pm25_b": "pm25", "pm10_b": "pm10", "pm1_b": "pm1"}
# Variables that have the units, limits and codes of a measurement.
MEASURED_AS = CHANNELS | {PM25_RAW: "pm25"}
VARIABLES = (*MEASUREMENTS, *MEASURED_AS)


@dataclass(frozen=True)
class Variable:
    """A measurement, as a header or a cell names it."""

    # One of VARIABLES.
    name: str
    # Where that spelling stands in the description's list. Of two columns for one variable, the lower rank is used.
    rank: int
    unit: str = ""


@dataclass(frozen=True, eq=False)
class Provider:
    """One format of one provider. The fields are the keys of its TOML file, which docs/your-data.md explains."""

    name: str = ""
    title: str = ""

    # How a file is recognised. A name with * or [0-9] is a glob over the lower-case letters and digits of a header.
    detect: list[list[str]] = field(default_factory=list)
    detect_text: str = ""
    detect_name: str = ""

    # Columns.
    header: list[str] = field(default_factory=list)
    layout: str = ""
    # In a long file, a measurement's entries are the cells of the `variable` column.
    columns: dict[str, list[str]] = field(default_factory=dict)
    rename: dict[str, str] = field(default_factory=dict)
    others: bool = True
    titles: dict[str, str] = field(default_factory=dict)
    above: dict[str, str] = field(default_factory=dict)
    title_table: bool = False
    skip: dict[str, str] = field(default_factory=dict)
    variable: str = ""

    # Stations.
    station: str = ""
    station_from_name: str = ""
    station_pattern: str = ""
    station_columns: str = ""
    # Whether the monitors are the EEA's sampling points, whose stations its metadata file gives.
    sampling_points: bool = False

    # Time.
    # As --clock, or "solar", which goes by each row's longitude in bands of 15°.
    clock: str = ""
    zone: str = ""
    zones: dict[str, str] = field(default_factory=dict)
    stamp: str = ""
    # Whether `stamp` holds only for hours, and daily rows have their own date.
    dated_days: bool = False
    # Whether an archive may hold these stamps an hour late. --update then refuses one that seems to.
    once_read_as_starts: bool = False
    ending: list[str] = field(default_factory=list)
    date_order: str = ""
    date_prefix: str = ""
    daily: str = ""
    # A pattern for the `duration` of hourly rows. A row that is neither this nor `daily` is measured by its `end`.
    hourly: str = ""
    every: str = ""

    # Values.
    decimal: str = ""
    units: dict[str, str] = field(default_factory=dict)
    # As `units`, but with a warning, since the download may have been made in others.
    likely_units: dict[str, str] = field(default_factory=dict)
    forced_units: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    codes: dict[str, dict[str, float]] = field(default_factory=dict)
    flag_columns: str = ""
    flag_unit: str = ""
    invalid: str = ""
    doubtful: str = ""
    invalid_suffix: str = ""
    repeats: str = ""
    weather: bool = False
    index: bool = False
    # For `epa_cf1` or `epa_atm`, a pattern for the PM2.5 headers that it corrects, in lower-case letters and digits.
    corrections: dict[str, str] = field(default_factory=dict)

    @cached_property
    def renamed(self) -> dict[str, str]:
        """The new name for each folded one that `rename` has; '' to drop it."""
        return {fold(old): new for old, new in self.rename.items()}

    @cached_property
    def names(self) -> dict[str, list[str]]:
        """The headers for each role and variable, best first: renamed ones, then the provider's or the usual ones."""
        own_names = {fold(name) for names in self.columns.values() for name in names}
        headers = {}
        for key in (*ROLES, *VARIABLES):
            if key in self.columns:
                listed = self.columns[key]
            else:
                # A usual name that this provider uses for something else does not count.
                listed = [name for name in _usual_names().get(key, []) if fold(name) not in own_names]
            headers[key] = [old for old, new in self.rename.items() if new == key]
            headers[key] += [name for name in listed if fold(name) not in self.renamed]
        return headers

    @cached_property
    def variables(self) -> dict[str, Variable]:
        """The measurement that each folded name stands for."""
        variables = {}
        for key in VARIABLES:
            # Backwards, so that of two names that fold alike the better rank is kept.
            for rank, name in reversed(list(enumerate(self.names[key]))):
                variables[fold(name)] = Variable(key, rank)
        return variables

    def overridden(self, overrides: dict[str, Any]) -> "Provider":
        """This description with the user's choices on top. Tables and codes for missing are added to."""
        if not overrides:
            return self
        own = vars(self)
        changes = {key: own[key] | value if isinstance(value, dict) else value for key, value in overrides.items()}
        if "missing" in overrides:
            changes["missing"] = [*self.missing, *overrides["missing"]]
        if names_the_station(overrides):
            changes["columns"] = self.columns | {"station": []}
            changes["station_pattern"] = ""
            changes["sampling_points"] = False
        return replace(self, **changes)


def names_the_station(overrides: dict[str, Any]) -> bool:
    """Whether the user has said what the station is, which then wins over the file."""
    return "station" in overrides or "station_from_name" in overrides


@cache
def _usual_names() -> dict[str, list[str]]:
    ordinary = tomllib.loads((FOLDER / f"{ORDINARY}.toml").read_text(encoding="utf-8"))
    names: dict[str, list[str]] = ordinary["columns"]
    return names
