"""Install outside the checkout, with this environment's packages and no download."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest
from pipes import sh

ROOT = Path(__file__).parents[2]
PIP = f"'{sys.executable}' -m pip --python fresh/bin/python install -q --no-index --no-deps --no-build-isolation"


@pytest.fixture
def fresh(tmp_path):
    """A copy of the source in `source`, and a new environment that has the dependencies but not pmtools."""
    ignored = shutil.ignore_patterns("__pycache__")
    for name in ("pmtools", "tools", "man"):
        shutil.copytree(ROOT / name, tmp_path / "source" / name, ignore=ignored)
    for path in [ROOT / "pyproject.toml", ROOT / "README.md", ROOT / ".gitignore", *ROOT.glob("LICENSE*")]:
        shutil.copy(path, tmp_path / "source")
    venv.create("fresh", symlinks=True)
    packages = Path(sysconfig.get_path("purelib"))
    own = next(Path("fresh").glob("lib/*/site-packages"))
    for entry in packages.iterdir():
        if "pmtools" not in entry.name:
            (own / entry.name).symlink_to(entry)
    return tmp_path / "fresh"


@pytest.mark.parametrize(
    "install",
    [
        f"'{sys.executable}' -m build -nw source -o dist && {PIP} dist/*.whl",
        pytest.param(
            "git -C source init -q && git -C source add . && "
            "git -C source -c user.name=test -c user.email=test@example.org -c commit.gpgsign=false commit -qm all && "
            f'{PIP} "git+file://$PWD/source"',
            marks=pytest.mark.needs("git"),
        ),
    ],
    ids=["wheel", "git"],
)
def test_installed_program_forecasts_and_has_its_manual(fresh, install):
    sh(f"unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE; {install}")
    shutil.rmtree("source")
    env = {"PATH": f"{fresh / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    found = subprocess.check_output([fresh / "bin/python", "-c", "import pmtools; print(pmtools.__file__)"], text=True)
    assert found.startswith(str(fresh))
    # Providers, standards, weights, languages and templates are data files that a build could leave out.
    done = sh(
        """set -e
        pmtools sample --stations 2 --days 20 | pmtools etl | pmtools split --test 20% -o obs.parquet
        pmtools train auto --effort quick --horizon 1..2 obs.parquet | pmtools predict - obs.parquet -o forecast.csv
        pmtools predict pretrained obs.parquet --latest --now 2022-01-20T07:00 -o latest.csv
        pmtools bulletin latest.csv --standard cn-2012 --language th -o www/ || test $? = 3
        pmtools report forecast.csv --observations obs.parquet --scale us-2024""",
        env=env,
    )
    assert "วันนี้" in Path("www/index.html").read_text(encoding="utf-8")
    assert "Baseline RMSE" in done.stdout.decode()
    assert len(list(fresh.glob("share/man/man?/*"))) == len(list(ROOT.glob("man/man?/*")))


@pytest.mark.needs("man")
def test_man_finds_the_installed_pages(fresh):
    sh(f"'{sys.executable}' -m build -nw source -o dist && {PIP} dist/*.whl")
    env = {"PATH": f"{fresh / 'bin'}{os.pathsep}{os.environ['PATH']}", "MANPATH": "", "MANWIDTH": "200"}
    assert b"Train a model" in sh("man pmtools-train", env=env).stdout


def test_the_wheel_has_the_man_pages_but_not_the_tools_that_make_them(fresh):
    sh(f"'{sys.executable}' -m build -nw source -o dist")
    with zipfile.ZipFile(next(Path("dist").glob("*.whl"))) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    assert any(name.endswith("share/man/man1/pmtools.1") for name in files)

    modules = [name for name in files if name.endswith(".py")]
    assert all(name.startswith("pmtools/") for name in modules)
    assert not {Path(name).stem for name in modules} & {"manpages", "roff"}
    assert not [name for name in modules if re.search(rb"(from|import) (tools|markdown_it)\b", files[name])]

    (metadata,) = (text.decode() for name, text in files.items() if name.endswith("/METADATA"))
    requirements = re.findall(r"^Requires-Dist: markdown-it-py.*", metadata, re.MULTILINE)
    assert all("extra == 'dev'" in requirement for requirement in requirements)
