"""Which scores a leaderboard has, and which of its columns --metrics keeps."""

from collections.abc import Sequence

import polars as pl

from pmtools.errors import UsageError, listing, suggestion
from pmtools.progress import log
from pmtools.scoring import metrics
from pmtools.scoring.evaluation import BASELINE, CLASS, FORECAST, OBSERVED, OBSERVED_CLASS, quantile_scores
from pmtools.studies.measure import Measure
from pmtools.studies.ranking.leads import GAIN, LEAD, TEST_COLUMNS, difference_columns

USUAL_SCORES = ("rmse", "skill", "mae", "mape", "r2", "ia", "nmb", "accuracy", "f1", "mcc")
# These are computed only if --metrics names them.
_OTHER_SCORES = ("nae", "pa", "e", "deviation", "mase", "coverage", "pinball")
_TESTS = (*difference_columns(LEAD), *difference_columns(GAIN), *TEST_COLUMNS)
_BEFORE_SCORES = ("rank", "model", "scenario", "n")
# What a reader of the scores must not miss.
_AFTER_SCORES = ("features", "settings", "note", "caveat", "error")


def score_names(asked: Sequence[str]) -> list[str]:
    return [*USUAL_SCORES, *(name for name in _OTHER_SCORES if name in asked or f"train_{name}" in asked)]


def score_expressions(columns: list[str], classes: Sequence[int], names: Sequence[str]) -> dict[str, pl.Expr]:
    """Those of the named scores that forecasts with these columns can have."""
    available: dict[str, pl.Expr] = {}
    if "forecast" in columns:
        available |= metrics.concentration_metrics(FORECAST, OBSERVED)
        available |= quantile_scores(columns)
        if "baseline" in columns:
            available["skill"] = metrics.skill(FORECAST, OBSERVED, BASELINE)
        if "mase_scale" in columns:
            available["mase"] = metrics.mase(FORECAST, OBSERVED, pl.col("mase_scale"))
    if classes:
        available |= metrics.class_metrics(CLASS, OBSERVED_CLASS, classes)
    return {name: available[name] for name in names if name in available}


def check_metrics(asked: Sequence[str]) -> None:
    """Refuse a misspelt name before the wait for the fits."""
    scores = [*USUAL_SCORES, *_OTHER_SCORES]
    of_main_scores = ["validation_rmse", "validation_accuracy", "rmse_sd", "accuracy_sd"]
    known = [*scores, *_TESTS, *of_main_scores, *(f"train_{name}" for name in scores), "fit_seconds", "n"]
    for name in asked:
        if name not in known:
            raise UsageError(f"--metrics has no '{name}'{suggestion(name, known)}; it takes {listing(scores, 20)}")


def keep_metrics(board: pl.DataFrame, asked: Sequence[str], measure: Measure) -> pl.DataFrame:
    """The named columns, in their order. Unless they include a test's, the interval and corrected p-value follow."""
    if not asked:
        return board
    if lacking := [name for name in asked if name not in board.columns]:
        log.warning(f"this leaderboard has no {listing(lacking)}, so --metrics leaves that out")
    kept = list(asked)
    if not set(asked) & set(_TESTS):
        name = GAIN if GAIN in board.columns else LEAD
        # Beside `mae` alone, a gain in RMSE would be read as a gain in MAE.
        # Fitted models are ranked by their validation score, and without it the order would look wrong.
        kept += [measure.score_name, f"validation_{measure.score_name}"]
        kept += [name, f"{name}_low", f"{name}_high", "p_holm"]
    kept.append("against")
    if "skill" in asked:
        kept.append("baseline")
    order = dict.fromkeys([*_BEFORE_SCORES, *kept, *_AFTER_SCORES])
    return board.select(name for name in order if name in board.columns)
