"""NFT-MEP: fuzzify, classify each hour, then classify the recent history of those classes."""

from dataclasses import dataclass, replace

import numpy as np

from pmtools.features.derive import derive, with_output
from pmtools.features.fuzzy.memberships import labelled_rows, learn_memberships
from pmtools.features.lags.naming import history_names
from pmtools.features.names import extend
from pmtools.features.task import Task
from pmtools.models.filling import RECORD_TOO_SHORT, Reasons, any_reason
from pmtools.models.nft_mep.one_vs_rest import OneVsRest, OneVsRestFit
from pmtools.models.protocol import Details, Model, Needs, Output, Pooling, Prediction, details_by_horizon
from pmtools.models.settings import setting
from pmtools.models.tabular import TabularState, usable_features
from pmtools.table.grid import Table

# A stage is an `ann-ovr` model of a single horizon.
Stage = TabularState[OneVsRestFit]


@dataclass(frozen=True)
class Stages:
    """What is learnt for one horizon."""

    # Reads the memberships and the other inputs at the issue time.
    first: Stage
    # Reads the first stage's classes over the last few steps.
    second: Stage


@dataclass(frozen=True)
class NftMepState:
    horizons: list[Stages]


class NftMep(Model[NftMepState]):
    """Classes from minimum-entropy memberships, by two stages of one-vs-rest networks."""

    @dataclass(frozen=True)
    class Settings(OneVsRest.Settings):
        history: int = setting(6, "How many steps of first-stage classes the second stage reads.", 1, 168)
        fuzzy: bool = setting(True, "False gives the paper's NT ablation, with nothing fuzzified.")

    settings: Settings
    output = Output.CLASSES
    pooling = Pooling.PER_STATION

    def fit(self, training: Table) -> NftMepState:
        features, _ = usable_features(training, self.task)
        lags = history_names([self._class_column], training.step, lags=f"0..{self.settings.history - 1}")
        class_history = [self._class_column, *lags]

        horizons = []
        for horizon in self.task.horizons:
            inputs = self._fuzzified(training, horizon, features) if self.settings.fuzzy else features
            first = self._stage_model(horizon, inputs).fit(training)
            classes, degraded = self._first_stage_classes(first, horizon, training)
            is_filled = any_reason(degraded, len(classes))
            # The second stage does not learn from classes that rest on filled inputs.
            with_classes = with_output(training, self._class_column, np.where(is_filled, np.nan, classes))
            second = self._stage_model(horizon, class_history).fit(with_classes)
            horizons.append(Stages(first, second))
        return NftMepState(horizons)

    def needs(self, state: NftMepState) -> Needs:
        names = dict.fromkeys(name for stages in state.horizons for name in stages.first.features)
        return self.needs_columns(names, self.settings.history)

    def predict(self, state: NftMepState, table: Table, rows: np.ndarray) -> Prediction:
        # The columns that horizons share are derived once.
        table = derive(table, self.needs(state).columns)
        # (rows, history): the rows whose first-stage classes each forecast reads.
        history_rows = np.maximum(rows[:, None] - np.arange(self.settings.history), 0)

        probabilities = []
        degraded: Reasons = {}
        for horizon, stages in zip(self.task.horizons, state.horizons, strict=True):
            classes, first_degraded = self._first_stage_classes(stages.first, horizon, table)
            with_classes = with_output(table, self._class_column, classes)
            second = self._stage_model(horizon, stages.second.features).predict(stages.second, with_classes, rows)
            assert second.probabilities is not None
            probabilities.append(second.probabilities)
            for reason, applies in first_degraded.items():
                degraded[reason] = applies[history_rows].any(axis=1)
            degraded[RECORD_TOO_SHORT] = second.is_degraded
        return Prediction(degraded, probabilities=np.concatenate(probabilities, axis=1))

    def details(self, state: NftMepState) -> Details:
        return details_by_horizon(self.task.horizons, map(_stage_details, state.horizons))

    @property
    def _class_column(self) -> str:
        """Where the first stage's classes go: the column that `predict --append` would write."""
        return extend(self.task.target, "fit")

    def _stage_task(self, horizon: int, features: list[str]) -> Task:
        return replace(self.task, horizons=(horizon,), features=tuple(features), features_named=True)

    def _stage_model(self, horizon: int, features: list[str]) -> OneVsRest:
        return OneVsRest(self._stage_task(horizon, features), self.settings, self.seed)

    def _fuzzified(self, training: Table, horizon: int, features: list[str]) -> list[str]:
        """The features, with memberships in place of the informative ones. The order is that of `fuzzify | train`."""
        task = self._stage_task(horizon, features)
        memberships = learn_memberships(labelled_rows(training, task), task)
        inputs = [name for name in features if name not in memberships]
        for membership_names in memberships.values():
            inputs.extend(membership_names)
        return inputs

    def _first_stage_classes(self, first: Stage, horizon: int, table: Table) -> tuple[np.ndarray, Reasons]:
        """The first stage's class on every row, and where inputs had to be filled in."""
        every_row = np.arange(table.frame.height)
        prediction = self._stage_model(horizon, first.features).predict(first, table, every_row)
        return prediction.point_forecast[:, 0].astype(float), prediction.degraded


def _stage_details(stages: Stages) -> Details:
    (first_fit,) = stages.first.horizons
    (second_fit,) = stages.second.horizons
    return {"validation": [{"stage": 1, **first_fit.validation}, {"stage": 2, **second_fit.validation}]}
