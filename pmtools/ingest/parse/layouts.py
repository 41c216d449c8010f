"""Cut a wide or a long table into parts that are all wide. reshape.py has made the other layouts long.

A part is a RawTable and the columns of values that go with its rows. A long table has a part for each variable.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath

import polars as pl

from pmtools.errors import DataError, listing
from pmtools.ingest.accounting.advice import on_missed_pollutants
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.parse.columns import ValueColumn, counts_rows, is_flag_column, name_for_unknown, wide_columns
from pmtools.ingest.parse.reshape import no_value_column
from pmtools.ingest.parse.values.flags import flag_positions
from pmtools.ingest.providers.description import ROLES, Variable
from pmtools.ingest.recognise.header import Header, Layout
from pmtools.ingest.recognise.raw_table import RawTable
from pmtools.ingest.recognise.variables import DECORATED, names_an_index, pollutant_within, variable_named
from pmtools.ingest.spelling import split_note, tidy_ids
from pmtools.ingest.units import is_unit
from pmtools.table.schema import MEASUREMENTS, PM25_RAW

MAX_VARIABLES = 200
# These never hold values. Other roles, such as 'year' beside a full date, pass through if they were not used.
_KEY_ROLES = (
    *("end", "utc", "utc_offset_seconds", "duration", "zone", "utc_offset"),
    *("station", "monitor", "lat", "lon", "region", "name", "iana_zone", "credit", "split"),
)

Part = tuple[RawTable, list[ValueColumn]]


def label_positions(header: Header, time_roles: list[str]) -> set[int]:
    """The columns that hold no values, but say when, where, of what and how well those were measured."""
    roles = [*time_roles, *_KEY_ROLES]
    labels = {position for position in range(len(header.names)) if is_flag_column(header, position)}
    if header.layout is Layout.WIDE:
        return labels | header.positions_of([*roles, "unit"] if len(header.variables) == 1 else roles)
    labels |= header.positions_of([*roles, "variable", "unit", "flag"]) | set(flag_positions(header).values())
    if header.layout is Layout.STATIONS:
        # 'Year' or 'Time' beside the date is no station.
        labels |= header.positions_of([role for role in ROLES if role != "value"])
    return labels - header.variables.keys()


def value_positions(header: Header, time_roles: list[str]) -> list[int]:
    """The columns that may hold values."""
    if header.layout in (Layout.WIDE, Layout.STATIONS):
        labels = label_positions(header, time_roles)
        return [position for position in range(len(header.names)) if position not in labels]
    # A long table may have the weather in columns of its own.
    if header.layout is Layout.LONG and "value" in header.roles:
        return [header.position_of("value"), *header.variables]
    return [*(header.hours or header.days or header.levels), *header.variables]


def parts_of(table: RawTable, time_roles: list[str], context: FileContext) -> list[Part]:
    header = table.header
    if header.layout is Layout.WIDE:
        positions = value_positions(header, time_roles)
        parts = list(_wide_parts(table, positions, context))
        texts = [header.names[position] for position in positions]
    else:
        rows_of_variables = _rows_of_each_variable(table, time_roles, context)
        parts = [*_long_parts(table, rows_of_variables, context), *_wide_parts(table, list(header.variables), context)]
        texts = list(rows_of_variables)

    parts = [(part, columns) for part, columns in parts if columns]
    if header.is_guidance:
        # Its variables need not be known ones.
        return parts

    known = [column.name for _, columns in parts for column in columns if column.variable]
    # Our own tables may have pm25_raw alone, and derived columns.
    texts = [text for text in texts if text != PM25_RAW and not context.options.is_derived(text)]
    # With no measurement at all, the user is told of all the columns at once.
    if set(known) & {*MEASUREMENTS, PM25_RAW}:
        for warning in on_missed_pollutants(texts, known, table.provider):
            context.warn_of_header(warning)
    else:
        context.unknown_names.update(dict.fromkeys(text.strip() for text in texts if text.strip()))
    return parts


def _wide_parts(table: RawTable, positions: list[int], context: FileContext) -> Iterator[Part]:
    """One part, or one for each site if the title rows put several side by side."""
    header = table.header
    # The key is a site's facts, as pairs of a role and its value.
    positions_of_site: dict[tuple[tuple[str, str], ...], list[int]] = {}
    for position in positions:
        if position in header.variables and counts_rows(table, position):
            context.left_out(header.names[position], len(table.rows))
        else:
            site = tuple(header.above(position).items())
            positions_of_site.setdefault(site, []).append(position)
    for site, own_positions in positions_of_site.items():
        yield replace(table, facts=table.facts | dict(site)), wide_columns(table, own_positions, context)


def _long_parts(table: RawTable, rows_of_variables: dict[str, pl.DataFrame], context: FileContext) -> Iterator[Part]:
    """A part for each variable."""
    header = table.header
    variables = _variables_among(list(rows_of_variables), table)
    for text, rows in rows_of_variables.items():
        part = replace(table, rows=rows)
        variable = variables.get(text)
        if variable:
            context.recognised(text, variable.name)
            variable = replace(variable, unit=variable.unit or _unit_of_all_values(header))
        name = variable.name if variable else name_for_unknown(text, table.provider, taken=set())
        if not name:
            context.left_out(text, len(rows))
            continue
        flags = part.named_cells(header.position_of("flag")) if "flag" in header.roles else None
        yield part, [ValueColumn(name, part.first_column_of("value"), variable, part.role("unit"), flags)]


def _variables_among(texts: list[str], table: RawTable) -> dict[str, Variable]:
    """Beside 'PM2.5', a name such as 'PM2.5 daily mean' is another series, and must not fill its gaps."""
    named = {text: variable for text in texts if (variable := variable_named(text, table.provider))}
    variables = {}
    for text, variable in named.items():
        rivals = [other for other_text, other in named.items() if other.name == variable.name and other_text != text]
        if variable.rank < DECORATED or all(variable.rank < rival.rank for rival in rivals):
            variables[text] = variable
    return variables


def _rows_of_each_variable(table: RawTable, time_roles: list[str], context: FileContext) -> dict[str, pl.DataFrame]:
    """The keys are the variables as the file spells them."""
    header = table.header
    if "value" not in header.roles:
        labels = label_positions(header, time_roles)
        raise no_value_column(table, [position for position in range(len(header.names)) if position not in labels])
    names = table.role("variable")
    if names is None:
        return {_only_variable(table, context): table.rows}

    names = tidy_ids(names)
    texts = names.drop_nulls().unique(maintain_order=True).to_list()
    if len(texts) > MAX_VARIABLES:
        raise DataError(f"it names over {MAX_VARIABLES} variables; keep only the rows that you need")
    if table.provider.variable and _stated_variable_holds(texts, table, context):
        return {table.provider.variable: table.rows}

    rows = table.rows.with_columns(variable=names)
    if names.has_nulls():
        lost = table.filter(names.is_null() & table.first_column_of("value").is_not_null())
        if len(lost.rows):
            context.warn(f"left out {len(lost.rows):,} values that name no variable, first {lost.locate(0)}")
        context.ledger.drop(names.null_count(), "cells in rows that name no variable")
        rows = rows.drop_nulls("variable")
    return {str(name): group for (name,), group in rows.partition_by("variable", as_dict=True).items()}


def _stated_variable_holds(texts: list[str], table: RawTable, context: FileContext) -> bool:
    """--variable says what the values are only where the table does not."""
    stated = table.provider.variable
    column = table.header.name_of("variable").strip() or "the titles"
    known = [variable.name for variable in _variables_among(texts, table).values()]
    if not known and texts and all(map(names_an_index, texts)):
        raise DataError(f"'{column}' says that the values are an index, {texts[0]}, and no concentrations")
    if not known and len(texts) > 1:
        raise DataError(
            f"the values are not all {stated}, as '{column}' has {listing(map(repr, texts))}; "
            "drop --variable, and name each that you need, as in --rename 'NAME=pm25'"
        )
    variable = variable_named(stated, table.provider)
    if known and (variable is None or variable.name not in known):
        context.warn_of_header(f"--variable {stated} was not used, as '{column}' says {listing(map(repr, texts))}")
    return not known


def _unit_of_all_values(header: Header) -> str:
    """The unit in the title rows, or in a header such as 'Value (ppb)'."""
    note = split_note(header.name_of("value")).note
    return header.from_titles("unit") or (note if is_unit(note) else "")


def _only_variable(table: RawTable, context: FileContext) -> str:
    """What the values are, in a table that has no column to say so."""
    stated = table.provider.variable or table.header.from_titles("variable")
    if stated:
        return stated
    places = {
        "the sheet's name": [table.sheet_name],
        "the file's name": [PurePath(context.name).stem],
        "the title": table.header.title_text.splitlines(),
    }
    for place, texts in places.items():
        for text in texts:
            pollutant = pollutant_within(text, table.provider)
            if pollutant and not names_an_index(text):
                context.explain(f"the values are {pollutant}, by {place}")
                return pollutant
    raise DataError("nothing says what the values are; if they are concentrations, name them, as in --variable pm25")
