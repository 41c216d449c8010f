import pytest
from pipes import ENV


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Where studies keep their journals."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setitem(ENV, "XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "pmtools" / "studies"


@pytest.fixture
def in_one_process(monkeypatch):
    """On a busy machine the fits are slow enough to start workers, on which commands.py hangs."""
    monkeypatch.setenv("PMTOOLS_THREADS", "1")
