"""Score every entry on the rows that they all forecast, and rank them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import polars as pl

from pmtools.errors import DataError, UsageError, listing, suggestion
from pmtools.scoring.evaluation import ROUNDED_SCORES, SIGNIFICANT_DIGITS
from pmtools.studies.measure import Measure
from pmtools.studies.ranking.bootstrap import sum_by_block
from pmtools.studies.ranking.columns import score_expressions, score_names
from pmtools.studies.ranking.leads import leads

# The columns that tell one forecast from another, and those of the forecast to beat. A table may lack some.
_KEYS = pl.selectors.by_name("station", "issued", "horizon", "split", require_all=False)
_BASELINES = pl.selectors.by_name("baseline", "baseline_class", require_all=False)

# Forecast tables by the label of their entry. Persistence is always among them.
Forecasts = Mapping[str, pl.LazyFrame]
# Each entry's label and forecasts. All have the same rows.
Labelled = Iterable[tuple[str, pl.DataFrame]]


@dataclass(frozen=True)
class BoardOptions:
    """The flags that change the leaderboard, and no fit."""

    against: str | None = None
    metrics: Sequence[str] = ()
    seed: int = 0

    def position_of_against(self, labels: Sequence[str]) -> int | None:
        if self.against is None:
            return None
        if self.against not in labels:
            raise UsageError(
                f"--against '{self.against}' is not among the models that can be scored"
                f"{suggestion(self.against, labels)}; they are: {listing(labels, 30)}"
            )
        return labels.index(self.against)


@dataclass(frozen=True)
class Contest:
    """What is the same for all entries."""

    measure: Measure
    # The numbers of the scale's classes, if there is a scale.
    classes: Sequence[int]
    longest_horizon: timedelta
    # The name of the baseline, if there is one.
    baseline: str | None
    options: BoardOptions


@dataclass(frozen=True)
class FoldScores:
    """All that is kept of a fold's forecasts, so that memory stays small."""

    # One for each entry: its label under `entry`, `n`, and its test, training and validation scores.
    rows: list[dict[str, Any]]
    # By `entry` and test `day`: the summed `loss`, and the number `n` of forecasts.
    daily_losses: pl.DataFrame


def rank_entries(folds: Sequence[FoldScores], contest: Contest) -> pl.DataFrame:
    """One row per entry, best first: its mean scores over the folds, and its test against the winner or another."""
    measure = contest.measure
    options = contest.options
    rows = pl.from_dicts([row for fold in folds for row in fold.rows], infer_schema_length=None)
    main_score = measure.score_name
    test_scores = [name for name in score_names(options.metrics) if name in rows.columns]
    training_scores = [f"train_{name}" for name in test_scores if f"train_{name}" in rows.columns]
    validation_scores = [name for name in rows.columns if name.startswith("validation_")]
    spread = {f"{main_score}_sd": pl.col(main_score).std()} if len(folds) > 1 else {}

    # A score that is missing in every row has no type until it is cast.
    rows = rows.with_columns(pl.col(*test_scores, *training_scores).cast(pl.Float64))
    means = pl.col(*validation_scores, *test_scores, *training_scores).mean()
    board = rows.group_by("entry", maintain_order=True).agg(pl.col("n").sum(), means, **spread)

    ranked_by = validation_scores[0] if validation_scores else main_score
    # Rounded, so that float noise breaks no tie.
    rounded = pl.col(ranked_by).round_sig_figs(SIGNIFICANT_DIGITS)
    board = board.sort(rounded, descending=measure.higher_score_wins, maintain_order=True)

    best_first = board["entry"].to_list()
    blocks = sum_by_block([fold.daily_losses for fold in folds], best_first, contest.longest_horizon)
    against = options.position_of_against(best_first)
    tests = leads(blocks, measure, options.seed, against, is_ranked_on_test=not validation_scores)
    if options.against:
        tests = tests.with_columns(against=pl.lit(options.against))
    other_scores = [name for name in test_scores if name != main_score]
    order = ["entry", "n", *validation_scores, main_score, *spread, *other_scores, *tests.columns, *training_scores]
    board = board.hstack(tests).select(order).with_row_index("rank", offset=1)
    if contest.baseline:
        board = board.with_columns(baseline=pl.lit(contest.baseline))
    # Adding zero turns -0.0 into 0.0.
    return board.with_columns(ROUNDED_SCORES)


def score_fold(tests: Labelled, validations: Labelled | None, contest: Contest) -> FoldScores:
    """Score one fold. The forecasts in `tests` may also hold some that were issued from training rows."""
    measure = contest.measure
    names = score_names(contest.options.metrics)
    rows: dict[str, dict[str, Any]] = {}
    daily_losses = []
    for label, forecasts in tests:
        scores = score_expressions(forecasts.columns, contest.classes, names)
        on_test = forecasts.filter(split="test")
        rows[label] = {"entry": label, **on_test.select(n=pl.len(), **scores).row(0, named=True)}

        on_training = forecasts.filter(split="train")
        if on_training.height:
            training_scores = {f"train_{name}": score for name, score in scores.items() if name != "skill"}
            rows[label] |= on_training.select(**training_scores).row(0, named=True)

        days = on_test.group_by(day=pl.col("time").dt.date()).agg(loss=measure.row_loss.sum(), n=pl.len())
        daily_losses.append(days.with_columns(entry=pl.lit(label)))

    if validations:
        for label, forecasts in validations:
            main_score = score_expressions(forecasts.columns, contest.classes, names)[measure.score_name]
            rows[label][f"validation_{measure.score_name}"] = forecasts.select(main_score).item()
    return FoldScores(list(rows.values()), pl.concat(daily_losses))


def on_shared_rows(forecasts: Forecasts) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each entry's label and forecasts, on the observed rows that every entry forecast.

    All take their baseline from persistence, so that their skills can be compared.
    """
    scorable = forecasts["persistence"].drop_nulls(["observed", "baseline"])
    shared = scorable.select(_KEYS, _BASELINES).collect()
    keys = shared.select(_KEYS).columns
    for own in forecasts.values():
        shared = shared.join(own.select(keys).collect(), on=keys, how="semi", maintain_order="left")
    if shared.filter(split="test").is_empty():
        raise DataError("the models share no observed row that none of them has seen; give later data")
    for label, own in forecasts.items():
        yield label, own.drop(_BASELINES).collect().join(shared, on=keys, maintain_order="left")
