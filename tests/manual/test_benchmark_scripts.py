"""The benchmarks are too slow to run here, so this only keeps them, and the commands that the docs give, in step."""

import importlib
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_every_script_imports():
    scripts = [path for path in ROOT.glob("benchmarks/**/*.py") if "peers" not in path.relative_to(ROOT).parts]
    assert scripts
    for path in scripts:
        importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))


def test_the_docs_name_scripts_that_can_be_run():
    pages = "\n".join(path.read_text(encoding="utf-8") for path in ROOT.glob("docs/*.md"))
    names = set(re.findall(r"\bbenchmarks(?:\.\w+){2,}", pages))
    assert names
    for name in names:
        assert callable(importlib.import_module(name).main), name
