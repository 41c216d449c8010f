"""`pmtools compare`: fit many models to one task, or take their forecasts, and rank them on the same rows."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from pmtools.errors import UsageError, listing
from pmtools.features.request import Request
from pmtools.features.task import Task
from pmtools.flags import Names, as_list
from pmtools.forecasting.model_file import container
from pmtools.forecasting.trained import POOLED, Trained
from pmtools.models.baselines import PersistenceState
from pmtools.models.registry import model_class
from pmtools.progress import log
from pmtools.scheduler import connected
from pmtools.studies.candidates import Candidate, common_task, parse_candidates
from pmtools.studies.comparison.entries import fit_entries, make_entries
from pmtools.studies.comparison.results import Results
from pmtools.studies.journal import journal_for
from pmtools.studies.measure import Measure
from pmtools.studies.plan import Plan, make_folds
from pmtools.studies.ranking.columns import check_metrics
from pmtools.studies.ranking.entrants import Tables, sort_out
from pmtools.studies.ranking.leaderboard import BoardOptions
from pmtools.studies.ranking.leads import warn_if_too_short
from pmtools.studies.ranking.tables import TableResults, check_without_models, task_of_tables
from pmtools.studies.trials import Study
from pmtools.table.files.formats import choose_format
from pmtools.table.files.write import check_writable, write
from pmtools.table.grid import Table
from pmtools.table.inputs import AnyTable, as_guidance, as_history
from pmtools.table.source import Source

# Names such as "rf", variants such as "svr:kernel=poly", and the paths of model files: a list of them, or just one.
Models = Sequence[str | Path] | str | Path


def compare(
    models: Models,
    observations: Tables,
    request: Request | None = None,
    plan: Plan | None = None,
    *,
    against: str | None = None,
    metrics: Names = None,
    guidance: AnyTable | None = None,
    settings: Mapping[str, Any] | None = None,
    paper: bool = False,
    effort: str | None = None,
    device: str | None = None,
    save: Path | str | None = None,
    forecasts: Path | str | None = None,
    no_times: bool = False,
    scheduler: str | None = None,
) -> pl.DataFrame:
    """The leaderboard of these models, beside the baselines.

    In place of `observations` there may be a forecast table, or a dict of tables of either kind by name.
    The keywords are those flags of `pmtools compare` that `request` and `plan` do not hold. `settings` is `--set`.
    """
    model_path = Path(save) if save else None
    forecasts_path = Path(forecasts) if forecasts else None
    check_destinations(model_path, forecasts_path)
    with run_comparison(
        models,
        observations,
        request,
        plan,
        against=against,
        metrics=metrics,
        guidance=guidance,
        settings=settings,
        paper=paper,
        effort=effort,
        device=device,
        no_times=no_times,
        scheduler=scheduler,
        keep_winner=model_path is not None,
    ) as results:
        if forecasts_path:
            write(results.forecasts(), forecasts_path, choose_format(None, forecasts_path, "csv"))
        if model_path and isinstance(results, Results):
            container.save(results.winning_model(), model_path)
        return results.leaderboard


@contextmanager
def run_comparison(
    models: Models,
    observations: Tables,
    request: Request | None = None,
    plan: Plan | None = None,
    *,
    against: str | None = None,
    metrics: Names = None,
    guidance: AnyTable | None = None,
    settings: Mapping[str, Any] | None = None,
    paper: bool = False,
    effort: str | None = None,
    device: str | None = None,
    no_times: bool = False,
    scheduler: str | None = None,
    keep_winner: bool = False,
) -> Iterator[Results | TableResults]:
    """Run a comparison, or resume it. Both `compare` and the command line come through here.

    The fits stay on disk until the `with` block has ended well, so none is lost if writing the results fails.
    With `keep_winner`, the fitted models are kept too, until the winner is known.
    """
    if isinstance(models, str | Path):
        models = [models]
    plan = plan or Plan()
    request = request or Request()
    options = BoardOptions(against, as_list(metrics), plan.seed)
    check_metrics(options.metrics)
    shared = _shared_settings(settings or {}, paper, effort, device)
    words = [str(model) for model in models]
    candidates = parse_candidates(words, shared, request.target) if words else []

    with connected(scheduler), ExitStack() as open_journals:
        source, tables = sort_out(observations, request.target)
        if keep_winner and tables:
            raise UsageError("a forecast table holds no model that could be saved; drop --save")
        results: Results | TableResults
        if not candidates:
            check_without_models(tables, request, plan, has_settings=bool(shared) or guidance is not None)
            results = TableResults(tables, source, request, options)
        elif source is None:
            raise UsageError(f"{listing(words)} must forecast from observations; add their table to the arguments")
        else:
            table = as_history(source).table()
            completed, task = common_task(candidates, task_of_tables(tables, request), table)
            study = _make_study(table, task, candidates, plan, keep_winner)
            study = replace(study, guidance=_shared_guidance(guidance, task, candidates))
            journal = open_journals.enter_context(journal_for(study))
            entries = make_entries(study, candidates, completed, task, plan)
            # Beside forecast tables, the fits only give one more such table.
            own_options = BoardOptions() if tables else options
            # A wrong name is refused before the wait for the fits.
            own_options.position_of_against([entry.label for entry in entries])
            measure = Measure.for_models(candidate.name for candidate in candidates)
            entries = fit_entries(journal, entries, plan, measure)
            results = Results(journal, entries, task, plan, measure, own_options, with_times=not no_times)
            if tables:
                tables["fitted here"] = Source(pl.concat(results.forecasts()))
                results = TableResults(tables, source, request, options)
        warn_if_too_short(results.leaderboard)
        yield results


def check_destinations(*paths: Path | None) -> None:
    """Refuse, before the wait for the fits, outputs that cannot be written or that would overwrite each other."""
    given = [path for path in paths if path is not None]
    if len({path.resolve() for path in given}) < len(given):
        raise UsageError("the leaderboard, --save and --forecasts each need a place of their own; see -o")
    for path in given:
        check_writable(path)


def _shared_settings(
    settings: Mapping[str, Any], paper: bool, effort: str | None, device: str | None
) -> dict[str, Any]:
    """--paper, --effort and --device are short for settings, and --set overrides them."""
    shared: dict[str, Any] = {}
    if paper:
        shared["paper"] = True
    if effort:
        shared["effort"] = effort
    if device:
        shared["device"] = device
    shared.update(settings)
    return shared


def _shared_guidance(table: AnyTable | None, task: Task, candidates: Sequence[Candidate]) -> pl.DataFrame | None:
    """In memory, since it is sent to every worker."""
    guidance = as_guidance(table, task.step)
    if guidance is None:
        return None
    rivals = [candidate for candidate in candidates if not candidate.is_baseline]
    unguided = [candidate.label for candidate in rivals if not model_class(candidate.name).takes_guidance]
    if len(unguided) == len(rivals):
        raise UsageError("none of these models takes --guidance; `auto` does")
    if unguided:
        log.warning(f"{listing(unguided)} cannot read guidance, and will be tested without it")
    return guidance.data.lazy().collect()


def _make_study(table: Table, task: Task, candidates: Sequence[Candidate], plan: Plan, keep_winner: bool) -> Study:
    saved = {candidate.label: candidate.saved for candidate in candidates if candidate.saved}
    saved_models = list(saved.values())
    fits_new_models = any(not candidate.saved and not candidate.is_baseline for candidate in candidates)
    folds = make_folds(table, plan, saved_models, fits_new_models)
    if saved_models and not fits_new_models:
        saved["persistence"] = _persistence_beside(saved_models[0])
    return Study(
        table=table,
        folds=folds,
        seed=plan.seed,
        per_station=plan.per_station,
        outlier_task=task if plan.outliers else None,
        saved=saved,
        # After several folds, the winner is fitted again on every row.
        keep_models=keep_winner and len(folds) == 1,
    )


def _persistence_beside(trained: Trained) -> Trained:
    """Persistence as if it had been trained with a saved model, so that the table needs no training rows.

    All that it learns is the stations' means, which every saved model holds.
    """
    return replace(
        trained,
        name="persistence",
        task=replace(trained.task, target=trained.task.measured, features=(), future=(), scale=None),
        settings={},
        fits={POOLED: PersistenceState(trained.means)},
        last={POOLED: min(trained.last.values())},
    )
