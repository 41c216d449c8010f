"""A standard's mean for each hourly forecast.

It joins the hours observed up to the issue time to that issue's forecasts after it. Each issue gets a timeline of its
own, so that its means read neither later observations nor later issues:

    | REACH observed hours | the issue hour | forecasts, by lead time | for calendar days, REACH empty hours |

A back-test has an issue for every hour and station. For speed, the timelines are the rows of one array.
"""

import numpy as np
import polars as pl

from pmtools.errors import DataError
from pmtools.scoring.published import ISSUED, STATION, TIME
from pmtools.standards.averaging import REACH, standard_means
from pmtools.standards.index import Standard
from pmtools.table.grid import Table
from pmtools.table.time.steps import HOUR, LONGEST_RANGE

# The most hours, over all timelines, that are in memory at once.
MAX_CELLS = 4_000_000


def hourly_means(standard: Standard, forecasts: pl.DataFrame, past: Table | None, column: str) -> np.ndarray:
    """A mean for each row of `forecasts`, or its day's statistic if the standard is `for_days`.

    `column` is one of the standard's `columns`, such as a pollutant. The observed hours are those of `past`.
    """
    pollutant = standard.columns[column].pollutant
    placed = _place_on_timelines(forecasts)
    issue_numbers = placed["issue"].to_numpy()
    lead_hours = placed["lead_hours"].to_numpy()
    issues = placed.filter(pl.col("issue").is_first_distinct())

    timeline_length = REACH + 1 + int(lead_hours.max())
    if standard.averaging == "day":
        timeline_length += REACH
    issues_at_once = max(1, MAX_CELLS // timeline_length)

    means = np.empty(forecasts.height)
    for first_issue in range(0, issues.height, issues_at_once):
        these_issues = issues.slice(first_issue, issues_at_once)
        timelines = np.full((these_issues.height, timeline_length), np.nan)
        if past is not None:
            timelines[:, : REACH + 1] = _observed_hours(past, pollutant, these_issues)

        start, stop = np.searchsorted(issue_numbers, [first_issue, first_issue + issues_at_once])
        these_forecasts = placed[start:stop]
        timeline_numbers = issue_numbers[start:stop] - first_issue
        hours = timelines.ravel()
        positions = timeline_numbers * timeline_length + REACH + lead_hours[start:stop]
        hours[positions] = these_forecasts["forecast"].to_numpy()
        rows = these_forecasts["row"].to_numpy()
        means[rows] = standard_means(standard, column, hours, positions, these_forecasts["time"].to_numpy())
    return means


def _place_on_timelines(forecasts: pl.DataFrame) -> pl.DataFrame:
    """The forecasts in order of issue, with these columns added.

    row: the forecast's number in `forecasts`.
    issue_hour: the hour in which it was issued.
    issue: the number of its issue, and so of its timeline.
    lead_hours: the hours from `issue_hour` to `time`.
    """
    keys = [key for key in ("model", "station") if key in forecasts.columns]
    if "issued" not in forecasts.columns or (forecasts["issued"] == forecasts["time"]).all():
        # Estimates, and forecasts without an issue time, are one long issue at each station.
        issue_hour = TIME.min().over(keys)
        longest_lead = MAX_CELLS
    else:
        issue_hour = ISSUED.dt.truncate(HOUR)
        longest_lead = LONGEST_RANGE
    placed = forecasts.select(*keys, "time", "forecast", issue_hour=issue_hour).with_row_index("row")
    placed = placed.sort(*keys, "issue_hour").with_columns(
        issue=pl.struct(*keys, "issue_hour").rle_id().cast(pl.Int64),
        lead_hours=(TIME - pl.col("issue_hour")).dt.total_hours(),
    )

    lead_hours = placed["lead_hours"].to_numpy()
    if lead_hours.min() < 0:
        raise _wrong_date(placed, int(lead_hours.argmin()))
    if lead_hours.max() > longest_lead:
        raise _wrong_date(placed, int(lead_hours.argmax()))
    return placed


def _wrong_date(placed: pl.DataFrame, row: int) -> DataError:
    time, issued = placed.select("time", "issue_hour").row(row)
    return DataError(f"a forecast for {time} cannot have been issued at {issued}; correct the wrong date")


def _observed_hours(past: Table, column: str, issues: pl.DataFrame) -> np.ndarray:
    """(issues, REACH + 1): the hours up to and including each issue's own, with NaN where `past` has none."""

    def by_station(rows: dict[str, int]) -> np.ndarray:
        """(issues, 1). A station that `past` lacks gets 0 for both its start and its stop, and so has no rows."""
        return issues.select(STATION.replace_strict(rows, default=0, return_dtype=pl.Int64)).to_numpy()

    starts = by_station({name: span.start for name, span in past.spans.items()})
    stops = by_station({name: span.stop for name, span in past.spans.items()})
    issue_hours = issues["issue_hour"].to_numpy()[:, None]
    issue_rows = starts + (issue_hours - past.times[starts]) // np.timedelta64(HOUR)
    rows = issue_rows + np.arange(-REACH, 1)
    is_in_record = (rows >= starts) & (rows < stops)
    values = past.values(column).take(rows, mode="clip")
    return np.where(is_in_record, values, np.nan)
