"""`pmtools aqi`: the official air-quality index of observations or of forecasts."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import get_args

import polars as pl

from pmtools.errors import UsageError, listing
from pmtools.flags import as_text, check_choice
from pmtools.progress import log
from pmtools.scoring.index.forecast_rating import lacks_past, rate_forecasts
from pmtools.scoring.published import Target, is_forecast_table, targets_of
from pmtools.scoring.rows.choosing import chosen_or_named
from pmtools.standards.catalogue import class_table, standard_table
from pmtools.standards.definitions import Averaging
from pmtools.standards.index import Standard, load_standard
from pmtools.standards.latest import Latest, near_now
from pmtools.standards.rating import rate_observations
from pmtools.standards.scales import no_standard_chosen
from pmtools.table.inputs import AnyTable, as_source, in_memory
from pmtools.table.measurements.peaks import WHOLE_DAY
from pmtools.table.schema import PARTICLES
from pmtools.table.source import Source
from pmtools.table.time.clock import Clock
from pmtools.table.time.steps import DAY


def aqi_in_batches(
    table: AnyTable | None = None,
    standard: str | Path | None = None,
    *,
    averaging: Averaging | None = None,
    observations: AnyTable | None = None,
    target: str | None = None,
    latest: bool = False,
    now: datetime | None = None,
    max_age: timedelta | None = None,
    list: bool = False,
) -> Iterable[pl.DataFrame]:
    """Observations or forecasts, with their index, class, label and colour. The keywords are `pmtools aqi`'s flags.

    With `list`, no table is read, and the result lists the standards or, given a `standard`, its classes.
    """
    check_choice("--averaging", averaging, get_args(Averaging))
    if (now or max_age is not None) and not latest:
        raise UsageError("--max-age and --now go with --latest")
    chosen = load_standard(str(standard)) if standard else None
    if list:
        return [class_table(_settle_standard(chosen, averaging, has_daily_means=False)) if chosen else standard_table()]
    if table is None:
        raise UsageError("no table to rate; give observations or forecasts, or ask for the list of standards")
    source = as_source(near_now(table, Clock.at(now), max_age) if latest else table)

    if not is_forecast_table(source.columns):
        if observations is not None or target:
            raise UsageError("--observations and --target are for forecasts, and this table has no `forecast` column")
        chosen = _settle_standard(chosen, averaging, has_daily_means=source.step() == DAY)
        if latest:
            return _warn_if_none_rated(rate_observations(chosen, source, Latest(Clock.at(now), max_age)), by_rows=True)
        return _warn_if_none_rated(rate_observations(chosen, source))

    source, named = chosen_or_named(source, as_text(target))
    targets = targets_of(source, named)
    if latest:
        raise UsageError("--latest is for observations; for forecasts, give it to `pmtools predict`")
    has_daily_means = any(each.measured in PARTICLES and each.day_hours == WHOLE_DAY for each in targets)
    chosen = _settle_standard(chosen or _standard_of(targets), averaging, has_daily_means)
    archive = None if observations is None else as_source(observations)
    if archive is not None and not target:
        _warn_of_pollutants_not_forecast(chosen, targets, archive)
    batches = rate_forecasts(chosen, source, targets, archive)
    if archive is None and lacks_past(chosen, source, targets):
        log.warning("the means lack the hours before the forecasts, so the first have no class; add --observations")
        return batches
    return _warn_if_none_rated(batches)


aqi = in_memory(aqi_in_batches)


def _standard_of(targets: list[Target]) -> Standard | None:
    """The scale that the forecasts were classed on, if all have the same."""
    scale = targets[0].scale
    if scale and all(target.scale == scale for target in targets):
        return load_standard(scale)
    return None


def _settle_standard(standard: Standard | None, averaging: Averaging | None, has_daily_means: bool) -> Standard:
    """The standard, which by now there must be, with the averaging that was asked for."""
    if standard is None:
        raise no_standard_chosen()
    if averaging is None or averaging == standard.averaging:
        return standard
    if averaging == "day" and not has_daily_means:
        return standard.for_days()
    if averaging == "hour":
        # A rough guide, in which every pollutant's main table is read at the single hour.
        main_tables = replace(standard, averaging="hour").pollutants.values()
        return replace(standard, averaging="hour", tables=[replace(table, hours=None) for table in main_tables])
    return replace(standard, averaging=averaging)


def _warn_of_pollutants_not_forecast(standard: Standard, targets: list[Target], observations: Source) -> None:
    """A target that has failed at every station has no rows, so only the observations can tell that it is missing."""
    forecast = {target.measured for target in targets}
    others = [name for name in standard.pollutants if name in observations.columns and name not in forecast]
    if others:
        log.warning(
            f"the classes leave out {listing(others)}, which the observations have and the forecasts lack, so they "
            f"may be too good; if that is meant, add --target {','.join(sorted(forecast))}"
        )


def _warn_if_none_rated(batches: Iterable[pl.DataFrame], by_rows: bool = False) -> Iterator[pl.DataFrame]:
    """Pass the batches on, and warn after the last if no row had a class.

    With `by_rows`, the batches hold only rows that have a class, or have lost it for a reason that was given.
    """
    rated_rows = 0
    for batch in batches:
        rated_rows += batch.height if by_rows else batch["aqi_class"].count()
        yield batch
    if rated_rows == 0:
        log.warning("no row has the hours that the mean needs; for a rough class of single hours, add --averaging hour")
