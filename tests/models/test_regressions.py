"""MLR, GRNN, FFBP and their rank-sum selection."""

import tracemalloc

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table
from pytest import approx
from references import daily, oracle

from pmtools.errors import UsageError
from pmtools.features.request import Request
from pmtools.forecasting.card import card
from pmtools.forecasting.targets.prediction import predict
from pmtools.models.ffbp.kernel_regression import kernel_means
from pmtools.models.ffbp.levenberg import levenberg_marquardt, normal_equations
from pmtools.models.ffbp.network import TRANSFERS, Batch, Network, with_bias
from pmtools.models.ffbp.rank_sum import with_rank_sums
from pmtools.models.scaling import Scaler
from pmtools.scoring.evaluation import evaluate
from pmtools.studies.training.command import train

pytestmark = pytest.mark.filterwarnings("error")
ESTIMATE = Request(horizon="0")
ESTIMATE_OZONE = Request(horizon="0", features=["solar", "ws", "fahrenheit"])


@pytest.fixture
def ozone():
    rows = oracle("airquality_input.csv").drop_nulls()
    # The oracles were fitted in °F. As `temp`, which is in °C, most of those values would be impossible.
    return {"pm25": rows["Ozone"], "solar": rows["Solar.R"], "ws": rows["Wind"], "fahrenheit": rows["Temp"]}


def wavy(days=400, noise=1.0):
    rng = np.random.default_rng(0)
    temp, ws, rh = rng.uniform(-2, 2, (3, days))
    pm25 = 30 + 10 * np.sin(2 * temp) + ws + rng.normal(0, noise, days)
    return daily(days * 3 // 4, pm25=pm25, temp=temp, ws=2 + ws, rh=50 + rh)


def details(model, title):
    return pl.DataFrame(card(model)["details"][title])


def test_mlr_matches_r(ozone):
    expected = oracle("lm_airquality.json")
    model = train("mlr", daily(**ozone), ESTIMATE_OZONE)
    assert details(model, "coefficients")["coefficient"].to_list() == approx(expected["coef"], abs=1e-8)
    assert details(model, "coefficients")["standard_error"].to_list() == approx(expected["se"], abs=1e-8)
    assert predict(model, daily(**ozone))["forecast"].to_list() == approx(np.maximum(expected["fitted"], 0), abs=1e-8)


def test_mlr_shares_a_weight_between_collinear_inputs_and_ignores_a_constant():
    temp, ws = np.random.default_rng(0).uniform(0, 9, (2, 50))
    days = daily(pm25=5 + 2 * temp + ws, temp=temp, dewp=2 * temp + 1, pres=np.full(50, 1000.1), ws=ws)
    model = train("mlr", days, Request(horizon="0", features=["weather"]))
    terms = details(model, "coefficients")
    assert terms["coefficient"].to_list() == approx([4.5, 1, 0.5, 0, 1], abs=1e-9)
    assert terms["standard_error"].is_null().to_list()[1:] == [True, True, True, False]


@pytest.mark.parametrize("sigma", ["0.1", "0.19", "0.5"])
def test_grnn_matches_pygrnn(ozone, sigma):
    days = daily(80, **ozone)
    made = predict(train("grnn", days, ESTIMATE_OZONE, {"sigma": sigma}), days)
    assert made["forecast"].to_list() == approx(oracle("grnn_airquality.json")[sigma], abs=1e-9)


def test_kernel_means_follow_the_formula_and_a_distant_query_takes_its_nearest_neighbour():
    rng = np.random.default_rng(0)
    patterns = rng.random((900, 3))
    targets = rng.random(900)
    queries = rng.random((400, 3))
    weights = np.exp(-((queries[:, None] - patterns) ** 2).sum(axis=2) / (2 * 0.2**2))
    assert kernel_means(patterns, targets, queries, [0.2])[0] == approx(weights @ targets / weights.sum(axis=1))
    far = kernel_means(patterns, targets, np.array([[1e6, 0, 0]]), [0.01])
    assert far.item() == approx(targets[patterns[:, 0].argmax()])


def test_kernel_means_never_hold_all_distances():
    points = np.random.default_rng(0).random((4000, 3))
    tracemalloc.start()
    kernel_means(points, points[:, 0], points, [0.2])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 4000**2 / 10


def test_sigma_is_searched_in_tenths_then_hundredths_on_held_out_rows():
    model = train("grnn", wavy(noise=5), ESTIMATE)
    coarse, fine = details(model, "sigma search").partition_by("stage")
    assert coarse["sigma"].to_list() == approx(np.arange(1, 10) / 10)
    rough = round(100 * coarse.filter("chosen")["sigma"].item())
    assert fine["sigma"].to_list() == approx(np.arange(max(1, rough - 10), rough + 11) / 100)
    chosen = fine.filter("chosen").row(0, named=True)
    # Training error would choose the smallest.
    assert chosen["sigma"] == details(model, "validation")["sigma"].item() > 0.02
    assert chosen["rank_sum"] == fine["rank_sum"].min()


def test_ranks_are_shared_on_ties_and_last_when_undefined():
    scores = {"nae": [1.0, 1, 2], "rmse": [3.0, 2, 1], "ia": [0.9, 0.8, 0.7], "pa": [0.5, 0.5, None]}
    result = with_rank_sums(pl.DataFrame(scores | {"r2": [0.25, 0.25, np.nan]}))
    assert result["rank_sum"].to_list() == [8.5, 8.5, 13]
    assert result["chosen"].to_list() == [False, True, False]


def test_levenberg_marquardt_matches_minpack(ozone):
    expected = oracle("lm_network_minpack.json")
    columns = np.column_stack([ozone[name].to_numpy().astype(float) for name in ("ws", "fahrenheit", "pm25")])
    scaled = Scaler.to_range(columns, low=-1).scale(columns)
    batch = Batch(inputs=with_bias(scaled[:, :2]), targets=scaled[:, 2])
    start = np.array(expected["start"])
    assert 111 * Network(1).mean_squared_error(start, batch) == approx(expected["start_SSE"], abs=1e-8)
    solution = levenberg_marquardt(Network(1), start, fitting=batch, validation=batch, max_epochs=10_000)
    assert 111 * solution.error == approx(expected["final_SSE"], abs=1e-8)
    assert solution.weights == approx(expected["final"], abs=1e-4)


@pytest.mark.parametrize("hidden", TRANSFERS)
@pytest.mark.parametrize("output", TRANSFERS)
def test_the_normal_equations_agree_with_finite_differences(hidden, output):
    rng = np.random.default_rng(0)
    network = Network(3, hidden, output)
    batch = Batch(inputs=with_bias(rng.normal(size=(1500, 2))), targets=rng.random(1500))
    weights = rng.normal(size=network.weight_count(2))

    def outputs(nudge):
        return network.forward(weights + nudge, batch.inputs).output

    nudges = 1e-6 * np.eye(len(weights))
    jacobian = np.column_stack([outputs(nudge) - outputs(-nudge) for nudge in nudges]) / 2e-6
    equations = normal_equations(network, weights, batch)
    assert equations.jtj == approx(jacobian.T @ jacobian, rel=1e-4, abs=1e-2)
    assert equations.jte == approx(jacobian.T @ (batch.targets - outputs(0)), rel=1e-6, abs=1e-6)


def test_the_descent_keeps_the_best_validation_weights_and_stops_at_its_goal():
    rng = np.random.default_rng(0)
    network = Network(8)
    noise = Batch(with_bias(rng.normal(size=(40, 2))), rng.normal(size=40))
    other_noise = Batch(with_bias(rng.normal(size=(40, 2))), rng.normal(size=40))
    start = rng.uniform(-0.5, 0.5, network.weight_count(2))
    stopped = levenberg_marquardt(network, start, noise, validation=other_noise, max_epochs=200)
    unstopped = levenberg_marquardt(network, start, noise, validation=noise, max_epochs=200)
    with_goal = levenberg_marquardt(network, start, noise, validation=noise, max_epochs=200, goal=0.5)
    assert stopped.error == network.mean_squared_error(stopped.weights, other_noise)
    assert stopped.error < network.mean_squared_error(unstopped.weights, other_noise)
    assert unstopped.error < with_goal.error <= 0.5


def test_ffbp_searches_sizes_then_transfers_and_learns_a_curve():
    model = train("ffbp", wavy(), ESTIMATE, {"starts": 2})
    sizes = details(model, "size search")
    transfers = details(model, "transfer search")
    assert sizes["hidden"].to_list() == [5, 6]
    assert transfers.select("hidden_transfer", "output_transfer").n_unique() == 9
    assert transfers["hidden"].unique().to_list() == sizes.filter("chosen")["hidden"].to_list()
    assert transfers.filter("chosen")["hidden_transfer"].item() != "purelin"
    check = details(model, "overfit check").row(0, named=True)
    assert check["folds"] == 5 and check["ratio"] == approx(check["held_out_nae"] / check["training_nae"])
    assert evaluate(predict(model, wavy()))["rmse"].item() < 1.4


@pytest.mark.parametrize("shuffle", [False, True])
def test_ffbp_flags_a_network_that_memorises(shuffle):
    settings = {"hidden": 30, "starts": 1, "hidden_transfer": "tansig", "output_transfer": "purelin"}
    model = train("ffbp", wavy(100, noise=0), ESTIMATE, settings | {"shuffle": shuffle})
    assert details(model, "overfit check")["overfitted"].item()


def test_the_published_same_day_network_has_9_to_13_units_chosen_by_rmse():
    model = train("ffbp", wavy(200), ESTIMATE, {"paper": True, "starts": 1})
    sizes = details(model, "size search")
    assert sizes["hidden"].to_list() == [9, 10, 11, 12, 13]
    assert sizes["chosen"].arg_true().to_list() == [sizes["rmse"].arg_min()]
    assert "transfer search" not in card(model)["details"]


def test_too_large_a_network_is_refused():
    days = wavy().with_columns(no2=pl.col("rh") ** 2, o3=pl.col("ws") ** 2)
    with pytest.raises(UsageError, match="3,501 weights"):
        train("ffbp", days, ESTIMATE, {"hidden": 500})


@pytest.mark.parametrize("name", ["mlr", "grnn", "ffbp"])
@pytest.mark.parametrize("level", [0, 12.3])
def test_a_constant_target_is_forecast_as_itself(name, level):
    # Particles that never move would be a stuck sensor.
    days = wavy(80).drop("pm25").with_columns(so2=pl.lit(float(level)), dewp=pl.col("temp"), pres=1000.0)
    model = train(name, days, Request(target="so2", features=["weather"]), {"hidden": 2} if name == "ffbp" else {})
    assert predict(model, days)["forecast"].to_list() == approx([level] * 20)


def test_searches_reach_the_card_and_bad_settings_are_refused():
    wavy(120).write_csv("days.csv")
    shown = sh("pmtools train ffbp --set hidden=2,3 --set starts=1 --horizon 1..2 days.csv | pmtools inspect -")
    assert all(title in shown.stdout.decode() for title in ("size search", "overfit check", "transfer search"))
    assert shown.stderr == ""
    assert "tansig, logsig, purelin" in error("pmtools train ffbp --set output_transfer=relu days.csv", code=2)


@pytest.mark.parametrize("model", ["grnn", "ffbp --set hidden=5 --set starts=1 --set folds=0"])
def test_beijing_daily_pm10_beats_persistence_at_one_to_three_days(testdata, model):
    hours = pl.read_parquet(testdata / "data/beijing.parquet")
    hours.filter(pl.col("station").is_in(["Dongsi", "Huairou", "Shunyi"])).write_parquet("hours.parquet")
    sh("pmtools etl --every 1d hours.parquet | pmtools split --test-from 2016-03-01 -o days.parquet")
    scores = table(
        f"pmtools train {model} --target pm10 --horizon 1..3 days.parquet"
        " | pmtools predict - days.parquet | pmtools evaluate"
    )
    assert scores["horizon"].to_list() == [1, 2, 3] and (scores["skill"] > 0.05).all()
