"""Forecast particulate matter from monitoring-station data.

Only the names in `__all__` are stable. Each is imported on first use, so that commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from pmtools.errors import CheckTripped, DataError, IncompleteFetch, PmtoolsError, UsageError

if TYPE_CHECKING:
    from pmtools.features.etl import etl
    from pmtools.features.fuzzy.command import fuzzify
    from pmtools.features.lags.command import lagfeat
    from pmtools.features.regions.command import cluster
    from pmtools.features.request import Request
    from pmtools.features.selection.command import select
    from pmtools.fetch.guidance.command import fetch_guidance
    from pmtools.fetch.observations.command import fetch_observations
    from pmtools.fetch.stations import fetch_stations
    from pmtools.fetch.weather import fetch_weather
    from pmtools.forecasting.card import card
    from pmtools.forecasting.explain.command import explain
    from pmtools.forecasting.fill.command import fill
    from pmtools.forecasting.model_file.container import load, save
    from pmtools.forecasting.targets.prediction import predict
    from pmtools.forecasting.wanted import LATEST, Wanted
    from pmtools.ingest.synthetic import sample
    from pmtools.report.bulletin.command import bulletin
    from pmtools.scoring.evaluation import evaluate
    from pmtools.scoring.index.aqi import aqi
    from pmtools.studies.comparison.command import compare
    from pmtools.studies.plan import Plan
    from pmtools.studies.training.command import train
    from pmtools.studies.training.targets import PartlyRetrained
    from pmtools.table.split import split
    from pmtools.table.summary import describe

__version__ = "0.1.0"
__all__ = [
    "LATEST",
    "CheckTripped",
    "DataError",
    "IncompleteFetch",
    "PartlyRetrained",
    "Plan",
    "PmtoolsError",
    "Request",
    "UsageError",
    "Wanted",
    "aqi",
    "bulletin",
    "card",
    "cluster",
    "compare",
    "describe",
    "etl",
    "evaluate",
    "explain",
    "fetch_guidance",
    "fetch_observations",
    "fetch_stations",
    "fetch_weather",
    "fill",
    "fuzzify",
    "lagfeat",
    "load",
    "predict",
    "sample",
    "save",
    "select",
    "split",
    "train",
]

_MODULES = {
    "LATEST": "forecasting.wanted",
    "PartlyRetrained": "studies.training.targets",
    "Plan": "studies.plan",
    "Request": "features.request",
    "Wanted": "forecasting.wanted",
    "aqi": "scoring.index.aqi",
    "bulletin": "report.bulletin.command",
    "card": "forecasting.card",
    "cluster": "features.regions.command",
    "compare": "studies.comparison.command",
    "etl": "features.etl",
    "evaluate": "scoring.evaluation",
    "explain": "forecasting.explain.command",
    "fetch_guidance": "fetch.guidance.command",
    "fetch_observations": "fetch.observations.command",
    "fetch_stations": "fetch.stations",
    "fetch_weather": "fetch.weather",
    "fill": "forecasting.fill.command",
    "fuzzify": "features.fuzzy.command",
    "lagfeat": "features.lags.command",
    "load": "forecasting.model_file.container",
    "predict": "forecasting.targets.prediction",
    "sample": "ingest.synthetic",
    "save": "forecasting.model_file.container",
    "describe": "table.summary",
    "select": "features.selection.command",
    "split": "table.split",
    "train": "studies.training.command",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'pmtools' has no attribute '{name}'")
    return getattr(import_module(f"pmtools.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_MODULES]
