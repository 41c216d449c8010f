"""The model card: what a model does, what it learnt from and how it validated."""

from datetime import datetime
from typing import Any

import polars as pl

from pmtools.forecasting.targets.bundle import AnyModel, Bundle
from pmtools.forecasting.trained import POOLED, Trained
from pmtools.models.protocol import Details, joined_details
from pmtools.table.grid import NO_STATION
from pmtools.table.measurements.peaks import daily_words
from pmtools.table.source import Source
from pmtools.table.split import withheld_stations
from pmtools.table.time.steps import format_steps

RANDOM_SPLIT = "test times were drawn at random"


def card(trained: AnyModel) -> dict[str, Any]:
    if isinstance(trained, Bundle):
        return {"targets": [card(member) for member in trained.members]}
    task = trained.task
    steps_before = trained.needs.steps_before
    return {
        "model": trained.name,
        "format": trained.format,
        "target": task.target,
        "daily": task.daily,
        "statistic": daily_words(task.mean_hours) if task.daily else None,
        "horizons": list(task.horizons),
        "step": format_steps(1, task.step),
        "scale": task.scale,
        "months": list(task.months),
        "features": list(trained.needs.columns),
        "future": list(task.future),
        "guidance": list(trained.needs.guidance),
        "history": "all" if steps_before is None else format_steps(steps_before, task.step),
        "stations": [station for station in trained.means if station != NO_STATION],
        "per_station": POOLED not in trained.fits,
        "trained_from": None if trained.is_untrained else trained.first,
        "trained_to": None if trained.is_untrained else max(trained.last.values()),
        "rows": trained.rows,
        "caveat": caveat(trained),
        "settings": trained.settings,
        "seed": trained.seed,
        "versions": trained.versions,
        "ranges": [{"input": name, "low": low, "high": high} for name, (low, high) in trained.ranges.items()],
        "details": _details(trained),
    }


def caveat(trained: Trained, had_guidance: bool = False, shares_times: bool = False) -> str | None:
    """Why this model's scores may be better than its live forecasts will be."""
    reasons = []
    if len(trained.held_out):
        reasons.append(RANDOM_SPLIT)
    if shares_times:
        reasons.append("the model was trained on the other stations at the test times")
    if trained.task.future and not had_guidance:
        reasons.append(f"observed {'/'.join(trained.task.future)} stood in for forecasts of them")
    if seen_until := _seen_beyond_training(trained):
        reasons.append(f"the pretrained weights have seen these stations up to {seen_until}")
    return "; ".join(reasons) or None


def shares_times_with_training(trained: Trained, source: Source) -> bool:
    """Whether stations that were held out are tested on times at which the model learnt from their neighbours."""
    if not trained.task.reads_target or not (withheld := trained.new_stations(withheld_stations(source))):
        return False
    first_time = source.data.lazy().filter(pl.col("station").is_in(withheld)).select(pl.col("time").min()).collect()
    return bool(first_time.item() < trained.learnt_until)


def _seen_beyond_training(trained: Trained) -> str | None:
    """The last day that pretrained weights learnt from at the model's stations, if its own training ends earlier."""
    fit_key, state = next(iter(trained.fits.items()))
    seen_until = trained.model.learnt_beforehand(state, trained.means)
    if seen_until is None:
        return None
    last_day = datetime.fromisoformat(seen_until).date()
    return str(last_day) if last_day > datetime.fromisoformat(trained.last[fit_key]).date() else None


def _details(trained: Trained) -> Details:
    """Every fit's tables, joined. Where stations were fitted apart, the station is their first column."""
    parts = []
    for station, state in trained.fits.items():
        label = {} if station == POOLED else {"station": station}
        parts.append((label, trained.model.details(state)))
    return joined_details(parts)
