"""What a finished comparison gives: the leaderboard, a verdict, the test forecasts and the winning model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import mode
from typing import Any

import polars as pl

from pmtools.features.selection.groups import grouped
from pmtools.features.task import Task
from pmtools.forecasting.card import RANDOM_SPLIT
from pmtools.forecasting.model_file.container import from_bytes
from pmtools.forecasting.targets.bundle import by_target
from pmtools.forecasting.trained import Trained
from pmtools.progress import log
from pmtools.scoring.baselines import PERSISTENCE, TRAINING_MEAN, table_baseline
from pmtools.studies.comparison.entries import Entry, select_features, with_features
from pmtools.studies.folds import Fold
from pmtools.studies.journal import Journal, journal_for
from pmtools.studies.measure import Measure
from pmtools.studies.plan import Plan
from pmtools.studies.ranking.columns import keep_metrics
from pmtools.studies.ranking.leaderboard import (
    BoardOptions,
    Contest,
    Forecasts,
    on_shared_rows,
    rank_entries,
    score_fold,
)
from pmtools.studies.ranking.leads import verdict
from pmtools.studies.search import spell_settings, tuned
from pmtools.studies.trials import Stage


class Results:
    """Forecasts and models are read from the journal, so they can be had only while that is open."""

    def __init__(
        self,
        journal: Journal,
        entries: Sequence[Entry],
        task: Task,
        plan: Plan,
        measure: Measure,
        options: BoardOptions,
        with_times: bool,
    ) -> None:
        self._journal = journal
        self._study = journal.study
        self._task = task
        self.target = task.measured
        self._plan = plan
        self.measure = measure
        self._scored = {entry.label: entry for entry in entries if not entry.error}
        scores = self._scores(options)
        self._winner = self._scored[scores["entry"][0]]
        self._whole_board = self._lay_out(entries, scores, with_times)
        self.leaderboard = keep_metrics(self._whole_board, options.metrics, measure)

    def verdict(self) -> str:
        return verdict(self._whole_board, self.measure)

    def forecasts(self) -> Iterator[pl.DataFrame]:
        """Every entry's forecast table on the shared test rows, as batches that all have the same columns."""
        folds = [self._fold_forecasts(fold, Stage.TEST) for fold in range(len(self._study.folds))]
        schemas = [forecasts.collect_schema() for fold in folds for forecasts in fold.values()]
        # An empty table with every column of any entry, in the order of the entry that has the most.
        widest_first = sorted(schemas, key=len)[::-1]
        template = pl.concat([pl.DataFrame(schema=schema) for schema in widest_first], how="diagonal_relaxed")
        for number, fold in enumerate(folds, start=1):
            for label, forecasts in on_shared_rows(fold):
                batch = pl.concat([template, forecasts.filter(split="test")], how="diagonal_relaxed")
                batch = batch.with_columns(model=pl.lit(label))
                if len(folds) > 1:
                    batch = batch.with_columns(fold=number)
                yield batch

    def winning_model(self) -> Trained:
        """After one fold, the model that was scored. After several, one that has learnt from every row."""
        if self._winner.candidate.is_baseline:
            log.warning(f"no model beat {self._winner.label}, so that is the one saved")
        if self._study.keep_models:
            (winner,) = by_target(from_bytes(self._journal.model(self._winner.trials[0]))).values()
            return winner
        return self._refit_winner()

    def _refit_winner(self) -> Trained:
        """Repeat the winner's selection, search and fit with no row held out for a test."""
        study = replace(self._study, table=self._study.table.drop("split"), folds=[Fold()])
        trial = replace(self._winner.trials[0], fold=0, settings=self._winner.candidate.settings)
        if self._plan.selects_features and trial.task.features:
            features = select_features(study, self._task, self._plan, Fold())
            if self._winner.scenario:
                features = features[: self._winner.scenario]
            # The trial holds only the first fold's selection, so start again from all the features.
            unselected = replace(trial.task, features=self._task.features)
            trial = replace(trial, task=with_features(unselected, features))
        with journal_for(study) as journal:
            (trial,) = tuned(journal, [trial], self._plan.search, self.measure)
        return study.fit(trial, study.table)

    def _fold_forecasts(self, fold: int, stage: Stage) -> Forecasts:
        return {
            label: self._journal.forecasts(replace(entry.trials[fold], stage=stage))
            for label, entry in self._scored.items()
        }

    def _scores(self, options: BoardOptions) -> pl.DataFrame:
        task = self._task
        of_forecasts = PERSISTENCE if task.is_ahead.any() else None
        of_estimates = None if task.is_ahead.all() else TRAINING_MEAN
        contest = Contest(
            self.measure,
            classes=range(1, len(task.edges) + 2) if task.scale else (),
            longest_horizon=task.horizons[-1] * task.period.length,
            baseline=table_baseline(of_forecasts, of_estimates),
            options=options,
        )
        folds = []
        for fold in range(len(self._study.folds)):
            tests = on_shared_rows(self._fold_forecasts(fold, Stage.TEST))
            validations = None
            if self._study.has_validation:
                validations = on_shared_rows(self._fold_forecasts(fold, Stage.VALIDATION))
            folds.append(score_fold(tests, validations, contest))
        return rank_entries(folds, contest)

    def _lay_out(self, entries: Sequence[Entry], scores: pl.DataFrame, with_times: bool) -> pl.DataFrame:
        """Put each entry's name before its scores, and its notes after them. Entries that failed come last."""
        descriptions = pl.from_dicts([self._describe(entry) for entry in entries], infer_schema_length=None)
        names = ["model", "scenario"] if self._plan.scenarios else ["model"]
        notes = []
        if with_times:
            notes.append("fit_seconds")
        if self._plan.selects_features:
            notes.append("features")
        if self._plan.search:
            notes.append("settings")
        notes += ["caveat", "error"]
        filled_notes = [name for name in notes if descriptions[name].count()]

        board = descriptions.join(scores, on="entry", how="left").sort("rank", nulls_last=True, maintain_order=True)
        return board.select("rank", *names, *scores.drop("rank", "entry").columns, *filled_notes)

    def _describe(self, entry: Entry) -> dict[str, Any]:
        """An entry's names, its mean time for a fit, and what its folds chose most often."""
        fitted = [] if entry.error else [trial for trial in entry.trials if not trial.saved]
        seconds = [self._journal.seconds(trial) or 0 for trial in fitted]
        return {
            "entry": entry.label,
            "model": entry.candidate.label,
            "scenario": entry.scenario,
            "fit_seconds": round(sum(seconds) / len(seconds), 3) if seconds else None,
            "features": _commonest([" ".join(grouped(trial.task.features)) for trial in fitted]),
            "settings": _commonest([spell_settings(trial.settings) for trial in fitted]),
            "caveat": RANDOM_SPLIT if self._plan.repeats else None,
            "error": entry.error,
        }


def _commonest(texts: list[str]) -> str | None:
    """The first of those that occur most often, or None if that is empty."""
    if not texts:
        return None
    return mode(texts) or None
