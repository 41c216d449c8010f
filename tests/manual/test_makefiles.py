"""The examples: one is run whole, and the others' command lines are put to the real parser.

PMTOOLS_SLOW=1 runs them all on synthetic data, which takes some minutes.
"""

import hashlib
import io
import os
import re
import shlex
import shutil
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import polars as pl
import pytest
from pipes import sh

from pmtools.ingest.synthetic import sample
from pmtools.models.registry import MODELS
from pmtools.report.plots import KINDS
from pmtools.studies.candidates import is_model, parse_candidates
from tools.manpages import commands

EXAMPLES = Path(__file__).parents[2] / "examples"
STUDIES = sorted(path.parent.name for path in EXAMPLES.glob("*/Makefile") if "common.mk" in path.read_text())


@pytest.fixture(autouse=True)
def _copy_of_the_examples(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples", ignore=shutil.ignore_patterns("out", "data"))


def make(study, words, code=0):
    # The tests may themselves be run by make, and a proxy must not come between them and their own server.
    env = {"MAKEFLAGS": "", "MAKELEVEL": "", "PMTOOLS_THREADS": "1", "no_proxy": "127.0.0.1"}
    line = f"XDG_CACHE_HOME=$PWD/cache make --no-print-directory -C examples/{study} {words}"
    return sh(line, code=code, env=env)


def observed(study):
    return pl.read_parquet(f"examples/{study}/out/obs.parquet")


@pytest.fixture
def served():
    """Variables that point make at a small stand-in for the Beijing download, on this machine."""
    inner, outer = io.BytesIO(), Path("site/set.zip")
    with zipfile.ZipFile(inner, "w") as archive:
        rows = [f'{day},2016,{month},{day},0,{day}.5,"NW","Dongsi"' for month, day in ((2, 28), (2, 29), (3, 1))]
        header = '"No","year","month","day","hour","PM2.5","wd","station"'
        archive.writestr("PRSA_Data_20130301-20170228/PRSA_Data_Dongsi.csv", "\n".join([header, *rows, ""]))
    outer.parent.mkdir()
    with zipfile.ZipFile(outer, "w") as archive:
        archive.writestr("PRSA2017_Data_20130301-20170228.zip", inner.getvalue())
        archive.writestr("data.csv", "not,wanted\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=outer.parent)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        checksum = hashlib.sha256(outer.read_bytes()).hexdigest()
        yield f"BEIJING_URL=http://127.0.0.1:{server.server_port}/set.zip BEIJING_SHA256={checksum}"
        server.shutdown()


@pytest.mark.needs("awk")
def test_beijing_is_downloaded_once_and_split(served):
    make("auto", f"{served} out/obs.parquet")
    assert observed("auto").select("pm25", "split").rows() == [(28.5, "train"), (29.5, "train"), (1.5, "test")]
    assert os.listdir("examples/data") == ["beijing.zip"]  # noqa: PTH208
    Path("site/set.zip").unlink()
    assert b"pmtools" not in make("auto", f"{served} out/obs.parquet").stdout


def test_a_wrong_or_missing_download_leaves_nothing(served):
    Path("site/set.zip").write_bytes(Path("site/set.zip").read_bytes()[:-1])
    assert "has the checksum" in make("auto", served, code=2).stderr
    Path("site/set.zip").unlink()
    assert re.search("404.*DATA=sample", make("auto", served, code=2).stderr)
    assert not Path("examples/data").exists()


@pytest.mark.needs("awk")
def test_own_files_and_stations_are_taken_and_changes_noticed(tmp_path):
    names = {"synthetic-01": "Centre, north", "synthetic-02": "ลำปาง", "synthetic-03": "West end"}
    rows, data = sample(3, 2).with_columns(pl.col("station").replace(names)), f"DATA='{tmp_path}/my city.csv'"
    rows.write_csv("my city.csv")
    make("nft-mep", f"{data} out/obs.parquet")
    assert set(observed("nft-mep")["station"]) == {"Centre, north", "West end"}
    make("nft-mep", f"{data} STATIONS=ลำปาง out/obs.parquet")
    assert set(observed("nft-mep")["station"]) == {"ลำปาง"}
    rows.head(40).write_csv("my city.csv")
    assert "no station 'ลำปาง'" in make("nft-mep", f"{data} STATIONS=ลำปาง out/obs.parquet", code=2).stderr


@pytest.mark.parametrize("study", STUDIES)
def test_every_stage_is_a_valid_command_line(study):
    script = make(study, "-n DATA=sample PAPER=--paper SEARCH=2").stdout.decode().replace("\\\n", " ")
    # What the shell would fill in from earlier stages.
    script = re.sub(r'"\$\(.*\)"|\$\(grep .*\)', "filled", script)
    stages = [shlex.split(stage) for stage in re.findall(r"pmtools ([^|\n>]*)", script)]
    parsers = commands()
    assert len(stages) > 5
    for name, *words in stages:
        flags = parsers[name].make_context(name, words).params
        assert name != "train" or flags["model"] in MODELS
        assert name != "plot" or flags["kind"] in KINDS
        assert name != "compare" or parse_candidates(list(filter(is_model, flags["words"])))


@pytest.mark.parametrize("study", STUDIES if os.environ.get("PMTOOLS_SLOW") else ["ffbp-grnn"])
@pytest.mark.needs("awk")
def test_a_study_makes_all_that_its_readme_lists(study):
    assert not make(study, "-j2 DATA=sample REPEATS=2 EFFORT=quick TABLE=md FIGURE=svg").stderr
    out = Path(f"examples/{study}/out")
    listed = re.findall(r"`((?:table|figure)-[\w*-]+)`", (EXAMPLES / study / "README.md").read_text())
    assert {path for name in listed for path in out.glob(f"{name}.*")} == {*out.glob("table-*"), *out.glob("figure-*")}
    assert all(list(out.glob(f"{name}.*")) for name in listed)
    assert b"pmtools" not in make(study, "DATA=sample REPEATS=2 EFFORT=quick TABLE=md FIGURE=svg").stdout
    make(study, "clean")
    assert not list(out.iterdir())


@pytest.mark.needs("awk")
def test_the_thesis_takes_its_numbers_and_columns_from_the_tables():
    rows = pl.DataFrame({"time": ["2020-03-01", "2020-03-02"], "station": "Centre, north & east", "pm25": [10, 13]})
    rows.write_csv("obs.csv")
    # Persistence may well come first.
    results = "model,rmse,gain,gain_low,gain_high,p_holm\npersistence,5,,,,\nmlr,6.04,-1.04,-2.5,0.4,0.2\n"
    Path("results.csv").write_text(results)
    numbers = sh(
        "pmtools describe obs.csv -o stations.csv && awk -f examples/thesis/numbers.awk stations.csv results.csv"
    ).stdout.decode()
    defined = dict(re.findall(r"newcommand{\\(\w+)}{(.*)}", re.sub(r"\\ensuremath{(.*?)}", r"\1", numbers)))
    assert (defined["Means"], defined["Period"]) == ("11.5 to 11.5", "March 2020 to March 2020")
    assert (defined["BestError"], defined["GainVerdict"]) == ("6.0", "is not significant ($p = 0.200$)")

    kept = sh("pmtools describe obs.csv --to latex | awk -v kept='1 9' -f examples/thesis/columns.awk").stdout.decode()
    assert all(line in kept for line in (r"{tabular}{lr}", r"Station & Mean \\", r"Centre, north \& east & 11.5 \\"))
