"""For speed, a single issue reads only the months of an archive folder that it needs."""

from collections.abc import Callable, Iterable

from pmtools.forecasting.places.learning import trial_span
from pmtools.forecasting.prediction.windows import time_after, time_screened
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.table.inputs import AnyTable, folder_of
from pmtools.table.source import Source
from pmtools.table.time.clock import CLOSED_AFTER
from pmtools.table.time.steps import DAY

# The stations' clocks differ by up to 26 hours.
_ZONES = 2 * DAY


def near_the_issue(
    models_for: Callable[[Source], Iterable[Trained]], wanted: Wanted, observations: AnyTable, guidance: AnyTable | None
) -> tuple[AnyTable, AnyTable | None]:
    """The same tables, or parts that give the same forecasts. `models_for` gives the models that a table would get."""
    folder = folder_of(observations)
    if folder is None:
        return observations, guidance
    until = wanted.clock(DAY).latest_station_time()
    models = list(models_for(folder.glimpse(until)))
    reaches = [time_screened(model) for model in models]
    if None in reaches:
        return observations, guidance
    # A station that is further behind the freshest has closed, and gets no forecast.
    before = max(filter(None, reaches)) + max(CLOSED_AFTER, wanted.max_age or DAY) + _ZONES
    if wanted.at is not None:
        # Places learn their weights from earlier forecasts, each of which reads as far back as this one.
        before += max(trial_span(model.task.step) for model in models)
    after = max(map(time_after, models))
    newest = folder.newest_time(until)
    if guidance is not None and (guidance_folder := folder_of(guidance)):
        guidance = guidance_folder.around(newest, before, until - newest)
    return folder.around(newest, before, after, with_every_station=True), guidance
