"""Tell the user where a model and the guidance that it is given do not meet."""

from datetime import timedelta

import polars as pl

from pmtools.errors import listing
from pmtools.forecasting.prediction.status import SEPARATOR
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.models.filling import GUIDANCE_MISSING
from pmtools.progress import log
from pmtools.table.guidance import MAX_AGE, MAX_KM, Guidance
from pmtools.table.inputs import AnyTable, as_guidance
from pmtools.table.source import Source
from pmtools.table.time.steps import HOUR

# A mean speed in km/h is 3.6 times that in m/s, and days of gales seldom come near this.
MAX_WIND_RATIO = 3


def guidance_for(trained: Trained, table: AnyTable | None, source: Source) -> Guidance | None:
    """The guidance that the model is to read. A lack of it degrades the forecasts, and never stops them."""
    needed = trained.needs.guidance
    guidance = as_guidance(table, trained.task.step)
    if guidance is None:
        if needed and not trained.task.future:
            log.warning(f"the {trained.name} model was trained with guidance, so it is degraded; add --guidance")
        return None
    if not needed:
        log.warning(f"this {trained.name} model reads no guidance; to use it, train `auto` with --guidance or --future")
        return None
    warn_of_other_stations(guidance, source)
    if lacking := [name for name in needed if name not in guidance.variables]:
        log.warning(
            f"the guidance has no {listing(lacking)}, so forecasts are degraded; it has: {listing(guidance.variables)}"
        )
    return _without_wind_in_km_per_hour(guidance.only(needed), trained)


def _without_wind_in_km_per_hour(guidance: Guidance, trained: Trained) -> Guidance:
    """Other mistaken units, such as kelvins, give impossible values. This one would only make the air look clean."""
    usual = trained.needs.usual_wind
    if not usual or "ws" not in guidance.variables:
        return guidance
    mean = guidance.only(["ws"]).means(trained.task.step).get("ws", 0)
    if mean < MAX_WIND_RATIO * usual:
        return guidance
    log.warning(
        f"the guidance's ws averages {mean:.1f}, far above that of training, so it is left out and forecasts are "
        "degraded; if it is not in m/s, give `pmtools etl` its unit, as in --unit ws=km/h"
    )
    return guidance.only([name for name in guidance.variables if name != "ws"])


def warn_of_other_stations(guidance: Guidance | None, source: Source) -> None:
    named = guidance.stations_named() if guidance else []
    if named and source.stations and not set(named) & set(source.stations):
        log.warning(
            f"the guidance is for {listing(named)}, and the observations are of {listing(source.stations)}; "
            "give both the same ids"
        )


def for_one_issue(guidance: Guidance | None, records: pl.DataFrame, wanted: Wanted, step: timedelta) -> Guidance | None:
    """A live forecast may know of later guidance than a back-test would, unless its readings are old."""
    if guidance is None or not wanted.is_live:
        return guidance
    # `age_hours` counts from the target's newest reading, which may be older than the station's newest row.
    age = pl.duration(seconds=(3600 * pl.col("age_hours")).round()) - (pl.col("newest") - pl.col("measured"))
    fresh = records.filter(~pl.col("is_late")).select("station", end=pl.col("newest") + step, age=age)
    return guidance.with_stand_in(fresh.drop_nulls())


def warn_if_unused(forecasts: pl.DataFrame, guidance: Guidance | None) -> None:
    """For forecasts that were issued once. The usual causes are a feed that has stopped, and other station ids."""
    if guidance is None or not guidance.variables:
        return
    if not forecasts["reason"].str.split(SEPARATOR).list.contains(GUIDANCE_MISSING).fill_null(False).all():
        return
    newest = guidance.data.lazy().select(pl.col("issued").max()).collect().item()
    cause = f"its newest issue is of {newest}" if newest else "it has no rows"
    log.warning(
        f"the guidance does not cover the forecasts from {forecasts['issued'].max()!s}, so they are degraded; {cause}. "
        f"It counts if it is for these stations or within {MAX_KM} km, and at most {MAX_AGE // HOUR} hours old"
    )
