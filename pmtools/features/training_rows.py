"""The rows that may be learnt from. Everything that learns takes its rows from here."""

import polars as pl

from pmtools.errors import DataError
from pmtools.features.derive import column
from pmtools.features.names import parse
from pmtools.features.trusted import without_suspect
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.gate.suspect import Suspects, find_suspect
from pmtools.table.grid import Table
from pmtools.table.time.steps import count_steps


def training_rows(table: Table) -> Table:
    """The table without its test rows and its suspect readings."""
    return training_rows_and_suspects(table)[0]


def training_rows_and_suspects(table: Table, network: Neighbours | None = None) -> tuple[Table, Suspects]:
    """The same, with the readings that were left out. Give the `network` if the table holds only some stations."""
    training = _without_test_rows(table)
    # Only the training rows are judged, so no test row decides what is learnt.
    suspects = find_suspect(training, network, hindsight=True)
    return without_suspect(training, suspects), suspects


def _without_test_rows(table: Table) -> Table:
    """The table with no trace of its test rows: they are gone, and so are targets that fall on them."""
    if "split" not in table.columns:
        return table
    # A day's mean may include test rows. It is rebuilt from the rows that stay.
    table = table.drop(*(name for name in table.columns if parse(name).has("daily")))
    split = pl.col("split")
    # A row that is absent counts as held out if a row on either side of it is.
    is_held_out = (split.forward_fill() == "test") | (split.backward_fill() == "test")
    masked_targets = []
    for recipe in map(parse, table.columns):
        if recipe.has("lead"):
            lead = count_steps(recipe.total("lead"), table.step)
            falls_on_test_row = is_held_out.shift(-lead).over("station")
            masked = pl.when(falls_on_test_row).then(None).otherwise(column(recipe.name))
            masked_targets.append(masked.alias(recipe.name))
    return table.with_columns(*masked_targets).where(split == "train").drop("split")


def require_training_rows(count: int) -> None:
    if not count:
        raise DataError("the table has no train rows; run `pmtools split` again, or use `train --all`")
