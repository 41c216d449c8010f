"""Conditions on scores, such as skill>0, for scripts to act on."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from pmtools.errors import CheckTripped, UsageError, listing, suggestion
from pmtools.table.files.cells import cell

_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt, "=": operator.eq}
_NAME = r"[a-z]\w*"
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_CONDITION = re.compile(rf"(?P<score>{_NAME})\s*(?P<sign>>=|<=|>|<|==?)\s*(?:(?P<number>{_NUMBER})|(?P<word>{_NAME}))")
# Scores are compared as floats, also one such as `fairmode_met`.
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}


class UnmetRequirements(CheckTripped):
    """Some scores fail a condition. `scores` is the whole table of them."""

    def __init__(self, reason: str, scores: pl.DataFrame) -> None:
        super().__init__(reason)
        self.scores = scores


@dataclass(frozen=True)
class Requirement:
    score: str
    sign: str
    # A number, or the name of another score.
    bound: float | str

    def __str__(self) -> str:
        return f"{self.score}{self.sign}{cell(self.bound)}"

    def failing_rows(self, scores: pl.DataFrame) -> pl.DataFrame:
        """A score that could not be computed fails too."""
        value = _score_column(scores, self.score).fill_nan(None)
        bound = _score_column(scores, self.bound) if isinstance(self.bound, str) else self.bound
        is_met = _COMPARISONS[self.sign](value, bound)
        return scores.filter(~is_met.fill_null(False))


def _score_column(scores: pl.DataFrame, name: str) -> pl.Expr:
    comparable = scores.select(pl.selectors.numeric() | pl.selectors.boolean()).columns
    if name not in comparable:
        raise UsageError(
            f"--require: these forecasts have no score '{name}'{suggestion(name, comparable)}; "
            f"they have: {listing(comparable, 40)}"
        )
    return pl.col(name).cast(pl.Float64)


def parse_requirements(texts: Sequence[str]) -> list[Requirement]:
    """Each text may hold several conditions, with commas between them."""
    return [_parse_condition(condition.strip()) for text in texts for condition in text.split(",")]


def _parse_condition(text: str) -> Requirement:
    match = _CONDITION.fullmatch(text.lower())
    if not match:
        raise UsageError(f"'{text}' is not a condition; write it in quotes, like 'skill>0' or 'mae<baseline_mae'")
    bound: float | str
    if match["number"]:
        bound = float(match["number"])
    elif match["word"] in _TRUTH_VALUES:
        bound = _TRUTH_VALUES[match["word"]]
    else:
        bound = match["word"]
    return Requirement(match["score"], match["sign"].replace("==", "="), bound)


def failure(scores: pl.DataFrame, keys: list[str], requirements: Sequence[Requirement]) -> str | None:
    """Which requirements fail and where, in words; None if every row meets them all."""
    reasons = []
    for requirement in requirements:
        failing = requirement.failing_rows(scores)
        if failing.is_empty():
            continue
        example = failing.row(0, named=True)
        reason = f"{requirement} fails in {failing.height} of {scores.height} rows: {requirement.score} "
        value = example[requirement.score]
        reason += "could not be computed" if value is None else f"is {cell(value)}"
        varying_keys = [key for key in keys if scores[key].n_unique() > 1]
        if varying_keys:
            reason += " for " + ", ".join(f"{key} {example[key]}" for key in varying_keys)
        reasons.append(reason)
    return "; ".join(reasons) if reasons else None
