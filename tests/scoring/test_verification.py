from datetime import datetime, timedelta

import polars as pl
import pytest
from commands import error, sh, table
from polars.testing import assert_frame_equal

from pmtools.errors import DataError, UsageError
from pmtools.features.request import Request
from pmtools.forecasting.targets.prediction import predict
from pmtools.ingest.synthetic import sample
from pmtools.scoring.evaluation import scores
from pmtools.scoring.requirements import failure, parse_requirements
from pmtools.scoring.rows.scorable import scorable
from pmtools.scoring.verification import with_observations
from pmtools.studies.training.command import train
from pmtools.table.source import Source
from pmtools.table.split import split

START, HOUR = datetime(2024, 1, 1), timedelta(hours=1)
ARCHIVE = pl.DataFrame(
    {"time": [START + n * HOUR for n in range(5)], "station": "a", "pm25": [10.0, 12, 18, 20, 30], "pm10": 50.0}
)
THEIRS = pl.DataFrame(
    {
        "station": "a",
        "issued": START + 2 * HOUR,
        "time": [START + n * HOUR for n in (3, 4, 5)],
        "forecast": [21.0, 27, 9],
    }
)


def scored(forecasts, observations=ARCHIVE, target=None, pool=True):
    return scores(scorable(with_observations(Source(forecasts), Source(observations), target), pool=pool))


def test_a_table_by_others_gets_observations_horizons_persistence_and_mase():
    result = scored(THEIRS, pool=False)
    assert result.select("horizon", "n", "mae", "baseline_mae", "mase").rows() == [
        (1, 1, 1, 2, 0.25),
        (2, 1, 3, 12, 0.75),
    ]
    assert scored(THEIRS, target="pm10")["mae"][0] == 26
    assert scored(THEIRS, target="pm25:class_25")["accuracy"][0] == 1
    assert scored(THEIRS.drop("station", "issued"))["mae"][0] == 2


def test_a_forecast_counts_once_as_first_published():
    again = pl.concat([THEIRS, THEIRS.with_columns(forecast=pl.Series([20.0, 30, 9]))])
    assert_frame_equal(scored(again), scored(THEIRS))
    assert scored(again.with_columns(model=pl.Series(list("xxxyyy"))))["mae"].to_list() == [2, 0]


def test_the_archive_corrects_what_the_forecasts_say_was_observed():
    assert_frame_equal(scored(THEIRS.with_columns(observed=0.0)), scored(THEIRS))


@pytest.mark.parametrize("request_", [Request(horizon="1,5"), Request(horizon="0..2", daily=True, scale="th-2023")])
@pytest.mark.parametrize("lazy", [False, True])
def test_published_forecasts_score_as_the_back_test_does(request_, lazy, monkeypatch):
    monkeypatch.setattr("pmtools.table.source.BATCH_ROWS", 200)
    network = split(sample(3, 40, START, seed=2))
    made = predict(train("climatology", network, request_), network)
    expected = scores(scorable(made)).drop("mase", strict=False)
    published = made.drop("observed", "baseline", "observed_class", "baseline_class", strict=False)
    result = scored(published.lazy() if lazy else published, network, pool=False)
    assert_frame_equal(result.select(expected.columns), expected)


def test_two_targets_are_scored_apart():
    both = pl.concat(THEIRS.with_columns(target=pl.lit(name)) for name in ("pm25", "pm10"))
    assert scored(both).select("target", "mae").rows() == [("pm10", 26), ("pm25", 2)]


@pytest.mark.parametrize(
    ("forecasts", "observations", "cause"),
    [
        (THEIRS.with_columns(station=pl.lit("A")), ARCHIVE, "no station A"),
        (THEIRS, ARCHIVE.head(3), "no forecast has an observation"),
        (THEIRS, ARCHIVE.head(1), "time step"),
        (THEIRS.rename({"forecast": "class"}), ARCHIVE, "name their scale"),
        (THEIRS.drop("station"), pl.concat([ARCHIVE, ARCHIVE.with_columns(station=pl.lit("b"))]), "names its stations"),
    ],
)
def test_what_cannot_be_matched_is_named(forecasts, observations, cause):
    with pytest.raises(DataError, match=cause):
        scored(forecasts, observations)


@pytest.mark.parametrize(
    ("condition", "fails"),
    [
        ("mae>0", None),
        ("mae <= 3, mae>=1", None),
        ("mae<3", "1 of 2 rows: mae is 3 for horizon 2"),
        ("mae<baseline_mae", None),
        ("skill>-1e9", "skill could not be computed for horizon 2"),
        ("mae>skill", "1 of 2 rows"),
        ("met=true", "met is False"),
    ],
)
def test_requirements(condition, fails):
    rows = pl.DataFrame(
        {"horizon": [1, 2], "mae": [1.0, 3], "baseline_mae": 4, "skill": [0.5, None], "met": [True, False]}
    )
    tripped = failure(rows, ["horizon"], parse_requirements([condition]))
    assert fails in str(tripped) if fails else tripped is None


@pytest.mark.parametrize("condition", ["skill", "", "0<skill", "skil>0", "skill>nan"])
def test_a_wrong_requirement_never_passes(condition):
    with pytest.raises(UsageError):
        failure(pl.DataFrame({"skill": [1.0]}), [], parse_requirements([condition]))


def test_the_command():
    ARCHIVE.write_parquet("archive.parquet")
    THEIRS.write_csv("1.csv")
    THEIRS.write_csv("2.csv")
    line = "pmtools evaluate 1.csv 2.csv --observations archive.parquet --pool --by station,month,hour --metrics mae"
    assert table(f"{line} --require 'skill>0'").select("month", "hour", "n").rows() == [
        ("2024-01", 3, 1),
        ("2024-01", 4, 1),
    ]
    assert "skill is 0.5 for hour 3" in error(f"{line} --require 'skill>0.6' -o scores.csv", code=3)
    assert b"baseline_mae" in sh("cat scores.csv").stdout
