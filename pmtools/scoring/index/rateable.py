"""Whether a standard can rate a target: it must have the pollutant and, for days, be defined on the same statistic."""

from pmtools.errors import DataError, listing
from pmtools.scoring.published import Target
from pmtools.standards.averaging import require_step
from pmtools.standards.index import Standard
from pmtools.table.measurements.peaks import WHOLE_DAY, daily_step, daily_words
from pmtools.table.schema import PARTICLES


def why_not_rateable(standard: Standard, target: Target) -> str | None:
    """For a person, what keeps the standard from rating these forecasts; None if nothing does."""
    pollutant = target.measured
    in_force = standard if target.day_hours is None else standard.for_days()
    if pollutant not in in_force.pollutants:
        return f"{standard.name} rates {listing(in_force.pollutants)}, not {pollutant}"
    wanted = in_force.day_hours(pollutant)
    if target.day_hours is None or target.day_hours == wanted:
        return None
    training = f"train on hourly data with --daily --target {pollutant}:{daily_step(wanted)}"
    if pollutant in PARTICLES and target.day_hours == WHOLE_DAY:
        return f"{standard.name} is defined on single hours; {training} or, for a rough class, add --averaging day"
    return (
        f"{standard.name} rates a day's {pollutant} on its {daily_words(wanted)}, and the forecasts are of its "
        f"{daily_words(target.day_hours)}; {training}"
    )


def require_rateable(standard: Standard, target: Target, targets: list[Target]) -> None:
    """Refuse one of a table's `targets` that the standard cannot rate."""
    require_step(target.step)
    if problem := why_not_rateable(standard, target):
        rest = dict.fromkeys(each.measured for each in targets if not why_not_rateable(standard, each))
        advice = f"; to rate the rest alone, add --target {','.join(rest)}" if rest else ""
        raise DataError(problem + advice)
