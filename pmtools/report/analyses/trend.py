"""The trend of monthly means, as in openair's `TheilSen` with `deseason` and `autocor`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pmtools.errors import DataError, UsageError, listing
from pmtools.features.derive import column
from pmtools.progress import log
from pmtools.report.analyses.intervals import MONTHS
from pmtools.report.analyses.readings import Group, Readings
from pmtools.report.analyses.theil_sen import Line, fit_line
from pmtools.table.measurements.resampling import COVERAGE
from pmtools.table.time.steps import DAY

# A shorter record cannot tell a trend from the seasons.
MIN_MONTHS_SPANNED = 24
# So many months must repeat an earlier year's.
MIN_REPEATED_MONTHS = 6
_NEEDS = f"a trend takes two years, or three of one season, of months that have {COVERAGE:.0%} of their values"


@dataclass(frozen=True)
class Trend:
    name: str
    group: Group
    # Both (months,). The months are numpy's datetime64[M].
    months: np.ndarray
    means: np.ndarray
    line: Line


def trend(observations: pl.DataFrame, columns: Sequence[str] = (), by: Sequence[str] = ()) -> pl.DataFrame:
    """A row for each variable: its `slope` in units per year, with a 95% interval and a p-value."""
    trends = find_trends(Readings.of(observations, columns, by))
    return pl.concat(each.group.with_key(_summary(each)) for each in trends)


def find_trends(readings: Readings) -> list[Trend]:
    """A variable or group with too short a record is left out, with a warning."""
    for name in readings.by:
        if name in ("year", "month", "weekday", "hour"):
            raise UsageError(f"a trend is of whole months over the years; --by takes station or season, not {name}")
    trends = []
    too_short = []
    for name in readings.names:
        for group in readings.groups(name):
            station_months = _complete_months(group.rows, name, steps_per_day=DAY / readings.step)
            if not _is_long_enough(station_months["month"].unique().to_numpy()):
                too_short.append(" ".join(map(str, [name, *group.key.values()])))
                continue
            months, means = _network_means(station_months)
            trends.append(Trend(name, group, months.astype("datetime64[M]"), means, fit_line(months, means)))
    if not trends:
        raise DataError(f"{_NEEDS}; for a shorter record, use `pmtools describe --by month`")
    if too_short:
        log.warning(f"no trend for {listing(too_short)}: {_NEEDS}")
    return trends


def _complete_months(rows: pl.DataFrame, name: str, steps_per_day: float) -> pl.DataFrame:
    """`station`, `month` and `mean`. Months are counted from January 1970, as numpy counts them."""
    start = pl.col("time").dt.truncate("1mo")
    months = rows.group_by("station", start, maintain_order=True).agg(mean=column(name).mean(), n=pl.len())
    time = pl.col("time").dt
    complete = months.filter(pl.col("n") >= COVERAGE * steps_per_day * time.days_in_month())
    return complete.select("station", "mean", month=(time.year().cast(pl.Int64) - 1970) * MONTHS + time.month() - 1)


def _is_long_enough(months: np.ndarray) -> bool:
    repeated = len(months) - len(np.unique(months % MONTHS))
    return repeated >= MIN_REPEATED_MONTHS and np.ptp(months) + 1 >= MIN_MONTHS_SPANNED


def _network_means(station_months: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """The months, and each one's mean over the stations.

    A clean station that joins would pull a plain mean down, and look like a trend. So each station's usual distance
    from the others is taken off first, by least squares. If all stations have all months, that changes nothing.
    """
    months, month_index = np.unique(station_months["month"].to_numpy(), return_inverse=True)
    station_index = station_months["station"].rank("dense").to_numpy() - 1
    # Both (stations, months), and 0 where a station lacks the month.
    is_present = np.zeros((station_index.max() + 1, len(months)))
    values = np.zeros_like(is_present)
    is_present[station_index, month_index] = 1
    values[station_index, month_index] = station_months["mean"].to_numpy()

    shares = is_present / is_present.sum(axis=0)
    plain_means = (shares * values).sum(axis=0)
    # The normal equations for the stations' offsets, once the months' means are eliminated.
    overlaps = np.diag(is_present.sum(axis=1)) - shares @ is_present.T
    excesses = (values - is_present * plain_means).sum(axis=1)
    offsets, _, rank, _ = np.linalg.lstsq(overlaps, excesses, rcond=1e-9)
    if rank < len(offsets) - 1:
        raise DataError("some stations share no month with the others, so they make no one series; add --by station")
    return months, plain_means - offsets @ shares


def _summary(trend: Trend) -> pl.DataFrame:
    line = trend.line
    row = {
        "variable": trend.name,
        "first": str(trend.months[0]),
        "last": str(trend.months[-1]),
        "months": len(trend.months),
        "mean": line.deseasonalised.mean(),
        "slope": line.slope,
        "low": line.low,
        "high": line.high,
        "p": line.p,
        "autocorrelation": line.autocorrelation,
    }
    return pl.DataFrame([row])
