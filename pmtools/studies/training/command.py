"""`pmtools train`: one fit for each target, after a search for its settings if one is asked for."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from pmtools.errors import UsageError
from pmtools.features.request import Request, target_names
from pmtools.features.task import Task
from pmtools.flags import MAX_SEARCH_DRAWS, check_seed, check_type, check_whole_number
from pmtools.forecasting.guidance import warn_of_other_stations
from pmtools.forecasting.targets.bundle import AnyModel
from pmtools.forecasting.targets.limits import check_shared_scale
from pmtools.forecasting.trained import Trained
from pmtools.forecasting.training.fitting import fit, task_for
from pmtools.forecasting.training.rows import TrainingData
from pmtools.models.registry import model_class
from pmtools.models.settings import make_settings
from pmtools.scheduler import connected
from pmtools.standards.scales import parse_scale
from pmtools.studies.training.targets import fit_each, replace_those_that_pass
from pmtools.table.inputs import AnyTable, as_guidance, as_history, as_source
from pmtools.table.source import Source


def train(
    name: str,
    observations: AnyTable,
    request: Request | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int = 0,
    per_station: bool | None = None,
    *,
    guidance: AnyTable | None = None,
    all_rows: bool = False,
    unless_worse: Path | str | None = None,
    search: int = 0,
    scheduler: str | None = None,
) -> AnyModel:
    """Train a model by name. Rows marked `test` are not learnt from, unless `all_rows` is set.

    `unless_worse` names the live model's file, which need not exist yet. The newest weeks are then held out in place
    of any split, and CheckTripped is raised if the new model should not replace that one. If only some of several
    targets pass, that is a PartlyRetrained, which holds the model to save.
    """
    settings = settings or {}
    check_type("request", request, Request)
    check_seed(seed)
    check_whole_number("--search", search, 0, MAX_SEARCH_DRAWS)
    # Refuse a wrong name or setting before the wait for input.
    make_settings(model_class(name).Settings, settings, name)
    if guidance is not None and not model_class(name).takes_guidance:
        raise UsageError(f"{name} takes no --guidance; `auto` does")
    source = as_history(observations)
    tasks = _tasks(name, request or Request(), source)
    if guidance is not None and not all(task.reads_target for task in tasks.values()):
        raise UsageError("--guidance tells of what is to come, so it is no use at horizon 0; leave it out")
    # The guidance too is read and gated once for all targets.
    guidance = None if guidance is None else as_source(guidance)
    known_ahead = as_guidance(guidance, source.step())
    warn_of_other_stations(known_ahead, source)
    if all_rows:
        source = source.with_data(source.data.drop("split", strict=False))

    # The first fit to some rows leads the other targets' fits. One to other rows may have seen their test weeks.
    leading: tuple[TrainingData, Trained] | None = None

    def fit_to(data: TrainingData, task: Task) -> Trained:
        nonlocal leading
        chosen = settings
        if search:
            # Imported here because its file locking is slow to load.
            from pmtools.studies.search import best_settings

            chosen = best_settings(name, as_source(data.table).table(), task, settings, search, seed, per_station)
        leader = leading[1] if leading and leading[0] is data else None
        trained = fit(name, data, task, chosen, seed, per_station, warn=True, guidance=known_ahead, leader=leader)
        leading = (data, leader or trained)
        return trained

    with connected(scheduler):
        if unless_worse is None:
            return fit_each(partial(fit_to, TrainingData(source)), tasks)
        return _retrain(fit_to, source, tasks, Path(unless_worse), guidance)


def _tasks(name: str, request: Request, source: Source) -> dict[str, Task]:
    """By target. All are settled before the wait for the first fit."""
    targets = target_names(request.target, source.columns)
    named = [target for target in targets if target]
    if len(targets) > 1 and request.scale:
        check_shared_scale(parse_scale(request.scale), named)
    tasks: dict[str, Task] = {}
    for target in targets:
        task = task_for(name, replace(request, target=target), source.columns, source.step())
        if task.measured in tasks:
            raise UsageError(f"--target has two forecasts of {task.measured}, whose rows would look alike; drop one")
        if len(targets) > 1 and task.scale:
            # A scale may also come from the table's target columns.
            check_shared_scale(task.scale, named)
        tasks[task.measured] = task
    return tasks


def _retrain(
    fit_to: Callable[[TrainingData, Task], Trained],
    source: Source,
    tasks: Mapping[str, Task],
    live_path: Path,
    guidance: AnyTable | None,
) -> AnyModel:
    # Imported here so that plain training does not wait for the code that forecasts.
    from pmtools.studies.training.retraining import fit_unless_worse, live_models, split_at

    live = live_models(live_path, tasks)

    # Targets that are measured at the same times are tested on the same weeks, and so share their training rows.
    @lru_cache(maxsize=1)
    def data_before(test_start: datetime) -> TrainingData:
        return TrainingData(split_at(source, test_start))

    def fit_and_judge(task: Task) -> Trained:
        def fit_before(test_start: datetime) -> Trained:
            return fit_to(data_before(test_start), task)

        return fit_unless_worse(fit_before, source, task, live.get(task.measured), guidance)

    return replace_those_that_pass(fit_and_judge, tasks, live)
