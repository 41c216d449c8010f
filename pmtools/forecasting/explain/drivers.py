"""What drove one forecast: why it differs from the one that usual conditions would give."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from pmtools.features.derive import column, derive
from pmtools.features.names import parse
from pmtools.forecasting.explain.variables import (
    ELSEWHERE,
    GUIDANCE,
    USUAL_SPAN,
    Variable,
    guidance_variables,
    guidance_without,
    model_outputs,
    neighbours_read,
    variables_of,
    with_other_values,
    without_derived,
)
from pmtools.forecasting.guidance import for_one_issue
from pmtools.forecasting.live.age import with_age
from pmtools.forecasting.live.checks import InputChecks, warn_of
from pmtools.forecasting.live.stations import open_stations
from pmtools.forecasting.live.windows import read_stretch
from pmtools.forecasting.prediction.one_target import issue_once
from pmtools.forecasting.prediction.windows import Window, time_after, time_before
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.scoring.published import IS_UNTRUSTED
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.grid import NO_STATION, Table
from pmtools.table.guidance import Guidance
from pmtools.table.measurements.wind import mean_direction
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY

# Random orders of the variables. Each is also taken in reverse, which shares a joint effect evenly between two.
ORDERS = 2
_NUMBERS = ("value", "day_before", "usual", "effect")


def drivers(
    trained: Trained,
    source: Source,
    wanted: Wanted,
    stations: list[str],
    horizons: Sequence[int],
    seed: int,
    guidance: Guidance | None,
) -> pl.DataFrame:
    """A row for each variable. Their effects add up to the difference between the forecast and the usual one."""
    records = open_stations(trained, source, wanted).filter(pl.col("station").is_in(stations))
    guidance = for_one_issue(guidance, records, wanted, trained.task.step)
    chosen = _highest_forecast(trained, source, records, wanted, horizons, guidance)
    issued = chosen["issued"]

    before = time_before(trained)
    start = None if before is None else issued - max(before, USUAL_SPAN)
    table = without_derived(read_stretch(trained, source, [chosen["station"]], start, issued + time_after(trained)))
    variables = variables_of(trained, table)
    table = derive(table, [variable.name for variable in variables])
    no_rows = np.empty(0, int)
    table = InputChecks(trained, records).checked(Window(table, no_rows), Neighbours(source.data.lazy())).table
    usual = {variable.name: _usual_values(table, variable.name, issued) for variable in variables}
    if before is not None:
        # The model runs many times, so it gets no more rows than it reads.
        is_read = table.times >= np.datetime64(issued - before)
        table = Table(table.frame.filter(is_read), table.step)
        usual = {name: values[is_read] for name, values in usual.items()}

    is_own_station = (table.frame["station"] == chosen["station"]).to_numpy()
    issue_row = np.flatnonzero(is_own_station & (table.times == np.datetime64(issued)))
    horizon_position = trained.task.horizons.index(chosen["horizon"])
    class_position = chosen["class"] - 1 if trained.is_classifier else 0

    variables += guidance_variables(guidance)

    @cache
    def forecast(actual: frozenset[Variable]) -> float:
        """With these variables as they were, and the others as usual."""
        as_usual = [variable for variable in variables if variable not in actual]
        readings = [variable for variable in as_usual if variable.where != GUIDANCE]
        altered = with_other_values(table, readings, usual, is_own_station)
        outputs = model_outputs(trained, altered, issue_row, guidance_without(guidance, as_usual))
        return float(outputs[0, horizon_position, class_position])

    effects = _shapley_values(variables, forecast, seed)
    results: list[tuple[Any, ...]] = []
    for variable in sorted(variables, key=lambda variable: -abs(effects[variable])):
        if variable.where == GUIDANCE:
            results.append((variable.name, variable.where, None, None, None, effects[variable]))
            continue
        is_shown = _rows_of(variable, trained, table, is_own_station)
        at_issue = is_shown & (table.times == np.datetime64(issued))
        day_before = is_shown & (table.times == np.datetime64(issued - DAY))
        values = table.values(variable.name)
        shown = [_median(values[at_issue]), _median(values[day_before]), _median(usual[variable.name][at_issue])]
        results.append((variable.name, variable.where, *shown, effects[variable]))

    return _laid_out(trained, chosen, results).with_columns(
        usual_forecast=pl.lit(round(forecast(frozenset()), 3)),
        forecast=pl.lit(round(forecast(frozenset(variables)), 3)),
    )


def _laid_out(trained: Trained, chosen: dict[str, Any], results: list[tuple[Any, ...]]) -> pl.DataFrame:
    """Each variable's results, after the columns that say which forecast was chosen."""
    about = ["issued", "horizon", "time"]
    if chosen["station"] != NO_STATION:
        about.insert(0, "station")
    if trained.is_classifier:
        about.append("class")
    schema = {"variable": pl.String, "where": pl.String} | dict.fromkeys(_NUMBERS, pl.Float64)
    return pl.DataFrame(results, schema, orient="row").select(
        *(pl.lit(chosen[name]).alias(name) for name in about),
        pl.col("variable", "where"),
        # Adding 0 turns -0.0 into 0.0.
        pl.col(_NUMBERS).round(3) + 0.0,
    )


def _highest_forecast(
    trained: Trained,
    source: Source,
    records: pl.DataFrame,
    wanted: Wanted,
    horizons: Sequence[int],
    guidance: Guidance | None,
) -> dict[str, Any]:
    """Of the newest forecasts at these horizons, the highest."""
    forecasts, faults = issue_once(trained, source, wanted, records, guidance)
    forecasts = with_age(trained, forecasts, records, wanted, faults={})
    warn_of(faults)
    if trained.is_classifier:
        classes = range(1, len(trained.task.edges) + 2)
        level = pl.sum_horizontal(number * pl.col(f"p{number}") for number in classes)
    else:
        level = pl.col("forecast")
    candidates = forecasts.filter(pl.col("horizon").is_in(list(horizons)))
    return candidates.sort(~IS_UNTRUSTED, level, descending=True, maintain_order=True).row(0, named=True)


def _usual_values(table: Table, name: str, issued: datetime) -> np.ndarray:
    """For each row, its station's median at that time of day over the weeks up to the issue time."""
    recent = pl.when(pl.col("time").is_between(issued - USUAL_SPAN, issued)).then(column(name))
    usual = mean_direction(recent) if parse(name).is_direction else recent.median()
    return table.frame.select(usual.over("station", pl.col("time").dt.time())).to_series().to_numpy()


def _shapley_values(
    variables: list[Variable], forecast: Callable[[frozenset[Variable]], float], seed: int
) -> dict[Variable, float]:
    """Estimated by turning the variables from usual to actual one at a time, in several orders."""
    rng = np.random.default_rng(seed)
    orders = []
    for _ in range(ORDERS):
        order = [variables[number] for number in rng.permutation(len(variables))]
        orders += [order, order[::-1]]
    effects = dict.fromkeys(variables, 0.0)
    for order in orders:
        for position, variable in enumerate(order):
            earlier = frozenset(order[:position])
            effects[variable] += (forecast(earlier | {variable}) - forecast(earlier)) / len(orders)
    return effects


def _rows_of(variable: Variable, trained: Trained, table: Table, is_own_station: np.ndarray) -> np.ndarray:
    """The rows of the stations whose values are shown for this variable."""
    if variable.where != ELSEWHERE:
        return is_own_station
    neighbours = neighbours_read(trained, variable.name)
    if neighbours:
        return table.frame["station"].is_in(neighbours).to_numpy()
    return ~is_own_station


def _median(values: np.ndarray) -> float | None:
    """Always a value that some station has, which matters for directions."""
    return pl.Series(values, nan_to_null=True).quantile(0.5, "nearest")
