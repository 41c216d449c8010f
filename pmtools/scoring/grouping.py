"""Compute scores for each group of rows, in memory or as a stream."""

import numpy as np
import polars as pl

from pmtools.scoring.metrics import Scores
from pmtools.scoring.rows.scorable import Scorable

_ROW = "_row"
_GROUP = "_group"


def aggregate(table: Scorable, wanted: Scores, means: Scores) -> pl.DataFrame:
    """A row for each group, in any order. The scores may read the group's `means` as columns."""
    inputs = {name for score in wanted.values() for name in score.meta.root_names()}
    means = {name: mean for name, mean in means.items() if name in inputs}
    if table.in_memory:
        return _in_memory(table, wanted, means, inputs.difference(means))
    rows = table.rows
    if means:
        # With the means taken in a pass of their own, no score needs all of a group's rows in memory.
        of_groups = table.collect(rows.group_by(table.keys).agg(**means))
        rows = rows.join(of_groups.lazy(), on=table.keys, nulls_equal=True, maintain_order="left")
    return table.collect(rows.group_by(table.keys).agg(**wanted))


def _in_memory(table: Scorable, wanted: Scores, means: Scores, inputs: set[str]) -> pl.DataFrame:
    """For speed, each group's rows are first put together, so that every score reads them as one slice."""
    rows = table.collect(table.rows.select(*inputs.union(table.keys))).with_row_index(_ROW)
    groups = rows.group_by(table.keys).agg(_ROW)
    numbers = np.repeat(np.arange(groups.height), groups[_ROW].list.len().to_numpy())
    together = rows.drop(set(table.keys) - inputs)[groups[_ROW].explode()]
    together = together.with_columns(pl.Series(_GROUP, numbers).set_sorted())
    together = together.with_columns(mean.over(_GROUP).alias(name) for name, mean in means.items())
    scores = table.collect(together.lazy().group_by(_GROUP, maintain_order=True).agg(**wanted))
    return groups.drop(_ROW).hstack(scores.drop(_GROUP))
