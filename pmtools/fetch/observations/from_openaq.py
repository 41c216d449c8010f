"""OpenAQ's readings: by sensor from the API, or by day from the keyless archive."""

from dataclasses import replace

import polars as pl

from pmtools.fetch import clock
from pmtools.fetch.observations.job import Job
from pmtools.fetch.period import windows
from pmtools.fetch.services.openaq import api as openaq
from pmtools.fetch.services.openaq import day_files
from pmtools.fetch.services.openaq.hours import WINDOW_DAYS, hours
from pmtools.fetch.services.openaq.locations import credit, sensors_of, station_of
from pmtools.fetch.services.openaq.running_means import refuse_running_means
from pmtools.fetch.station import Station
from pmtools.fetch.tables import hourly_readings
from pmtools.ingest.providers.description import ORDINARY
from pmtools.progress import track


def from_openaq(job: Job, stations: list[Station]) -> None:
    # Only the outermost loop gets a bar, and a lone station's requests make the better one.
    tracked = track(stations, openaq.SERVICE.name, len(stations)) if len(stations) > 1 else stations
    for station in tracked:
        with job.download.attempt(station.label):
            _from_location(job, station)


def _from_location(job: Job, station: Station) -> None:
    client = job.download.client(openaq.SERVICE)
    if not (station.provider and station.has_place and station.credit):
        theirs = station_of(client, station.id)
        station = replace(station.completed_by(theirs), provider=theirs.provider or station.provider)
    refuse_running_means(station)

    requests = []
    for sensor in sensors_of(client, station.id):
        if sensor.variable is None or sensor.variable not in job.variables:
            continue
        days = [day for day in job.days(station, [sensor.variable]) if sensor.may_have(day)]
        requests += [(sensor, window) for window in windows(days, WINDOW_DAYS)]

    parts = []
    for sensor, window in track(requests, openaq.SERVICE.name, len(requests)):
        label = f"{station.label}'s {sensor.variable} (sensor {sensor.id})"
        # A sensor stops at its first failure, since a later window would hide the hole from the next update.
        if not job.download.has_failed(label):
            with job.download.attempt(label):
                parts.append(hours(client, station, sensor, window, job.keep_flagged))
    rows = openaq.readable(pl.concat(parts), station) if parts else pl.DataFrame()
    if not rows.is_empty():
        rows = rows.with_columns(station=pl.lit(station.id))
        job.add(station, hourly_readings(rows, station.label, ORDINARY, stamp="start"))


def from_openaq_archive(job: Job, stations: list[Station]) -> None:
    client = job.download.client(day_files.SERVICE)
    last_day = (clock.now() - day_files.DELAY).date()
    days_of_station = {}
    for station in stations:
        with job.download.attempt(station.label):
            refuse_running_means(station)
            # Until a file has come, the station's place may not be known.
            somewhere = station if station.zone or station.has_place else replace(station, zone="UTC")
            days = [day for day in job.days(somewhere, job.variables) if day <= last_day]
            days_of_station[station] = day_files.days_on_offer(client, station, days)

    requests = [(station, day) for station, days in days_of_station.items() for day in days]
    files: dict[Station, list[pl.DataFrame]] = {}
    # A plain update looks back only from the last stored day, so it must not go on past a hole.
    stops_at_failure = job.archive is not None and not job.period.is_given
    for station, day in track(requests, day_files.SERVICE.name, len(requests)):
        if job.download.has_failed(station.label):
            continue
        with job.download.attempt(station.label if stops_at_failure else f"{station.label} on {day}"):
            rows = day_files.day_file(client, station, day)
            if rows is not None and not rows.is_empty():
                files.setdefault(station, []).append(rows)
    for station, of_station in files.items():
        with job.download.attempt(station.label):
            _add_files(job, station, pl.concat(of_station))


def _add_files(job: Job, station: Station, rows: pl.DataFrame) -> None:
    station = station.completed_by(day_files.station_in(rows, station.id))
    refuse_running_means(station)
    station = replace(station, credit=station.credit or credit(station.provider))
    for table in day_files.readings(rows, station, job.variables):
        job.add(station, table)
