"""The rows that a model learns from: training rows whose readings are trusted."""

from dataclasses import dataclass, field
from datetime import timedelta

import polars as pl

from pmtools.errors import DataError
from pmtools.features.derive import derive
from pmtools.features.names import is_derived, parse
from pmtools.features.task import Task
from pmtools.features.training_rows import require_training_rows, training_rows_and_suspects
from pmtools.table.gate.filled import is_aside
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.gate.suspect import Suspects
from pmtools.table.grid import Table
from pmtools.table.schema import MEASUREMENTS, NUMERIC_FACTS, PM25_RAW
from pmtools.table.source import Source


@dataclass(frozen=True)
class TrainingData:
    """A table to learn from. Fits that are given the same one share the search for its suspect readings."""

    table: Table | Source
    # What `trusted_rows` has returned, by its columns.
    _trusted: dict[tuple[str, ...], tuple[Table, list[Suspects]]] = field(default_factory=dict, repr=False)

    def trusted_rows(self, value_columns: tuple[str, ...], step: timedelta) -> tuple[Table, list[Suspects]]:
        if value_columns not in self._trusted:
            self._trusted[value_columns] = _trusted_rows(self.table, value_columns, step)
        return self._trusted[value_columns]


def training_table(data: TrainingData, task: Task) -> tuple[Table, Suspects]:
    """The rows to learn from, and the suspect readings that this task would have read."""
    sources = {parse(name).root for name in (task.target, *task.features, *task.future)}
    value_columns = [name for name in data.table.columns if name in MEASUREMENTS or is_derived(name) or name in sources]
    training, by_batch = data.trusted_rows(tuple(value_columns), task.step)
    left_out = Suspects.joined(found.of(name) for found in by_batch for name in found.names if name in sources)
    _require_readings(training, task.pollutant, left_out)
    return training, left_out


def _trusted_rows(
    table: Table | Source, value_columns: tuple[str, ...], step: timedelta
) -> tuple[Table, list[Suspects]]:
    """The training rows that hold a value, so that an empty row and an absent one give the same model."""
    filled_columns = filter(is_aside, all_rows(table).collect_schema())
    holds_value = pl.any_horizontal(pl.selectors.by_name(*value_columns, *filled_columns).is_not_null())
    network = Neighbours(all_rows(table))
    frames = []
    suspects = []
    row_count = 0
    # A batch at a time, so that a large table's test rows and other columns are never all in memory.
    for batch in [table] if isinstance(table, Table) else table.by_station():
        kept = batch.only("split", PM25_RAW, *NUMERIC_FACTS, *value_columns)
        training, found = training_rows_and_suspects(kept, network)
        row_count += training.frame.height
        frames.append(derive(training, value_columns).where(holds_value).frame)
        suspects.append(found)
    require_training_rows(row_count)
    return Table(pl.concat(frames), step), suspects


def _require_readings(training: Table, name: str, left_out: Suspects) -> None:
    """Refuse training rows that have nothing to learn from, and say if that is because none is believed."""
    suspects = left_out.of(name)
    if len(suspects) and not training.frame[name].count():
        first_fault = next(iter(suspects.messages("which leaves nothing to learn from").values()))
        raise DataError(first_fault)
    if training.frame.is_empty():
        raise DataError(f"no training row has a possible {name} reading; check the data with `pmtools describe`")


def all_rows(table: Table | Source) -> pl.LazyFrame:
    return table.frame.lazy() if isinstance(table, Table) else table.data.lazy()
