"""rf, xgb, svr, ann and cnn against the libraries' own forward passes."""

import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose

from pmtools.errors import DataError, UsageError
from pmtools.features.task import Task
from pmtools.models.neural.layers import Layer, no_dropout
from pmtools.models.neural.training import Dataset, TrainingSettings, fit_weights
from pmtools.models.registry import model_class
from pmtools.models.samples import Samples
from pmtools.models.settings import make_settings
from pmtools.models.svr.gaussian import solve_gaussian
from pmtools.models.trees.boosting import from_xgboost
from pmtools.models.trees.forest import mean_of
from pmtools.models.trees.levels import Limits, grow_tree, ranks_of


def samples(count=400, inputs=5, seed=0):
    """Synthetic. Inputs have one decimal, so that many lie on a tree's threshold."""
    rng = np.random.default_rng(seed)
    x = rng.normal(10, 3, (count, inputs)).round(1)
    y = 30 + 2 * x[:, 0] + np.abs(x[:, -1] - 10) * 3 + rng.normal(size=count)
    times = np.arange(count).astype("datetime64[h]")
    return Samples(x, y, [f"x{number}" for number in range(inputs)], times, times, np.full(count, y.mean()))


def model(name, **settings):
    kind = model_class(name)
    return kind(Task("pm25", (0,), timedelta(hours=1)), make_settings(kind.Settings, settings, name))


KNOWN, NEW = samples(), samples(seed=1)


@pytest.mark.parametrize("name", ["rf", "xgb", "svr", "ann", "cnn", "anfis"])
def test_defaults_learn_a_bent_function(name):
    score = NEW.score(model(name).predict_samples(model(name).fit_samples(KNOWN), NEW.x))
    assert score["rmse"] < 0.45 * score["baseline_rmse"]


@pytest.mark.parametrize("name", ["rf", "svr"])
def test_the_cards_score_is_that_of_a_fit_on_earlier_samples(name):
    (earlier, later), small = KNOWN.hold_out(), model(name, **({"trees": 20} if name == "rf" else {}))
    expected = later.score(small.predict_samples(small.fit_samples(earlier), later.x))
    assert expected.items() <= model(name).fit_samples(KNOWN).validation.items()


@pytest.mark.parametrize("limits", [{}, {"max_leaf_nodes": 9}, {"min_samples_split": 1000}])
def test_the_forest_pass_matches_scikit_learn(limits):
    from sklearn.ensemble import RandomForestRegressor

    forest = RandomForestRegressor(50, random_state=0, **limits).fit(KNOWN.x, KNOWN.y)
    x = np.vstack([NEW.x, NEW.x + 0.05])
    assert_allclose(mean_of([tree.tree_ for tree in forest.estimators_]).predict(x), forest.predict(x), rtol=1e-6)


def test_our_bagging_converges_on_scikit_learns_forest():
    from sklearn.ensemble import RandomForestRegressor

    theirs = RandomForestRegressor(300, max_depth=5, min_samples_leaf=5, random_state=0).fit(KNOWN.x, KNOWN.y)
    ours = model("rf", trees=300, depth=5, columns=1).fit_samples(KNOWN).trees.predict(NEW.x)
    assert np.abs(ours - theirs.predict(NEW.x)).mean() < 0.02 * NEW.y.std()


@pytest.mark.parametrize(("min_leaf", "min_split", "depth"), [(1, 2, None), (5, 2, None), (3, 30, None), (2, 2, 3)])
def test_a_tree_grown_by_level_is_scikit_learns(min_leaf, min_split, depth):
    from sklearn.tree import DecisionTreeRegressor

    x = KNOWN.x.astype(np.float32)
    ranks = np.stack([ranks_of(column) for column in x.T])
    ours = grow_tree(x.T, ranks, KNOWN.y, Limits(5, min_leaf, min_split, depth), np.random.RandomState(0))
    theirs = DecisionTreeRegressor(min_samples_leaf=min_leaf, min_samples_split=min_split, max_depth=depth)
    # Two inputs may part a node's samples alike, so only the known samples must get the same values.
    assert_allclose(mean_of([ours]).predict(x), theirs.fit(x, KNOWN.y).predict(x), rtol=1e-6)
    assert ours.threshold[0] == pytest.approx(theirs.tree_.threshold[0])


def test_a_forest_grown_by_level_is_as_good(monkeypatch):
    known = samples(2000)
    forest = model("rf", samples=400, trees=50)
    by_scikit_learn = NEW.rmse(forest.fit_samples(known).trees.predict(NEW.x))
    monkeypatch.setattr("pmtools.models.trees.forest.MIN_SAMPLES_BY_LEVEL", 0)
    by_level = NEW.rmse(forest.fit_samples(known).trees.predict(NEW.x))
    assert by_level != by_scikit_learn
    assert by_level < 1.1 * by_scikit_learn


@pytest.mark.parametrize("by_level_from", [0, 10_000])
def test_a_forest_does_not_depend_on_the_thread_count(monkeypatch, by_level_from):
    monkeypatch.setattr("pmtools.models.trees.forest.MIN_SAMPLES_BY_LEVEL", by_level_from)
    numbers = []
    for count in ("1", "3"):
        monkeypatch.setenv("PMTOOLS_THREADS", count)
        trees = model("rf", trees=35, samples=80).fit_samples(KNOWN).trees
        numbers.append((trees.threshold.tolist(), trees.value.tolist()))
    assert numbers[0] == numbers[1]


def test_xgb_matches_xgboost():
    from xgboost import XGBRegressor

    options = {"max_depth": 8, "learning_rate": 0.1, "subsample": 0.5, "colsample_bytree": 0.8, "min_child_weight": 3}
    theirs = XGBRegressor(n_estimators=60, random_state=0, n_jobs=1, **options).fit(KNOWN.x, KNOWN.y)
    ours = model("xgb", paper=True, trees=60, depth=8, rate=0.1).fit_samples(KNOWN)
    for trees in (ours.trees, from_xgboost(theirs.get_booster(), KNOWN.y.mean())):
        assert_allclose(trees.predict(NEW.x), theirs.predict(NEW.x), rtol=1e-5)


def test_a_coarse_trial_chooses_as_well_as_a_full_one(monkeypatch):
    known = samples(3000)
    full = model("xgb").fit_samples(known)
    monkeypatch.setattr("pmtools.models.trees.boosting.COARSE_TRIAL_SAMPLES", 0)
    coarse = model("xgb", rate=0.05).fit_samples(known)
    assert len(coarse.trees) == 4 * coarse.validation["trees"]
    assert NEW.rmse(coarse.trees.predict(NEW.x)) < 1.02 * NEW.rmse(full.trees.predict(NEW.x))
    assert len(model("xgb", trees=5, rate=0.05).fit_samples(known).trees) == 5
    # Unless a rate is given, the coarse one is kept.
    by_default = model("xgb").fit_samples(known).trees
    at_that_rate = model("xgb", trees=coarse.validation["trees"], rate=0.2, patience=0).fit_samples(known).trees
    assert_allclose(by_default.predict(NEW.x), at_that_rate.predict(NEW.x))


def test_the_command_imports_xgboost_without_scikit_learn_which_stays_usable():
    script = (
        "import sys; from pmtools.models.trees.importing import *; allow_xgboost_without_scikit_learn(); "
        "import_xgboost().DMatrix([[1.0]]); assert 'sklearn' not in sys.modules; import sklearn"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
@pytest.mark.parametrize(("scaling", "gamma"), [("standard", "scale"), ("standard", "auto"), ("range", 0.5)])
def test_svr_matches_scikit_learn(kernel, scaling, gamma):
    from sklearn.svm import SVR

    def scaler(values):
        return (values.mean(0), values.std(0)) if scaling == "standard" else (values.min(0), np.ptp(values, axis=0))

    (low, width), (offset, unit) = scaler(KNOWN.x), scaler(KNOWN.y)
    theirs = SVR(
        kernel=kernel, gamma=gamma, coef0=int(kernel == "poly"), epsilon=0.1 if scaling == "standard" else 0.01
    )
    theirs.fit((KNOWN.x - low) / width, (KNOWN.y - offset) / unit)
    ours = model("svr", kernel=kernel, scaling=scaling, gamma=gamma)
    expected = theirs.predict((NEW.x - low) / width) * unit + offset
    assert_allclose(ours.predict_samples(ours.fit_samples(KNOWN), NEW.x), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("inputs", "gamma", "cost", "epsilon"),
    # With one input, most samples are repeats. With the largest epsilon, no sample is a support vector.
    [(5, 0.2, 1, 0.1), (1, 1, 2, 0), (5, 2, 1, 0.1), (5, 0.2, 1e-4, 0.1), (5, 0.2, 1, 10)],
)
def test_the_gaussian_solver_agrees_with_libsvm_to_their_tolerance(inputs, gamma, cost, epsilon):
    from sklearn.metrics.pairwise import rbf_kernel
    from sklearn.svm import SVR

    known = samples(2000, inputs)
    x = (known.x - 10) / 3
    y = (known.y - 50) / known.y.std()
    weights, intercept = solve_gaussian(x, y, gamma, cost, epsilon)
    assert abs(weights.sum()) < 1e-9
    assert np.abs(weights).max() <= cost
    theirs = SVR(gamma=gamma, C=cost, epsilon=epsilon).fit(x, y)
    new = x[:200] + 0.05
    assert_allclose(rbf_kernel(new, x, gamma) @ weights + intercept, theirs.predict(new), atol=3e-3)


def test_svr_gives_one_forecast_by_either_solver(monkeypatch):
    known = samples(2000)
    ours = model("svr").fit_samples(known).solution.predict(NEW.x)
    monkeypatch.setattr("pmtools.models.svr.gaussian.MAX_STEPS_PER_SAMPLE", 0.1)
    by_libsvm = model("svr").fit_samples(known).solution.predict(NEW.x)
    assert 0 < np.abs(ours - by_libsvm).max() < 3e-3 * known.y.std()


def test_svr_with_no_support_vector_gives_a_constant():
    ours = model("svr", epsilon=10)
    assert np.ptp(ours.predict_samples(ours.fit_samples(KNOWN), NEW.x)) == 0


def test_svr_refuses_a_million_rows_and_the_way_out_works():
    million = samples(1_000_000, 2)
    with pytest.raises(DataError, match="--set samples=10000"):
        model("svr").fit_samples(million)
    assert 0 < model("svr", samples=200).fit_samples(million).solution.support_count <= 200


@pytest.mark.parametrize(
    ("name", "settings", "message"),
    [
        ("rf", {"trees": 100_000, "min_leaf": 1}, "lower --set trees"),
        ("xgb", {"trees": 100_000, "depth": 50, "min_child": 1}, "lower --set trees"),
        ("ann", {"hidden": "2048,2048,2048"}, "weights"),
        ("cnn", {"kernel": 6}, "longer than its 5 inputs"),
        ("ann", {"device": "cuda:99"}, "device 'cuda:99' is not available"),
        ("ann", {"device": "abacus"}, "device 'abacus' is not available"),
    ],
)
def test_impossible_fits_are_refused(name, settings, message):
    with pytest.raises(UsageError, match=message):
        model(name, **settings).fit_samples(KNOWN)


def test_a_preset_yields_to_given_settings():
    settings = model("rf", paper=True, depth=3).settings
    assert (settings.trees, settings.depth, settings.leaves, model("rf").settings.trees) == (1500, 3, 90, 100)


@pytest.mark.parametrize(
    ("inputs", "kernel", "activation"), [(1, 1, "tanh"), (5, 1, "elu"), (5, 2, "relu"), (6, 4, "sigmoid")]
)
def test_cnn_matches_torchs_own_layers(inputs, kernel, activation):
    import torch
    from torch.nn import functional

    ours = model("cnn", kernel=kernel, activation=activation, filters=4, epochs=1)
    data = samples(60, inputs)
    layers = ours.fit_samples(data).layers
    x = data.x - 10

    convolution, dense, output = (
        Layer(torch.tensor(layer.weights).double(), torch.tensor(layer.biases).double()) for layer in layers
    )
    activate = getattr(functional, activation)
    maps = activate(functional.conv1d(torch.tensor(x)[:, None], convolution.weights.T[:, None], convolution.biases))
    flat = functional.max_pool1d(maps, 2, ceil_mode=True).transpose(1, 2).flatten(1)
    expected = activate(flat @ dense.weights + dense.biases) @ output.weights + output.biases
    assert_allclose(ours.forward(np, layers, x, no_dropout), expected[:, 0], atol=1e-9)


def test_ann_caps_each_hidden_units_weights():
    *hidden_layers, output_layer = model("ann", constraint=0.2, epochs=2, hidden="7,3").fit_samples(KNOWN).layers
    assert_allclose([np.linalg.norm(layer.weights, axis=0).max() for layer in hidden_layers], 0.2, rtol=1e-4)
    assert np.linalg.norm(output_layer.weights) > 0.2


def linear_network(library, weights, x, dropout):
    return x @ weights


def test_the_loop_is_adam():
    import torch

    start = np.full(5, 0.1)
    data = Dataset(KNOWN.x, KNOWN.y)
    settings = TrainingSettings(rate=0.01, batch=400, epochs=20)
    best = fit_weights(linear_network, start, data, data, settings, seed=0)

    theirs = torch.tensor(start, requires_grad=True)
    optimiser = torch.optim.Adam([theirs], 0.01)
    for _ in range(20):
        optimiser.zero_grad()
        (torch.tensor(KNOWN.x) @ theirs - torch.tensor(KNOWN.y)).square().mean().backward()
        optimiser.step()
    assert best.number == 20
    assert_allclose(best.weights, theirs.detach(), rtol=1e-5)


def test_the_best_validation_epoch_is_restored():
    # The one weight climbs towards 100 by 0.1 an epoch, and the validation rows want 0.4.
    x = np.ones((10, 1))
    fitting = Dataset(x, np.full(10, 100.0))
    validation = Dataset(x, np.full(10, 0.4))
    settings = TrainingSettings(rate=0.1, patience=3)
    best = fit_weights(linear_network, np.zeros(1), fitting, validation, settings, seed=0)
    assert best.number == 4
    assert best.weights == pytest.approx(0.4, abs=0.001)
