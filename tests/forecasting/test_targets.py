"""Several targets in one model. The reference is always a model that was trained on one target alone."""

import json
import zipfile
from datetime import datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from commands import error, sh, table
from polars.testing import assert_frame_equal

import pmtools
from pmtools import Request
from pmtools.forecasting.model_file.container import to_bytes
from pmtools.forecasting.targets.bundle import by_target
from pmtools.forecasting.training import rows as training
from pmtools.table import source as sources

TARGETS = ["pm25", "pm10", "no2"]
ROWS = pmtools.split(pmtools.sample(stations=2, days=20)).with_columns(utc_offset=7.0)
END = ROWS["time"].max()
LIVE = f"--latest --now {END + timedelta(minutes=70):%Y-%m-%dT%H:%M}"
CLEAR = "--alert pm25=900,pm10=900,no2=900"


@pytest.fixture(scope="module")
def alone():
    return {target: pmtools.train("mlr", ROWS, Request(target, "1,2")) for target in TARGETS}


@pytest.fixture(scope="module")
def together():
    return pmtools.train("mlr", ROWS, Request(TARGETS, "1,2"))


@pytest.fixture(autouse=True)
def _files(_in_scratch_folder, together):
    ROWS.write_parquet("obs.parquet")
    pmtools.save(together, "all.model")


def with_last_hours(hours, name, value):
    is_recent = pl.col("time") > END - timedelta(hours=hours)
    return ROWS.with_columns(pl.when(is_recent).then(value).otherwise(name).alias(name))


def test_each_target_is_what_it_would_be_alone(alone):
    sh("pmtools train mlr --target pm25,pm10,no2 --horizon 1,2 obs.parquet -o typed.model")
    members = by_target(pmtools.load("typed.model"))
    assert list(members) == TARGETS
    assert [to_bytes(member) for member in members.values()] == [to_bytes(model) for model in alone.values()]
    expected = pl.concat(pmtools.predict(model, ROWS) for model in alone.values())
    assert_frame_equal(table("pmtools predict typed.model obs.parquet"), expected)
    picked = table("pmtools predict typed.model obs.parquet --target pm10")
    assert_frame_equal(picked, expected.filter(target="pm10"))


def test_a_table_too_large_for_memory_gives_the_same_rows(together, monkeypatch):
    monkeypatch.setattr(sources, "BATCH_ROWS", 500)
    in_batches = pmtools.predict(together, sources.Source(ROWS.lazy()))
    assert_frame_equal(in_batches, pmtools.predict(together, ROWS))


def test_the_training_rows_go_through_the_gate_once():
    with patch.object(training, "training_rows_and_suspects", wraps=training.training_rows_and_suspects) as gate:
        pmtools.train("persistence", ROWS, Request(TARGETS))
        assert gate.call_count == 1
        pmtools.train("persistence", ROWS.drop_nulls(TARGETS), Request(TARGETS), unless_worse="none.model")
        assert gate.call_count == 2


def test_one_target_is_saved_in_the_format_that_it_always_was():
    sh("pmtools train persistence --target pm25,pm25 obs.parquet -o one.model")
    header = json.loads(zipfile.ZipFile("one.model").read("model.json"))
    assert (header["format"], header["task"]["target"]) == (2, "pm25")


def test_a_member_from_a_later_version_asks_for_an_upgrade():
    with zipfile.ZipFile("all.model") as saved, zipfile.ZipFile("later.model", "w") as later:
        header = json.loads(saved.read("model.json"))
        header["members"][1]["format"] = 99
        later.writestr("model.json", json.dumps(header))
        later.writestr("arrays.bin", saved.read("arrays.bin"))
    assert "upgrade" in error("pmtools inspect later.model")


def test_a_warning_is_given_once_and_names_its_targets_unless_it_is_true_of_all():
    ROWS.with_columns(rh=pl.when(pl.col("time") == END).then(400.0).otherwise("rh")).write_parquet("wet.parquet")
    with_last_hours(96, "temp", 21.5).drop("split").write_parquet("stuck.parquet")
    assert len(sh("pmtools predict all.model wet.parquet").stderr.splitlines()) == 1
    (warning,) = sh("pmtools train mlr --target pm25,pm10 stuck.parquet -o new.model").stderr.splitlines()
    assert warning.startswith("pmtools: warning: temp stuck")

    has_closed = (pl.col("station") == "synthetic-02") & (pl.col("time") > END - timedelta(days=16))
    ROWS.with_columns(no2=pl.when(~has_closed).then("no2")).write_parquet("closed.parquet")
    (warning,) = sh(f"pmtools predict all.model closed.parquet {LIVE}").stderr.splitlines()
    assert warning.startswith("pmtools: warning: for no2: left out as closed")


def test_pretrained_takes_both_and_gives_each_its_own_limit():
    line = f"pmtools predict pretrained obs.parquet {LIVE} --horizon 1 --scale th-2023"
    both = table(f"{line} --target pm25,pm10 --exceed pm25=37.5,pm10=120")
    assert both.columns.index("p_over_120") + 1 == both.columns.index("status")
    for target, limit, other in (("pm25", 37.5, 120), ("pm10", 120, 37.5)):
        own = both.filter(target=f"{target}:class_th-2023")
        expected = table(f"{line} --target {target} --exceed {limit}")
        assert_frame_equal(own.select(expected.columns), expected, check_dtypes=False)
        assert own[f"p_over_{other}"].is_null().all()


def test_each_alert_limit_holds_for_its_own_target():
    done = sh(f"pmtools predict all.model obs.parquet {LIVE} --alert pm25=900,pm10=1,no2=900 -o out.csv", code=3)
    assert "pm10 above 1" in done.stderr and "pm25" not in done.stderr
    assert set(pl.read_csv("out.csv").select("target", "alert").rows()) == {
        ("pm25", False),
        ("pm10", True),
        ("no2", False),
    }
    assert not sh(f"pmtools predict all.model obs.parquet {LIVE} {CLEAR}").stderr


@pytest.mark.parametrize(
    ("value", "flags", "status"), [(None, "", "late"), (None, "--max-age 3h", "late"), (77.7, "", "suspect")]
)
def test_a_broken_sensor_stops_no_other_target_and_is_never_all_clear(value, flags, status):
    with_last_hours(96, "pm10", value).write_parquet("broken.parquet")
    line = f"pmtools predict all.model broken.parquet {LIVE} {flags} -o out.csv"
    assert "pm10" in sh(line).stderr
    forecasts = pl.read_csv("out.csv")
    assert forecasts["target"].unique(maintain_order=True).to_list() == TARGETS
    assert set(forecasts.filter(target="pm10")["status"]) == {status}
    assert set(forecasts.filter(pl.col("target") != "pm10")["status"]) <= {"ok", "degraded"}
    assert "for pm10: --alert cannot judge" in sh(f"{line} {CLEAR}", code=1).stderr
    assert "pm25 above 1" in sh(f"{line} --alert pm25=1,pm10=900,no2=900", code=3).stderr


def test_a_target_that_the_table_has_lost_is_left_out_and_is_never_all_clear():
    sh("pmtools train persistence --target pm25,pm10,no2 obs.parquet -o own.model")
    ROWS.drop("no2").write_parquet("lost.parquet")
    line = f"pmtools predict own.model lost.parquet {LIVE} -o out.csv"
    assert "left out no2" in sh(line).stderr
    assert set(pl.read_csv("out.csv")["target"]) == {"pm25", "pm10"}
    assert "for no2: --alert cannot judge" in sh(f"{line} {CLEAR}", code=1).stderr


def test_nothing_is_issued_if_no_target_can_be_trusted():
    line = "pmtools predict all.model obs.parquet --latest --now 2023-01-01T00:00 --max-age 6h -o out.csv"
    assert "nothing issued" in sh(line, code=1).stderr
    assert not Path("out.csv").exists()


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("predict all.model --alert 50", "--alert pm25=LIMIT,pm10=LIMIT,no2=LIMIT"),
        ("predict all.model --exceed 50", "--exceed pm25=LIMIT,pm10=LIMIT,no2=LIMIT"),
        ("predict all.model --alert pm25=50", "no limit for pm10, no2"),
        ("predict all.model --alert pm25=50,60", "one for each target"),
        ("predict all.model --target pm10 --alert pm25=50", "the forecasts are of pm10"),
        ("predict all.model --scale 37,50", "choose one --target"),
        ("predict all.model --scale th-2018-3", "no classes for"),
        ("predict all.model --target o3", "it forecasts pm25, pm10, no2"),
        ("predict all.model --append", "as in --target pm25"),
        ("explain all.model", "as in --target pm25"),
        ("explain pretrained --target pm25,pm10", "as in --target pm25"),
        ("compare all.model", "as in --target pm25"),
        ("compare mlr --target pm25,pm10", "only `train` and `predict`"),
        ("train mlr --target pm25,pm10 --scale 37,50", "choose one --target"),
    ],
)
def test_what_is_for_one_target_says_how_to_choose(line, advice):
    assert advice in error(f"pmtools {line} obs.parquet", code=2)


def test_limits_that_a_table_holds_for_one_target_are_not_lent_to_another():
    ROWS.with_columns(pl.lit(1).alias("pm25:class_37_50:lead1h")).write_parquet("classed.parquet")
    assert "37,50 cannot be the scale" in error("pmtools train mlr --target pm25,pm10 classed.parquet", code=2)


def test_inspect_shows_every_card_and_explain_and_compare_take_one(alone, together):
    cards = json.loads(sh("pmtools inspect all.model --to json").stdout)["targets"]
    assert [each["target"] for each in cards] == TARGETS
    assert json.loads(sh("pmtools inspect all.model --target no2 --to json").stdout) == cards[2]
    validation = table("pmtools inspect all.model --table validation")
    assert validation["target"].unique(maintain_order=True).to_list() == TARGETS
    explained = pmtools.explain(together, ROWS, END, target="pm10")
    assert_frame_equal(explained, pmtools.explain(alone["pm10"], ROWS, END))

    pmtools.compare("all.model", ROWS, Request("pm10"), forecasts="compared.csv")
    assert set(pl.read_csv("compared.csv")["target"]) == {"pm10"}


def test_the_readers_of_forecasts_keep_targets_apart(together):
    forecasts = pmtools.predict(together, ROWS)
    forecasts.write_parquet("f.parquet")
    scores = table("pmtools evaluate f.parquet --pool")
    for target in TARGETS:
        own = forecasts.filter(target=target).drop_nulls(["observed", "baseline"])
        rmse = np.sqrt(np.mean((own["forecast"] - own["observed"]).to_numpy() ** 2))
        assert scores.filter(target=target)["rmse"].item() == pytest.approx(rmse)

    assert "--target" in error("pmtools evaluate f.parquet --exceed 40", code=2)
    pm10 = forecasts.filter(target="pm10").drop_nulls(["observed", "baseline"])
    exceeded = table("pmtools evaluate f.parquet --pool --exceed 40 --target pm10")
    assert exceeded["events"].item() == (pm10["observed"] > 40).sum() > 0

    assert "--target pm25" in error("pmtools aqi f.parquet --standard my-api")
    rated = table("pmtools aqi f.parquet --standard th-2018 --averaging hour --target pm10,pm25")
    assert set(rated["target"]) == {"pm25", "pm10"}
    pm10.write_parquet("pm10.parquet")
    assert "only forecasts of pm10" in sh("pmtools aqi pm10.parquet --standard th-2018 --target pm25").stderr

    assert sh("pmtools report f.parquet").stdout.count(b": Latest forecast") == 3
    assert "--target" in error("pmtools plot scatter f.parquet -o plot.svg")
    assert b"PM10 forecast" in sh("pmtools report f.parquet --target pm10").stdout
    assert "no --target o3" in error("pmtools plot scatter f.parquet --target o3 -o plot.svg", code=2)


def retrain(days, code, stuck=(), targets="pm25,pm10"):
    """What was said, and how many days each model in the file has learnt from.

    The readings are daily waves, which the last two hours of `temp` foretell far better than persistence.
    """
    hours = np.arange(24 * days)
    wave = np.sin(hours * np.pi / 12)
    # No fit can learn this, so an old and a new one have the same error.
    ripple = 0.2 * (-1) ** hours
    columns = {"pm25": 40 + 10 * wave + ripple, "pm10": 80 + 20 * wave + ripple, "temp": 20 + 5 * wave}
    for name in stuck:
        columns[name][-72:] = 55.5
    times = [datetime(2024, 1, 1) + timedelta(hours=int(hour)) for hour in hours]
    pl.DataFrame({"time": times, **columns}).write_parquet("waves.parquet")
    flags = f"--target {targets} --features temp,temp:lag1h --unless-worse"
    done = sh(f"pmtools train mlr {flags} waves.parquet -o live.model", code=code)
    members = by_target(pmtools.load("live.model"))
    return done.stderr, {target: member.rows / 24 for target, member in members.items()}


def test_unless_worse_replaces_the_targets_that_pass_and_keeps_the_others():
    # A quarter of each record is held out.
    said, days = retrain(16, code=3, stuck=["pm10"])
    assert days == {"pm25": 12} and "there is none for pm10" in said
    assert retrain(16, code=0) == ("", {"pm25": 12, "pm10": 12})

    said, days = retrain(20, code=3, stuck=["pm25"])
    assert days == {"pm25": 12, "pm10": 15}
    assert "the live one stays for pm25" in said and "pm25 stuck" in said

    before = Path("live.model").read_bytes()
    retrain(24, code=3, stuck=["pm25", "pm10"])
    said, _ = retrain(24, code=2, targets="pm25")
    assert "another target: pm10" in said
    assert Path("live.model").read_bytes() == before


def test_auto_builds_the_other_targets_on_pm25s_networks():
    settings = {"effort": "quick", "weights": "none"}
    members = by_target(pmtools.train("auto", ROWS, Request("no2,pm25", "1,2"), settings))
    assert list(members) == ["no2", "pm25"]
    assert to_bytes(members["pm25"]) == to_bytes(pmtools.train("auto", ROWS, Request("pm25", "1,2"), settings))

    def second_layers(target):
        (state,) = members[target].fits.values()
        return [network.second_weight.ravel() for network in state.ensemble.networks]

    # Each network goes on from the one that held out the same days.
    for own, leaders in zip(second_layers("no2"), second_layers("pm25"), strict=True):
        assert 0.8 < np.corrcoef(own, leaders)[0, 1] < 1
