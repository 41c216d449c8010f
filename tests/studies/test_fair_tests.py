import numpy as np
import polars as pl
import pytest
from commands import error, sh, table
from contract_cases import network
from polars.testing import assert_frame_equal
from references import daily, oracle
from scipy.signal import lfilter

from pmtools import Plan, Request, compare
from pmtools.errors import DataError
from pmtools.studies.ranking.diebold_mariano import diebold_mariano

pytestmark = pytest.mark.usefixtures("in_one_process")
DAILY = network(True)
# Fifteen weeks from a Monday, so that the blocks are those that R was given.
OZONE = oracle("metrics_input.csv").head(105)
TABLES = {
    name: daily(observed=OZONE["obs"], forecast=forecast)
    for name, forecast in {
        "fit": OZONE["pred"],
        "poor": OZONE["pred_poor"],
        "blend": 0.8 * OZONE["pred"] + 0.2 * OZONE["pred_poor"],
        "low": 0.9 * OZONE["pred"],
    }.items()
}


def column(board, name):
    return dict(board.select("model", name).drop_nulls().iter_rows())


def test_the_test_and_its_correction_equal_rs():
    expected = oracle("diebold_mariano.json")
    board = compare([], TABLES, against="fit")
    for name in ("dm", "p_value", "p_holm"):
        assert column(board, name) == pytest.approx(expected[name])
    rmse = column(board, "rmse")
    assert column(board, "gain") == pytest.approx({name: rmse["fit"] - rmse[name] for name in expected["dm"]})
    # A winner that the test rows chose is one of all pairs.
    board = compare([], TABLES)
    of_pairs = {name: expected["p_holm_of_pairs"][f"fit {name}"] for name in expected["dm"]}
    assert column(board, "p_holm") == pytest.approx(of_pairs)


def test_stations_that_move_together_are_no_more_evidence_than_one():
    stations = pl.DataFrame({"station": list("abcdefgh")})
    copied = {name: rows.join(stations, how="cross") for name, rows in TABLES.items()}
    assert column(compare([], copied), "p_value") == pytest.approx(column(compare([], TABLES), "p_value"))


@pytest.mark.parametrize("blocks", [7, 15, 52])
def test_equal_models_differ_in_about_one_test_of_twenty(blocks):
    # A moving average, as blocks give that share forecasts of one issue.
    differences = lfilter([1, 0.2], [1], np.random.default_rng(0).standard_t(5, (4000, blocks)), axis=1)
    p_values = diebold_mariano(np.vstack([np.zeros(blocks), differences]), reference=0).p_value[1:]
    # Ignoring this correlation gives 10%.
    assert 0.035 < (p_values < 0.05).mean() < 0.07


def test_a_long_test_allows_for_leads_that_last_for_weeks():
    # In Taiwan, one week's difference in loss correlates with the next week's at about 0.5.
    differences = lfilter([1], [1, -0.5], np.random.default_rng(0).standard_t(5, (4000, 104)), axis=1)
    p_values = diebold_mariano(np.vstack([np.zeros(104), differences]), reference=0).p_value[1:]
    # Allowing for neighbouring blocks alone gives 17%.
    assert (p_values < 0.05).mean() < 0.1


def test_saved_forecasts_give_the_leaderboard_of_the_models_again():
    options = {"against": "persistence", "metrics": "rmse,skill,mase,f1,gain,gain_low,p_value,p_holm"}
    request = Request(horizon="1,2", scale="30,50")
    fitted = compare("mlr", DAILY, request, Plan(folds=2), forecasts="all.parquet", **options)
    again = compare([], pl.read_parquet("all.parquet"), **options)
    assert_frame_equal(fitted.drop("rank").sort("model"), again.drop("rank").sort("model"))
    assert fitted.columns == ["rank", "model", "n", *options["metrics"].split(","), "against", "baseline"]


def test_pipes_other_tools_and_fitted_models_meet_on_the_rows_that_all_have():
    DAILY.write_parquet("obs.parquet")
    sh("pmtools train mlr --horizon 1,2 obs.parquet -o m.model")
    ours = table("pmtools predict m.model obs.parquet")
    ours.write_csv("plain.csv")
    ours.with_columns(pl.col("forecast") + 5).write_csv("biased.csv")
    some = ours.filter(horizon=2).drop_nulls(["observed", "baseline"])[::2]
    some.select("station", "time", "horizon", forecast=pl.col("observed") + 3).write_csv("theirs.csv")

    done = sh("pmtools compare plain.csv biased.csv theirs.csv")
    board = pl.read_csv(done.stdout)
    assert "in common" in done.stderr
    assert set(board["model"]) == {"plain", "biased", "theirs", "persistence"} and set(board["n"]) == {some.height}
    assert column(board, "rmse")["theirs"] == pytest.approx(3)
    assert column(board, "rmse")["plain"] == pytest.approx(((some["forecast"] - some["observed"]) ** 2).mean() ** 0.5)
    assert column(table("pmtools compare theirs.csv obs.parquet"), "skill")["theirs"] == board["skill"][0]

    beside = table("pmtools compare mlr plain.csv obs.parquet --against plain")
    assert column(beside, "p_value")["mlr (fitted here)"] == 1
    assert "mlr" in table("pmtools predict m.model obs.parquet | pmtools compare")["model"]

    some.select("station", "time", "forecast").write_csv("bare.csv")
    assert "--horizon" in error("pmtools compare plain.csv bare.csv")
    assert table("pmtools compare plain.csv bare.csv --horizon 2")["n"][0] == some.height
    some.with_columns(pl.col("observed").shift(), model=pl.lit("late")).write_csv("late.csv")
    assert "disagree" in error("pmtools compare plain.csv late.csv")
    ours.with_columns(split=pl.lit("train")).write_csv("seen.csv")
    assert "no test rows" in error("pmtools compare seen.csv")
    assert "table of observations" in error("pmtools compare theirs.csv")
    assert "did you mean 'plain'" in error("pmtools compare plain.csv biased.csv --against plane", code=2)
    assert "did you mean 'rmse'" in error("pmtools compare plain.csv --metrics rmes", code=2)
    assert "made already" in error("pmtools compare plain.csv --folds 2", code=2)
    assert "drop --save" in error("pmtools compare plain.csv --save best.model", code=2)


def test_a_table_of_classes_is_ranked_by_accuracy():
    classes = TABLES["fit"].select("time", target=pl.lit("pm25:class_50"), model=pl.lit("always low"), **{"class": 1})
    board = compare([], {"fit": TABLES["fit"], "classes": classes})
    is_high = OZONE["obs"] > 50
    expected = {"fit": ((OZONE["pred"] > 50) == is_high).mean(), "always low": 1 - is_high.mean()}
    assert column(board, "accuracy") == pytest.approx(expected)


def test_too_few_days_are_said_to_be_so():
    for name in ("fit", "poor"):
        TABLES[name].head(4).write_csv(f"{name}.csv")
    done = sh("pmtools compare fit.csv poor.csv --metrics rmse")
    board = pl.read_csv(done.stdout)
    assert "too short for an interval" in done.stderr and "4 of 5" in board["note"][1]
    assert board["lead_low"].count() == board["p_holm"].count() == 0


def test_a_silent_day_among_the_test_rows_is_no_random_split():
    silent_day = DAILY["time"].unique().sort()[-5]
    compare("mlr", DAILY.drop("split").filter(pl.col("time") != silent_day), forecasts="all.parquet")
    assert "caveat" not in pl.read_parquet("all.parquet").columns


def test_saved_estimates_have_their_baseline_once():
    metrics = "rmse,skill,gain,p_holm"
    fitted = compare("mlr", DAILY, Request(horizon="0"), against="mlr", metrics=metrics, forecasts="all.csv")
    again = table(f"pmtools compare all.csv --against mlr --metrics {metrics}")
    assert_frame_equal(fitted.drop("rank").sort("model"), again.drop("rank").sort("model"), check_dtypes=False)


def test_the_score_that_ranks_fitted_models_is_always_kept():
    assert compare("mlr", DAILY, metrics="mae")["validation_rmse"].is_sorted()


def test_effort_is_a_setting_as_in_train():
    assert "effort" in error("pmtools compare mlr --effort quick", DAILY.write_csv(), code=2)


def test_a_gain_stands_beside_the_score_that_it_is_of():
    assert compare([], TABLES, metrics="mae").columns[3:6] == ["mae", "rmse", "lead"]


def test_a_table_without_horizons_takes_the_flags():
    observations = TABLES["fit"].select("time", pm25="observed")
    board = compare([], {"fit": TABLES["fit"], "observations": observations}, Request(horizon="3"))
    assert column(board, "rmse")["persistence"] == pytest.approx((OZONE["obs"].diff(3) ** 2).mean() ** 0.5)
    assert "note" not in compare([], {name: rows.head(20) for name, rows in TABLES.items()}).columns
    far = compare([], {name: rows.head(20) for name, rows in TABLES.items()}, Request(horizon="7"))
    assert "too short" in far["note"][0]


def test_forecasts_under_another_name_are_not_taken_for_observations():
    theirs = DAILY.select("station", "time", yhat="pm25")
    with pytest.raises(DataError, match="theirs holds neither"):
        compare("mlr", {"theirs": theirs, "observations": DAILY})
