"""Every command line that the help, the man pages and the README show is run as it stands."""

import re
import shutil
from contextlib import chdir
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from commands import script
from pipes import ENV, sh

from pmtools.ingest.synthetic import sample
from tools.manpages import Help, commands, program

ROOT = Path(__file__).parents[2]


def shell_blocks(page):
    blocks = re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [block for block in blocks if re.match(r"(#.*\n)*pmtools ", block)]


HELP = {name: Help.of(command).examples for name, command in {"pmtools": program(), **commands()}.items()}
WORKFLOWS = shell_blocks("docs/workflows.md")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """The files that examples may take for granted."""
    folder, hours = tmp_path_factory.mktemp("prepared"), sample(3, 12)
    (folder / "raw").mkdir()
    for (station,), rows in hours.group_by("station"):
        rows.write_csv(folder / f"raw/{station}.csv")
    newest = pl.col("time") >= datetime(2022, 1, 12, 22)
    hours.filter(newest).write_csv(folder / "feed.csv")
    hours.filter(~newest).write_parquet(folder / "archive.parquet")
    hours.select("time", "station", "rh", "temp", pm25=1.7 * pl.col("pm25")).write_csv(folder / "sensors.csv")
    hours.filter(station="synthetic-01").select("time", "station", "pm25").write_csv(folder / "reference.csv")
    (folder / "stations.csv").write_text("station,lat,lon\n35t,18.8406,98.9697\n36t,18.7909,98.9881\n")
    with chdir(folder):
        script("""
            pmtools split raw/*.csv -o obs.parquet
            pmtools sample --stations 3 --days 1096 --to parquet | pmtools etl --every 1d -o daily.csv
            pmtools train auto --horizon 1..24 --effort quick obs.parquet -o pm25.model
            pmtools predict pm25.model obs.parquet -o forecast.csv""")
    return folder


@pytest.fixture(autouse=True)
def _files(prepared, services, tmp_path, monkeypatch):
    shutil.copytree(prepared, tmp_path, dirs_exist_ok=True)
    # On tables this small, starting workers costs more than the work.
    for name, value in {"PMTOOLS_THREADS": "1", "XDG_CACHE_HOME": str(tmp_path / "cache")}.items():
        monkeypatch.setenv(name, value)
        monkeypatch.setitem(ENV, name, value)


@pytest.mark.parametrize("name", HELP)
def test_help(name):
    assert f"{name} " in HELP[name], "every command shows an example of itself"
    sh(f"set -e\n{HELP[name]}")


@pytest.mark.parametrize("number", range(len(WORKFLOWS)))
def test_workflows(number):
    # The help's examples start every command in a process of its own, so these need not.
    printed = script(WORKFLOWS[number])
    written = re.findall(r"-o (\S+)", WORKFLOWS[number])
    assert printed or written
    assert all(Path(name).stat().st_size for name in written)


def test_the_page_on_fetch():
    blocks = shell_blocks("docs/fetch.md")
    assert blocks, "the page shows commands"
    script("".join(blocks))


def test_readme_from_top_to_bottom():
    from_a_place, for_research = shell_blocks("README.md")
    # The made-up service's air may call for a warning.
    assert b"chance of passing" in sh(f"{from_a_place.strip()} || test $? = 3").stdout
    sh(f"set -e\n{for_research}")
