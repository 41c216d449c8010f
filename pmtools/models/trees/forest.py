"""A random forest of regression trees."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pmtools.models.samples import Samples
from pmtools.models.settings import paper_preset, setting
from pmtools.models.trees import levels
from pmtools.models.trees.ensemble import Trees, float32_below
from pmtools.models.trees.model import TREE_COUNTS, TreeModel, TreesFit, refuse_too_many_leaves
from pmtools.parallel import threads

# The trees of one job share a stream of random numbers. The count is fixed, so the number of threads changes nothing.
TREES_PER_JOB = 10
# The card's score comes from a forest this small, so that it costs little.
VALIDATION_TREES = 20
# scikit-learn grows a tree of fewer samples sooner than `levels` does.
MIN_SAMPLES_BY_LEVEL = 10_000
MIN_SAMPLES_PER_DRAW = 5

Grower = Callable[[np.random.RandomState], levels.Tree]


class Forest(TreeModel):
    """Random forest: the mean of many trees, each grown on a bootstrap sample."""

    @paper_preset(trees=1500, depth=12, min_split=4, min_leaf=5, leaves=90, columns=1.0)
    @dataclass(frozen=True)
    class Settings:
        trees: int = setting(100, "Trees.", 1, 100_000)
        depth: int | None = setting(None, "Most levels of a tree; auto sets no limit.", 1, 1000)
        min_split: int = setting(2, "Fewest samples in a node that is split.", 2, 1e9)
        min_leaf: int = setting(5, "Fewest samples in a leaf.", 1, 1e9)
        leaves: int | None = setting(None, "Most leaves of a tree; auto sets no limit.", 2, 1e7)
        columns: float = setting(0.5, "The share of the inputs that each split chooses from.", 0.001, 1)
        samples: int = setting(20_000, "Most samples drawn for one tree.", 20)
        paper: bool = setting(False, "Start from the paper's optimum.")

    settings: Settings
    grid: ClassVar[dict[str, Sequence[Any]]] = {
        "trees": TREE_COUNTS,
        "depth": (*range(3, 11), 12, 15, 20, 25, 30, 40, 50),
        "min_split": (2, 4, 6, 8, 10, 20, 30, 40, 50, 70, 100),
        "min_leaf": (1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50),
        "leaves": range(10, 101, 10),
    }

    def fit_samples(self, samples: Samples) -> TreesFit:
        settings = self.settings
        refuse_too_many_leaves(settings.trees, self._max_leaves(len(samples)), "lower --set trees, leaves or samples")
        fitting, validation = samples.hold_out()
        trial = self._grow_forest(fitting, min(settings.trees, VALIDATION_TREES))
        score = validation.score(trial.predict(validation.x)) | {"trees": len(trial)}
        return TreesFit(self._grow_forest(samples, settings.trees), score)

    def _max_leaves(self, sample_count: int) -> float:
        settings = self.settings
        limits = [min(sample_count, settings.samples) / settings.min_leaf]
        if settings.leaves is not None:
            limits.append(settings.leaves)
        if settings.depth is not None:
            limits.append(2**settings.depth)
        return min(limits)

    def _grow_forest(self, samples: Samples, tree_count: int) -> Trees:
        """Bagging, as `RandomForestRegressor` does it.

        That class has a fixed cost for each tree, even with its checks switched off. With it, the six-model study's
        forests, which are 1,500 trees on a few hundred days, took 23 s of processor time rather than 15 s.
        """
        x = samples.x.astype(np.float32)
        with ThreadPoolExecutor(threads()) as pool:
            grow = self._grower_by_level(x, samples.y, pool) or self._scikit_learn_grower(x, samples.y)

            def grow_from(first: int) -> list[levels.Tree]:
                random = np.random.RandomState([self.seed, first])
                return [grow(random) for _ in range(min(TREES_PER_JOB, tree_count - first))]

            jobs = pool.map(grow_from, range(0, tree_count, TREES_PER_JOB))
            return mean_of([tree for job in jobs for tree in job])

    def _grower_by_level(self, x: np.ndarray, y: np.ndarray, pool: ThreadPoolExecutor) -> Grower | None:
        """None where scikit-learn is quicker, or would grow other trees."""
        settings = self.settings
        if settings.leaves is not None or not MIN_SAMPLES_BY_LEVEL <= settings.samples <= levels.MAX_SAMPLES:
            return None
        # Here a sample counts once however often it is drawn, so nearly all must be drawn only once.
        if not MIN_SAMPLES_PER_DRAW * settings.samples <= len(y) <= levels.MAX_RANK:
            return None
        columns = np.ascontiguousarray(x.T)
        ranks = np.stack(list(pool.map(levels.ranks_of, columns)))
        candidates = max(1, int(settings.columns * len(columns)))
        # scikit-learn draws more inputs for a node in which all its candidates are constant.
        often_constant = sum(np.bincount(of_column).max() > len(y) / 2 for of_column in ranks)
        if often_constant >= candidates:
            return None
        limits = levels.Limits(candidates, settings.min_leaf, settings.min_split, settings.depth)

        def grow(random: np.random.RandomState) -> levels.Tree:
            rows, _ = self._bootstrap(len(y), random)
            return levels.grow_tree(x[rows].T, ranks.take(rows, axis=1), y[rows], limits, random)

        return grow

    def _bootstrap(self, count: int, random: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
        """The rows that one tree draws, and how often it draws each."""
        return np.unique(random.randint(0, count, min(count, self.settings.samples)), return_counts=True)

    def _scikit_learn_grower(self, x: np.ndarray, y: np.ndarray) -> Grower:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeRegressor

        settings = self.settings

        def grow(random: np.random.RandomState) -> Any:
            tree = DecisionTreeRegressor(
                max_depth=settings.depth,
                min_samples_split=settings.min_split,
                min_samples_leaf=settings.min_leaf,
                max_leaf_nodes=settings.leaves,
                max_features=settings.columns,
                random_state=random,
            )
            rows, times_drawn = self._bootstrap(len(y), random)
            with config_context(skip_parameter_validation=True):
                return tree.fit(x[rows], y[rows], sample_weight=times_drawn.astype(float), check_input=False).tree_

        return grow


def mean_of(trees: Sequence[levels.Tree]) -> Trees:
    """A `tree_` of scikit-learn serves as a tree too."""
    # Rounded down to float32, a threshold divides float32 inputs exactly as it did.
    exact = np.concatenate([tree.threshold for tree in trees])
    nearest = exact.astype(np.float32)
    return Trees.from_nodes(
        node_counts=np.array([len(tree.value) for tree in trees]),
        children_left=np.concatenate([tree.children_left for tree in trees]),
        children_right=np.concatenate([tree.children_right for tree in trees]),
        feature=np.concatenate([tree.feature for tree in trees]),
        threshold=np.where(nearest > exact, float32_below(nearest), nearest),
        value=np.concatenate([tree.value.ravel() for tree in trees]) / len(trees),
        base=0.0,
    )
