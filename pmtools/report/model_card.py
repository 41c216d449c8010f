"""The `inspect` command: a model's card as text, as JSON, or one table at a time."""

import io
import json
import re
from typing import Any

import polars as pl
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pmtools.errors import CONTROL_CHARACTER, UsageError, listing
from pmtools.forecasting.card import card
from pmtools.forecasting.targets.bundle import AnyModel, Bundle, by_target
from pmtools.forecasting.trained import Trained
from pmtools.models.protocol import Details, Row, joined_details
from pmtools.models.settings import spell
from pmtools.report.terminal import print_frame
from pmtools.table.files.cells import cell

TEXT_WIDTH = 110
# A longer list, such as of stations, is cut short.
MAX_LISTED = 60


def inspect(trained: AnyModel, table: str | None = None, format: str = "text") -> pl.DataFrame | str:
    """The card's table with the title `table`. Without one, the whole card in the `format` "text" or "json"."""
    if table:
        tables = _tables_of_all(trained)
        if table not in tables:
            raise UsageError(f"the card has no table '{table}'; it has: {', '.join(tables)}")
        return _as_frame(tables[table])
    if format == "text":
        return card_text(trained)
    if format == "json":
        document = json.dumps(card(trained), indent=2, ensure_ascii=False)
        # JSON leaves some of a terminal's control characters as they are.
        return re.sub(CONTROL_CHARACTER, lambda match: f"\\u{ord(match[0]):04x}", document) + "\n"
    raise UsageError(f"the whole card comes as text or json; for {format}, choose one --table")


def show_card(trained: AnyModel) -> None:
    """Print the card on the terminal, at the terminal's width."""
    _print_cards(Console(highlight=False), trained)


def card_text(trained: AnyModel) -> str:
    page = io.StringIO()
    _print_cards(Console(file=page, width=TEXT_WIDTH, color_system=None), trained)
    return "".join(line.rstrip() + "\n" for line in page.getvalue().splitlines())


def _print_cards(console: Console, trained: AnyModel) -> None:
    for member in by_target(trained).values():
        _print_card(console, member)


def _print_card(console: Console, trained: Trained) -> None:
    facts = card(trained)
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold")
    grid.add_column(overflow="fold")
    for name, value in facts.items():
        is_table = name in ("ranges", "details")
        # Empty and false facts are left out, but a seed of 0 is still a seed.
        if not is_table and (value or name == "seed"):
            grid.add_row(name.replace("_", " "), Text(cell(_fact_text(value))))
    console.print(grid, "")

    for title, rows in _tables(facts).items():
        if rows:
            print_frame(console, _as_frame(rows), title)


def _tables_of_all(trained: AnyModel) -> Details:
    """Where there are several targets, the target is each table's first column."""
    if not isinstance(trained, Bundle):
        return _tables(card(trained))
    return joined_details(({"target": target}, _tables(card(member))) for target, member in by_target(trained).items())


def _tables(facts: dict[str, Any]) -> Details:
    return {"ranges": facts["ranges"], **facts["details"]}


def _as_frame(rows: list[Row]) -> pl.DataFrame:
    return pl.from_dicts(rows, infer_schema_length=None)


def _fact_text(value: object) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name}={spell(item)}" for name, item in value.items())
    if not isinstance(value, list):
        return spell(value)
    if len(value) > 2 and isinstance(value[0], int):
        first, last = value[0], value[-1]
        if value == list(range(first, last + 1)):
            return f"{first}..{last}"
    return listing(value, MAX_LISTED)
