"""The rows of a leaderboard: which trials each one needs, and running them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

from pmtools.errors import DataError, PmtoolsError, UsageError
from pmtools.features.request import Request
from pmtools.features.selection.groups import grouped
from pmtools.features.selection.pearson import pearson_ranking
from pmtools.features.selection.ranking import FeatureSample, selected
from pmtools.features.selection.rough_ranking import rough_ranking
from pmtools.features.task import Task
from pmtools.features.training_rows import training_rows
from pmtools.forecasting.training.fitting import task_for
from pmtools.parallel import parallel_map
from pmtools.progress import log
from pmtools.studies.candidates import Candidate
from pmtools.studies.folds import Fold
from pmtools.studies.journal import Journal
from pmtools.studies.measure import Measure
from pmtools.studies.plan import Plan
from pmtools.studies.search import draws, tuned
from pmtools.studies.trials import Stage, Study, Trial

MAX_FITS = 100_000
# A guess at the time of one rough-set selection, which tells whether workers are worth starting.
ROUGH_SECONDS = 1.0


@dataclass(frozen=True)
class Entry:
    """One row of the leaderboard."""

    candidate: Candidate
    # Under --scenarios: how many of the best-correlated features it reads.
    scenario: int | None = None
    # Its test in each fold.
    trials: tuple[Trial, ...] = ()
    # Why it has no scores.
    error: str | None = None

    @property
    def label(self) -> str:
        if self.scenario:
            return f"{self.candidate.label}@{self.scenario}"
        return self.candidate.label


def make_entries(
    study: Study, candidates: Sequence[Candidate], request: Request, task: Task, plan: Plan
) -> list[Entry]:
    """One entry for each candidate or, under --scenarios, one for each number of features."""
    selections: list[list[str]] = []
    if plan.selects_features:
        seconds_each = ROUGH_SECONDS if plan.select == "rough" else 0
        select = partial(select_features, study, task, plan)
        selections = list(parallel_map(select, study.folds, "selections", len(study.folds), seconds_each))

    entries = []
    for candidate in candidates:
        if candidate.label in study.saved:
            trial = Trial(0, Stage.TEST, candidate.name, task, settings={}, saved=candidate.label)
            entries.append(Entry(candidate, trials=(trial,)))
        else:
            entries.extend(_entries_to_fit(study, candidate, request, plan, selections))
    return entries


def _entries_to_fit(
    study: Study, candidate: Candidate, request: Request, plan: Plan, selections: list[list[str]]
) -> list[Entry]:
    """`selections` holds each fold's features, best first, if the plan selects any."""
    try:
        task = task_for(candidate.name, request, study.table.columns, study.table.step)
    except PmtoolsError as error:
        return [Entry(candidate, error=str(error))]

    # A model that reads no features has nothing to select.
    if not plan.selects_features or not task.features:
        return [_entry(candidate, [task] * len(study.folds))]
    if plan.select:
        return [_entry(candidate, [with_features(task, features) for features in selections])]
    scenario_count = min(len(features) for features in selections)
    return [
        _entry(candidate, [with_features(task, features[:scenario]) for features in selections], scenario)
        for scenario in range(1, scenario_count + 1)
    ]


def _entry(candidate: Candidate, task_by_fold: list[Task], scenario: int | None = None) -> Entry:
    trials = tuple(
        Trial(fold, Stage.TEST, candidate.name, task, candidate.settings, candidate.is_baseline)
        for fold, task in enumerate(task_by_fold)
    )
    return Entry(candidate, scenario, trials)


def select_features(study: Study, task: Task, plan: Plan, fold: Fold) -> list[str]:
    """The features that a fold's training rows select, best first. Scenarios take even the weakest."""
    table = study.without_outliers(fold.for_test(study.table))
    sample = FeatureSample.of(training_rows(table), task)
    if plan.select == "rough":
        return selected(rough_ranking(sample, plan.keep, seed=plan.seed))
    if plan.scenarios:
        return selected(pearson_ranking(sample, plan.keep, least=0))
    return selected(pearson_ranking(sample, plan.keep))


def with_features(task: Task, features: Sequence[str]) -> Task:
    """The task with only these of its features, in this order."""
    groups = grouped(task.features)
    columns = tuple(name for feature in features for name in groups[feature])
    return replace(task, features=columns, features_named=True)


def fit_entries(journal: Journal, entries: list[Entry], plan: Plan, measure: Measure) -> list[Entry]:
    """Run every entry's trials. The entries come back with the settings that were searched for, or with an error."""
    _check_size(entries, plan)
    entries = _with_searched_settings(journal, entries, plan, measure)

    trials = [trial for entry in entries for trial in _all_stages(journal.study, entry)]
    # Fold by fold, so that the first fits are a fair sample from which to estimate the time left.
    journal.run(sorted(trials, key=lambda trial: trial.fold), "fits")
    entries = [replace(entry, error=entry.error or _first_error(journal, entry)) for entry in entries]
    _report_failures(entries)
    return entries


def _check_size(entries: list[Entry], plan: Plan) -> None:
    fit_count = 0
    for entry in entries:
        validation_fits = len(draws(entry.candidate.name, entry.candidate.settings, plan.search, plan.seed))
        # In each fold, one more fit makes the test forecasts.
        fit_count += len(entry.trials) * (validation_fits + 1)
    if fit_count > MAX_FITS:
        raise UsageError(f"that is {fit_count:,} fits, over the limit of {MAX_FITS:,}; lower --search or --repeats")
    log.info(f"comparing {len(entries)} entries, in up to {fit_count:,} fits")


def _with_searched_settings(journal: Journal, entries: list[Entry], plan: Plan, measure: Measure) -> list[Entry]:
    # All entries are searched in one call, to keep every worker busy. The trials come back in the same order.
    trials = [trial for entry in entries for trial in entry.trials]
    best = iter(tuned(journal, trials, plan.search, measure))
    return [replace(entry, trials=tuple(islice(best, len(entry.trials)))) for entry in entries]


def _all_stages(study: Study, entry: Entry) -> list[Trial]:
    """Each of the entry's tests, and the validation that goes with it."""
    trials = []
    for trial in entry.trials:
        trials.append(trial)
        if study.has_validation:
            trials.append(replace(trial, stage=Stage.VALIDATION))
    return trials


def _first_error(journal: Journal, entry: Entry) -> str | None:
    for trial in _all_stages(journal.study, entry):
        error = journal.error(trial)
        if error:
            return error
    return None


def _report_failures(entries: list[Entry]) -> None:
    """A failure is only reported, unless it leaves nothing to compare or nothing to compare with."""
    asked_for = [entry for entry in entries if not entry.candidate.is_baseline]
    if asked_for and all(entry.error for entry in asked_for):
        first = asked_for[0]
        others = ", as did the others" if len(asked_for) > 1 else ""
        raise DataError(f"{first.label} failed{others}: {first.error}")
    for entry in entries:
        if not entry.error:
            continue
        if entry.label == "persistence":
            raise DataError(f"persistence cannot be scored, so nothing can be compared with it: {entry.error}")
        if entry.candidate.is_baseline:
            log.info(f"{entry.label} failed: {entry.error}")
        else:
            log.warning(f"{entry.label} failed: {entry.error}")
