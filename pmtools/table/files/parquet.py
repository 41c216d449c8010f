"""Write Parquet. A table that comes in batches is encoded once, while its next batch is being made."""

import shutil
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import chain, groupby
from pathlib import Path
from queue import SimpleQueue
from typing import IO

import polars as pl
from polars.io.plugins import register_io_source

from pmtools.table.files.read import COPY_BUFFER_BYTES, scratch_folder

# The quickest level of zstd.
COMPRESSION_LEVEL = 1


def write_parquet(batches: Iterator[pl.DataFrame], file: IO[bytes]) -> None:
    first = next(batches)
    second = next(batches, None)
    if second is None:
        # The bytes must not depend on how the frame happens to be chunked.
        first.rechunk().write_parquet(file, compression_level=COMPRESSION_LEVEL)
        return
    batches = chain(iter([first, second]), batches)
    # Otherwise these two would stay in memory to the end.
    del first, second

    # The table goes to a temporary file first, so that a pipe gets all of it or nothing.
    parts = [_encoded(run, schema) for schema, run in groupby(batches, key=lambda batch: batch.schema)]
    if len(parts) == 1:
        with parts[0].open("rb") as encoded:
            shutil.copyfileobj(encoded, file, COPY_BUFFER_BYTES)
    else:
        # A later batch had other types, such as fractions in a column that began with whole numbers.
        whole = pl.concat([pl.scan_parquet(part, glob=False) for part in parts], how="diagonal_relaxed")
        whole.sink_parquet(file, compression_level=COMPRESSION_LEVEL)
    for part in parts:
        part.unlink()


def _encoded(batches: Iterator[pl.DataFrame], schema: pl.Schema) -> Path:
    """A temporary Parquet file of the batches.

    polars cannot append to a file, but it can ask for one batch after another. It does so in another thread, and the
    batches are still made in this one, where their errors and Ctrl-C belong.
    """
    path = scratch_folder() / "table.parquet"
    # Each batch comes with a receipt, and None ends the table.
    handed_over: SimpleQueue[tuple[pl.DataFrame, Future[None]] | None] = SimpleQueue()

    def received(*_hints: object) -> Iterator[pl.DataFrame]:
        for batch, receipt in iter(handed_over.get, None):
            receipt.set_result(None)
            yield batch

    table = register_io_source(received, schema=schema)
    with ThreadPoolExecutor(1) as thread:
        encoding = thread.submit(table.sink_parquet, path, compression_level=COMPRESSION_LEVEL)
        try:
            for batch in batches:
                receipt: Future[None] = Future()
                handed_over.put((batch, receipt))
                # Without this wait, batches would pile up in memory.
                wait([receipt, encoding], return_when=FIRST_COMPLETED)
                if encoding.done():
                    break
        finally:
            handed_over.put(None)
    encoding.result()
    return path
