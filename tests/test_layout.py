"""Imports point one way, and only the command line prints or exits."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "pmtools"
LAYERS = ["cli", "report", "studies", "forecasting", "models", "scoring", "features", "fetch", "ingest"]
LAYERS += ["standards", "spatial", "table", "scheduler", "parallel", "progress", "flags", "errors"]


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_imports_only_those_below_it(layer):
    files = [*PACKAGE.glob(f"{layer}/**/*.py"), *PACKAGE.glob(f"{layer}.py")]
    assert files
    above = {f"pmtools.{name}" for name in LAYERS[: LAYERS.index(layer)]}
    for path in files:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                assert not {".".join((start + each.name).split(".")[:2]) for each in node.names} & above, path
            if isinstance(node, ast.Call) and layer != "cli":
                assert ast.unparse(node.func) not in ("print", "sys.exit"), path


def test_every_module_has_a_layer():
    assert {path.stem for path in PACKAGE.iterdir() if not path.name.startswith(("_", "py."))} == set(LAYERS)
