"""Read the networks to learn from, through the same gate as any training table."""

import tomllib
from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.features.derive import missing_sources
from pmtools.features.training_rows import training_rows
from pmtools.models.panels.panel import Panel
from pmtools.models.pretrained.inputs.covariates import COVARIATES
from pmtools.models.pretrained.running import TARGETS
from pmtools.models.pretrained.weights import DataSet
from pmtools.table.inputs import InputFiles, as_source
from pmtools.table.time.steps import HOUR

MANIFEST = Path(__file__).with_name("sources.toml")
MIN_DAYS = 7


@dataclass(frozen=True)
class Listing:
    name: str
    path: Path
    credit: str = ""
    # The first day that is not learnt from.
    cut: date = date.max


@dataclass(frozen=True)
class Source:
    data_set: DataSet
    panel: Panel
    # Hourly, by time and station.
    readings: dict[str, np.ndarray]


def listings_in(manifest: Path, folder: Path) -> list[Listing]:
    entries = tomllib.loads(manifest.read_text(encoding="utf-8"))
    return [Listing(name, folder / each["file"], each["credit"], each["cut"]) for name, each in entries.items()]


def read_source(listing: Listing) -> Source:
    everything = as_source(InputFiles([listing.path]))
    before_cut = everything.with_data(everything.data.lazy().filter(pl.col("time").dt.date() < listing.cut).collect())
    table = training_rows(before_cut.table(HOUR))
    stations = list(table.spans)
    if not stations or np.ptp(table.times) < np.timedelta64(MIN_DAYS, "D"):
        raise DataError(f"{listing.path} has under {MIN_DAYS} days to learn from")

    first = table.times.min()
    last = table.times.max()
    panel = Panel.between(table, stations, first, last)
    readings = {name: panel.column(name) for name in COVARIATES if not missing_sources([name], table.columns)}
    readings = {name: values for name, values in readings.items() if np.isfinite(values).any()}
    if not readings.keys() & TARGETS:
        raise DataError(f"{listing.path} has neither pm25 nor pm10")
    data_set = DataSet(listing.name, listing.credit, first.item().isoformat(), last.item().isoformat(), stations)
    return Source(data_set, panel, readings)
