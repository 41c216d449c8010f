"""Support vector regression, kept as its support vectors."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from pmtools.errors import DataError
from pmtools.models.protocol import Details, Row
from pmtools.models.samples import Samples
from pmtools.models.scaling import Scaler
from pmtools.models.settings import paper_preset, setting
from pmtools.models.svr.gaussian import solve_gaussian
from pmtools.models.tabular import Tabular
from pmtools.progress import log

# Time grows faster than the square of the samples.
MAX_SAMPLES = 30_000
# Iterations times samples: the solver gives up after about a minute.
MAX_WORK = 2e10
MAX_ITERATIONS = 5_000_000
# Rows times support vectors that a forecast computes at a time.
KERNEL_CELLS = 250_000
# The card's score comes from a fit on at most this many samples, so that it costs little.
TRIAL_SAMPLES = 2_000
# For each scaling, since epsilon is in the units of the scaled target.
DEFAULT_EPSILON = {"standard": 0.1, "range": 0.01}
# The rough-set paper scales to 0..1, and searches each kernel on its own.
RANGE_SCALING_COSTS = (0.1, 1, 10, 100)
RANGE_SCALING_GRIDS: dict[str, dict[str, Sequence[float]]] = {
    "rbf": {"gamma": (0.1, 1, 10)},
    "poly": {"gamma": (0.1, 1), "degree": (2, 3)},
}


@dataclass(frozen=True)
class Kernel:
    name: Literal["linear", "poly", "rbf", "sigmoid"]
    gamma: float
    degree: int
    # scikit-learn's coef0.
    offset: float

    def matrix(self, x: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """(rows of x, vectors): the kernel's value for every pair."""
        values: np.ndarray = x @ vectors.T
        match self.name:
            case "linear":
                pass
            case "poly":
                values = (self.gamma * values + self.offset) ** self.degree
            case "sigmoid":
                values = np.tanh(self.gamma * values + self.offset)
            case "rbf":
                # exp(-gamma |x - v|²), where -|x - v|² = 2 (x·v - x·x / 2 - v·v / 2). In place, for speed.
                values -= (x * x).sum(axis=1, keepdims=True) / 2
                values -= np.einsum("ij,ij->i", vectors, vectors) / 2
                values *= 2 * self.gamma
                np.exp(values, out=values)
        return values


@dataclass(frozen=True)
class Solution:
    """scaled forecast = intercept + the sum, over the vectors, of weight * kernel(scaled inputs, vector)."""

    x_scaler: Scaler
    y_scaler: Scaler
    kernel: Kernel
    # (vectors, features): the support vectors. With a linear kernel they are summed into one.
    vectors: np.ndarray
    # (vectors,): the dual coefficients.
    weights: np.ndarray
    intercept: float
    # How many support vectors the solver found.
    support_count: int

    def predict(self, x: np.ndarray) -> np.ndarray:
        block_count = len(x) * len(self.vectors) // KERNEL_CELLS + 1
        blocks = np.array_split(self.x_scaler.scale(x), block_count)
        sums = np.concatenate([self.kernel.matrix(block, self.vectors) @ self.weights for block in blocks])
        return self.y_scaler.unscale(sums + self.intercept)


@dataclass(frozen=True)
class SvrFit:
    solution: Solution
    validation: Row


class SupportVectors(Tabular[SvrFit]):
    """Support vector regression with a linear, polynomial, Gaussian or sigmoid kernel."""

    @paper_preset(kernel="rbf", gamma="scale", epsilon=0.1, c=1.0)
    @dataclass(frozen=True)
    class Settings:
        kernel: Literal["linear", "poly", "rbf", "sigmoid"] = setting("rbf", "linear, poly, rbf (Gaussian) or sigmoid.")
        c: float = setting(1.0, "The cost of an error.", 1e-6, 1e6)
        epsilon: float | None = setting(
            None, "Scaled errors that cost nothing; auto is 0.1, or 0.01 with range.", 0, 10
        )
        gamma: float | Literal["scale"] | None = setting(
            "scale", "The kernel's sharpness; auto is 1 / inputs, and scale divides that by their variance.", 1e-9, 1e6
        )
        degree: int = setting(3, "The polynomial's degree.", 1, 10)
        offset: float | None = setting(None, "Added inside poly and sigmoid; auto is 1 and 0.", -100, 100)
        scaling: Literal["standard", "range"] = setting("standard", "Inputs and target: standard, or range for 0..1.")
        samples: int | None = setting(None, "Learn from this many samples, drawn by the seed.", 20, MAX_SAMPLES)
        paper: bool = setting(False, "Start from the six-model paper's optimum.")

    settings: Settings
    grid: ClassVar[dict[str, Sequence[Any]]] = {
        "kernel": ("linear", "poly", "rbf", "sigmoid"),
        "gamma": ("scale", None),
        "epsilon": (0.01, 0.1, 0.2, 0.5, 1),
        "degree": range(2, 6),
        "c": (0.1, 1, 10, 100, 1000),
    }

    @classmethod
    def draw(cls, rng: np.random.Generator, settings: Settings) -> dict[str, Any]:
        """Each scaling has the search of the paper that uses it."""
        if settings.scaling == "standard":
            return super().draw(rng, settings)
        grid = {"c": RANGE_SCALING_COSTS, **RANGE_SCALING_GRIDS.get(settings.kernel, {})}
        return {name: rng.choice(values).item() for name, values in grid.items()}

    def fit_samples(self, samples: Samples) -> SvrFit:
        settings = self.settings
        if settings.samples is not None:
            samples = samples.at_most(settings.samples, self.seed)
        if len(samples) > MAX_SAMPLES:
            raise DataError(
                f"svr takes at most {MAX_SAMPLES:,} samples, and this is {len(samples):,}; "
                "draw some with --set samples=10000, or use --per-station, or xgb"
            )
        score = self._trial_score(samples)
        solution, converged = self._solve(samples)
        if not converged:
            log.warning(f"svr with c={settings.c:g} stopped before it converged; lower --set c")
        return SvrFit(solution, score)

    def predict_samples(self, fit: SvrFit, x: np.ndarray) -> np.ndarray:
        return fit.solution.predict(x)

    def fit_details(self, fit: SvrFit, names: list[str]) -> Details:
        return {
            "validation": [fit.validation],
            "solution": [{"support_vectors": fit.solution.support_count, "gamma": fit.solution.kernel.gamma}],
        }

    def _trial_score(self, samples: Samples) -> Row:
        """The card's score: that of a small fit on the earlier samples, on the latest ones."""
        fitting, validation = samples.hold_out()
        fitting = fitting.at_most(TRIAL_SAMPLES, self.seed)
        validation = validation.at_most(TRIAL_SAMPLES, self.seed)
        trial, _ = self._solve(fitting)
        return validation.score(trial.predict(validation.x)) | {"samples": len(fitting)}

    def _solve(self, samples: Samples) -> tuple[Solution, bool]:
        """The solution, and whether the solver converged."""
        settings = self.settings
        make_scaler = Scaler.standard if settings.scaling == "standard" else Scaler.to_range
        x_scaler = make_scaler(samples.x)
        y_scaler = make_scaler(samples.y)
        x = x_scaler.scale(samples.x)
        kernel = Kernel(settings.kernel, self._gamma(x), settings.degree, self._offset())
        y = y_scaler.scale(samples.y)
        epsilon = DEFAULT_EPSILON[settings.scaling] if settings.epsilon is None else settings.epsilon

        solved = solve_gaussian(x, y, kernel.gamma, settings.c, epsilon) if kernel.name == "rbf" else None
        if solved:
            weights, intercept = solved
            converged = True
        else:
            weights, intercept, converged = _solve_with_libsvm(x, y, kernel, settings.c, epsilon)

        is_support = weights != 0
        vectors = x[is_support]
        weights = weights[is_support]
        if kernel.name == "linear":
            # A weighted sum of dot products is one dot product, with the weighted sum of the vectors.
            vectors = (weights @ vectors).reshape(1, -1)
            weights = np.ones(1)
        solution = Solution(
            x_scaler=x_scaler,
            y_scaler=y_scaler,
            kernel=kernel,
            vectors=vectors,
            weights=weights,
            intercept=intercept,
            support_count=int(is_support.sum()),
        )
        return solution, converged

    def _gamma(self, scaled_x: np.ndarray) -> float:
        """The number that the setting stands for, as scikit-learn defines "auto" and "scale"."""
        if isinstance(self.settings.gamma, float):
            return self.settings.gamma
        gamma: float = 1 / scaled_x.shape[1]
        variance = float(scaled_x.var())
        if self.settings.gamma == "scale" and variance > 0:
            return gamma / variance
        return gamma

    def _offset(self) -> float:
        if self.settings.offset is not None:
            return self.settings.offset
        return 1.0 if self.settings.kernel == "poly" else 0.0


def _solve_with_libsvm(
    x: np.ndarray, y: np.ndarray, kernel: Kernel, cost: float, epsilon: float
) -> tuple[np.ndarray, float, bool]:
    """Each sample's weight, the intercept, and whether the solver converged."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import SVR

    solver = SVR(
        kernel=kernel.name,
        gamma=kernel.gamma,
        degree=kernel.degree,
        coef0=kernel.offset,
        C=cost,
        epsilon=epsilon,
        max_iter=int(min(MAX_WORK / len(x), MAX_ITERATIONS)),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        solver.fit(x, y)
    weights = np.zeros(len(y))
    weights[solver.support_] = solver.dual_coef_[0]
    return weights, solver.intercept_.item(), solver.fit_status_ == 0
