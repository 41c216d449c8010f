"""What models are ranked by."""

from collections.abc import Iterable
from enum import Enum, auto

import numpy as np
import polars as pl

from pmtools.models.protocol import Output
from pmtools.models.registry import model_class
from pmtools.scoring.evaluation import (
    BASELINE,
    BASELINE_CLASS,
    CLASS,
    FORECAST,
    OBSERVED,
    OBSERVED_CLASS,
    SIGNIFICANT_DIGITS,
)


class Measure(Enum):
    """Each has a score, which the leaderboard shows, and a loss, for which lower is always better."""

    RMSE = auto()
    ACCURACY = auto()

    @classmethod
    def for_models(cls, names: Iterable[str]) -> "Measure":
        """RMSE, unless one of the models gives only classes."""
        if any(model_class(name).output is Output.CLASSES for name in names):
            return cls.ACCURACY
        return cls.RMSE

    @property
    def score_name(self) -> str:
        return "rmse" if self is Measure.RMSE else "accuracy"

    @property
    def higher_score_wins(self) -> bool:
        return self is Measure.ACCURACY

    @property
    def loss_name(self) -> str:
        return "rmse" if self is Measure.RMSE else "error rate"

    @property
    def row_loss(self) -> pl.Expr:
        """For each forecast: its squared error, or 1 for a wrong class and 0 for the right one."""
        return self._loss_of(FORECAST, CLASS)

    @property
    def baseline_row_loss(self) -> pl.Expr:
        return self._loss_of(BASELINE, BASELINE_CLASS)

    def _loss_of(self, concentration: pl.Expr, air_class: pl.Expr) -> pl.Expr:
        if self is Measure.RMSE:
            return (concentration - OBSERVED).pow(2)
        return (air_class != OBSERVED_CLASS).cast(pl.Float64)

    def loss_from_mean(self, mean_row_loss: np.ndarray) -> np.ndarray:
        if self is Measure.RMSE:
            return np.asarray(np.sqrt(mean_row_loss))
        return mean_row_loss

    def loss(self, forecasts: pl.LazyFrame) -> float:
        # Rounded, so that float noise breaks no tie.
        mean_row_loss = forecasts.select(self.row_loss.mean().round_sig_figs(SIGNIFICANT_DIGITS)).collect().item()
        return float(self.loss_from_mean(mean_row_loss))
