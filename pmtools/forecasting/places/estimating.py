"""Lay out the forecast table of places."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from pmtools.features.task import Task
from pmtools.forecasting.places.learning import Estimator
from pmtools.forecasting.places.sites import Sites
from pmtools.forecasting.places.station_forecasts import StationForecasts
from pmtools.forecasting.prediction.forecast_table import in_table_order, model_columns, with_classes
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.models.panels.forecasts.forecast import DECIMALS
from pmtools.models.protocol import Prediction
from pmtools.scoring.baselines import NAME
from pmtools.scoring.published import ESTIMATED
from pmtools.spatial.interpolation import Surroundings
from pmtools.spatial.nearest import Nearest
from pmtools.table.grid import Table

# A place has no last value to persist, so it has to beat the forecast of its nearest station.
NEAREST_STATION = "nearest station"


@dataclass(frozen=True)
class PlaceTable:
    trained: Trained
    # From `task_with_scale`.
    task: Task
    wanted: Wanted
    sites: Sites
    # The readings of the withheld stations, if there are any.
    withheld: Table | None

    def rows(
        self, estimator: Estimator, stations: StationForecasts, issue: np.ndarray, place: np.ndarray
    ) -> pl.DataFrame:
        """The forecasts for each pair of an issue and a place. Each must have a neighbour with all the horizons."""
        task = self.task
        sites = self.sites
        horizons = np.array(task.horizons)
        own_places, position = np.unique(place, return_inverse=True)
        around = Nearest(sites.around.station[own_places], sites.around.km[own_places])
        shares_clock = sites.shares_clock(around)[position]

        def of_neighbours(values: np.ndarray) -> np.ndarray:
            """(pairs × horizons, neighbours)"""
            picked = np.where(shares_clock[..., None], values[issue[:, None], around.station[position]], np.nan)
            return picked.swapaxes(1, 2).reshape(-1, around.station.shape[1])

        def each_horizon(by_pair: np.ndarray) -> np.ndarray:
            return np.repeat(by_pair, len(horizons))

        means = of_neighbours(stations.mean)
        is_present = np.isfinite(means)
        point = each_horizon(position)
        weights = Surroundings.of(sites.station_coordinates, around, point, is_present).weights(estimator.blend)
        distribution = estimator.distribution(task, weights, means, of_neighbours(stations.width))
        prediction = Prediction({}, distribution.mean.astype(float).round(DECIMALS), distribution=distribution)
        outputs = model_columns(prediction, task, self.wanted, self.trained.name)

        issued = stations.issued[issue, None]
        due = task.target_times(issued, horizons)
        nearest = is_present.argmax(axis=1)
        reasons = pl.select(pl.format("nearest station {} km away", pl.Series(around.km.ravel()).round(1)))
        frame = pl.DataFrame(
            {
                "station": sites.places["station"].gather(each_horizon(place)),
                "issued": each_horizon(issued),
                "horizon": np.tile(horizons, len(place)),
                "time": due.ravel(),
                **{name: values.ravel() for name, values in outputs.items()},
                "reason": reasons.to_series().gather(point * around.km.shape[1] + nearest),
                "baseline": means[np.arange(len(means)), nearest].astype(float).round(DECIMALS),
                "split": self._split(place, issued, due),
            }
        )
        frame = frame.with_columns(
            observed=pl.Series(self._observed(place, issued).ravel(), nan_to_null=True),
            model=pl.lit(self.wanted.name or self.trained.name),
            status=pl.lit(ESTIMATED),
            target=pl.lit(task.label),
        )
        if task.scale:
            frame = with_classes(frame, task.edges)
        return in_table_order(frame, outputs).with_columns(pl.lit(NEAREST_STATION).alias(NAME))

    def _observed(self, place: np.ndarray, issued: np.ndarray) -> np.ndarray:
        """(pairs, horizons): what was measured, at the places that are stations."""
        observed = np.full((len(place), len(self.task.horizons)), np.nan)
        table = self.withheld
        if table is None:
            return observed
        spans = [table.spans.get(name, slice(0, 0)) for name in self.sites.places["station"]]
        first_rows, stops = np.array([(span.start, span.stop) for span in spans])[place].T
        rows = first_rows + (issued.ravel() - table.times[first_rows]) // np.timedelta64(table.step)
        has_row = (first_rows <= rows) & (rows < stops)
        observed[has_row] = self.task.observed(table, rows[has_row])
        return observed

    def _split(self, place: np.ndarray, issued: np.ndarray, due: np.ndarray) -> pl.Series:
        trained = self.trained
        last_trained = max(trained.last, key=lambda fit_key: trained.last[fit_key])
        is_test = trained.is_unseen(last_trained, issued, due)
        is_new = self.sites.places["station"].is_in(trained.new_stations(self.sites.withheld)).to_numpy()
        return pl.Series(["train", "test"]).gather((is_test | is_new[place, None]).ravel().astype(np.uint32))
