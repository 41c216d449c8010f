"""Gradient-boosted trees, grown by XGBoost."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import polars as pl

from pmtools.models.samples import Samples
from pmtools.models.settings import paper_preset, setting, stepped
from pmtools.models.trees.ensemble import Trees, float32_below
from pmtools.models.trees.importing import import_xgboost
from pmtools.models.trees.model import TREE_COUNTS, TreeModel, TreesFit, refuse_too_many_leaves
from pmtools.parallel import openmp_threads

# On fewer samples, starting threads costs more than they save.
THREADED_SAMPLES = 10_000
# For speed, on this many samples each tree of the trial stands for several, and learns at that many times the rate.
COARSE_TRIAL_SAMPLES = 30_000
MAX_STRIDE = 4
MAX_TRIAL_RATE = 0.2
USUAL_RATE = 0.05


class Boosting(TreeModel):
    """XGBoost: trees that each correct the ones before."""

    @paper_preset(trees=10_000, depth=3, rate=0.0005, rows=0.5, columns=0.8, min_child=3.0, patience=0)
    @dataclass(frozen=True)
    class Settings:
        trees: int = setting(1000, "Most trees.", 1, 100_000)
        depth: int = setting(6, "Most levels of a tree.", 1, 100)
        rate: float | None = setting(
            None, "Learning rate; auto is 0.05, or 0.2 if a large table chooses the trees.", 1e-6, 1
        )
        rows: float = setting(0.8, "The share of the samples that each tree sees.", 0.01, 1)
        columns: float = setting(0.8, "The share of the inputs that each tree sees.", 0.01, 1)
        min_child: float = setting(5.0, "Fewest samples in a leaf.", 0, 1e9)
        penalty: float = setting(1.0, "L2 penalty on the leaves' values.", 0, 1e9)
        patience: int = setting(30, "Choose the number of trees on validation rows, waiting this long; 0 grows all.", 0)
        paper: bool = setting(False, "Start from the paper's optimum.")

    settings: Settings
    grid: ClassVar[dict[str, Sequence[Any]]] = {
        "trees": TREE_COUNTS,
        "depth": (*range(1, 11), 20, 30, 40, 50),
        "rate": (0.0005, 0.0007, 0.0009, 0.001, 0.0011, 0.0013, 0.0015, 0.003, 0.005, 0.01, 0.1, 0.2, 0.3),
        "rows": stepped(0.5, 1, 0.1),
        "columns": stepped(0.5, 1, 0.1),
        "min_child": range(1, 11),
    }

    def fit_samples(self, samples: Samples) -> TreesFit:
        settings = self.settings
        max_leaves = min(2**settings.depth, len(samples) * settings.rows / max(1, settings.min_child))
        refuse_too_many_leaves(settings.trees, max_leaves, "lower --set trees or depth")
        rate = settings.rate or USUAL_RATE
        if settings.patience == 0:
            return TreesFit(self._grow(samples, settings.trees, rate), validation=None)
        fitting, validation = samples.hold_out()
        stride = _stride(fitting, rate)
        trial = self._grow_with_early_stopping(fitting, validation, stride * rate, stride)
        score = validation.score(trial.predict(validation.x)) | {"trees": len(trial)}
        if settings.rate is None:
            # On a large table, the coarse trees forecast as well as finer ones.
            return TreesFit(self._grow(samples, len(trial), stride * rate), score)
        return TreesFit(self._grow(samples, min(settings.trees, stride * len(trial)), rate), score)

    def _grow(self, samples: Samples, tree_count: int, rate: float) -> Trees:
        """The loop of `xgboost.train`, without the evaluation that it calls after every tree even if there is none.

        With `xgboost.train`, the six-model study's boosters, which are 10,000 trees on a few hundred days, took 24 s
        of processor time rather than 20 s.
        """
        xgboost = import_xgboost()
        parameters = self._parameters(samples, rate)
        data = xgboost.DMatrix(samples.x, samples.y, nthread=parameters["nthread"])
        booster = xgboost.Booster(parameters, [data])
        for iteration in range(tree_count):
            booster.update(data, iteration)
        return from_xgboost(booster, parameters["base_score"])

    def _grow_with_early_stopping(self, fitting: Samples, validation: Samples, rate: float, stride: int) -> Trees:
        xgboost = import_xgboost()
        parameters = self._parameters(fitting, rate)
        booster = xgboost.train(
            parameters,
            xgboost.DMatrix(fitting.x, fitting.y, nthread=parameters["nthread"]),
            num_boost_round=math.ceil(self.settings.trees / stride),
            evals=[(xgboost.DMatrix(validation.x, validation.y, nthread=parameters["nthread"]), "validation")],
            early_stopping_rounds=math.ceil(self.settings.patience / stride),
            verbose_eval=False,
        )
        return from_xgboost(booster[: booster.best_iteration + 1], parameters["base_score"])

    def _parameters(self, samples: Samples, rate: float) -> dict[str, Any]:
        settings = self.settings
        return {
            "max_depth": settings.depth,
            "eta": rate,
            "subsample": settings.rows,
            "colsample_bytree": settings.columns,
            "min_child_weight": settings.min_child,
            "lambda": settings.penalty,
            # Rounded as XGBoost rounds it, so that our sum starts from the same number.
            "base_score": float(np.float32(samples.y.mean())),
            "seed": self.seed,
            "nthread": openmp_threads() if len(samples) >= THREADED_SAMPLES else 1,
        }


def _stride(fitting: Samples, rate: float) -> int:
    """How many trees each tree of the trial stands for."""
    if len(fitting) < COARSE_TRIAL_SAMPLES:
        return 1
    return max(1, min(MAX_STRIDE, int(MAX_TRIAL_RATE / rate)))


def from_xgboost(booster: Any, base: float) -> Trees:
    """A booster's trees, where `base` is its `base_score`."""
    trees = _read_trees(booster)

    def of_all_nodes(column: str) -> np.ndarray:
        return trees[column].explode().to_numpy()

    # This one column holds a split's threshold and a leaf's value.
    conditions = of_all_nodes("split_conditions")
    return Trees.from_nodes(
        node_counts=trees["left_children"].list.len().to_numpy().astype(int),
        children_left=of_all_nodes("left_children"),
        children_right=of_all_nodes("right_children"),
        feature=of_all_nodes("split_indices"),
        # XGBoost goes right at the threshold itself, and we go right only above it.
        threshold=float32_below(conditions),
        value=conditions,
        base=base,
    )


def _read_trees(booster: Any) -> pl.DataFrame:
    """A row for each tree, from XGBoost's JSON format. Given a schema, polars skips the rest of that large text."""
    tree = pl.Struct(
        {
            "left_children": pl.List(pl.Int64),
            "right_children": pl.List(pl.Int64),
            "split_indices": pl.List(pl.Int64),
            "split_conditions": pl.List(pl.Float32),
        }
    )
    model = pl.Struct({"trees": pl.List(tree)})
    schema = {"learner": pl.Struct({"gradient_booster": pl.Struct({"model": model})})}
    learner = pl.read_json(bytes(booster.save_raw("json")), schema=schema)["learner"]
    return learner.struct["gradient_booster"].struct["model"].struct["trees"].explode().struct.unnest()
