"""`pmtools explain`: what a model relies on, or what drove one forecast."""

from dataclasses import replace
from datetime import datetime

import polars as pl

from pmtools.errors import DataError, UsageError, listing, suggestion
from pmtools.features.request import Request, target_names
from pmtools.flags import as_list
from pmtools.forecasting.explain.drivers import drivers
from pmtools.forecasting.explain.reliance import reliance
from pmtools.forecasting.guidance import guidance_for
from pmtools.forecasting.prediction.windows import check_columns
from pmtools.forecasting.pretrained import for_table
from pmtools.forecasting.targets.bundle import AnyModel, one_of, require_one
from pmtools.forecasting.trained import POOLED, Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.table.grid import NO_STATION
from pmtools.table.inputs import AnyTable, as_history
from pmtools.table.source import Source
from pmtools.table.stations.commas import whole_names
from pmtools.table.time.steps import DAY, parse_range

SHORTEST_TABLE = 3 * DAY


def explain(
    trained: AnyModel,
    observations: AnyTable,
    issued: datetime | None = None,
    station: str | None = None,
    horizon: str | None = None,
    seed: int = 0,
    now: datetime | None = None,
    *,
    guidance: AnyTable | None = None,
    target: str | None = None,
) -> pl.DataFrame:
    """With `issued`, explain the highest forecast issued then. Without it, explain the model as a whole."""
    wanted = Wanted(issued, now=now)
    source = as_history(observations)
    trained = model_to_explain(trained, source, Request(target, horizon))
    source.step(trained.task.step)
    check_columns(trained, source.columns)
    horizons = _horizons(trained, horizon)
    if source.times[-1] - source.times[0] < SHORTEST_TABLE:
        raise DataError(
            f"an explanation compares days with each other; give at least {SHORTEST_TABLE.days} days of data"
        )
    stations = _stations(trained, source, station)
    known_ahead = guidance_for(trained, guidance, source)
    if issued is None:
        return reliance(trained, source, stations, horizons, seed, known_ahead)
    return drivers(trained, source, wanted, stations, horizons, seed, known_ahead)


def model_to_explain(model: AnyModel, source: Source, request: Request) -> Trained:
    """`pretrained` is given the horizons that are asked for. A model file has to have them already."""
    if isinstance(model, Trained) and not model.has_task:
        require_one([name for name in target_names(request.target, source.columns) if name], "explain")
        return for_table(model, source, request)
    trained = one_of(model, request.target, "explain")
    return for_table(trained, source, replace(request, target=None, horizon=None))


def _horizons(trained: Trained, asked: str | None) -> tuple[int, ...]:
    task = trained.task
    if not asked:
        return task.horizons
    horizons = parse_range(asked, task.period.length)
    for horizon in horizons:
        if horizon not in task.horizons:
            raise UsageError(f"the model has no horizon {horizon}; it has: {listing(task.horizons, 30)}")
    return horizons


def _stations(trained: Trained, source: Source, asked: str | None) -> list[str]:
    """Those that were asked for, or all of the table's that the model can forecast."""
    fitted = [name for name in source.stations if POOLED in trained.fits or name in trained.fits]
    if asked is not None:
        names = whole_names(as_list(asked), fitted) or [asked]
        for name in names:
            if name not in fitted:
                raise DataError(
                    f"no station '{name}' to explain{suggestion(name, fitted)}; there are: {listing(fitted)}"
                )
        return list(dict.fromkeys(names))
    if not source.stations:
        return [NO_STATION]
    if not fitted:
        raise DataError(f"{trained.name} was fitted to none of the table's stations; see `pmtools inspect`")
    return fitted
