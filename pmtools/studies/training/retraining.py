"""`train --unless-worse`: let a new model take over only if it has earned it."""

from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path

import polars as pl

from pmtools.errors import CheckTripped, DataError, UsageError, listing
from pmtools.features.task import Task
from pmtools.forecasting.model_file.container import load
from pmtools.forecasting.prediction.one_target import forecast
from pmtools.forecasting.targets.bundle import by_target
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.wanted import Wanted
from pmtools.progress import log
from pmtools.studies.measure import Measure
from pmtools.table.gate.neighbours import Neighbours
from pmtools.table.gate.suspect import Suspects, find_suspect, lookback
from pmtools.table.grid import with_station
from pmtools.table.inputs import AnyTable
from pmtools.table.source import Source
from pmtools.table.time.steps import DAY

# The candidate is tested on the newest two weeks, or on this many steps if that is more.
TEST_SPAN = 14 * DAY
MIN_TEST_STEPS = 28
# A short record keeps most of its rows for training.
MAX_TEST_SHARE = 0.25
# Two fits of one recipe differ by about this share of their error.
TOLERANCE = 0.02
# Every real network has a few suspect readings, which training leaves out. More than this needs a person.
CHECKED_SPAN = 31 * DAY
MAX_SUSPECT_SHARE = 0.01

_KEYS = ["station", "time", "issued"]


def live_models(path: Path, tasks: Mapping[str, Task]) -> dict[str, Trained]:
    """By target, the models in a file that need not exist. Refuses tasks that would lose any of their forecasts."""
    live = by_target(load(path)) if path.exists() else {}
    if lost := [target for target in live if target not in tasks]:
        raise UsageError(
            f"--unless-worse compares with the model in the output file, which has another target: {listing(lost)}; "
            "add that to --target or, to replace it anyway, drop the flag"
        )
    for target, trained in live.items():
        _require_same_task(trained, tasks[target])
    return live


def split_at(source: Source, test_start: datetime) -> Source:
    split = pl.when(pl.col("time") >= test_start).then(pl.lit("test")).otherwise(pl.lit("train"))
    return source.with_data(source.data.with_columns(split=split))


def fit_unless_worse(
    fit_before: Callable[[datetime], Trained],
    source: Source,
    task: Task,
    live: Trained | None,
    guidance: AnyTable | None,
) -> Trained:
    """A model fitted to all but the newest weeks. Raises CheckTripped if it should not replace the live one.

    The model that is tested is the one that goes live. So at the next retraining, the candidate has learnt from
    rows that the live model has not, and neither has seen the rows that they are tested on.
    """
    if live is not None and live.needs.guidance and not live.task.future and guidance is None:
        raise UsageError(
            "--unless-worse cannot test the model in the output file without its guidance; "
            "add --guidance or, to replace it anyway, drop the flag"
        )
    test_start = _test_start(source, task)
    suspects = _recent_suspects(source, task, test_start)
    candidate = fit_before(test_start)
    source = split_at(source, test_start)

    by_classes = candidate.is_classifier or (live is not None and live.is_classifier)
    scale = task.scale or (live.task.scale if live else None)
    losses = _losses(candidate, source, scale if by_classes else None, suspects, guidance)
    rival = "persistence" if task.reads_target else "the training mean"
    _require_no_worse(losses, "baseline_loss", rival, 0, by_classes, test_start)
    if live is not None:
        of_live = _losses(live, source, scale if by_classes else None, suspects, guidance)
        shared = losses.join(of_live.drop("baseline_loss").rename({"loss": "live_loss"}), on=_KEYS)
        _require_no_worse(shared, "live_loss", "the live model", TOLERANCE, by_classes, test_start)
    return candidate


def _require_same_task(live: Trained, task: Task) -> None:
    if live.task.daily and task.daily and live.task.mean_hours != task.mean_hours:
        live_target = live.task.period.column(live.task.measured)
        raise UsageError(
            f"the model in the output file forecasts {live_target}, not {task.period.column(task.measured)}; "
            f"write --target {live_target} or, to replace it anyway, drop --unless-worse"
        )
    if live.task.period != task.period:
        raise UsageError(
            "--unless-worse compares with the model in the output file, which has another target or time step; "
            "to replace it anyway, drop the flag"
        )
    if lost := sorted(set(live.task.horizons) - set(task.horizons)):
        raise UsageError(
            f"--unless-worse would lose horizons that the model in the output file has: {listing(lost)}; "
            "add them to --horizon or, to replace it anyway, drop the flag"
        )


def _test_start(source: Source, task: Task) -> datetime:
    """Counted in times that hold the target, so that a stray date or a weather forecast does not move it."""
    times = source.times
    if task.pollutant in source.columns:
        measured = source.data.lazy().drop_nulls(task.pollutant)
        times = measured.select(pl.col("time").unique().sort()).collect()["time"]
    count = min(max(TEST_SPAN // task.step, MIN_TEST_STEPS), int(MAX_TEST_SHARE * len(times)))
    if count == 0:
        raise DataError(f"the table has too few values of {task.pollutant} to test a model on; give more data")
    start: datetime = times[-count]
    return start


def _recent_suspects(source: Source, task: Task, test_start: datetime) -> Suspects:
    """The target's suspect readings in the last month. Raises CheckTripped if they are many."""
    name = task.pollutant
    if name not in source.columns:
        return Suspects.joined([])
    start = min(test_start, test_start + TEST_SPAN - CHECKED_SPAN)
    recent = source.with_data(source.data.filter(pl.col("time") >= start - lookback(task.step)))
    network = Neighbours(recent.data.lazy())
    found = Suspects.joined(find_suspect(table, network, [name], hindsight=True) for table in recent.by_station())
    suspects = Suspects(found.readings.filter(pl.col("time") >= start))
    reading_count = recent.data.lazy().filter(pl.col("time") >= start).select(pl.col(name).count()).collect().item()
    if len(suspects) > MAX_SUSPECT_SHARE * reading_count:
        share = f"{len(suspects) / reading_count:.0%} of the last month's readings"
        faults = suspects.messages(f"among {share} that cannot be believed")
        raise CheckTripped(f"no new model: {next(iter(faults.values()))}")
    return suspects


def _losses(
    trained: Trained, source: Source, scale: str | None, suspects: Suspects, guidance: AnyTable | None
) -> pl.DataFrame:
    """For each test forecast, its squared error and its baseline's. With a scale, 1 for a wrong class and else 0."""
    measure = Measure.ACCURACY if scale else Measure.RMSE
    parts = []
    for batch in forecast(trained, source, Wanted(scale=scale), guidance if trained.needs.guidance else None).batches:
        losses = with_station(batch).select(*_KEYS, loss=measure.row_loss, baseline_loss=measure.baseline_row_loss)
        parts.append(losses.drop_nulls())
    return pl.concat(parts).join(suspects.readings, on=["station", "time"], how="anti")


def _require_no_worse(
    losses: pl.DataFrame, rival_column: str, rival: str, tolerance: float, by_classes: bool, test_start: datetime
) -> None:
    if losses.is_empty():
        raise CheckTripped(f"no new model: it cannot be compared with {rival} on any row from {test_start} on")
    means = losses.select(pl.col("loss", rival_column).mean().round_sig_figs(10))
    own, other = (means if by_classes else means.select(pl.all().sqrt())).row(0)
    measure = "share of wrong classes" if by_classes else "RMSE"
    result = f"from {test_start} on, its {measure} is {own:.4g}, against {other:.4g} for {rival}"
    if own > other * (1 + tolerance):
        raise CheckTripped(f"no new model: {result}")
    log.info(f"the new model passes: {result}")
