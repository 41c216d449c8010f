"""FAIRMODE's quality objective for forecasts of daily mean PM: to beat persistence, allowing for measurement error."""

from dataclasses import dataclass

import polars as pl

from pmtools.features.names import parse
from pmtools.scoring.baselines import TRAINING_MEAN
from pmtools.scoring.metrics import rmse
from pmtools.scoring.published import horizon_counts
from pmtools.scoring.rows.scorable import Scorable
from pmtools.table.measurements.peaks import WHOLE_DAY
from pmtools.table.time.steps import DAY


@dataclass(frozen=True)
class MeasurementUncertainty:
    # The relative uncertainty of a measurement at the reference concentration, which is in µg/m³.
    relative: float
    reference: float
    # The share of that uncertainty that does not grow with the concentration.
    constant_share: float

    def at(self, concentration: pl.Expr) -> pl.Expr:
        proportional_part = (1 - self.constant_share**2) * concentration.pow(2)
        constant_part = (self.constant_share * self.reference) ** 2
        return self.relative * (proportional_part + constant_part).sqrt()


UNCERTAINTIES = {
    "pm10": MeasurementUncertainty(relative=0.28, reference=50, constant_share=0.25),
    "pm25": MeasurementUncertainty(relative=0.36, reference=25, constant_share=0.50),
}
# The objective is met if this percentile of the stations' indicators is at most 1.
PERCENTILE = 90


def fairmode_objective(table: Scorable) -> pl.DataFrame | None:
    """`mqi_f` and `fairmode_met` for each group of one target's forecasts, or None if the objective does not apply."""
    if not table.has("forecast", "target", "baseline", "issued", "time", "horizon"):
        return None
    if table.has("last_year") or table.baseline.startswith(TRAINING_MEAN):
        # The objective is for the next few days, and is set by persistence.
        return None
    target = parse(table.model_groups[0].target or "")
    if target.source not in UNCERTAINTIES or target.day_hours(DAY) != WHOLE_DAY:
        return None
    if not target.has("daily") and not any(group.counts_days for group in table.model_groups):
        return None

    daily_rows = table.rows if target.has("daily") else table.rows.filter(horizon_counts(DAY))
    station_keys = list(table.keys)
    if table.has("station") and "station" not in station_keys:
        station_keys.append("station")
    indicator = _station_indicator(UNCERTAINTIES[target.source])
    by_station = table.collect(daily_rows.group_by(station_keys).agg(mqi_f=indicator))
    if by_station.is_empty():
        return None
    network = by_station.group_by(table.keys).agg(mqi_f=_network_percentile(pl.col("mqi_f")))
    return network.with_columns(fairmode_met=pl.col("mqi_f") <= 1)


def _station_indicator(uncertainty: MeasurementUncertainty) -> pl.Expr:
    """MQI_f: the forecast's RMSE over that of the last complete day, whose errors are widened by its uncertainty."""
    observed = pl.col("observed")
    last_day = pl.col("baseline")
    persistence_error = (observed - last_day).abs() + uncertainty.at(last_day)
    return rmse(pl.col("forecast"), observed) / persistence_error.pow(2).mean().sqrt()


def _network_percentile(indicator: pl.Expr) -> pl.Expr:
    """FAIRMODE's own percentile over stations, which interpolates from 0 below the first."""
    ordered = pl.concat([pl.lit(0.0), indicator.drop_nulls().sort()])
    position = PERCENTILE * indicator.count() / 100
    whole_position = position.floor().cast(pl.Int64)
    below = ordered.get(whole_position)
    above = ordered.get(whole_position + 1)
    return below + (position - whole_position) * (above - below)
