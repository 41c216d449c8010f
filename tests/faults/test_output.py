"""Output never destroys an input, is what its name says, and is safe to open. Broken streams give short errors."""

import csv
import gzip
import json
import os
import zipfile
from pathlib import Path

import pipes
import polars as pl
import pytest
from commands import error, sh, table
from hypothesis import given
from hypothesis import strategies as st
from pipes import at_terminal

from pmtools.errors import DataError
from pmtools.flags import as_list
from pmtools.forecasting.model_file.container import load, to_bytes
from pmtools.ingest.synthetic import sample
from pmtools.studies.training.command import train
from pmtools.table.files.read import read
from pmtools.table.files.write import write
from pmtools.table.stations.commas import whole_names

ROWS = sample(3, 20)
MODEL = to_bytes(train("mlr", ROWS))
LATIN_1 = r"$'Malm\xf6'"


@pytest.fixture(autouse=True)
def files(_in_scratch_folder):
    write(ROWS, Path("k.csv"), "csv")
    Path("m.model").write_bytes(MODEL)


def with_stations(*names):
    old_names = ROWS["station"].unique(maintain_order=True)[: len(names)]
    return ROWS.with_columns(pl.col("station").replace(old_names, names))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "train mlr k.csv -o k.csv",
        "predict m.model k.csv -o k.csv",
        "predict m.model k.csv -o m.model",
        "predict m.model k.csv -o link.csv",
        "predict m.model -o folder/../k.csv < k.csv",
        "predict m.model k.csv >> k.csv",
        "split folder -o folder/part.parquet",
        "evaluate absent.csv --observations folder -o folder/part.parquet",
        "etl folder --stations k.csv -o k.csv",
        "compare mlr k.csv --forecasts k.csv",
        "compare mlr m.model k.csv --save m.model",
        "etl --every 1d k.csv -o k.csv",
        "etl --unit pm25=mg/m3 k.csv -o k.csv",
        "select --pearson --keep 1 k.csv -o k.csv",
        "aqi --standard us-2024 --latest k.csv -o k.csv",
        "cluster -k 2 --summary k.csv -o k.csv",
        "lagfeat --lags 1 --site synthetic-01 k.csv -o k.csv",
        "split k.csv --to markdown -o k.csv",
    ],
)
def test_an_output_never_destroys_an_input(line):
    Path("link.csv").symlink_to("k.csv")
    Path("folder").mkdir()
    ROWS.write_parquet("folder/part.parquet")
    before = contents()
    assert "is also an input" in sh(f"pmtools {line}", code=2).stderr
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        "split",
        "lagfeat --lags 1",
        "aqi --standard us-2024",
        "cluster -k 2",
        "etl",
        "fuzzify",
        "predict m.model --append",
    ],
)
def test_a_filter_that_loses_nothing_may_rewrite_its_table(line):
    sh(f"pmtools {line} k.csv -o other.csv")
    sh(f"pmtools {line} k.csv -o k.csv")
    assert Path("k.csv").read_bytes() == Path("other.csv").read_bytes()


def test_a_file_that_is_not_read_may_be_rewritten_in_an_input_folder():
    ROWS.write_parquet("part.parquet")
    sh("pmtools describe . -o k.csv")
    assert "mean" in pl.read_csv("k.csv").columns


@pytest.mark.parametrize("format", ["csv", "parquet", "json", "markdown", "latex"])
def test_a_closed_pipe_does_not_hide_an_alert(format):
    sample(3, 300).write_parquet("long.parquet")
    sh(f"pmtools predict m.model long.parquet --alert 5 --to {format} 2>&1 | head -c 1", code=3)


def test_a_closed_pipe_does_not_hide_an_unmet_requirement():
    forecasts = pl.DataFrame({"station": range(5000), "forecast": 1.0, "observed": 9.0})
    sh("pmtools evaluate --by station --require 'rmse<1' | head -1", forecasts.write_csv(), code=3)


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("split k.csv --to parquet > /dev/full", "cannot write stdout: No space"),
        ("split k.csv > /dev/full", "cannot write stdout: No space"),
        ("split k.csv --to parquet -o /dev/full", "cannot write /dev/full: No space"),
        ("inspect m.model > /dev/full", "cannot write stdout: No space"),
        ("--help > /dev/full", "No space"),
        ("split k.csv >&-", "stdout: it is closed"),
        ("train mlr k.csv >&-", "stdout: it is closed"),
    ],
)
def test_output_that_goes_nowhere_is_a_short_error(line, says):
    if "/dev/full" in line and not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    assert says in pipes.error(f"pmtools {line}")


def test_closed_streams_matter_only_where_they_are_needed():
    sh("pmtools split k.csv -v -o a.csv <&- >&- 2>&- && pmtools split k.csv 2>&- | cmp - a.csv")
    assert "no input" in error("pmtools split <&-", code=2)
    assert sh("pmtools split absent.csv 2>&-", code=1).stdout == b""


def test_files_and_folders_may_have_latin_1_names():
    ROWS.write_parquet("k.parquet")
    sh(f"mkdir {LATIN_1} && cp k.parquet {LATIN_1}/{LATIN_1}.parquet && cp k.csv {LATIN_1}.csv")
    for line in (f"split {LATIN_1}.csv", f"split {LATIN_1}", f"etl {LATIN_1}", f"etl {LATIN_1}.csv"):
        assert table(f"pmtools {line}").height == ROWS.height
    sh(f"cd {LATIN_1} && pmtools etl ../k.csv --update a.parquet && pmtools describe a.parquet -o {LATIN_1}.csv")
    assert "not UTF-8" in error(f"pmtools predict m.model k.csv --name {LATIN_1}", code=2)


def write_changed_model(**task):
    with zipfile.ZipFile("m.model") as model, zipfile.ZipFile("odd.model", "w") as odd:
        document = json.loads(model.read("model.json"))
        document["task"] |= task
        odd.writestr("model.json", json.dumps(document))
        odd.writestr("arrays.bin", model.read("arrays.bin"))


def test_a_model_with_impossible_fields_is_damaged():
    write_changed_model(step=0)
    assert "damaged" in error("pmtools predict odd.model k.csv")
    changes = [("step", -3600), ("step", 7), ("months", [13]), ("scale", "x")]
    changes += [("horizons", horizons) for horizons in ([], [-1], [10**12], [1, 2])]
    for field, value in changes:
        write_changed_model(**{field: value})
        with pytest.raises(DataError, match="damaged"):
            load("odd.model")


def test_a_forecast_issued_between_steps_is_drawn():
    rows = "".join(f"2024-03-0{day}T10:15,2,2024-03-0{day}T12:00,20\n" for day in (1, 2))
    assert sh("pmtools plot forecast", "issued,horizon,time,forecast\n" + rows).stdout.startswith(b"\x89PNG")


def test_absurd_thread_counts_run():
    sh("timeout 20 pmtools describe k.csv --threads 100000 && PMTOOLS_THREADS=100000 timeout 20 pmtools describe k.csv")


def test_gz_is_compressed_and_read_back():
    plain = sh("pmtools split k.csv").stdout
    for output in ("-o a.csv.gz", "> b.csv.gz", "-o c.parquet.gz"):
        sh(f"pmtools split k.csv {output}")
    assert gzip.decompress(Path("a.csv.gz").read_bytes()) == plain
    assert Path("a.csv.gz").read_bytes() == Path("b.csv.gz").read_bytes()
    assert gzip.decompress(Path("c.parquet.gz").read_bytes()).startswith(b"PAR1")
    assert sh("pmtools split < a.csv.gz").stdout == sh("pmtools split c.parquet.gz --to csv").stdout == plain
    assert "cannot be unpacked" in error("head -c 900 a.csv.gz | pmtools split")


@pytest.mark.parametrize(
    "line",
    [
        "split k.csv -o x.xlsx",
        "split k.csv > x.xlsx",
        "split k.csv --to csv -o x.csv.bz2",
        "train mlr k.csv -o x.csv",
        "report k.csv -o x.pdf",
        "plot series k.csv > x.jpg",
    ],
)
def test_the_name_of_another_format_is_refused(line):
    assert "name it ." in error(f"pmtools {line}", code=2)


def test_a_redirection_is_understood_without_proc():
    hide_proc = "import pathlib; pathlib.Path.is_symlink = lambda path: False; import pmtools.__main__"
    sh(f"python -c '{hide_proc}' split k.csv > x.parquet")
    assert pl.read_parquet("x.parquet").height == ROWS.height


def test_formulas_stay_text_in_csv_and_come_back_exactly():
    names = ["=1+1", "'@a", "-b"]
    with_stations(*names).with_columns(pl.lit(-1.5).alias("+x")).write_parquet("odd.parquet")
    sh("pmtools split odd.parquet -o odd.csv")
    with Path("odd.csv").open(newline="") as file:
        cells = list(csv.DictReader(file))
    assert {row["station"] for row in cells} == {"'=1+1", "''@a", "'-b"} and cells[0]["'+x"] == "-1.5"
    for line in (
        "pmtools lagfeat --lags 1 odd.csv | pmtools split --to parquet",
        "pmtools etl odd.csv | pmtools etl --to parquet",
        "pmtools etl odd.csv --update a.csv && pmtools etl odd.csv --update a.csv && pmtools etl a.csv --to parquet",
    ):
        result = table(line)
        assert set(result["station"]) == set(names) and result.height == ROWS.height and "+x" in result.columns


@given(st.lists(st.text("'=+-@\t\r\n\",a1", min_size=1, max_size=4), min_size=1, max_size=5))
def test_any_text_comes_back_from_csv(texts):
    frame = pl.DataFrame({"station": texts, "pm25": -1.0})
    write(frame, Path("text.csv"), "csv")
    assert read([Path("text.csv")]).frame().equals(frame)


def test_escape_codes_reach_neither_stderr_nor_the_terminal():
    code = "\x1b]0;title\x07\x9b"
    with_stations(f"a{code}").rename({"rain": f"r{code}"}).write_parquet("odd.parquet")
    seen = error("pmtools plot series odd.parquet --station absent")
    seen += at_terminal(
        "pmtools split odd.parquet; pmtools describe odd.parquet --to csv; pmtools describe odd.parquet --to json; "
        "pmtools train mlr --features 'pm25,r*' odd.parquet -o odd.model; pmtools inspect odd.model --to json; "
        "pmtools explain odd.model odd.parquet"
    )
    assert "title" in seen and not {"\x07", "\x9b"} & set(seen) and "\x1b]" not in seen


def test_flags_can_name_what_has_a_comma():
    with_stations("Bang Na, Bangkok").rename({"rain": "rain, mm"}).write_parquet("odd.parquet")
    sh("pmtools train mlr --features 'rain, mm,pm25' odd.parquet -o odd.model")
    kept = table("pmtools predict odd.model odd.parquet --latest --skip 'Bang Na, Bangkok,synthetic-02'")
    assert kept["station"].to_list() == ["synthetic-03"]
    assert set(table("pmtools describe --columns 'rain, mm' odd.parquet")["variable"]) == {"rain, mm"}
    assert ":at_Bang" in table("pmtools lagfeat --neighbours 'Bang Na, Bangkok' odd.parquet").columns[-1]
    sh(f"pmtools plot series odd.parquet --station 'Bang Na, Bangkok' > {os.devnull}")


def test_quotes_settle_a_name_whose_pieces_are_names_too():
    known = ["a", "b", "a, b"]
    assert whole_names(as_list("a, b"), known) == ["a", "b"]
    assert whole_names(as_list('"a, b", a'), known) == ["a, b", "a"]
