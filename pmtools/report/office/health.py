"""How fresh and how complete each station's data is."""

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from pmtools.features.derive import column, derive
from pmtools.models.protocol import Row
from pmtools.report.labels import quantity
from pmtools.table.grid import Table
from pmtools.table.measurements.resampling import COVERAGE
from pmtools.table.schema import MEASUREMENTS
from pmtools.table.time.steps import DAY, HOUR

# Coverage is judged over a week, or over this many steps where that is longer.
MIN_WINDOW_STEPS = 30
# A station is silent if it trails the newest one by more steps than this.
GRACE_STEPS = 3
# The table that `health` gives has these, and then a column of coverage for each measurement.
STATION_COLUMNS = ("station", "state", "newest", "hours_behind")


@dataclass(frozen=True)
class HealthSection:
    # The measurement that the stations' states are of.
    quantity: str
    days: int
    # Each measurement's heading, by its column.
    headings: dict[str, str]
    stations: list[Row]
    min_coverage: float = COVERAGE


def health_section(table: Table, measured: str) -> HealthSection:
    troubled_first = health(table, measured).sort(pl.col("state") == "ok", maintain_order=True)
    return HealthSection(
        quantity=quantity(measured),
        days=coverage_window(table).days,
        headings={name: quantity(name) for name in troubled_first.columns if name not in STATION_COLUMNS},
        stations=troubled_first.to_dicts(),
    )


def health(table: Table, target: str) -> pl.DataFrame:
    """A row per station: its `newest` value of the target, its `state`, and each measurement's recent coverage.

    Time is counted back from the network's newest value, so the same table always gives the same answer.
    A measurement that a station has never had is null, not 0.
    """
    frame = derive(table, [target]).frame
    measurements = [target, *(name for name in MEASUREMENTS if name in frame.columns and name != target)]
    time = pl.col("time")
    newest_value = time.filter(column(target).is_not_null()).max()
    end = frame.select(pl.coalesce(newest_value, time.max())).item()

    window = coverage_window(table)
    is_recent = time.is_between(end - window, end, closed="right")
    steps_in_table = (end - frame["time"].min()) // table.step + 1
    expected_values = min(window // table.step, steps_in_table)
    coverages = []
    for name in measurements:
        coverage = column(name).filter(is_recent).count() / expected_values
        coverages.append(pl.when(column(name).count() > 0).then(coverage).alias(name))
    stations = frame.group_by("station", maintain_order=True).agg(newest_value.alias("newest"), *coverages)

    behind = end - pl.col("newest")
    state = (
        pl.when(pl.col("newest").is_null()).then(pl.lit("no data"))
        .when(behind > GRACE_STEPS * table.step).then(pl.lit("silent"))
        .when(column(target) < COVERAGE).then(pl.lit("gaps"))
        .otherwise(pl.lit("ok"))
    )  # fmt: skip
    stations = stations.with_columns(state=state, hours_behind=behind.dt.total_seconds() / HOUR.total_seconds())
    return stations.select(*STATION_COLUMNS, *(column(name) for name in measurements))


def coverage_window(table: Table) -> timedelta:
    return max(7 * DAY, MIN_WINDOW_STEPS * table.step)
