"""Find the header among a file's first rows, and tell which provider's format it is."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from pmtools.ingest.options import Options
from pmtools.ingest.providers.catalogue import load_formats, provider_names
from pmtools.ingest.providers.description import ORDINARY, Provider
from pmtools.ingest.read.sizes import check_column_count
from pmtools.ingest.recognise.cells import DATE, with_roles_from_cells
from pmtools.ingest.recognise.header import Header, Rows
from pmtools.ingest.spelling import fold, search, split_note
from pmtools.ingest.units import is_unit

_NUMBER_OR_TIME = r"[-+\d.,:/ T]*\d"


class HeaderFinder:
    """Tries the formats of the source that the user named, or else those of every provider."""

    def __init__(self, options: Options) -> None:
        sources = [options.source] if options.source else provider_names()
        self.formats = [
            provider.overridden(options.overrides) for source in sources for provider in load_formats(source)
        ]
        # For a file that none of the formats claims.
        self.default = load_formats(options.source or ORDINARY)[0].overridden(options.overrides)

    def find(self, rows: Rows, file_name: str, text: str = "") -> Header | None:
        """The header among a table's first rows. `text` is those rows as they were written, in a text file."""
        check_column_count(max(map(len, rows), default=0))
        text = text or "\n".join(",".join(row) for row in rows)
        rows_of_names = [{fold(cell) for cell in row} for row in rows if not _is_data(row)]
        for provider in self.formats:
            if _claims(provider, rows_of_names, file_name, text):
                header = _locate(rows, provider)
                if header:
                    return header
        return _locate(rows, self.default)

    def find_names(self, rows: Rows) -> Header | None:
        """The header of a sheet that gives the stations' names among other remarks."""
        headers = (Header(row, self.default, titles=rows[:index]) for index, row in enumerate(rows))
        return next((header for header in headers if header.is_name_list), None)


def _claims(provider: Provider, rows_of_names: list[set[str]], file_name: str, text: str) -> bool:
    """Whether the file has one of the marks by which this format is recognised."""
    if search(provider.detect_text, text) is not None or search(provider.detect_name, file_name) is not None:
        return True
    for names in rows_of_names:
        for required in provider.detect:
            if all(_is_among(name, names) for name in required):
                return True
    return False


def _is_among(name: str, folded_names: set[str]) -> bool:
    is_glob = "*" in name or "[0-9]" in name
    if is_glob:
        return any(fnmatchcase(folded, name) for folded in folded_names)
    return fold(name) in folded_names


def _locate(rows: Rows, provider: Provider) -> Header | None:
    """The first row that names a time and a measurement. Failing that, the fullest that names a time or a place."""
    if provider.header:
        has_columns = len(rows) > 0 and len(rows[0]) > 1
        return Header(provider.header, provider) if has_columns else None

    fallback = None
    for index, row in enumerate(rows):
        name_count = len([cell for cell in row if cell.strip()])
        if name_count == 0 or len(row) < 2 or _is_data(row):
            continue
        rows_below = rows[index + 1 :]
        header = Header(row, provider, titles=rows[:index], units=_units_row(rows_below))
        header = with_roles_from_cells(header, rows_below)
        has_time = header.time_column is not None
        has_unnamed_time = "time" in header.found and bool(header.variables)
        if has_time and header.has_measurements and (name_count > 1 or has_unnamed_time):
            return header
        is_usable = name_count > 1 and (
            has_time or header.is_station_list or header.has_only_facts or header.is_guidance
        )
        if is_usable and (fallback is None or name_count > len([name for name in fallback.names if name])):
            fallback = header
    return fallback


def _units_row(rows_below: Rows) -> Sequence[str]:
    """The units in one of the two rows under a header, without their brackets."""
    for row in rows_below[:2]:
        if any(re.fullmatch(_NUMBER_OR_TIME, cell.strip()) for cell in row):
            break
        if any(is_unit(cell) for cell in row):
            # A note must follow a name, so give it one.
            return [split_note(f"name{cell}").note or cell.strip() for cell in row]
    return ()


def _is_data(row: Sequence[str]) -> bool:
    """Whether a row opens with two whole numbers, or holds a date."""
    if len(row) > 1 and all(cell.strip().isdecimal() for cell in row[:2]):
        return True
    # Dates in 1899 and 1900 are a spreadsheet's times of day, which may name columns.
    return any(DATE.match(cell) and not cell.startswith(("1899", "1900")) for cell in row)
