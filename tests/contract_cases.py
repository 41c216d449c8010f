"""How each model is run in the contract suite: small and quick."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cache

import numpy as np
import polars as pl
from scipy.signal import lfilter

from pmtools.errors import UsageError
from pmtools.features.request import Request
from pmtools.forecasting.training.fitting import task_for
from pmtools.ingest.synthetic import sample
from pmtools.models.registry import MODELS
from pmtools.studies.training.command import train
from pmtools.table.split import split
from pmtools.table.time.steps import DAY, HOUR


@dataclass(frozen=True)
class Case:
    settings: dict = field(default_factory=dict)
    horizon: str = "1,3"
    features: tuple = ()
    scale: str | None = None
    daily_data: bool = False
    daily: bool = False
    future: tuple = ()


# A model that is not here runs with its default settings.
QUICK = {
    "auto": Case({"effort": "quick"}, scale="30,50"),
    "anfis": Case({"epochs": 4}),
    "svr": Case({"samples": 300}),
    "xgb": Case({"trees": 12}),
    "rf": Case({"trees": 12}),
    "cnn": Case({"epochs": 4}),
    "ann": Case({"epochs": 4}),
    "ann-ovr": Case({"epochs": 15}, scale="30,50"),
    "nft-mep": Case({"epochs": 15, "history": 3}, scale="30,50"),
    "ffbp": Case({"hidden": "2,3", "starts": 2, "epochs": 8, "folds": 2, "output_transfer": "purelin"}),
    "tes": Case(horizon="1,30,365", daily_data=True),
    "mlr-tes": Case(horizon="1,30", daily_data=True),
    "ann-tes": Case({"hidden": 2, "starts": 1, "folds": 0, "output_transfer": "purelin"}, "1,30", daily_data=True),
    "arimax": Case({"order": "1,0,1"}, features=("ws", "temp")),
    "lstm": Case({"epochs": 3, "history": 3, "units": 6}, scale="30,50"),
}
CASES = {name: QUICK.get(name, Case()) for name in MODELS}
# Each of these is tried with every model that accepts it.
OTHER_TASKS = {
    "daily": {"daily": True, "horizon": "0,1"},
    "future": {"future": ("temp", "ws")},
    "estimate": {"horizon": "0"},
}


@cache
def network(daily_data):
    """Two synthetic stations, split: 25 days by the hour, or three years by the day."""
    if not daily_data:
        return split(sample(2, 25, datetime(2022, 1, 1), seed=1))
    noon = sample(2, 1100, datetime(2020, 1, 1), seed=1).filter(pl.col("time").dt.hour() == 12)
    return split(noon.with_columns(pl.col("time").dt.truncate("1d")))


def case_of(label):
    """The model and the case for a label such as 'mlr' or 'auto+daily'."""
    name, _, other_task = label.partition("+")
    return name, replace(CASES[name], **OTHER_TASKS.get(other_task, {}))


def request_of(case):
    return Request(horizon=case.horizon, features=case.features, scale=case.scale, daily=case.daily, future=case.future)


def is_accepted(label):
    name, case = case_of(label)
    try:
        task_for(name, request_of(case), network(case.daily_data).columns, DAY if case.daily_data else HOUR)
    except UsageError:
        return False
    return True


@cache
def windy_town(days=90):
    """Two synthetic stations, split. Their air follows a wind that changes too fast to be foreseen from the past."""
    rows = sample(2, days).select("time", "station", "lat", "lon", "temp")
    rng = np.random.default_rng(0)
    hour = (rows["time"] - rows["time"].min()).dt.total_hours().to_numpy()
    windiness = lfilter([0.44], [1, -0.9], rng.standard_normal(days * 24))[hour]
    noise = rng.lognormal(0, 0.1, rows.height)
    return split(rows.with_columns(ws=2 * np.exp(0.5 * windiness), pm25=40 * np.exp(-0.6 * windiness) * noise))


def guidance_of(observations, variables=("temp", "ws"), hours_ahead=36):
    """Made-up guidance that is always right: every six hours, the values that were to be observed."""
    leads = pl.DataFrame({"lead": range(1, hours_ahead + 1)})
    rows = observations.select("time", "station", *variables).join(leads, how="cross")
    rows = rows.with_columns(issued=pl.col("time") - pl.duration(hours="lead")).drop("lead")
    return rows.filter(pl.col("issued").dt.hour() % 6 == 0)


def fit_case(label, observations):
    name, case = case_of(label)
    return train(name, observations, request_of(case), case.settings, seed=3)
