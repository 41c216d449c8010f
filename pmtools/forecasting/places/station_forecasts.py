"""The stations' forecasts as dense arrays, from which any point's neighbours can be picked."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from pmtools.errors import UsageError
from pmtools.forecasting.live.windows import read_stretch
from pmtools.forecasting.prediction.forecast_table import lay_out
from pmtools.forecasting.prediction.running import run_model
from pmtools.forecasting.prediction.screening import screened
from pmtools.forecasting.prediction.windows import Window, time_after, time_screened
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.scoring.published import IS_UNTRUSTED
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.guidance import Guidance
from pmtools.table.source import Source


@dataclass(frozen=True)
class StationForecasts:
    # (issues,), rising.
    issued: np.ndarray
    # Each (issues, stations, horizons), with NaN where there is none. The width is that of the 80% interval.
    mean: np.ndarray
    width: np.ndarray
    observed: np.ndarray

    @classmethod
    def empty(cls, trained: Trained, issued: np.ndarray, station_count: int) -> "StationForecasts":
        shape = (3, len(issued), station_count, len(trained.task.horizons))
        return cls(issued, *np.full(shape, np.nan, np.float32))

    def put(self, trained: Trained, forecasts: pl.DataFrame, stations: pl.Series) -> None:
        """Enter rows of a forecast table."""
        if "q10" not in forecasts.columns:
            raise UsageError(f"--at needs a model with intervals, and {trained.name} has none; use auto or pretrained")
        rows = forecasts.join(stations.to_frame().with_row_index("number"), on="station")
        cells = (
            np.searchsorted(self.issued, rows["issued"].to_numpy()),
            rows["number"].to_numpy(),
            np.searchsorted(trained.task.horizons, rows["horizon"].to_numpy()),
        )
        self.mean[cells] = rows["forecast"].to_numpy()
        self.width[cells] = (rows["q90"] - rows["q10"]).to_numpy()
        self.observed[cells] = rows["observed"].to_numpy()


def forecast_stations(
    trained: Trained, source: Source, guidance: Guidance | None, stations: pl.Series, issued: np.ndarray
) -> StationForecasts:
    """As in a back-test, from these times, at each station that has a reading to be believed then."""
    found = StationForecasts.empty(trained, issued, len(stations))
    if not len(issued):
        return found
    first: datetime = issued[0].item()
    before = time_screened(trained)
    start = None if before is None else first - before
    table = read_stretch(trained, source, source.stations, start, issued[-1].item() + time_after(trained))
    has_reading = table.frame[trained.task.pollutant].is_not_null().to_numpy()
    window = Window(table, np.flatnonzero(has_reading & np.isin(table.times, issued)))
    checked, _ = screened(trained, window, Neighbours(table.frame.lazy()))
    for run in run_model(trained, checked, guidance):
        forecasts = lay_out(trained, trained.task, Wanted(), run)
        found.put(trained, forecasts.filter(~IS_UNTRUSTED), stations)
    return found
