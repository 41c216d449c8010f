"""What a single issue at places and a back-test there both start from."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

import numpy as np
import polars as pl

from pmtools.errors import DataError, UsageError
from pmtools.forecasting.card import shares_times_with_training
from pmtools.forecasting.places.estimating import PlaceTable
from pmtools.forecasting.places.learning import MIN_TRIAL_ISSUES, Estimator, learn, trial_times
from pmtools.forecasting.places.sites import Sites
from pmtools.forecasting.places.station_forecasts import StationForecasts, forecast_stations
from pmtools.forecasting.prediction.forecast_table import task_with_scale
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.table.guidance import Guidance
from pmtools.table.schema import RUN_ETL, require
from pmtools.table.source import Source


@dataclass(frozen=True)
class Places:
    table: PlaceTable
    # The observations, without the withheld stations.
    source: Source
    shares_times: bool

    @classmethod
    def of(cls, trained: Trained, source: Source, wanted: Wanted) -> "Places":
        task = task_with_scale(trained, wanted)
        if not task.reads_target:
            raise UsageError("--at needs a model that forecasts ahead, and this one estimates at horizon 0")
        require(source.columns, [task.pollutant], f"add it or, if it goes by another name, {RUN_ETL}")
        sites = Sites.of(wanted.places, source, task.pollutant)
        withheld = None
        if sites.withheld:
            withheld = source.with_data(source.data.filter(pl.col("station").is_in(sites.withheld))).table(task.step)
        table = PlaceTable(trained, task, wanted, sites, withheld)
        return cls(table, sites.without_withheld(source), shares_times_with_training(trained, source))

    @cached_property
    def may_lead(self) -> np.ndarray:
        """(places, neighbours): the stations of which a place needs at least one."""
        sites = self.table.sites
        may_lead: np.ndarray = (sites.around.km <= sites.reach_km) & sites.shares_clock(sites.around)
        return may_lead

    def learn(self, until: datetime, guidance: Guidance | None) -> Estimator | None:
        task = self.table.task
        sites = self.table.sites
        issued = trial_times(self.source.times, until, task, sites.stations.height)
        return learn(task, sites, self.forecast_stations(issued, guidance), until)

    def forecast_stations(self, issued: np.ndarray, guidance: Guidance | None) -> StationForecasts:
        names = self.table.sites.stations["station"]
        return forecast_stations(self.table.trained, self.source, guidance, names, issued)


def too_little_history() -> DataError:
    return DataError(
        f"too little history for --at: to learn its errors it needs {MIN_TRIAL_ISSUES} earlier forecasts whose outcome "
        "is known, from stations that report at the same times; give a longer table"
    )
