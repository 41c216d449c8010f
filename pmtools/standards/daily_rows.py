"""Rating a table of days. Its `o3` is a mean over 24 hours, which must not pass for the highest 8-hour mean."""

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.progress import log
from pmtools.standards.index import Standard
from pmtools.table.grid import Table
from pmtools.table.measurements.peaks import WHOLE_DAY, daily_step, daily_words
from pmtools.table.measurements.resampling import COVERAGE
from pmtools.table.measurements.validity import LIMITS
from pmtools.table.schema import PARTICLES
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY, HOUR


def daily_inputs(standard: Standard, source: Source) -> dict[str, str]:
    """For each of the `columns` of a standard for days, the column that holds its statistic, or else its mean."""
    inputs: dict[str, str] = {}
    for name, table in standard.columns.items():
        hours = standard.day_hours(name)
        column = table.pollutant if hours == WHOLE_DAY else f"{table.pollutant}:{daily_step(hours)}"
        has_main_column = name == table.pollutant or table.pollutant in inputs
        if column in source.columns and has_main_column:
            inputs[name] = column

    only_means = [name for name in standard.pollutants if name in source.columns and name not in inputs]
    if any(name in PARTICLES for name in only_means):
        raise DataError(f"{standard.name} is defined on single hours; for a rough class of days, add --averaging day")
    if only_means:
        wanted = listing(f"the {daily_words(standard.day_hours(name))} of {name}" for name in only_means)
        problem = (
            f"daily rows are means, and {standard.name} rates {wanted}; rate the hourly table with --averaging day"
        )
        if not inputs:
            raise DataError(problem)
        log.warning(f"most classes leave out {listing(only_means)}, so they may be too good: {problem}")
        inputs |= {name: name for name in only_means}
    if inputs:
        _warn_of_short_days(standard, source, list(dict.fromkeys(inputs.values())))
    return inputs


def daily_values(standard: Standard, table: Table, inputs: dict[str, str]) -> pl.DataFrame:
    """The `inputs` as they stand. The gate does not know a name such as `o3:dailymax8h`, so its limits apply here."""
    values = pl.DataFrame({name: table.values(column) for name, column in inputs.items()}, nan_to_null=True)
    is_possible = {name: pl.col(name).is_between(*LIMITS[standard.columns[name].pollutant]) for name in inputs}
    values = values.select(pl.when(is_possible[name]).then(name) for name in inputs)
    # A day's peak is never below its mean, so a mean counts where even that is in a worse class than all else.
    floors = [name for name, column in inputs.items() if column == name and standard.day_hours(name) != WHOLE_DAY]
    if not floors:
        return values
    worst_class = pl.max_horizontal(standard.classes(pl.col(name), name) for name in inputs if name not in floors)
    return values.with_columns(
        pl.when(standard.classes(pl.col(name), name) > worst_class).then(name) for name in floors
    )


def _warn_of_short_days(standard: Standard, source: Source, columns: list[str]) -> None:
    """A daily row does not say how many hours are behind it, and `etl` accepts fewer than some standards do."""
    hours_in_etl = COVERAGE * (DAY / HOUR)
    if standard.valid_hours <= hours_in_etl:
        return
    # An agency's own days are valid already, and it publishes them as whole numbers.
    values = pl.col(columns).cast(pl.Float64, strict=False)
    if source.data.lazy().select(pl.any_horizontal(values != values.round()).any()).collect().item():
        log.warning(
            f"a day needs {standard.valid_hours} hours in {standard.name}, but these means may have fewer, as "
            f"`etl --every 1d` asks for {hours_in_etl:g}; rate the hourly table with --averaging day"
        )
