"""A table's measurements as arrays for the filler, and its estimates as measurements again."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from pmtools.features.training_rows import require_training_rows, training_rows
from pmtools.models.filler.companions import likeness_of_changes
from pmtools.models.filler.model import Job, estimate_gaps
from pmtools.models.filler.record import Record, Scale
from pmtools.models.panels.panel import Panel
from pmtools.table.gate.suspect import find_suspect
from pmtools.table.grid import Table
from pmtools.table.measurements.validity import LIMITS
from pmtools.table.schema import MEASUREMENTS, NUMERIC_FACTS, PM25_RAW, POLLUTANTS
from pmtools.table.time.steps import DAY

# These start at zero.
AMOUNTS = (*POLLUTANTS, "ws", "rain", "solar", "sunshine", "evap")
MAX_HUMIDITY = 100
MIN_READINGS = 20
# A variable is filled with the help of at most so many others, which move at least so much like it.
MAX_OTHERS = 3
MIN_LIKENESS = 0.1


@dataclass(frozen=True)
class Variables:
    """Arrays are (stations, times)."""

    panel: Panel
    # By name: the readings that the gate believes, and those of them that may be learnt from.
    believed: dict[str, np.ndarray]
    training: dict[str, np.ndarray]
    has_row: np.ndarray
    is_training_row: np.ndarray

    @classmethod
    def of(cls, table: Table, both_sides: bool) -> "Variables":
        names = [name for name in table.columns if name in MEASUREMENTS]
        table = table.only("split", PM25_RAW, *NUMERIC_FACTS, *names)
        training = training_rows(table)
        require_training_rows(training.frame.height)
        suspects = find_suspect(table, hindsight=both_sides)
        suspects.warn("and so kept but not filled from")

        is_training = pl.col("split").forward_fill().eq_missing("train") if "split" in table.columns else pl.lit(True)
        believed = suspects.removed_from(table).with_columns(is_training.cast(pl.Float64).alias("is_training"))
        bounds = (list(table.spans), table.times.min(), table.times.max())
        panel = Panel.between(believed, *bounds)
        training_panel = replace(panel, table=training, _columns={})
        return cls(
            panel=panel,
            believed={name: panel.column(name).T for name in names},
            training={name: training_panel.column(name).T for name in names},
            has_row=~np.isnan(panel.column("is_training").T),
            is_training_row=panel.column("is_training").T == 1,
        )

    def can_learn(self, name: str) -> bool:
        return bool(np.isfinite(self.training[name]).sum() >= MIN_READINGS)

    def others_for(self, name: str) -> list[str]:
        """The variables that help to fill this one. A direction has no order, so it neither helps nor is helped."""
        if name == "wd":
            return []
        others = [other for other in self.training if other not in (name, "wd") and self.can_learn(other)]
        own = self._scaled(name, self.training)
        likeness = {other: likeness_of_changes(own, self._scaled(other, self.training)) for other in others}
        alike = [other for other in others if likeness[other] >= MIN_LIKENESS]
        return sorted(alike, key=lambda other: -likeness[other])[:MAX_OTHERS]

    def _scaled(self, name: str, readings: dict[str, np.ndarray]) -> np.ndarray:
        return Scale.of(self.training[name], name in AMOUNTS).scaled(readings[name])

    def job(self, name: str, both_sides: bool, seed: int) -> Job:
        others = self.others_for(name)
        steps_per_day = max(1, DAY // self.panel.table.step)
        step_of_day = (self.panel.first_step + np.arange(self.panel.length)) % steps_per_day

        def record(readings: dict[str, np.ndarray], has_row: np.ndarray) -> Record:
            scaled = np.array([self._scaled(other, readings) for other in others], np.float32)
            of_others = scaled.reshape(len(others), *has_row.shape)
            return Record(np.ascontiguousarray(readings[name]), of_others, has_row, step_of_day, steps_per_day)

        believed = record(self.believed, self.has_row)
        training = record(self.training, self.is_training_row)
        return Job(believed, training, self.panel.places, name in AMOUNTS, both_sides, seed)


def estimates_of(named_job: tuple[str, Job]) -> np.ndarray:
    """As `estimate_gaps`, within what the measurement can be. A direction has no interval."""
    name, job = named_job
    if name == "wd":
        east, north = (estimate_gaps(_component(job, part), name)[1] for part in (np.sin, np.cos))
        unknown = np.full_like(east, np.nan)
        return np.stack([unknown, np.degrees(np.arctan2(east, north)) % 360, unknown])
    low, high = LIMITS[name]
    if name in AMOUNTS:
        low = 0
    if name == "rh":
        high = MAX_HUMIDITY
    within: np.ndarray = estimate_gaps(job, name).clip(low, high)
    readings = job.training.values[job.training.is_known]
    if (readings == readings.round()).all():
        # The median of whole numbers is one.
        lower, middle, upper = within[0], within[1].round(), within[2]
        return np.stack([np.minimum(lower, middle), middle, np.maximum(upper, middle)])
    return within


def _component(job: Job, part: np.ufunc) -> Job:
    record = replace(job.record, values=part(np.radians(job.record.values)))
    training = replace(job.training, values=part(np.radians(job.training.values)))
    return replace(job, record=record, training=training)
