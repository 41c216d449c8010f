"""Tables for a person at a terminal."""

from datetime import datetime

import polars as pl
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pmtools.table.files.cells import cell
from pmtools.table.files.write import Batches

# Of a table with more than MAX_ROWS, only the first ROWS_OF_A_LONG_TABLE are shown.
MAX_ROWS = 60
ROWS_OF_A_LONG_TABLE = 20
SPACE_BETWEEN_COLUMNS = 2
# These say which row is which, so they are repeated in every block when a wide table is folded.
_KEY_COLUMNS = ("model", "station", "time", "horizon", "variable", "feature")


def show_table(batches: Batches) -> None:
    """Print a short table whole, and the first rows of a long one."""
    remaining = iter([batches] if isinstance(batches, pl.DataFrame) else batches)
    first = next(remaining)
    row_count = first.height + sum(batch.height for batch in remaining)
    shown = first if row_count <= MAX_ROWS else first.head(ROWS_OF_A_LONG_TABLE)

    console = Console(highlight=False)
    print_frame(console, shown)
    if row_count > shown.height:
        console.print(f"{shown.height} of {row_count:,} rows. Add -o FILE or --to csv for all of them.", style="dim")


def print_frame(console: Console, frame: pl.DataFrame, title: str | None = None) -> None:
    """Print every row. A wide table is folded into blocks of whole columns, so that no number is cut short."""
    cells = {name: [_cell_text(value) for value in frame[name]] for name in frame.columns}
    if title:
        console.print(Text(cell(title), style="bold"))
    for block in _fold_columns(cells, console.width):
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        for name in block:
            is_numeric = frame[name].dtype.is_numeric()
            table.add_column(Text(cell(name)), justify="right" if is_numeric else "left", overflow="fold")
        for row in zip(*(cells[name] for name in block), strict=True):
            table.add_row(*(Text(text) for text in row))
        console.print(table, "")


def _fold_columns(cells: dict[str, list[str]], screen_width: int) -> list[list[str]]:
    """The columns' names, in blocks that each fit the screen."""
    widths = {name: _column_width(name, texts) for name, texts in cells.items()}
    blocks = []
    block: list[str] = []
    keys_so_far: list[str] = []
    for name in cells:
        used_width = sum(widths[shown] for shown in block)
        if block and used_width + widths[name] > screen_width:
            blocks.append(block)
            block = list(keys_so_far)
        block.append(name)
        if name in _KEY_COLUMNS:
            keys_so_far.append(name)
    return [*blocks, block]


def _column_width(heading: str, texts: list[str]) -> int:
    return max(cell_len(text) for text in [heading, *texts]) + SPACE_BETWEEN_COLUMNS


def _cell_text(value: object) -> str:
    return f"{value:%Y-%m-%d %H:%M}" if isinstance(value, datetime) else cell(value)
