"""Forecasts at places from every test time."""

from collections.abc import Iterator
from datetime import timedelta

import numpy as np
import polars as pl

from pmtools.forecasting.card import caveat
from pmtools.forecasting.places.prediction import Places, too_little_history
from pmtools.table.guidance import Guidance

# A back-test learns anew after at most this long, or this many forecasts at stations.
STRETCH = timedelta(days=28)
FORECASTS_PER_STRETCH = 10_000_000
# Near the table's start it learns anew each time the record has doubled, from this many times on.
FIRST_ISSUE = 14
ROWS_AT_ONCE = 200_000


def back_test_places(places: Places, guidance: Guidance | None) -> Iterator[pl.DataFrame]:
    """Each stretch of time is estimated with what was learnt before it began."""
    table = places.table
    stretches = list(_stretches(places))
    if not stretches:
        raise too_little_history()
    first_issue = stretches[0][0].item()
    shares_times = places.shares_times and first_issue < table.trained.learnt_until
    note = caveat(table.trained, guidance is not None, shares_times)
    issued_any = False
    for issued in stretches:
        estimator = places.learn(issued[0].item(), guidance)
        if estimator is None:
            continue
        stations = places.forecast_stations(issued, guidance)
        for numbers in _groups_of_places(places, len(issued)):
            has_forecast = np.isfinite(stations.mean[:, :, 0])[:, table.sites.around.station[numbers]]
            position, issue = np.nonzero((has_forecast & places.may_lead[numbers]).any(axis=2).T)
            if len(issue):
                issued_any = True
                rows = table.rows(estimator, stations, issue, numbers[position])
                yield rows.with_columns(caveat=pl.lit(note)) if note else rows
    if not issued_any:
        raise too_little_history()


def _stretches(places: Places) -> Iterator[np.ndarray]:
    """The issue times: those that are held out at every station if there are any, or else all."""
    times = places.source.times.to_numpy()
    issued = times[FIRST_ISSUE:]
    if "split" in places.source.columns and not places.table.wanted.every_row:
        by_time = places.source.data.lazy().group_by("time").agg(pl.col("split").eq_missing("test").all())
        test_times = by_time.filter("split").collect()["time"].to_numpy()
        if len(test_times):
            issued = np.intersect1d(issued, test_times)
    per_issue = places.table.sites.stations.height * len(places.table.task.horizons)
    longest = max(1, min(STRETCH // places.table.task.step, FORECASTS_PER_STRETCH // per_issue))
    positions = np.searchsorted(times, issued)
    start = 0
    while start < len(issued):
        stop = int(np.searchsorted(positions, positions[start] + min(positions[start], longest)))
        yield issued[start:stop]
        start = stop


def _groups_of_places(places: Places, issue_count: int) -> list[np.ndarray]:
    count = places.table.sites.places.height
    rows = count * issue_count * len(places.table.task.horizons)
    return np.array_split(np.arange(count), min(count, 1 + rows // ROWS_AT_ONCE))
