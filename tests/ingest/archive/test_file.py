"""An archive's file keeps its format, owner and permissions."""

import os
from pathlib import Path

import polars as pl
import pytest
from archives import (
    ARCHIVE,
    UPDATE,
    hours,
    refused,
    stored,
    update,
)
from commands import error, sh

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")


@pytest.mark.parametrize("name", ["a.json", "a.txt", "a.md", "a.csv.gz"])
def test_a_new_archive_is_parquet_or_csv(name):
    assert "Parquet or CSV" in error(f"pmtools etl --update {name}", hours([1]))
    assert not Path(name).exists()


def test_an_archive_keeps_its_format():
    Path("a.txt").write_text(hours([1]))
    update(hours([2]), "a.txt")
    assert pl.read_csv("a.txt").height == 2


def test_a_read_only_archive_is_refused():
    update(hours([1]))
    ARCHIVE.chmod(0o444)
    assert "read-only" in error(UPDATE, hours([2]))
    assert len(stored()) == 1


@needs_root
def test_an_archive_keeps_its_owner_and_group():
    update(hours([1]))
    os.chown(ARCHIVE, 1234, 5678)
    ARCHIVE.chmod(0o640)
    sh(UPDATE, hours([2]))
    for path in (ARCHIVE, Path(".a.parquet.notes")):
        assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (1234, 5678, 0o640)


@needs_root
def test_a_user_who_cannot_keep_the_owner_is_refused(monkeypatch):
    def not_permitted(*_):
        raise PermissionError

    update(hours([1]))
    os.chown(ARCHIVE, 1234, 5678)
    monkeypatch.setattr(os, "fchown", not_permitted)
    refused(hours([2]), "owner or group")
