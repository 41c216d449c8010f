"""ANFIS against other implementations, and as a whole model."""

import re
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from contract_cases import network
from numpy.testing import assert_allclose
from references import oracle

from pmtools.errors import DataError
from pmtools.features.request import Request
from pmtools.forecasting.card import card
from pmtools.forecasting.targets.prediction import predict
from pmtools.models.anfis.clustering import cmeans, subtractive_centres
from pmtools.models.anfis.learning import hybrid_learning, step_factor
from pmtools.models.anfis.rule_starts import cmeans_rules, grid_partition, subtractive_rules
from pmtools.models.anfis.sugeno import Consequents, FuzzySets, Premises, SugenoSystem
from pmtools.studies.training.command import train

STARTS = ["grid", "cmeans", "subtractive"]


def iris():
    return oracle("iris_input.csv")[:, :4].to_numpy()


def mackey_glass():
    """Jang's task: the series 6 steps ahead, from four earlier values. The first 500 of the 1,000 samples train."""
    series = oracle("mackey_glass.csv")["x"].to_numpy()
    now = np.arange(118, 1118)
    return series[now[:, None] + [-18, -12, -6, 0]], series[now + 6]


def rmse(forecast, observed):
    return np.sqrt(np.mean((forecast - observed) ** 2))


def as_table(**columns):
    count = len(columns["pm25"])
    return pl.DataFrame({"time": [datetime(2024, 1, 1) + timedelta(hours=hour) for hour in range(count)], **columns})


@pytest.mark.parametrize("case", ["m2", "m1_5"])
def test_cmeans_matches_e1071(case):
    expected = oracle("cmeans_iris.json")[case]
    centres, memberships = cmeans(iris(), np.array(expected["initial_centres"]), expected["m"], 1000, 1e-14)
    assert_allclose(centres, expected["centres"], atol=1e-5)
    assert_allclose(memberships, expected["membership"], atol=1e-5)


def test_a_point_on_a_centre_belongs_wholly_to_it():
    points = np.array([[0.0], [0.0], [1.0]])
    assert_allclose(cmeans(points, points[1:])[1], [[1, 0], [1, 0], [0, 1]], atol=1e-12)


def test_one_cluster_has_finite_widths():
    x = np.linspace(0, 1, 30)[:, None]
    assert_allclose(cmeans_rules(x, x[:, 0], 1, 2, 0).strengths(x), 1)


def test_subtractive_clustering_matches_fuzzylitex():
    air = oracle("airquality_input.csv").select("Solar.R", "Wind", "Temp", "Ozone")
    data = {"iris": iris(), "airquality": air.drop_nulls().to_numpy()}
    for case in oracle("subtractive_clustering.json"):
        x = data[case["data"]]
        scaled = (x - x.min(axis=0)) / np.ptp(x, axis=0)
        rows = list(subtractive_centres(scaled, case["radius"], case["squash"], case["accept"], case["reject"]))
        premises = subtractive_rules(x, rows, case["radius"])
        assert_allclose(premises.sets.centres[premises.rules], case["centres"], atol=1e-9)
        assert_allclose(premises.sets.widths[premises.rules[-1]], case["sigma"], atol=1e-9)


def test_hybrid_learning_follows_fuzzyr_and_reaches_jangs_error():
    x, y = mackey_glass()
    start = grid_partition(x[:500], bells=2, axes=[[0], [1], [2], [3]])
    epochs = list(hybrid_learning(start, x[:500], y[:500], epochs=500))

    def check_rmse(epoch):
        return rmse(epoch.system.infer(x[500:]), y[500:])

    def in_fuzzyrs_order(sets):
        return np.column_stack([sets.widths, sets.slopes, sets.centres]).ravel()

    expected = oracle("anfis_fuzzyr.json")
    first_ten = epochs[:10]
    premises = [in_fuzzyrs_order(epoch.system.premises.sets) for epoch in first_ten]
    assert_allclose(premises, expected["premise_by_epoch"], atol=1e-6)
    assert_allclose(
        [rmse(epoch.system.infer(x[:500]), y[:500]) for epoch in first_ten], expected["train_rmse"], atol=1e-8
    )
    assert_allclose([check_rmse(epoch) for epoch in first_ten], expected["check_rmse"], atol=1e-8)
    first = epochs[0].system.consequents
    assert_allclose(np.column_stack([first.constants, first.coefficients]), expected["consequent_epoch1"], atol=1e-5)
    assert check_rmse(epochs[-1]) < 0.002


def test_the_whole_model_learns_mackey_glass():
    x, y = mackey_glass()
    table = as_table(pm25=y, **dict(zip("abcd", x.T, strict=True)), split=["train"] * 500 + ["test"] * 500)
    model = train("anfis", table, Request(horizon="0", features=list("abcd")), {"start": "grid", "epochs": 500})
    assert rmse(predict(model, table)["forecast"].to_numpy(), y[500:]) < 0.002


@pytest.mark.parametrize("parameters_per_set", [2, 3], ids=["gaussians", "bells"])
def test_the_gradient_agrees_with_differences(parameters_per_set):
    rng = np.random.default_rng(0)
    x = rng.random((20, 2))
    consequents = Consequents(rng.normal(size=3), rng.normal(size=(3, 2)))
    parameters = rng.uniform(0.3, 1.5, (parameters_per_set, 4))
    rules = np.array([[0, 2], [1, 2], [1, 3]])

    def outputs(parameters):
        return SugenoSystem(Premises(FuzzySets(*parameters), rules), consequents).infer(x)

    nudges = 1e-6 * np.eye(parameters.size).reshape(-1, *parameters.shape)
    expected = [(outputs(parameters + nudge).sum() - outputs(parameters - nudge).sum()) / 2e-6 for nudge in nudges]

    premises = Premises(FuzzySets(*parameters), rules)
    by_log_firing = premises.strengths(x) * (consequents.conclusions(x) - outputs(parameters)[:, None])
    assert_allclose(premises.gradient(x, by_log_firing).ravel(), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("errors", "factor"), [([5, 4, 3, 2, 1], 1.1), ([1, 2, 1, 2, 1], 0.9), ([4, 3, 2, 1], 1), ([2, 1, 2, 1, 2], 1)]
)
def test_jangs_step_rules(errors, factor):
    assert step_factor(errors) == factor


def printed_firing_strength(rule, table):
    strength = 1
    for name, shape, numbers in re.findall(r"(\w+) is (\w+)\((.*?)\)", rule):
        centre, width, *slope = map(float, numbers.split(","))
        distance = abs(table[name].to_numpy() - centre) / width
        if shape == "bell":
            strength *= 1 / (1 + distance ** (2 * slope[0]))
        else:
            strength *= np.exp(-(distance**2) / 2)
    return strength


def printed_conclusion(rule, table):
    constant, *words = rule.split(" = ")[1].split()
    conclusion = float(constant)
    for sign, size, name in np.reshape(words, (-1, 3)):
        conclusion += float(sign + size) * table[name].to_numpy()
    return conclusion


@pytest.mark.parametrize("start", STARTS)
def test_the_printed_rules_give_the_forecasts_in_the_datas_units(start):
    rng = np.random.default_rng(0)
    pres = rng.uniform(980, 1030, 300)
    ws = rng.uniform(0, 9, 300)
    table = as_table(pm25=40 + 0.5 * (pres - 1000) + 20 * np.exp(-ws), pres=pres, ws=ws)
    model = train("anfis", table, Request(horizon="0"), {"start": start, "epochs": 5})

    rules = [row["rule"] for row in card(model)["details"]["rules"]]
    strengths = [printed_firing_strength(rule, table) for rule in rules]
    conclusions = [printed_conclusion(rule, table) for rule in rules]
    assert_allclose(np.average(conclusions, axis=0, weights=strengths), predict(model, table)["forecast"], atol=0.03)


@pytest.mark.parametrize("start", STARTS)
def test_constant_and_far_inputs_give_finite_forecasts(start):
    table = network(False).with_columns(pres=1000.0)
    model = train("anfis", table, Request(features=["pm25", "wd", "pres"]), {"start": start, "epochs": 3})
    assert predict(model, table.with_columns(pl.col("pm25") * 1e4))["forecast"].is_finite().all()


def test_a_direction_is_one_axis_of_the_grid():
    model = train("anfis", network(False), Request(features=["pm25", "wd"]), {"start": "grid", "epochs": 1})
    assert len(card(model)["details"]["rules"]) == 4


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": "grid"}, "over 256 rules.*start=cmeans"),
        ({"start": "subtractive", "radius": 0.05}, "raise --set radius"),
        ({"clusters": 200}, "2,200 coefficients.*lower --set clusters"),
    ],
)
def test_a_rule_explosion_is_refused_with_the_way_out(settings, message):
    with pytest.raises(DataError, match=message):
        train("anfis", network(False), settings=settings)
