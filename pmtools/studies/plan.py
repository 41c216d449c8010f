"""How a comparison is to be run, and the folds that follow from that."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np

from pmtools.errors import DataError, UsageError
from pmtools.flags import MAX_SEARCH_DRAWS, check_choice, check_seed, check_whole_number
from pmtools.forecasting.trained import Trained
from pmtools.progress import log
from pmtools.studies.folds import Fold, repeated_folds, rolling_folds
from pmtools.table.grid import Table
from pmtools.table.split import (
    DEFAULT_SHARE,
    choose_test_times,
    parse_share,
    refuse_clustered,
    refuse_fitted,
    warn_if_filled,
)

# The share of the times to test on where --test does not say, in --folds and in --repeats.
ROLLING_SHARE = 0.5
REPEATED_SHARE = 0.3

MAX_FOLDS = 1000


@dataclass(frozen=True)
class Plan:
    """The flags of `pmtools compare` that say how models are tested. A count of 0 means that the flag is not given."""

    # Test on so many stretches in turn, or on so many random splits.
    folds: int = 0
    repeats: int = 0
    # The share of the times to test on, such as 0.2 or "20%".
    test: float | str | None = None
    # What the repeats draw.
    random: Literal["weeks", "rows"] | None = None
    select: Literal["rough", "pearson"] | None = None
    scenarios: Literal["pearson"] | None = None
    # The most features that selection keeps, or the last scenario.
    keep: int | None = None
    outliers: bool = False
    # How many draws from each model's grid to try.
    search: int = 0
    # None leaves it to each model.
    per_station: bool | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        self._check_values()
        if self.folds and self.repeats:
            raise UsageError("choose one of --folds and --repeats")
        if self.select and self.scenarios:
            raise UsageError("choose one of --select and --scenarios")
        if self.random and not self.repeats:
            raise UsageError("--random says what --repeats draws; for one random split, run `pmtools split --random`")
        if self.keep and not self.selects_features:
            raise UsageError("--keep limits --select or --scenarios; add one of them")

    def _check_values(self) -> None:
        if self.folds:
            check_whole_number("--folds", self.folds, 2, MAX_FOLDS)
        if self.repeats:
            check_whole_number("--repeats", self.repeats, 1, MAX_FOLDS)
        if self.search:
            check_whole_number("--search", self.search, 1, MAX_SEARCH_DRAWS)
        if self.keep is not None:
            check_whole_number("--keep", self.keep, 1)
        if self.test is not None:
            parse_share(str(self.test))
        check_choice("--random", self.random, ["weeks", "rows"])
        check_choice("--select", self.select, ["rough", "pearson"])
        check_choice("--scenarios", self.scenarios, ["pearson"])
        check_seed(self.seed)

    @property
    def selects_features(self) -> bool:
        return bool(self.select or self.scenarios)

    @property
    def test_share(self) -> float:
        if self.test is not None:
            return parse_share(str(self.test))
        if self.folds:
            return ROLLING_SHARE
        if self.repeats:
            return REPEATED_SHARE
        return DEFAULT_SHARE


def make_folds(table: Table, plan: Plan, saved: Sequence[Trained], fits_new_models: bool) -> list[Fold]:
    """The folds to test in. `fits_new_models` tells whether any model but the baselines is to be trained."""
    if plan.folds or plan.repeats:
        if saved:
            raise UsageError("a saved model cannot be fitted again in each fold; drop --folds and --repeats")
        return _several_folds(table, plan)
    if "split" in table.columns:
        if plan.test:
            raise UsageError("the table already has a split; drop --test, or run `pmtools split` again")
        if "test" not in table.frame["split"]:
            raise DataError("the table has no test rows; run `pmtools split` again")
        return [Fold()]
    if saved and not fits_new_models and not plan.test:
        return [_unseen_by_all(table, saved)]
    return [_latest_times(table, plan)]


def _several_folds(table: Table, plan: Plan) -> list[Fold]:
    refuse_fitted(table.columns, "give the plain table, with --horizon, and --select or nft-mep")
    warn_if_filled(table.frame)
    if "split" in table.columns:
        log.info("the folds replace the table's own split")
    times = table.rows()["time"]
    if plan.folds:
        tested = choose_test_times(times, plan.test_share)
        fix = f"run `pmtools split --test-from {tested[0]:%Y-%m-%dT%H:%M}` before `cluster`"
        refuse_clustered(table.rows().lazy(), tested, fix)
        return rolling_folds(times, plan.folds, plan.test_share)
    refuse_clustered(table.rows().lazy(), times, "run `pmtools split` before `cluster`, and drop --repeats")
    return repeated_folds(times, plan.repeats, plan.test_share, plan.random or "weeks", plan.seed)


def _latest_times(table: Table, plan: Plan) -> Fold:
    refuse_fitted(table.columns, "run `pmtools split` first in the pipe")
    warn_if_filled(table.frame)
    test_times = choose_test_times(table.rows()["time"], plan.test_share)
    refuse_clustered(table.rows().lazy(), test_times)
    notice = (
        f"no split column, so the latest {plan.test_share:.0%} is held out, from {test_times[0]}; "
        "choose with --test or `pmtools split`"
    )
    if plan.test:
        log.info(notice)
    else:
        log.warning(notice)
    return Fold(test_times)


def _unseen_by_all(table: Table, saved: Sequence[Trained]) -> Fold:
    """Test on the times that none of the saved models has learnt from."""
    times = table.rows()["time"].unique().sort()
    last_seen = max(datetime.fromisoformat(last) for trained in saved for last in trained.last.values())
    issued = times.to_numpy()
    # A forecast from the last training time is a fair test, since it is due later. How much later does not matter.
    due = np.where(issued >= np.datetime64(last_seen), issued + np.timedelta64(1, "us"), issued)

    is_unseen = np.ones(len(times), bool)
    for trained in saved:
        is_unseen &= trained.is_unseen(_latest_fit(trained), issued, due)
    # It takes two times: one to issue from, and one to score on.
    if is_unseen.sum() < 2:
        raise DataError(f"the saved models have seen everything up to {last_seen}; give later data")
    return Fold(times.filter(is_unseen))


def _latest_fit(trained: Trained) -> str:
    """The key of the fit whose training rows end last."""
    return max(trained.last, key=lambda fit_key: trained.last[fit_key])
