"""Each station's record up to now: whether it measures the target at all, and how old its data is."""

from datetime import datetime, timedelta

import polars as pl

from pmtools.errors import DataError, listing, suggestion
from pmtools.features.derive import column
from pmtools.forecasting.prediction.screening import vital_inputs
from pmtools.forecasting.prediction.windows import observation_columns
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.models.filling import FILL_STEPS
from pmtools.progress import log
from pmtools.table.gate.impossible import is_code, is_impossible
from pmtools.table.grid import check_keys, with_station
from pmtools.table.measurements.validity import LIMITS
from pmtools.table.schema import TIME
from pmtools.table.source import Source
from pmtools.table.stations.commas import whole_names
from pmtools.table.time.clock import CLOSED_AFTER, Clock, utc_offset


def open_stations(trained: Trained, source: Source, wanted: Wanted) -> pl.DataFrame:
    """The `station_records` of those that a single issue is for: all but the closed and the skipped."""
    return unskipped_stations(trained, source, wanted).filter(~pl.col("is_closed"))


def unskipped_stations(trained: Trained, source: Source, wanted: Wanted) -> pl.DataFrame:
    """The `station_records` of those that a single issue has to account for, closed or not."""
    skipped = whole_names(wanted.skip, source.stations) if wanted.skip else []
    for name in skipped:
        if name not in source.stations:
            hint = suggestion(name, source.stations)
            raise DataError(f"--skip: no station '{name}'{hint}; there are: {listing(source.stations)}")
    records = station_records(trained, source, wanted.clock(trained.task.step), wanted.max_age)
    records = records.filter(~pl.col("station").is_in(skipped))
    return records.with_columns(is_closed=(pl.col("is_closed") & pl.col("impossible").is_null()).fill_null(False))


def warn_of_closed(records: pl.DataFrame, wanted: Wanted) -> None:
    """A feed with the wrong year looks just like a station that has closed, so only a person can tell."""
    closed = records.filter("is_closed").select("station", "since")
    if closed.is_empty():
        return
    named = listing((f"{station} (newest reading {since:%Y-%m-%d})" for station, since in closed.iter_rows()), 15)
    advice = ", or --skip a station that has closed" if wanted.is_live else ""
    log.warning(
        f"left out as closed, over {CLOSED_AFTER.days} days behind the freshest station: {named}; "
        f"check the feed and its dates{advice}"
    )


def station_records(trained: Trained, source: Source, clock: Clock, max_age: timedelta | None = None) -> pl.DataFrame:
    """A row for each station that has a monitor for the target, about its periods that have ended.

    `first` and `newest` are the times of its observations, `last` of its last row whether empty or not, and
    `measured` of its newest value of the target. `ahead` is a time that it has stamped before it came.
    `impossible` is the reason, if the newest reading of a vital input cannot be true. `Clock.with_ages` adds the rest.
    """
    task = trained.task
    time = pl.col("time")
    holds_value = [_holds_value(name, source) for name in observation_columns(trained, source.columns)]
    # The first term changes no answer, and keeps the condition one per row where no column qualifies.
    is_observed = pl.any_horizontal(time.is_null(), *holds_value)
    has_monitor_column = task.reads_target and task.pollutant in source.columns
    is_measured = _holds_value(task.pollutant, source) if has_monitor_column else is_observed
    if task.future and has_monitor_column:
        # Later rows carry a weather forecast, which may hold more variables than the model was told of.
        is_observed = is_measured
    has_ended = clock.has_ended(source.columns, task.step)
    rows = with_station(source.data.lazy())
    ended = rows.filter(has_ended | time.is_null()).group_by("station").agg(
        first=time.filter(is_observed).min(),
        newest=time.filter(is_observed).max(),
        last=time.max(),
        measured=time.filter(is_measured).max(),
        utc_offset=utc_offset(source.columns).max(),
        lacks_a_time=time.has_nulls(),
    )  # fmt: skip
    found = ended.collect()
    if found["lacks_a_time"].any() or found["station"].has_nulls():
        # This raises the error that names the row.
        check_keys(source.frame(["time", "station"]))
    ahead = rows.filter(clock.is_ahead(source.columns), is_measured).group_by("station").agg(ahead=time.min())
    found = found.drop("lacks_a_time").join(ahead.collect(), on="station", how="full", coalesce=True).sort("station")
    found = _with_impossible(found, trained, source, has_ended)

    if has_monitor_column:
        has_ever_measured = pl.any_horizontal(pl.col("measured", "ahead", "impossible").is_not_null())
        found = found.filter(has_ever_measured | pl.col("station").is_in(list(trained.means)))
    # A site that is estimated from its neighbours may hold nothing of its own.
    since = pl.coalesce("measured", "first") if task.reads_target else pl.coalesce("newest", "last")
    return clock.with_ages(found.with_columns(since=since), task.step, max_age)


def _with_impossible(records: pl.DataFrame, trained: Trained, source: Source, has_ended: pl.Expr) -> pl.DataFrame:
    task = trained.task
    records = records.with_columns(impossible=pl.lit(None, pl.String))
    inputs = vital_inputs(trained)
    times_by_name = {name: _impossible_since_last_value(source, name, has_ended) for name in dict(inputs)}
    for name, neighbour in inputs:
        times = times_by_name[name]
        if not times:
            continue
        station = pl.col("station") if neighbour is None else pl.lit(neighbour)
        at = station.replace_strict(times, default=None, return_dtype=TIME)
        applies = at.is_not_null()
        if not task.reads_target:
            # An estimate goes on without an input that stopped long ago, whatever its last value was.
            applies &= at.is_between(pl.coalesce("newest", "last") - FILL_STEPS * task.step, pl.col("last"))
        reason = f"{name} impossible" if neighbour is None else f"{name} impossible at {neighbour}"
        records = records.with_columns(pl.coalesce("impossible", pl.when(applies).then(pl.lit(reason))))
    return records


def _impossible_since_last_value(source: Source, name: str, has_ended: pl.Expr) -> dict[str, datetime]:
    """The time of a column's newest reading, at each station where that is impossible.

    A code such as -999 says that a reading is missing. Any other impossible value says that the feed is wrong.
    """
    if source.ungated is None or source.ungated is source.data or name not in LIMITS or name not in source.columns:
        return {}
    time = pl.col("time")
    wrong = with_station(source.ungated.lazy()).filter(has_ended, is_impossible(name), ~is_code(name))
    newest = wrong.group_by("station").agg(at=time.max()).collect()
    if newest.is_empty():
        return {}
    values = with_station(source.data.lazy()).filter(has_ended, _holds_value(name, source))
    joined = newest.join(values.group_by("station").agg(time.max()).collect(), on="station", how="left")
    return dict(joined.filter((pl.col("at") > time).fill_null(True)).select("station", "at").iter_rows())


def _holds_value(name: str, source: Source) -> pl.Expr:
    if source.data.collect_schema()[name].is_float():
        return column(name).is_finite().fill_null(False)
    return column(name).is_not_null()
