"""Parquet that is written a batch at a time."""

import io
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from pmtools.errors import DataError
from pmtools.table.files import parquet
from pmtools.table.files.parquet import write_parquet


def written(batches):
    file = io.BytesIO()
    write_parquet(iter(batches), file)
    return pl.read_parquet(file.getvalue())


def test_batches_are_written_in_order():
    table = pl.DataFrame({"row": range(1000)})
    assert_frame_equal(written([table.clear(), *table.iter_slices(7), table.clear()]), table)


def test_a_later_batch_may_have_other_types_and_columns():
    batches = [pl.DataFrame({"a": [1]}), pl.DataFrame({"a": [2]}), pl.DataFrame({"a": [2.5], "b": ["x"]})]
    assert written(batches).rows() == [(1.0, None), (2.0, None), (2.5, "x")]


@pytest.mark.parametrize("error", [DataError("a bad row"), KeyboardInterrupt()])
def test_nothing_is_written_if_a_later_batch_fails(error):
    def batches():
        yield from pl.DataFrame({"row": range(5)}).iter_slices(1)
        raise error

    file = io.BytesIO()
    with pytest.raises(type(error)):
        write_parquet(batches(), file)
    assert file.getvalue() == b""


def test_the_work_stops_if_the_temporary_file_cannot_be_written(monkeypatch):
    monkeypatch.setattr(parquet, "scratch_folder", lambda: Path("no/such/folder"))
    batches = iter([pl.DataFrame({"row": range(100_000)})] * 1000)
    with pytest.raises(OSError, match="No such file"):
        write_parquet(batches, io.BytesIO())
    assert next(batches, None) is not None
