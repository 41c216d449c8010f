"""The name `pretrained` in the place of a model file: a model that takes its task from the table it is given."""

from dataclasses import asdict, replace
from datetime import datetime, timedelta

import numpy as np

from pmtools import __version__
from pmtools.errors import DataError, UsageError
from pmtools.features.request import Request, resolve
from pmtools.forecasting.trained import POOLED, PRETRAINED, Trained
from pmtools.table.schema import MEASUREMENTS
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY, HOUR

NEVER = datetime.min.isoformat()


def untrained() -> Trained:
    """As for an hourly table of every measurement, until `for_table` sees the real one."""
    return replace(_with_task(Request(), list(MEASUREMENTS), HOUR, stations=[]), has_task=False)


def for_table(trained: Trained, source: Source, request: Request) -> Trained:
    """The model that forecasts from this table. Only `pretrained` has a task left to choose."""
    if trained.has_task:
        if request != Request():
            raise UsageError(f"--horizon and --daily go with `{PRETRAINED}`; a model file keeps those of its training")
        return trained
    if len(source.times) < 2:
        raise DataError(f"{PRETRAINED} needs readings at two times or more, to tell hourly data from daily")
    return _with_task(request, source.columns, source.step(), source.stations)


def _with_task(request: Request, columns: list[str], step: timedelta, stations: list[str]) -> Trained:
    # Imported here so that other models do not wait for it.
    from pmtools.models.pretrained.model import Pretrained
    from pmtools.models.pretrained.running import TARGETS

    if request.target not in (None, *TARGETS):
        raise UsageError(f"{PRETRAINED} forecasts pm25 or pm10; for anything else, train `auto`")
    if request.horizon is None:
        request = replace(request, horizon=_default_horizon(request, step))
    task = Pretrained.accept(resolve(request, columns, step), PRETRAINED)
    model = Pretrained(task, Pretrained.Settings())
    weights = model.weights()
    return Trained(
        name=PRETRAINED,
        task=task,
        settings=asdict(model.settings),
        seed=0,
        fits={POOLED: weights},
        first=NEVER,
        # So a back-test labels as `train` the rows that the weights were learnt from.
        last={POOLED: weights.learnt_until(stations) or NEVER},
        held_out=np.empty((0, 2), "datetime64[us]"),
        rows=0,
        ranges={},
        means={},
        mean_changes={},
        versions={"pmtools": __version__},
    )


def _default_horizon(request: Request, step: timedelta) -> str:
    if request.daily:
        return "0..3"
    return "1..3" if step >= DAY else "1..24"
