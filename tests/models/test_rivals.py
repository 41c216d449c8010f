"""ARIMA, ARIMAX and the LSTM."""

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table
from pytest import approx
from references import daily, day, oracle
from scipy.signal import lfilter
from statsmodels.tsa.statespace.sarimax import SARIMAX

from pmtools.errors import DataError, UsageError
from pmtools.features.request import Request
from pmtools.forecasting.card import card
from pmtools.forecasting.targets.prediction import predict
from pmtools.forecasting.wanted import Wanted
from pmtools.models.arima import kalman
from pmtools.models.arima.selection import differences_needed
from pmtools.models.arima.state_space import StateSpace
from pmtools.models.neural.layers import Layer, no_dropout
from pmtools.models.neural.lstm import LstmWeights, forward
from pmtools.scoring.evaluation import evaluate
from pmtools.studies.training.command import train

pytestmark = pytest.mark.filterwarnings("error")


def arma(count, ar=(), ma=(), seed=0):
    return lfilter([1, *ma], [1, *(-np.array(ar))], np.random.default_rng(seed).normal(size=count))


def coefficients(model):
    return {row["term"]: row["coefficient"] for row in card(model)["details"]["coefficients"]}


@pytest.mark.parametrize("case", ["arima_200", "arima_111", "arimax_101", "arimax_111"])
def test_fits_and_forecasts_match_r(case):
    expected, air = oracle("arima_airquality.json")[case], oracle("airquality_input.csv")
    # R regresses on the same row's wind, so here it is known a day early.
    days = daily(141, pm25=[np.nan, *air["Temp"]], Wind=[*air["Wind"], np.nan])
    name = case.split("_")[0]
    request = Request(horizon="1", features=["Wind"]) if name == "arimax" else Request(horizon="1..13")
    model = train(name, days, request, {"order": expected["order"]})
    assert coefficients(model) == approx(expected["coef"], abs=0.01)
    fit = card(model)["details"]["fit"][0]
    assert [fit[key] for key in ("loglik", "aic", "sigma2")] == approx(
        [expected[key] for key in ("loglik", "aic", "sigma2")], abs=0.01
    )
    made = predict(model, days, Wanted(every_row=True)).filter(pl.col("issued") >= day(140))
    assert made.filter(horizon=1)["forecast"][:13].to_list() == approx(expected["one_step_holdout"], abs=0.01)
    if name == "arima":
        assert made.filter(issued=day(140))["forecast"].to_list() == approx(expected["forecast"], abs=0.01)


@pytest.mark.parametrize(
    ("ar", "d", "ma"),
    [
        ([], 0, []),
        ([], 1, []),
        ([0.7, 0.2], 0, []),
        ([], 0, [0.5, 0.3]),
        ([1.09, -0.136], 1, [-0.854, -0.1455]),
        ([0.5], 2, [-0.4]),
        ([0.3, 0.1, 0.2, -0.1, 0.1], 1, [0.4]),
    ],
)
def test_the_filter_matches_statsmodels_through_gaps(ar, d, ma):
    values = arma(700, [0.9])
    values[np.random.default_rng(1).random(700) < 0.1] = np.nan
    values[:3] = values[200:290] = np.nan
    model = SARIMAX(values, order=(len(ar), d, len(ma)))
    states, rows = model.filter([*ar, *ma, 1], cov_type="none").predicted_state, np.arange(10, 700)
    ahead = [
        (model["design"] @ np.linalg.matrix_power(model["transition"], h - 1) @ states)[0, rows + 1] for h in (1, 5)
    ]
    made = kalman.forecast(StateSpace.of_arima(np.array(ar), d, np.array(ma)), values, rows, (1, 5))
    assert made == approx(np.transpose(ahead), abs=1e-4)


def test_the_filter_takes_a_single_value():
    made = kalman.forecast(StateSpace.of_arima(np.array([0.5]), 0, np.zeros(0)), np.array([8.0]), np.array([0]), (1, 2))
    assert made[0] == approx([4, 2])


def test_a_wandering_series_is_differenced_and_a_steady_one_is_not():
    assert differences_needed(arma(600, [1.0])) == 1
    assert differences_needed(arma(600, [0.3])) == 0


def test_the_quick_search_agrees_with_the_exact_one():
    values = 50 + 5 * arma(1200, [0.4, -0.5])
    values[np.random.default_rng(1).random(1200) < 0.03] = np.nan
    quick, exact = (train("arima", daily(pm25=values), None, {"paper": paper}) for paper in (False, True))
    assert coefficients(quick) == approx(coefficients(exact), abs=0.02)
    assert [coefficients(quick)[name] for name in ("ar1", "ar2")] == approx([0.4, -0.5], abs=0.1)
    for model, kind in ((quick, "conditional"), (exact, "exact")):
        search = pl.DataFrame(card(model)["details"]["order search"])
        assert search.height == 9 and set(search["likelihood"]) == {kind}
        assert search.filter("chosen")["aic"].item() == search["aic"].min()


def test_arimax_regresses_on_what_was_known_at_the_issue_time():
    ws = np.random.default_rng(1).uniform(0, 5, 900)
    days = daily(700, pm25=60 - 4 * np.roll(ws, 2) + arma(900, [0.6]), ws=ws, temp=2 * ws + 1)
    model = train("arimax", days, Request(horizon="2"))
    # The two inputs are collinear, so they share the slope.
    assert coefficients(model)["ws"] == approx(-2, abs=0.05) and coefficients(model)["temp"] == approx(-1, abs=0.05)
    assert evaluate(predict(model, days))["rmse"].item() == approx(np.hypot(1, 0.6), rel=0.15)


@pytest.mark.parametrize("name", ["arima", "arimax"])
@pytest.mark.parametrize("count", [60, 700])
@pytest.mark.parametrize("shape", ["constant", "falling", "alternating", "explained"])
def test_awkward_series_give_a_right_forecast(name, count, shape, caplog):
    steps, ws = np.arange(count), np.random.default_rng(0).uniform(1, 5, count)
    values = {
        "constant": np.full(count, 7.1),
        "falling": np.linspace(100, 0, count),
        "alternating": 10.0 + 5 * (steps % 2),
        "explained": 3 * np.roll(ws, 1),
    }[shape]
    # A gas may rest at one value for years. Particles that do are stuck, and never reach the model.
    target = "so2" if shape == "constant" else "pm25"
    days = daily(count - 10, **{target: values}, ws=ws, pres=np.full(count, 1000))
    made = predict(train(name, days, Request(target, features=["weather"])), days)
    tolerance = 8 if (name, shape) == ("arima", "explained") else 0.1
    assert made["forecast"].min() >= 0 and (made["forecast"] - made["observed"]).abs().max() < tolerance
    assert all("ARIMA(" in record.message for record in caplog.records if record.levelname == "WARNING")


def test_a_fit_that_does_not_converge_is_reported_in_plain_words(monkeypatch, caplog):
    monkeypatch.setattr("pmtools.models.arima.exact.MAX_ITERATIONS", 1)
    days = daily(pm25=50 + arma(100, [0.8], [0.5]))
    assert predict(train("arima", days, None, {"order": "2,0,2"}), days)["forecast"].is_finite().all()
    assert "ARIMA(2, 0, 2) has not converged" in caplog.text


def test_refusals():
    with pytest.raises(DataError, match="only 10 complete training rows"):
        train("arima", daily(pm25=40 + arma(10)))
    with pytest.raises(DataError, match="use arima"):
        train("arimax", daily(pm25=arma(50)))
    with pytest.raises(UsageError, match="horizons start at 1"):
        train("arima", daily(pm25=arma(50)), Request(horizon="0"))
    assert "P,D,Q" in error("pmtools train arima --set order=1,3,1", code=2)


def test_arima_gives_classes_down_a_pipe_and_says_nothing():
    daily(150, pm25=40 + 8 * arma(200, [0.9])).write_csv("days.csv")
    assert sh("pmtools train arima --scale 37,50 days.csv -o m").stderr == ""
    made = table("pmtools predict m days.csv")
    assert made["class"].to_list() == [1 + (value > 37) + (value > 50) for value in made["forecast"]]


def test_the_lstm_cell_matches_torch():
    import torch

    torch.manual_seed(0)
    reference, x = torch.nn.LSTM(3, 4, batch_first=True), torch.randn(5, 6, 3)
    theirs = {name: value.detach().numpy() for name, value in reference.named_parameters()}
    # torch keeps the candidate before the output gate.
    order = np.r_[0:8, 12:16, 8:12]
    weights = LstmWeights(
        input=theirs["weight_ih_l0"][order].T,
        recurrent=theirs["weight_hh_l0"][order].T,
        biases=(theirs["bias_ih_l0"] + theirs["bias_hh_l0"])[order],
        output_layer=Layer(np.eye(4), np.zeros(4)),
    )
    assert forward(np, weights, x.numpy(), no_dropout) == approx(reference(x)[0][:, -1].detach().numpy(), abs=1e-6)


def test_the_lstm_learns_what_only_its_history_shows():
    ws = np.random.default_rng(0).uniform(0, 1, 900)
    days = daily(700, pm25=np.where(np.roll(ws, 3) > 0.5, 60, 10), ws=ws)

    def accuracy(history):
        model = train(
            "lstm", days, Request(scale="37", features=["ws"]), {"history": history, "units": 8, "epochs": 25}
        )
        return evaluate(predict(model, days))["accuracy"].item()

    assert accuracy(3) > 0.9 and accuracy(2) < 0.65
