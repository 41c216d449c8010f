"""Which inputs a model relies on: how its forecasts change when one takes the values of other days."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.features.derive import derive
from pmtools.forecasting.explain.variables import (
    GUIDANCE,
    USUAL_SPAN,
    Variable,
    guidance_variables,
    guidance_without,
    model_outputs,
    variables_of,
    with_other_values,
    without_derived,
)
from pmtools.forecasting.live.windows import read_stretch
from pmtools.forecasting.prediction.windows import back_test_rows, time_before
from pmtools.forecasting.trained import Trained
from pmtools.progress import track
from pmtools.table.grid import Table, with_station
from pmtools.table.guidance import Guidance
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY, HOUR

# Reliance is measured on about this many forecasts at this many stations, from a table of about this many rows.
SAMPLE_FORECASTS = 1_500
SAMPLE_STATIONS = 12
TABLE_ROWS = 110_000
# Far enough for other weather, and near enough for the same season.
OTHER_DAYS_SHIFT = 17 * DAY
# The calendar is tested by moving the whole table to the opposite time of day, or of year.
CALENDAR_SHIFTS = {"time:hour": 12 * HOUR, "time:dayofyear": 182 * DAY}
# A smaller effect is rounding.
NO_EFFECT = 1e-6


def reliance(
    trained: Trained, source: Source, stations: list[str], horizons: Sequence[int], seed: int, guidance: Guidance | None
) -> pl.DataFrame:
    """A row for each variable, with what happens when it takes the values of other days.

    `effect` is how far forecasts move, and `share` is that as a percentage of all effects. `error_increase` is the
    percentage by which their RMSE grows.
    """
    rng = np.random.default_rng(seed)
    stations = rng.permutation(stations)[:SAMPLE_STATIONS].tolist()
    table = _latest_stretch(trained, source, stations)
    is_own_station, is_usable = _own_station_rows(trained, table, stations)
    rows = _sample_rows(trained, table, is_usable, rng)

    variables = variables_of(trained, table)
    table = derive(table, [variable.name for variable in variables])
    positions = [trained.task.horizons.index(horizon) for horizon in horizons]
    original = model_outputs(trained, table, rows, guidance)[:, positions]
    truth = _perfect_outputs(trained, table, rows)[:, positions]
    # A model that follows the whole record cannot be moved along it.
    if trained.needs.steps_before is not None:
        variables += [Variable(name) for name, shift in CALENDAR_SHIFTS.items() if shift >= trained.task.period.length]
    variables += guidance_variables(guidance)

    results = []
    for variable in track(variables, "variables", len(variables)):
        altered = _altered(table, variable, is_own_station)
        outputs = model_outputs(trained, altered, rows, _altered_guidance(guidance, variable))[:, positions]
        effect = float(np.abs(outputs - original).sum(axis=-1).mean())
        if trained.is_classifier:
            # What one class loses another gains, so each change was counted twice.
            effect /= 2
        if effect > NO_EFFECT or variable.name not in CALENDAR_SHIFTS:
            error_increase = 100 * (_rmse(outputs, truth) / _rmse(original, truth) - 1)
            results.append((variable.name, variable.where, effect, error_increase))

    schema = {"variable": pl.String, "where": pl.String, "effect": pl.Float64, "error_increase": pl.Float64}
    frame = pl.DataFrame(results, schema, orient="row").sort("effect", descending=True, maintain_order=True)
    frame = frame.with_columns(share=100 * pl.col("effect") / pl.col("effect").sum(), n=len(rows))
    # Adding 0 turns -0.0 into 0.0.
    return frame.with_columns(pl.col(pl.Float64).fill_nan(None).round(2) + 0.0)


def _latest_stretch(trained: Trained, source: Source, stations: list[str]) -> Table:
    rows = with_station(source.data.lazy()).filter(pl.col("station").is_in(stations))
    end: datetime = rows.select(pl.col("time").max()).collect().item()
    before = time_before(trained)
    start = None
    if before is not None:
        stations_read = len(source.stations) if trained.needs.every_station else len(stations)
        length = TABLE_ROWS // max(stations_read, 1) * trained.task.step
        start = end - before - max(length, USUAL_SPAN)
    return without_derived(read_stretch(trained, source, stations, start, end))


def _own_station_rows(trained: Trained, table: Table, stations: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Which rows count as the forecast's own station's, and which of those can be forecast from."""
    in_table = list(table.spans)
    numbers = np.array([in_table.index(name) for name in stations if name in table.spans])
    before = time_before(trained)
    reads_others = trained.needs.every_station or trained.needs.named_stations
    if before and reads_others and len(numbers) > 1:
        return _taking_turns(table, numbers, before)
    if trained.needs.named_stations:
        # A named neighbour has to count as elsewhere, so only one station can be the own one.
        numbers = numbers[:1]
    is_own = np.isin(table.station_index, numbers)
    return is_own, is_own


def _taking_turns(table: Table, station_numbers: np.ndarray, history: timedelta) -> tuple[np.ndarray, np.ndarray]:
    """Stations take turns as the own one, so that one run of the model serves to test them all.

    Only the second half of a turn is forecast from, since its history then lies within the turn.
    """
    turn = np.timedelta64(2 * history)
    elapsed = table.times - table.times.min()
    is_own = table.station_index == station_numbers[elapsed // turn % len(station_numbers)]
    if elapsed.max() < turn:
        return is_own, is_own
    return is_own, is_own & (elapsed % turn >= turn / 2)


def _sample_rows(trained: Trained, table: Table, is_usable: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Test rows if there are any, and otherwise train rows."""
    for every_row in (False, True):
        rows = back_test_rows(trained, table, every_row)
        rows = rows[is_usable[rows]]
        if len(rows):
            return np.sort(rng.permutation(rows)[:SAMPLE_FORECASTS])
    raise DataError("nothing to explain: the table has no row that this model can use; check its stations and columns")


def _altered(table: Table, variable: Variable, is_own_station: np.ndarray) -> Table:
    if variable.where == GUIDANCE:
        return table
    if variable.name in CALENDAR_SHIFTS:
        return table.with_columns(pl.col("time") + CALENDAR_SHIFTS[variable.name])
    other_values = {variable.name: _of_other_days(table, variable.name)}
    return with_other_values(table, [variable], other_values, is_own_station)


def _altered_guidance(guidance: Guidance | None, variable: Variable) -> Guidance | None:
    if guidance and variable.name in CALENDAR_SHIFTS:
        return guidance.shifted(CALENDAR_SHIFTS[variable.name])
    return guidance_without(guidance, [variable])


def _of_other_days(table: Table, name: str) -> np.ndarray:
    """Each station's values, rotated along its record by whole days where it is long enough."""
    longest_record = max(span.stop - span.start for span in table.spans.values())
    shift = min(OTHER_DAYS_SHIFT // table.step, longest_record // 2)
    steps_per_day = max(1, DAY // table.step)
    if shift > steps_per_day:
        shift -= shift % steps_per_day
    values = table.values(name)
    return np.concatenate([np.roll(values[span], shift) for span in table.spans.values()])


def _perfect_outputs(trained: Trained, table: Table, rows: np.ndarray) -> np.ndarray:
    """What `model_outputs` would be for a model that is always right; NaN where nothing was measured."""
    task = replace(trained.task, target=trained.task.measured)
    if not task.is_measured_in(table):
        return np.full((len(rows), len(task.horizons), 1), np.nan)
    answers = [task.answers(table, horizon, trained.is_classifier)[rows] for horizon in task.horizons]
    truth = np.column_stack(answers)[..., None]
    if not trained.is_classifier:
        return truth
    classes = np.arange(1, len(task.edges) + 2)
    return np.where(np.isnan(truth), np.nan, 100.0 * (truth == classes))


def _rmse(outputs: np.ndarray, truth: np.ndarray) -> float:
    """NaN where there is no error, since no other can be compared with that."""
    errors = outputs - truth
    errors = errors[~np.isnan(errors)]
    return float(np.sqrt(np.mean(errors**2))) if errors.any() else np.nan
