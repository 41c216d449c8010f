"""`pmtools fetch weather`: a model's account of the past weather at each station."""

from datetime import date
from pathlib import Path

import polars as pl

from pmtools.errors import UsageError
from pmtools.fetch import clock
from pmtools.fetch.archive import UpdateTarget, deliver
from pmtools.fetch.download import TIMEOUT_SECONDS, Download
from pmtools.fetch.gaps import days_with_values, empty_days, report_gaps
from pmtools.fetch.period import Period, Window, stations_by_window
from pmtools.fetch.services import open_meteo
from pmtools.fetch.services.open_meteo import WEATHER
from pmtools.fetch.station import Station
from pmtools.fetch.station_table.stations import StationTable, placed_stations
from pmtools.fetch.tables import merged, with_values
from pmtools.flags import AnyPath, check_choice
from pmtools.progress import log, track
from pmtools.table.time.steps import HOUR

# The first day of each. ERA5 comes five days late.
MODELS = {"ecmwf_ifs": date(2017, 1, 1), "era5": date(1940, 1, 1)}
# Beside a station's own readings, `temp` is stored as `model_temp`.
MODELLED_PREFIX = "model_"
WINDOW_DAYS = 182


def fetch_weather(
    stations: StationTable,
    *,
    days: int | None = None,
    since: str | date | None = None,
    until: str | date | None = None,
    model: str | None = None,
    update: AnyPath | None = None,
    timeout: float = TIMEOUT_SECONDS,
    ca_file: str | Path | None = None,
) -> pl.DataFrame:
    """Hourly weather as an observation table. With `update`, it is also merged into that archive."""
    period = Period.of(since, until, days)
    model = _chosen_model(model, period)
    archive = UpdateTarget(update) if update else None
    prefix = ""
    if archive and archive.rows is not None and not open_meteo.is_modelled(archive.credits().values()):
        prefix = MODELLED_PREFIX
        log.info(f"{update} holds measurements, so the weather goes in as {prefix}temp and so on")
    stored = archive.hours_by_day([prefix + name for name in WEATHER]) if archive else None

    with Download(timeout, ca_file) as download:
        days_of_station = {}
        for station in placed_stations(stations):
            of_station = None if stored is None else stored.get(station.id, {})
            days_of_station[station] = period.days(station.today(), of_station)
        requests = [
            (window, batch)
            for window, of_window in stations_by_window(days_of_station, WINDOW_DAYS).items()
            for batch in open_meteo.batches(of_window, _cost(window))
        ]
        parts = []
        for window, batch in track(requests, "Weather", len(requests)):
            batch = download.without_failed(batch)
            if batch:
                with download.attempt(*(station.label for station in batch)):
                    parts += _fetch(download, batch, window, model)

        rows = merged(parts, ["station", "time"])
        asked = [station for station, days in days_of_station.items() if days]
        open_meteo.report_empty(rows, download.without_failed(asked), list(WEATHER), model)
        received = days_with_values(rows, list(WEATHER))
        gaps = {}
        for station in download.without_failed(asked):
            of_station = None if stored is None else stored.get(station.id)
            gaps[station.label] = empty_days(days_of_station[station], received.get(station.id, ()), of_station, period)
        report_gaps(gaps)
        rows = rows.rename({name: prefix + name for name in WEATHER}, strict=False)
        is_up_to_date = stored and not requests
        if_empty = f"Open-Meteo's {model} has no weather for these places and days"
        return deliver(rows, download, archive, period, None if is_up_to_date else if_empty)


def _chosen_model(model: str | None, period: Period) -> str:
    """One model for the whole period. The service's own default changes from one to the other in 2017."""
    check_choice("--model", model, list(MODELS))
    today = clock.now().date()
    first_day = min(period.days(today), default=today)
    if model is None:
        model = next(name for name, start in MODELS.items() if start <= first_day)
        log.info(f"the weather is that of the model {model}")
    if first_day < MODELS[model]:
        raise UsageError(f"{model} begins on {MODELS[model]}; for earlier days, use --model era5")
    return model


def _cost(window: Window) -> float:
    return open_meteo.cost_per_place(len(WEATHER), open_meteo.utc_days(window).day_count)


def _fetch(download: Download, stations: list[Station], window: Window, model: str) -> list[pl.DataFrame]:
    utc_days = open_meteo.utc_days(window)
    query = {
        "hourly": ",".join(WEATHER.values()),
        "models": model,
        "start_date": str(max(utc_days.first, MODELS["era5"])),
        "end_date": str(min(utc_days.last, clock.now().date())),
    }
    client = open_meteo.client_of(download)
    parts = []
    for station, reply in open_meteo.ask(client, "archive-api", stations, query, _cost(window), window.keep):
        # The rest of today is a forecast.
        is_over = pl.col("time") + HOUR <= station.now()
        rows = open_meteo.hourly_rows(station, reply, WEATHER).filter(window.holds_time, is_over)
        rows = station.with_facts(with_values(rows, list(WEATHER)))
        parts.append(rows.with_columns(credit=pl.lit(open_meteo.CREDIT)))
    return parts
