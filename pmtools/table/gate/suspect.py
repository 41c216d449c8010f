"""Readings that could be true but are not to be believed. Forecasts, indices and training all ask here."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from functools import partial

import numpy as np
import polars as pl

from pmtools.errors import at_stations
from pmtools.progress import log
from pmtools.table.gate import rules
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.gate.readings import LOOKBACK_HOURS, Readings
from pmtools.table.grid import Table
from pmtools.table.schema import PARTICLES, PM25_RAW, TIME
from pmtools.table.time.steps import HOUR

# Gases rest at their detection limit for days, and wind and rain at zero. These never do.
MOVING_WEATHER = ("temp", "dewp", "pres", "rh")


class Fault(StrEnum):
    """Each follows a column's name, as in `pm25 stuck`."""

    STUCK = "stuck"
    SPIKE = "spike"
    AT_ZERO = "fell to zero"
    FAR_BELOW = "far below its neighbours"
    UNIT = "in another unit"


_ADVICE = {
    Fault.STUCK: "check the sensor",
    Fault.SPIKE: "check the sensor",
    Fault.AT_ZERO: "check the sensor",
    Fault.FAR_BELOW: "check the sensor",
    Fault.UNIT: "if the feed's unit has changed, give `pmtools etl` --unit {name}=UNIT for the new files alone",
}
_SCHEMA = pl.Schema(
    {
        "row": pl.Int64(),
        "station": pl.String(),
        "time": TIME,
        "name": pl.String(),
        "value": pl.Float64(),
        "fault": pl.String(),
    }
)


def lookback(step: timedelta) -> timedelta:
    """How much of the record before a reading its verdict can depend on."""
    return LOOKBACK_HOURS * max(step, HOUR)


@dataclass(frozen=True)
class Suspects:
    # A row for each suspect reading: its `row` in the table, `station`, `time`, column `name`, `value` and `fault`.
    readings: pl.DataFrame

    def __len__(self) -> int:
        return self.readings.height

    @classmethod
    def joined(cls, parts: Iterable["Suspects"]) -> "Suspects":
        return cls(pl.concat([pl.DataFrame(schema=_SCHEMA), *(part.readings for part in parts)]))

    @property
    def names(self) -> list[str]:
        return self.readings["name"].unique(maintain_order=True).to_list()

    def of(self, name: str) -> "Suspects":
        return Suspects(self.readings.filter(name=name))

    def as_newest_at(self, table: Table, rows: np.ndarray, max_steps: int) -> "Suspects":
        """Those that are still their column's newest reading at one of these rows, each listed under that row."""
        found = []
        for name in self.names:
            has_value = table.frame[name].is_not_null().to_numpy()
            newest_row = np.maximum.accumulate(np.where(has_value, np.arange(len(has_value)), -1))[rows]
            is_recent = (rows - newest_row <= max_steps) & (
                table.station_index[newest_row] == table.station_index[rows]
            )
            pairs = pl.DataFrame({"row": newest_row[is_recent], "at_row": rows[is_recent]})
            matched = self.of(name).readings.join(pairs, on="row", maintain_order="left")
            found.append(Suspects(matched.with_columns(row="at_row").drop("at_row")))
        return Suspects.joined(found)

    def faults_by_row(self, height: int) -> pl.Series:
        """For each row of the table, such as `pm25 stuck`; mostly null."""
        texts = self.readings["name"] + " " + self.readings["fault"]
        return pl.repeat(None, height, dtype=pl.String, eager=True).scatter(self.readings["row"], texts)

    def on_rows(self, rows: np.ndarray) -> "Suspects":
        return Suspects(self.readings.filter(pl.col("row").is_in(pl.Series(rows, dtype=pl.Int64).implode())))

    def removed_from(self, table: Table) -> Table:
        """The table that they were found in, with these readings missing."""
        cleaned = [table.frame[name].clone().scatter(self.of(name).readings["row"], None) for name in self.names]
        return table.with_columns(*cleaned)

    def warn(self, consequence: str) -> None:
        for message in self.messages(consequence).values():
            log.warning(message)

    def messages(self, consequence: str) -> dict[str, str]:
        """For each column and fault, a line for a person. `consequence` says what was done about it."""
        messages = {}
        distinct = self.readings.unique(["station", "time", "name"], maintain_order=True)
        for (name, fault), found in distinct.group_by("name", "fault", maintain_order=True):
            stations = found["station"].unique(maintain_order=True).to_list()
            count = "1 reading" if found.height == 1 else f"{found.height:,} readings"
            example = f"{found['value'][0]:zg} at {found['time'][0]}"
            advice = _ADVICE[Fault(fault)].format(name=name)
            messages[f"{name} {fault}"] = (
                f"{name} {fault}{at_stations(stations)}, from {example} ({count}): suspect, {consequence}; {advice}"
            )
        return messages


def find_suspect(
    table: Table,
    network: Neighbours | None = None,
    names: Collection[str] | None = None,
    hindsight: bool = False,
    find_stuck: bool = True,
) -> Suspects:
    """The suspect readings in the columns named, or in all. Give the `network` if the table holds only some stations.

    With `hindsight`, which is for learning from the past, a stuck sensor is suspect from its run's first reading.
    """
    network = network or Neighbours(table.frame.lazy())
    found = []
    for name in table.columns:
        if names is not None and name not in names:
            continue
        if name == "pm25" and PM25_RAW in table.columns:
            found += _of_corrected_pm25(table, network, hindsight, find_stuck)
        elif name in PARTICLES:
            found += _of_particles(table, name, network, hindsight, find_stuck)
        elif name in MOVING_WEATHER and hindsight:
            found += _of_weather(table, name)
    # A reading that breaks two rules is listed under the first.
    return Suspects(Suspects.joined(found).readings.unique(["name", "row"], keep="first", maintain_order=True))


def _of_particles(table: Table, name: str, network: Neighbours, hindsight: bool, find_stuck: bool) -> list[Suspects]:
    readings = Readings.of(table.frame, name, table.step)
    listed = partial(_listed, table, name, readings)

    def levels_around(positions: np.ndarray, above: float | None) -> pl.DataFrame:
        return network.levels(name, table.frame.select("station", "time")[readings.rows[positions]], above)

    smog_hours = network.times_above(name, rules.SMOG, rules.MIN_NEIGHBOURS_IN_SMOG)
    is_smog_hour = table.frame["time"].is_in(smog_hours.implode()).to_numpy()[readings.rows]
    collapsed = rules.collapsed(readings)
    is_positive = readings.values[collapsed] > 0
    stuck = rules.stuck(readings, levels_around, hindsight) if find_stuck else np.empty(0, int)
    return [
        listed(rules.inflated(readings, name), Fault.UNIT),
        listed(stuck, Fault.STUCK),
        listed(collapsed[is_positive], Fault.UNIT),
        listed(collapsed[~is_positive], Fault.AT_ZERO),
        listed(rules.resting_at_zero(readings), Fault.AT_ZERO),
        listed(rules.far_below(readings, levels_around, is_smog_hour), Fault.FAR_BELOW),
        listed(rules.spikes(readings, levels_around), Fault.SPIKE),
    ]


def _of_corrected_pm25(table: Table, network: Neighbours, hindsight: bool, find_stuck: bool) -> list[Suspects]:
    """Where there is a raw reading, that is judged. Humidity keeps a corrected value moving, and takes it across 0."""
    is_corrected = table.frame[PM25_RAW].is_not_null() & table.frame["pm25"].is_not_null()
    raw = table.frame[PM25_RAW].cast(pl.Float64).zip_with(is_corrected, table.frame["pm25"])
    as_read = table.with_columns(raw.alias("pm25"))
    found = Suspects.joined(_of_particles(as_read, "pm25", network, hindsight, find_stuck)).readings
    # A laser sensor does read hundredths in clean air.
    is_clean_air = (pl.col("fault") == Fault.UNIT.value) & (pl.col("value") < rules.MAX_IN_MILLIGRAMS)
    return [Suspects(found.filter(~(is_clean_air & is_corrected.gather(found["row"]))))]


def _of_weather(table: Table, name: str) -> list[Suspects]:
    readings = Readings.of(table.frame, name, table.step)
    runs = rules.stuck_after_moving(readings, name, rules.STUCK_HOURS_IN_CLEAN_AIR)
    return [_listed(table, name, readings, runs.positions(), Fault.STUCK)]


def _listed(table: Table, name: str, readings: Readings, positions: np.ndarray, fault: Fault) -> Suspects:
    if not len(positions):
        return Suspects(pl.DataFrame(schema=_SCHEMA))
    rows = readings.rows[positions]
    found = table.frame.select("station", "time")[rows].with_columns(
        row=rows, name=pl.lit(name), value=readings.values[positions], fault=pl.lit(fault.value)
    )
    return Suspects(found.select(_SCHEMA.names()).cast(_SCHEMA))
