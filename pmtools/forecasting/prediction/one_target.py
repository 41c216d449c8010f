"""`pmtools predict` for one target: choose the window, check it, run the model and lay out the table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import polars as pl

from pmtools.errors import DataError
from pmtools.flags import check_type
from pmtools.forecasting.card import shares_times_with_training
from pmtools.forecasting.guidance import for_one_issue, guidance_for, warn_if_unused
from pmtools.forecasting.live.age import with_age
from pmtools.forecasting.live.alerts import Alert
from pmtools.forecasting.live.checks import Faults, InputChecks, warn_of
from pmtools.forecasting.live.facts import with_facts
from pmtools.forecasting.live.stations import unskipped_stations, warn_of_closed
from pmtools.forecasting.live.windows import newest_windows
from pmtools.forecasting.places.back_test import back_test_places
from pmtools.forecasting.places.live import issue_at_places
from pmtools.forecasting.places.prediction import Places
from pmtools.forecasting.prediction.forecast_table import lay_out, task_with_scale
from pmtools.forecasting.prediction.running import run_model
from pmtools.forecasting.prediction.screening import screened
from pmtools.forecasting.prediction.stacking import with_fit
from pmtools.forecasting.prediction.windows import back_test_windows, batches_for, check_columns
from pmtools.forecasting.pretrained import for_table
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.scoring.published import SUSPECT, UNTRUSTED
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.grid import without_placeholder
from pmtools.table.guidance import Guidance
from pmtools.table.inputs import AnyTable, as_history
from pmtools.table.source import Source


@dataclass(frozen=True)
class Forecasts:
    batches: Iterator[pl.DataFrame]
    alert: Alert | None = None
    # Why none of these live forecasts can be trusted, if that is so.
    distrust: str | None = None

    def raise_unless_clear(self) -> None:
        """Give the verdict of the alert, if one was asked for."""
        if self.alert is None:
            return
        # A reader such as `head` may have stopped early, and the verdict is on all the forecasts.
        for _ in self.batches:
            pass
        self.alert.raise_unless_clear()


def forecast(
    trained: Trained, observations: AnyTable, wanted: Wanted, guidance_table: AnyTable | None = None
) -> Forecasts:
    forecasts = forecast_even_if_untrusted(trained, observations, wanted, guidance_table)
    if forecasts.distrust:
        raise nothing_issued(forecasts.distrust)
    return forecasts


def nothing_issued(cause: str) -> DataError:
    """Where no forecast can be trusted. The last good one then stays published."""
    return DataError(f"nothing issued: {cause}")


def forecast_even_if_untrusted(
    trained: Trained, observations: AnyTable, wanted: Wanted, guidance_table: AnyTable | None
) -> Forecasts:
    check_type("the model", trained, Trained)
    check_type("wanted", wanted, Wanted)
    source = as_history(observations)
    trained = for_table(trained, source, wanted.request)
    source.step(trained.task.step)
    check_columns(trained, source.columns)
    places = None if wanted.at is None else Places.of(trained, source, wanted)
    if places:
        source = places.source
    guidance = guidance_for(trained, guidance_table, source)
    network = Neighbours(source.data.lazy())
    if wanted.append:
        tables = batches_for(trained, source)
        return Forecasts(with_fit(trained, table, network, guidance).rows() for table in tables)

    alert = None
    if wanted.alert is not None:
        alert = Alert(trained, wanted.alert, wanted.probability)
        wanted = alert.with_its_column(wanted)

    distrust = None
    batches: Iterable[pl.DataFrame]
    if wanted.issued is None:
        records = None
        if places:
            batches = back_test_places(places, guidance)
        else:
            batches = _back_test(trained, source, wanted, network, guidance)
    else:
        records = unskipped_stations(trained, source, wanted)
        warn_of_closed(records, wanted)
        still_open = records.filter(~pl.col("is_closed"))
        guidance = for_one_issue(guidance, still_open, wanted, trained.task.step)
        forecasts, faults = issue_once(trained, source, wanted, still_open, guidance)
        forecasts = with_age(trained, forecasts, still_open, wanted, faults)
        forecasts = of_stations = with_facts(forecasts, source, guidance)
        if places:
            forecasts, records = issue_at_places(places, of_stations, still_open, guidance)
        distrust = _why_none_is_trusted(forecasts, wanted, faults)
        if distrust is None:
            warn_of(faults)
            warn_if_unused(of_stations, guidance)
        batches = [forecasts]

    if alert:
        batches = alert.mark(batches, records)
    return Forecasts(map(without_placeholder, batches), alert, distrust)


def _back_test(
    trained: Trained, source: Source, wanted: Wanted, network: Neighbours, guidance: Guidance | None
) -> Iterator[pl.DataFrame]:
    """Forecasts from every test row, or from every row."""
    task = task_with_scale(trained, wanted)
    shares_times = shares_times_with_training(trained, source)
    issued_any = False
    for window in back_test_windows(trained, source, wanted.every_row):
        checked, _ = screened(trained, window, network)
        for run in run_model(trained, checked, guidance):
            issued_any = True
            yield lay_out(trained, task, wanted, run, shares_times)
    if issued_any:
        return
    if "split" in source.columns and not wanted.every_row:
        raise _nothing_to_forecast("test row", "; add --all for train rows")
    raise _nothing_to_forecast("row")


def issue_once(
    trained: Trained, source: Source, wanted: Wanted, records: pl.DataFrame, guidance: Guidance | None
) -> tuple[pl.DataFrame, Faults]:
    """The newest forecast at each station of `records`, and what was wrong with its inputs."""
    task = task_with_scale(trained, wanted)
    network = Neighbours(source.data.lazy())
    checks = InputChecks(trained, records)
    frames = []
    for window in newest_windows(trained, source, records):
        checked = checks.checked(window, network)
        runs = list(run_model(trained, checked, guidance))
        checks.note_stopped_columns(window, runs)
        frames += [lay_out(trained, task, wanted, run) for run in runs]
    if not frames:
        limit = wanted.now if wanted.is_live else wanted.issued
        if limit or records["ahead"].count():
            raise _nothing_to_forecast("observation", f" up to {limit or 'now; check its dates and zone'}")
        raise _nothing_to_forecast("observation")
    checks.note_short_records()
    return checks.with_status(pl.concat(frames)).sort("station", "horizon"), checks.faults


def _why_none_is_trusted(forecasts: pl.DataFrame, wanted: Wanted, faults: Faults) -> str | None:
    """None if any forecast is. Old data counts only if the user has said how old."""
    refused = UNTRUSTED if wanted.max_age is not None else [SUSPECT]
    if wanted.is_live and forecasts["status"].is_in(refused).all():
        # An impossible reading is no fault of this issue's: the gate has named it already.
        causes = list(faults.values()) or [f"every station is suspect ({forecasts['reason'][0]})"]
        return "; and ".join(causes)
    return None


def _nothing_to_forecast(lacking: str, ending: str = "; check its stations and columns") -> DataError:
    return DataError(f"nothing to forecast from: the table has no {lacking} that this model can use{ending}")
