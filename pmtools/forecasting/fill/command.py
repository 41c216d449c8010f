"""`pmtools fill`: estimate what is missing, and mark it."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pmtools.errors import DataError, UsageError, listing
from pmtools.flags import as_list, check_seed
from pmtools.forecasting.fill.check import scores_of
from pmtools.forecasting.fill.variables import MIN_READINGS, Variables, estimates_of
from pmtools.models.panels.panel import Panel
from pmtools.parallel import parallel_map
from pmtools.progress import log
from pmtools.table.gate.filled import BOTH_SIDES, interval_columns, mark_column, without_filled
from pmtools.table.grid import PRESENT, Table
from pmtools.table.inputs import AnyTable, as_source
from pmtools.table.schema import MEASUREMENTS, RUN_ETL, WEATHER, require

DECIMALS = 2


def fill(
    observations: AnyTable,
    columns: Sequence[str] = (),
    *,
    both_sides: bool = False,
    interval: bool = False,
    check: bool = False,
    seed: int = 0,
) -> pl.DataFrame:
    """The table with the gaps of these measurements filled, or of all. The keywords are `pmtools fill`'s flags.

    With `check`, it is the errors on hidden readings instead. What an earlier `fill` wrote is dropped first.
    """
    check_seed(seed)
    if check and interval:
        raise UsageError("--check always scores the interval, as `coverage`; drop --interval")
    source = as_source(observations)
    table = source.with_data(without_filled(source.data)).table()
    names = _chosen(as_list(columns), table.columns)
    variables = Variables.of(table, both_sides)

    too_short = [name for name in names if not variables.can_learn(name)]
    if too_short:
        problem = f"{listing(too_short)}: fewer than {MIN_READINGS} training readings, which is too few to fill from"
        if too_short == names:
            raise DataError(f"{problem}; give more data")
        log.warning(problem)
    worked_on = [name for name in names if name not in too_short and (check or table.frame[name].has_nulls())]
    jobs = ((name, variables.job(name, both_sides, seed)) for name in worked_on)
    if check:
        return pl.concat(parallel_map(scores_of, jobs, "variables", len(worked_on)))

    estimates = parallel_map(estimates_of, jobs, "variables", len(worked_on))
    nothing = np.broadcast_to(np.nan, (3, *variables.has_row.shape))
    for name in names:
        found = next(estimates) if name in worked_on else nothing
        table = _with_estimates(table, variables.panel, name, found, interval)
    if both_sides:
        table = table.with_columns(pl.lit(True).alias(BOTH_SIDES))
    return _with_added_rows(table, names).rows()


def _chosen(asked: list[str], columns: list[str]) -> list[str]:
    measurements = [name for name in columns if name in MEASUREMENTS]
    if not measurements:
        raise DataError(f"the table has no measurement such as pm25 or temp; {RUN_ETL}")
    weather = [name for name in measurements if name in WEATHER] or ["weather"]
    names = [name for word in asked for name in (weather if word == "weather" else [word])]
    require(measurements, names, "--columns takes measurements")
    chosen = list(dict.fromkeys(names)) or measurements
    for name in chosen:
        for written in (mark_column(name), *interval_columns(name)):
            if written in columns:
                raise DataError(f"the table has a column '{written}' of its own, a name that `fill` needs; rename it")
    return chosen


def _with_estimates(table: Table, panel: Panel, name: str, estimates: np.ndarray, interval: bool) -> Table:
    # A suspect reading is a gap to the filler, but only a missing one is replaced.
    is_missing = table.frame[name].is_null().to_numpy()
    low, middle, high = (
        pl.Series(np.where(is_missing, panel.by_row(dense.T), np.nan).astype(float).round(DECIMALS), nan_to_null=True)
        for dense in estimates
    )
    left_empty = is_missing.sum() - middle.count()
    ending = f"; for {left_empty:,} there is nothing to go on" if left_empty else ""
    log.info(f"{name}: filled {middle.count():,} of {is_missing.sum():,} missing values{ending}")

    columns = [table.frame[name].fill_null(middle), middle.is_not_null().alias(mark_column(name))]
    if interval and name != "wd":
        columns += [end.alias(column) for end, column in zip((low, high), interval_columns(name), strict=True)]
    return table.with_columns(*columns)


def _with_added_rows(table: Table, names: list[str]) -> Table:
    """An absent row is written once it holds a value."""
    holds_value = pl.any_horizontal(mark_column(name) for name in names)
    if "split" in table.columns:
        split = pl.col("split")
        # It is held out if a row on either side of it is, and 'test' sorts before 'train'.
        of_absent = pl.min_horizontal(split.forward_fill(), split.backward_fill())
        table = table.with_columns(pl.when(PRESENT).then(split).otherwise(of_absent).alias("split"))
    return table.with_columns(pl.col(PRESENT) | holds_value)
