"""The variables of an explanation, how they are given other values, and the outputs that are compared."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from pmtools.features.names import parse
from pmtools.forecasting.prediction.running import run_model
from pmtools.forecasting.prediction.windows import Window
from pmtools.forecasting.trained import Trained
from pmtools.table.grid import Table
from pmtools.table.guidance import Guidance
from pmtools.table.time.steps import DAY

HERE = "here"
ELSEWHERE = "elsewhere"
EVERYWHERE = "everywhere"
GUIDANCE = "guidance"
# What is usual is judged over this long.
USUAL_SPAN = 30 * DAY


@dataclass(frozen=True)
class Variable:
    """A column at the forecast's own station, at the others, or at all; or a variable of the guidance."""

    name: str
    where: str = EVERYWHERE


def without_derived(table: Table) -> Table:
    """Drop the columns that can be rebuilt, so that they follow a change to their source."""
    derived = [name for name in table.columns if parse(name).root != name]
    return table.drop(*(name for name in derived if parse(name).root in table.columns))


def neighbours_read(trained: Trained, name: str) -> list[str]:
    """The stations at which the model's inputs name this column."""
    recipes = [parse(each) for each in trained.needs.columns]
    return [station for recipe in recipes if recipe.root == name for station in recipe.stations]


def variables_of(trained: Trained, table: Table) -> list[Variable]:
    """The table's columns that the model's inputs are built from."""
    task = trained.task
    variables = []
    for recipe in map(parse, trained.needs.columns):
        if recipe.root in table.columns:
            sources = [recipe.root]
        else:
            # The table holds the input itself, or one of the steps towards it.
            sources = [name for name in table.columns if f"{recipe.name}:".startswith(f"{name}:")]
        for name in sources:
            if name == "time":
                continue
            if trained.needs.every_station and name == task.target and len(table.spans) > 1:
                places = [HERE, ELSEWHERE] if task.reads_target else [ELSEWHERE]
            elif neighbours_read(trained, name):
                places = [ELSEWHERE] if recipe.stations else [HERE]
            else:
                places = [EVERYWHERE]
            variables += [Variable(name, where) for where in places]
    return list(dict.fromkeys(variables))


def guidance_variables(guidance: Guidance | None) -> list[Variable]:
    return [Variable(name, GUIDANCE) for name in guidance.variables] if guidance else []


def guidance_without(guidance: Guidance | None, variables: Collection[Variable]) -> Guidance | None:
    """Guidance has no usual value, since each issue is of one occasion. So a variable is tested by leaving it out."""
    if guidance is None:
        return None
    return guidance.only([variable.name for variable in guidance_variables(guidance) if variable not in variables])


def with_other_values(
    table: Table, variables: Iterable[Variable], other_values: dict[str, np.ndarray], is_own_station: np.ndarray
) -> Table:
    """Give these variables their `other_values`. A gap stays a gap, so that only values differ."""
    for variable in variables:
        values = table.values(variable.name)
        others = other_values[variable.name]
        is_replaced = ~np.isnan(values) & ~np.isnan(others)
        if variable.where == HERE:
            is_replaced &= is_own_station
        elif variable.where == ELSEWHERE:
            is_replaced &= ~is_own_station
        table = table.with_columns(pl.Series(variable.name, np.where(is_replaced, others, values), nan_to_null=True))
    return table


def model_outputs(trained: Trained, table: Table, rows: np.ndarray, guidance: Guidance | None) -> np.ndarray:
    """(rows, horizons, 1) of concentrations or, from a classifier, (rows, horizons, classes) of percentages."""
    predictions = [run.prediction for run in run_model(trained, Window(table, rows), guidance)]
    if trained.is_classifier:
        return np.concatenate([100 * np.asarray(each.probabilities, float) for each in predictions])
    return np.concatenate([np.asarray(each.value, float) for each in predictions])[..., None]
