"""When a forecast warns. `predict --alert` acts on this rule, and `evaluate --exceed` scores it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import polars as pl

from pmtools.scoring.published import IS_UNTRUSTED, PROBABILITY_DECIMALS
from pmtools.standards.scales import FLOAT_NOISE, spell_number


@dataclass(frozen=True)
class WarningRule:
    """Warns of a forecast above `limit` or, given a probability, of one that is at least that likely to pass it."""

    limit: float
    probability: float | None = None
    # To judge by classes in place of concentrations: the limits of their scale, of which `limit` is one.
    class_limits: Sequence[float] = ()

    @property
    def classes_above(self) -> range:
        # Classes count from 1, and the first limit is the top of class 1.
        return range(self.class_limits.index(self.limit) + 2, len(self.class_limits) + 2)

    @property
    def columns(self) -> list[str]:
        """The columns of the forecast table that the rule reads."""
        if self.probability is None:
            return ["class" if self.class_limits else "forecast"]
        if self.class_limits:
            return [f"p{number}" for number in self.classes_above]
        return [f"p_over_{spell_number(self.limit)}"]

    @property
    def level(self) -> pl.Expr:
        """What is compared: a concentration, a class or a probability."""
        if self.probability is not None and self.class_limits:
            return pl.sum_horizontal(self.columns, ignore_nulls=False).round(PROBABILITY_DECIMALS)
        return pl.col(self.columns[0])

    def is_above(self, value: pl.Expr) -> pl.Expr:
        """Whether a concentration, or a class if the rule judges by classes, passes the limit."""
        if self.class_limits:
            return value >= self.classes_above[0]
        return value > self.limit + FLOAT_NOISE

    def warns(self, columns: Collection[str]) -> pl.Expr:
        """For each row of a table with these columns. Old or suspect data never warns: a broken feed is not smoke."""
        is_reached = self.is_above(self.level) if self.probability is None else self.level >= self.probability
        if "status" not in columns:
            return is_reached
        return is_reached & ~IS_UNTRUSTED
