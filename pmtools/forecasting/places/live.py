"""The newest forecast at each place, from the newest at the stations."""

from datetime import datetime

import numpy as np
import polars as pl

from pmtools.errors import DataError, listing
from pmtools.forecasting.places.learning import Estimator
from pmtools.forecasting.places.prediction import Places, too_little_history
from pmtools.forecasting.places.station_forecasts import StationForecasts
from pmtools.progress import log
from pmtools.scoring.published import IS_UNTRUSTED
from pmtools.table.guidance import Guidance
from pmtools.table.schema import FACTS
from pmtools.table.stations.credits import joined_credits


def issue_at_places(
    places: Places, of_stations: pl.DataFrame, records: pl.DataFrame, guidance: Guidance | None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The places' forecasts from the stations' finished ones, and the places' records for an alert."""
    sites = places.table.sites
    trusted = of_stations.filter(~IS_UNTRUSTED)
    newest: datetime = (of_stations if trusted.is_empty() else trusted).select(pl.col("issued").max()).item()
    estimator = places.learn(newest, guidance)
    if estimator is None:
        raise too_little_history()

    of_stations = of_stations.join(records.select("station", "lacks_zone"), on="station")
    numbers = np.arange(sites.places.height)
    frames, left = _from_nearest(places, estimator, of_stations.filter(~IS_UNTRUSTED), numbers)
    # As at a station, a forecast from old or suspect data is written, and says so.
    of_untrusted, left = _from_nearest(places, estimator, of_stations, left)
    frames += of_untrusted
    if len(left):
        problem = f"no open station lies within {sites.reach_km:,.1f} km of {listing(sites.places['station'][left])}"
        if not frames:
            raise DataError(f"nothing issued: {problem}")
        log.warning(f"{problem}, so there is no forecast there")

    forecasts = pl.concat(frames).sort("station", "horizon")
    zones = forecasts.select("station", "lacks_zone").unique()
    of_places = sites.places.select("station", is_closed=False).join(zones, on="station", how="left")
    unknown = [name for name in FACTS if name in forecasts.columns and not forecasts[name].count()]
    return forecasts.drop("lacks_zone", *unknown), of_places.sort("station")


def _from_nearest(
    places: Places, estimator: Estimator, of_stations: pl.DataFrame, numbers: np.ndarray
) -> tuple[list[pl.DataFrame], np.ndarray]:
    """The forecasts of the places that have one of these stations within reach, and the other places.

    A place takes its issue time, its age and its clock from the nearest.
    """
    sites = places.table.sites
    leads = sites.stations.select("station").join(
        of_stations.unique("station"), on="station", how="left", maintain_order="left"
    )
    can_lead = leads["issued"].is_not_null().to_numpy()[sites.around.station[numbers]] & places.may_lead[numbers]
    is_served = can_lead.any(axis=1)
    served = numbers[is_served]
    if not len(served):
        return [], numbers
    leads = leads[sites.around.station[served, can_lead[is_served].argmax(axis=1)]]
    stations = _aligned(places, of_stations, leads["issued"].unique().sort().to_numpy())
    issue = np.searchsorted(stations.issued, leads["issued"].to_numpy())
    rows = places.table.rows(estimator, stations, issue, served)
    return [_with_facts(rows, sites.places[served], leads, of_stations)], numbers[~is_served]


def _aligned(places: Places, of_stations: pl.DataFrame, issued: np.ndarray) -> StationForecasts:
    """Stations report at different times, so their forecasts are matched by the time that they are for."""
    table = places.table
    horizons = np.array(table.task.horizons)
    slots = pl.DataFrame(
        {
            "issued": np.repeat(issued, len(horizons)),
            "horizon": np.tile(horizons, len(issued)),
            "time": table.task.target_times(issued[:, None], horizons).ravel(),
        }
    )
    names = table.sites.stations["station"]
    stations = StationForecasts.empty(table.trained, issued, len(names))
    stations.put(table.trained, of_stations.drop("issued", "horizon").join(slots, on="time"), names)
    return stations


def _with_facts(rows: pl.DataFrame, places: pl.DataFrame, leads: pl.DataFrame, stations: pl.DataFrame) -> pl.DataFrame:
    """`places` and `leads`, their nearest stations' forecasts, match row by row."""
    inherited = leads.select(
        *(name for name in ("age_hours", "lacks_zone", "utc_offset") if name in leads.columns),
        bad_status=pl.when(IS_UNTRUSTED).then("status"),
        bad_reason=pl.when(IS_UNTRUSTED).then(
            pl.format("no station nearby can be trusted; at {}, {}", "station", "reason")
        ),
    )
    facts = places.hstack(inherited)
    if "zone" in leads.columns:
        facts = facts.with_columns(facts["zone"].fill_null(leads["zone"]))
    credits = stations["credit"].unique(maintain_order=True).to_list() if "credit" in stations.columns else []
    facts = facts.with_columns(credit=pl.lit(joined_credits(*credits) or None, pl.String))
    joined = rows.join(facts, on="station").with_columns(
        status=pl.coalesce("bad_status", "status"), reason=pl.coalesce("bad_reason", "reason")
    )
    return joined.select(
        *rows.columns, *(name for name in ("age_hours", *FACTS, "lacks_zone") if name in facts.columns)
    )
