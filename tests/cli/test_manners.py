"""How every command behaves in a pipe, at a terminal and on bad input."""

import signal
import subprocess
import time
import zipfile
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pipes import ENV, at_terminal, error, sh, table

from pmtools.cli.main import COMMANDS
from pmtools.errors import DataError
from pmtools.forecasting.model_file.container import from_bytes, to_bytes
from pmtools.ingest.synthetic import sample
from pmtools.studies.training.command import train
from pmtools.table.split import split

ROWS = split(sample(2, 30))
MODEL = to_bytes(train("mlr", ROWS))


@pytest.fixture(autouse=True)
def files(_in_scratch_folder):
    ROWS.write_parquet("obs.parquet")
    ROWS.write_csv("obs.csv")
    Path("m.model").write_bytes(MODEL)


@pytest.mark.parametrize(
    ("line", "code", "says"),
    [
        ("pmtools train ann-ovr < /dev/null", 1, "stdin is empty"),
        ("head -c 3000 obs.parquet | pmtools lagfeat --lags 1", 1, "cut short"),
        ("head -c 500 m.model | pmtools predict - obs.csv", 1, "cut short"),
        ("pmtools predict obs.csv m.model", 1, "not a pmtools model"),
        ("cut -d, -f1-4 obs.csv | pmtools predict m.model", 1, "no column 'no2'"),
        ("head -9 obs.csv | pmtools train ann-ovr", 1, "give at least 20"),
        ("pmtools train ann-ovr --scale 9000 obs.csv", 1, "in class 1"),
        ("pmtools split absent.csv", 1, "absent.csv"),
        ("pmtools train nftmep obs.csv", 2, "did you mean 'nft-mep'"),
        ("pmtools train ann-ovr --set epochs=0 obs.csv", 2, "a whole number from 1"),
        ("pmtools train mlr --horizon 3..1 obs.csv", 2, "must rise"),
        ("pmtools split --tset 20% obs.csv", 2, "--test"),
    ],
)
def test_errors_are_short_and_leave_the_output_alone(line, code, says):
    Path("out").write_text("old")
    assert says in error(f"{line} -o out", code=code)
    assert Path("out").read_text() == "old" and not list(Path().glob(".out*"))


def test_a_full_disk_is_a_short_error():
    for name in ("out.csv", "out.parquet"):
        assert "cannot write" in error(f"trap '' XFSZ; ulimit -f 4; pmtools split obs.csv -o {name}")


def test_a_closed_pipe_and_a_good_run_are_quiet():
    done = sh("pmtools sample --days 200 | pmtools lagfeat --lags 1..9 | head -1")
    assert done.stdout.startswith(b"time,") and not done.stderr
    assert not sh("pmtools sample --days 400 --to parquet | head -c 4").stderr


def test_ctrl_c_is_quiet():
    child = subprocess.Popen(["pmtools", "split"], stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=ENV)
    # More than a pipe holds, so that the write returns only once the program is reading.
    child.stdin.write(b"x" * 2**18)
    child.stdin.flush()
    time.sleep(0.05)
    child.send_signal(signal.SIGINT)
    assert child.communicate()[1].strip() == b"" and child.returncode == 130


def test_a_terminal_gets_tables_and_the_card_never_bytes():
    seen = at_terminal("pmtools fuzzify --mep < obs.parquet | pmtools train ann-ovr")
    assert seen.index("nothing will be saved") < seen.index("validation") and "PK\x03" not in seen
    seen = at_terminal("pmtools split obs.parquet")
    assert "synthetic-01" in seen and "20 of" in seen and "PAR1" not in seen


@pytest.mark.parametrize(
    "line",
    [
        "--help",
        "sample --days 2",
        "etl obs.csv",
        "split obs.csv",
        "fuzzify obs.csv",
        "lagfeat --lags 1 obs.csv",
        "train persistence obs.csv",
        "inspect m.model",
        "predict m.model obs.csv | pmtools evaluate",
    ],
)
def test_slow_libraries_are_not_imported(line):
    report = sh(f"pmtools {line}", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    imported = {row.rpartition("|")[2].strip() for row in report.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "sklearn", "statsmodels", "xgboost", "scipy", "pandas", "matplotlib"}
    assert ("polars" in imported) == (line != "--help")


@given(st.integers(0, len(MODEL) - 1), st.integers(1, 255))
def test_a_damaged_model_is_refused_or_unchanged(position, flip):
    damaged = bytearray(MODEL)
    damaged[position] ^= flip
    try:
        assert to_bytes(from_bytes(bytes(damaged))) == MODEL
    except DataError as refusal:
        assert "damaged" in str(refusal)


@pytest.mark.parametrize(
    ("old", "new", "packing", "says"),
    [
        (b'"format":2', b'"format":3', zipfile.ZIP_STORED, "newer pmtools"),
        (b'"<f8",[', b'"<f8",[99999999999,', zipfile.ZIP_STORED, "damaged"),
        (b'"<f8"', b'"|O"', zipfile.ZIP_STORED, "damaged"),
        (b"{", b" " * 10**6 + b"{", zipfile.ZIP_DEFLATED, "damaged"),
    ],
    ids=["newer", "huge array", "objects", "compressed"],
)
def test_odd_model_files_are_refused_under_a_memory_cap(old, new, packing, says):
    with zipfile.ZipFile("m.model") as model, zipfile.ZipFile("odd.model", "w", packing) as odd:
        odd.writestr("model.json", model.read("model.json").replace(old, new, 1))
        odd.writestr("arrays.bin", model.read("arrays.bin"))
    assert says in error("ulimit -d 1000000; pmtools inspect odd.model")


def test_sample_is_seeded_and_its_episodes_travel_east():
    assert sh("pmtools sample --days 3").stdout == sh("pmtools sample --days 3").stdout
    assert not sample(1, 3).equals(sample(1, 3, seed=1))
    rows = sample(12, 200)
    west, *_, east = rows.sort("lon")["station"].unique(maintain_order=True)
    wide = rows.pivot("station", index="time", values="ws").sort("time")
    lagged = [wide.select(pl.corr(pl.col(west).shift(lag), east)).item() for lag in (-9, 9)]
    assert lagged[1] > lagged[0] + 0.1


def test_two_runs_of_one_model_are_scored_under_their_own_names():
    sh("pmtools predict m.model obs.csv --name old -o a.csv; pmtools predict m.model obs.csv --name new -o b.csv")
    assert table("pmtools evaluate a.csv b.csv")["model"].to_list() == ["new", "old"]


def test_help_lists_every_command_under_its_job_with_its_whole_summary():
    text = sh("pmtools --help", env={"COLUMNS": "80"}).stdout.decode()
    lines = [line.split(maxsplit=1) for line in text.partition("Get data:")[2].splitlines() if line.startswith("  ")]
    assert [name for name, _ in lines] == list(COMMANDS) and "\nPublish:\n  bulletin" in text
    assert all(summary.endswith(".") and not summary.endswith("...") for _, summary in lines)
