"""Mark the stations whose data is too old to act on, or cannot be dated."""

from datetime import timedelta

import polars as pl

from pmtools.errors import at_stations, listing
from pmtools.features.task import Task
from pmtools.forecasting.live.checks import Faults
from pmtools.forecasting.prediction.status import with_station_status
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.models.filling import FILL_STEPS
from pmtools.scoring.published import LATE, SUSPECT
from pmtools.table.time.clock import ASK_FOR_ZONE, FURTHEST_BEHIND, Clock


def with_age(
    trained: Trained, forecasts: pl.DataFrame, records: pl.DataFrame, wanted: Wanted, faults: Faults
) -> pl.DataFrame:
    """The forecasts with the status `late` and, if they are live, `age_hours`. This adds to `faults`."""
    task = trained.task
    clock = wanted.clock(task.step)
    stations = _dated(trained, forecasts, records, clock, wanted.max_age)
    subject = task.pollutant if task.reads_target else "the data"

    late = stations.filter("is_late")
    ages = dict(late.select("station", "age_hours").iter_rows())
    forecasts = with_station_status(
        forecasts, LATE, {name: f"{subject} is {age:.1f}h old" for name, age in ages.items()}
    )
    # A suspect station has had its own message.
    suspect = set(forecasts.filter(status=SUSPECT)["station"])
    texts = {name: f"{name} ({age:.1f}h)" if name else f"{age:.1f}h old" for name, age in ages.items()}
    named = listing((text for name, text in texts.items() if name not in suspect), 15)
    if named:
        faults["late"] = f"{subject} is late: {named}; check the feed, or --skip a station that has closed"

    # Whoever gives --max-age has decided how old a forecast may be.
    if wanted.max_age is None:
        expired = stations.filter(~pl.col("is_late"), _has_expired(task, clock))["station"].to_list()
        forecasts = with_station_status(forecasts, LATE, dict.fromkeys(expired, "every forecast is in the past"))
        if unnamed := [name for name in expired if name not in suspect]:
            faults["expired"] = (
                f"every forecast{at_stations(unnamed)} is in the past, so it is late; "
                "check the feed, or train with a longer --horizon"
            )

    undated = stations.filter("lacks_zone", ~pl.col("is_late"))["station"].to_list()
    if undated and wanted.max_age is not None:
        forecasts = with_station_status(forecasts, LATE, dict.fromkeys(undated, "time zone unknown"))
        faults["zone"] = f"the age of the data{at_stations(undated)} cannot be told without a time zone; {ASK_FOR_ZONE}"

    ahead = records.drop_nulls("ahead")
    # A time that was given is a replay, in which later rows are to be expected.
    if ahead.height and wanted.is_live and wanted.now is None:
        faults["clock"] = (
            f"left out data{at_stations(ahead['station'].to_list())} that is ahead of the clock, "
            f"from {ahead['ahead'][0]!s}; check the feed's dates and zone"
        )
    if not wanted.is_live:
        return forecasts
    shown = stations.select("station", pl.col("age_hours").round(1))
    return forecasts.join(shown, on="station", maintain_order="left")


def _has_expired(task: Task, clock: Clock) -> pl.Expr:
    """Whether the last period that a station has a forecast for has ended, in whichever zone it may be."""
    # An estimate's period has always ended, so nothing expires before the next row could replace it.
    end = pl.max_horizontal(pl.col("furthest") + task.period.length, pl.col("issued") + 2 * task.step)
    return end <= clock.station_time(pl.col("utc_offset"), FURTHEST_BEHIND)


def _dated(
    trained: Trained, forecasts: pl.DataFrame, records: pl.DataFrame, clock: Clock, max_age: timedelta | None
) -> pl.DataFrame:
    """The records of the stations that have a forecast, with the age of what that was made from."""
    task = trained.task
    issued = forecasts.group_by("station").agg(pl.col("issued").first(), furthest=pl.col("time").max())
    stations = issued.join(records, on="station").sort("station")
    if not task.reads_target:
        return clock.with_ages(stations.with_columns(since="issued"), task.step, max_age)
    # A sensor that is dead while the weather still arrives is forecast from averages, whatever age is allowed.
    is_dead = (pl.col("issued") - pl.col("measured") > FILL_STEPS * task.step).fill_null(True)
    return stations.with_columns(is_late=pl.col("is_late") | is_dead)
