"""The US EPA's correction of PurpleAir's PM2.5, which reads up to twice as high as a reference monitor.

The sensor reports PM2.5 on two scales, CF=1 and ATM, and each has an equation of its own. Both take the mean of
the two channels, and the humidity that the sensor itself measures, inside its housing.
"""

from collections.abc import Callable
from datetime import timedelta

import polars as pl

from pmtools.table.schema import PM25_RAW
from pmtools.table.time.steps import HOUR

# In rows that are still to be corrected, the name of their equation.
EQUATION = "_equation"
# The second channel of such rows.
PM25_RAW_B = "pm25_raw_b"
# Stands in for a missing humidity. The result is then off by at most 4.3 µg/m³.
ASSUMED_RH = 50


def epa_cf1(raw: pl.Expr, rh: pl.Expr) -> pl.Expr:
    """Barkjohn et al. 2022, Sensors 22, 9669, equations 1 to 3."""
    ambient = 0.524 * raw - 0.0862 * rh + 5.75
    smoke = 4.21e-4 * raw**2 + 0.392 * raw + 3.44
    transition = _blend(ambient, smoke, 0.0244 * raw - 13.9)
    return pl.when(raw < 570).then(ambient).when(raw < 611).then(transition).otherwise(smoke)


def epa_atm(raw: pl.Expr, rh: pl.Expr) -> pl.Expr:
    """The five-piece equation of the AirNow Fire and Smoke Map."""
    low = 0.524 * raw - 0.0862 * rh + 5.75
    middle = 0.786 * raw - 0.0862 * rh + 5.75
    smoke = 8.84e-4 * raw**2 + 0.69 * raw + 2.966
    ambient = _blend(low, middle, (raw - 30) / 20)
    return _blend(ambient, smoke, (raw - 210) / 50)


def _blend(below: pl.Expr, above: pl.Expr, weight: pl.Expr) -> pl.Expr:
    """One equation up to a weight of 0, the other from 1, and their weighted mean in between."""
    weight = weight.clip(0, 1)
    return (1 - weight) * below + weight * above


EQUATIONS = {"epa_cf1": epa_cf1, "epa_atm": epa_atm}


def with_corrected_pm25(frame: pl.DataFrame, step: timedelta, report: Callable[[str], None]) -> pl.DataFrame:
    """Write `pm25` in the rows that name an equation. `step` is the one that the rows will be averaged to.

    The equations were fitted to hourly means and are not linear, so each reading gets the value of its hour.
    """
    if EQUATION not in frame.columns:
        return frame
    period = ["station", pl.col("time").dt.truncate(min(step, HOUR)), EQUATION]
    own_rh = pl.col("rh") if "rh" in frame.columns else pl.lit(None, pl.Float64)
    means = frame.with_columns(rh=own_rh).select(
        "station",
        equation=pl.when(pl.col(PM25_RAW).is_not_null()).then(EQUATION),
        raw=pl.col(PM25_RAW).mean().over(period),
        rh=pl.col("rh").mean().over(period),
        pm25="pm25",
    )
    _report_missing_humidity(means, report)

    pm25 = pl.col("pm25")
    for name, equation in EQUATIONS.items():
        corrected = equation(pl.col("raw"), pl.col("rh").fill_null(ASSUMED_RH)).round(6)
        pm25 = pl.when(pl.col("equation") == name).then(corrected).otherwise(pm25)
    return frame.drop(EQUATION).with_columns(means.select(pm25=pm25))


def _report_missing_humidity(means: pl.DataFrame, report: Callable[[str], None]) -> None:
    stations = means.filter(pl.col("equation").is_not_null(), pl.col("rh").is_null())["station"]
    if stations.is_empty():
        return
    where = f", first at station '{stations[0]}'" if stations[0] else ""
    report(
        f"{len(stations):,} pm25 readings have no humidity{where}, so their correction assumes {ASSUMED_RH}% "
        "and may be 4 µg/m³ off; download the sensor's humidity too, if it has one"
    )
