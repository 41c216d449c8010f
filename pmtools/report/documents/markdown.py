"""A pipe table, padded so that it can be read as plain text too."""

import re

from rich.cells import cell_len

from pmtools.report.documents.columns import Column

# One long cell must not pad all the others.
MAX_PADDED_WIDTH = 40
_SPECIAL = re.compile(
    r"""
    [\\`*\[\]<>|&~$]
    # An underscore between two letters or digits is not emphasis.
    | (?<![^\W_])_
    | _(?![^\W_])
    """,
    re.VERBOSE,
)


def markdown(columns: list[Column], notes: list[str]) -> str:
    rows = zip(*map(_lines_of, columns), strict=True)
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"{table}\n{_escaped(' '.join(notes))}\n" if notes else table


def _lines_of(column: Column) -> list[str]:
    """The heading, the rule and the cells."""
    heading = column.heading
    title = _escaped(f"{heading.text} ({heading.unit})" if heading.unit else heading.text)
    # Numbers hold no markup, not even '<0.001'.
    cells = column.cells if column.is_numeric else [_escaped(text) for text in column.cells]
    width = min(max(4, *map(cell_len, [title, *cells])), MAX_PADDED_WIDTH)
    rule = "-" * (width - 1) + (":" if column.is_numeric else "-")
    lines = []
    for text in (title, rule, *cells):
        padding = " " * (width - cell_len(text))
        lines.append(padding + text if column.is_numeric else text + padding)
    return lines


def _escaped(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)
