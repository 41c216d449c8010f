"""`pmtools fetch guidance`: choose between the newest forecast and the archives, and lay out the table."""

from datetime import date
from pathlib import Path

import polars as pl

from pmtools.errors import DataError, UsageError, listing
from pmtools.fetch import clock
from pmtools.fetch.archive import UpdateTarget, deliver
from pmtools.fetch.download import TIMEOUT_SECONDS, Download
from pmtools.fetch.guidance.archived import FIRST_PREVIOUS_RUN, NOT_IN_PREVIOUS_RUNS, PastForecasts
from pmtools.fetch.guidance.issues import KEYS, MODELS, VARIABLES, WeatherModel
from pmtools.fetch.guidance.newest import CAMS, newest
from pmtools.fetch.period import Period
from pmtools.fetch.services import open_meteo
from pmtools.fetch.station_table.stations import StationTable, placed_stations
from pmtools.fetch.tables import merged
from pmtools.flags import AnyPath, check_choice, check_whole_number
from pmtools.progress import log
from pmtools.table.source import distinct
from pmtools.table.stations.credits import joined_credits

DEFAULT_MODEL = "ecmwf_ifs"
# Enough for a forecast of three days that rests on guidance of the day before.
HOURS_AHEAD = 120
MIN_HOURS_AHEAD = 12
MAX_HOURS_AHEAD = 336
ARCHIVES = ("single", "previous")


def fetch_guidance(
    stations: StationTable,
    *,
    days: int | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    model: str = DEFAULT_MODEL,
    ahead: int = HOURS_AHEAD,
    cams: bool = False,
    runs: str | None = None,
    update: AnyPath | None = None,
    timeout: float = TIMEOUT_SECONDS,
    ca_file: str | Path | None = None,
) -> pl.DataFrame:
    """The newest forecast as a guidance table or, given days, the archived ones. `update` also stores it."""
    period = Period.of(since, until, days)
    check_choice("--model", model, list(MODELS))
    check_choice("--runs", runs, ARCHIVES)
    check_whole_number("--ahead", ahead, MIN_HOURS_AHEAD, MAX_HOURS_AHEAD)
    if cams and period.is_given:
        raise UsageError("CAMS has no archived forecasts; collect them as they come, with --cams --update alone")
    if runs and not period.is_given:
        raise UsageError("--runs chooses among the archives; add --from or --days")
    weather_model = MODELS[model]
    single_days, previous_days = _days_of_each_archive(period, weather_model, runs)
    archive = UpdateTarget(update, for_guidance=True) if update else None
    if archive:
        _refuse_other_models(archive, model)

    with Download(timeout, ca_file) as download:
        places = placed_stations(stations)
        if_empty: str | None = f"Open-Meteo's {model} has no forecast for these places and days"
        expected = list(weather_model.variables)
        if period.is_given:
            archived = PastForecasts(download, places, weather_model, ahead, archive)
            parts = archived.previous_runs(previous_days) + archived.single_runs(single_days)
            if not single_days:
                expected = [name for name in expected if name not in NOT_IN_PREVIOUS_RUNS]
            if archive and archive.rows is not None and not archived.has_asked:
                if_empty = None
        else:
            parts = newest(download, places, weather_model, ahead, cams)

        rows = merged(parts, KEYS)
        # Stations that the archive had already were not asked for, and those that failed have been named.
        if not download.has_failures and not (archive and period.is_given):
            open_meteo.report_empty(rows, places, expected, model)
            open_meteo.report_empty(rows, places, list(open_meteo.AIR) if cams else [], CAMS)
        return deliver(_laid_out(rows, model), download, archive, period, if_empty)


def _refuse_other_models(archive: UpdateTarget, model: str) -> None:
    """What was learnt from one model's forecasts does not hold for another's."""
    if archive.rows is None:
        return
    stored = []
    if "model" in archive.columns:
        stored = distinct(archive.rows, "model").to_list()
    if not stored:
        log.warning(f"{archive.path} does not name its model; unless that is {model}, keep the two apart")
    elif stored != [model]:
        advice = f"keep {model} in an archive of its own"
        if len(stored) == 1 and stored[0] in MODELS:
            advice = f"use --model {stored[0]}, or {advice}"
        raise DataError(f"{archive.path} holds the forecasts of {listing(stored)}; {advice}")


def _days_of_each_archive(period: Period, model: WeatherModel, runs: str | None) -> tuple[list[date], list[date]]:
    """Those of the single runs and those of the previous runs. Whole runs are best, where there are any."""
    if not period.is_given:
        return [], []
    asked = period.days(clock.now().date())
    first_day = model.first_run if runs == "single" else FIRST_PREVIOUS_RUN
    days = [day for day in asked if day >= first_day]
    beginning = f"the archived forecasts of {model.name} begin on {first_day}"
    if asked and not days:
        raise UsageError(f"{beginning}; for earlier years, train with --future on `pmtools fetch weather`")
    if len(days) < len(asked):
        log.warning(f"{beginning}, so earlier days are left out")
    if runs == "previous":
        return [], days
    return [day for day in days if day >= model.first_run], [day for day in days if day < model.first_run]


def _laid_out(rows: pl.DataFrame, model: str) -> pl.DataFrame:
    if rows.is_empty():
        return rows
    variables = [name for name in VARIABLES if name in rows.columns]
    credit = open_meteo.CREDIT
    if set(variables) & set(open_meteo.AIR):
        credit = joined_credits(credit, open_meteo.CAMS_CREDIT)
    rows = rows.with_columns(hours=pl.lit(1, pl.Int64), model=pl.lit(model), credit=pl.lit(credit))
    return rows.select("issued", "time", "hours", "station", *variables, "model", "credit")
