"""Quality flags: which column's values they judge, and what they say."""

import re

import numpy as np
import polars as pl

from pmtools.errors import listing
from pmtools.ingest.accounting.context import FileContext
from pmtools.ingest.providers.description import ORDINARY, Provider
from pmtools.ingest.recognise.header import Header, Layout
from pmtools.ingest.spelling import fold, matches, search, split_note, tidy
from pmtools.table.schema import POLLUTANTS

# Folded names of columns that answer the question whether a value is valid, or whether it is invalid.
_ASKS_IF_VALID = r"(?<!in)valid(ity|ez|ite|ade|ita|o)?(flag|code)?\d*$|^valid(?!at)|^gultig|^v\d\d$"
_ASKS_IF_INVALID = r"invalid"
# The EEA's codes for invalid are negative.
_NO = r"^(false|f|no|n|nein|non|0|[-−]\d+)(\.0)?$"
_YES = r"^(true|t|yes|y|v|s[ií]|ja|oui|[1-3])(\.0)?$"
_GOOD = r"^(ok|good|valid|v[aá]lido|v|verified|ratified|r|validated|provisional|preliminary|p|normal|none|nan?|-)$"
# A column with more kinds of cell holds no flags.
_MAX_KINDS = 12


def flag_positions(header: Header) -> dict[int, int]:
    """For the position of each column that has flags of its own, the position of those flags."""
    spread = header.hours or header.days
    if spread:
        return _flags_of_periods(spread, header)

    words = "|".join(fold(name) for name in header.provider.names["flag"])
    if not words:
        return {}
    # pandas numbers the names that come again.
    bare_name = re.compile(rf"({words})\d*")
    joined_name = re.compile(rf"(?:{words})?(.+?)(?:{words})?")
    bare = []
    flags: dict[int, int] = {}
    for position, text in enumerate(header.names):
        name = header.provider.renamed.get(fold(text), text)
        if position == header.time_column or position in header.variables or not re.search(words, fold(name)):
            continue
        if bare_name.fullmatch(fold(name)):
            bare.append(position)
        elif match := joined_name.fullmatch(fold(name)):
            flags |= {judged: position for judged in _columns_called(match[1], header) if judged != position}
    return _judged_by_bare_flags(bare, header) | flags


def _flags_of_periods(periods: dict[int, int], header: Header) -> dict[int, int]:
    """For columns of hours or days: those with the same number, as V01 has H01's, or else the one after each."""
    unused = set(range(header.named_width)) - periods.keys() - header.variables.keys()
    after = {position: position + 1 for position in periods}
    numbered = {}
    for position in unused:
        # pandas' 'Status.1' is the second, not hour 1's.
        if match := re.fullmatch(r"[^\d.]+(\d\d?)|\D*(\d\d?)[^\d.]+", header.names[position].strip()):
            numbered[int(match[1] or match[2])] = position
    if len(numbered) > len(periods) / 2:
        return {position: numbered[period] for position, period in periods.items() if period in numbered}
    return after if set(after.values()) <= unused else {}


def _columns_called(folded: str, header: Header) -> list[int]:
    """By their header, with or without its unit, or by our name for what they hold."""
    variable = header.provider.variables.get(folded)
    if variable:
        return [position for position, other in header.variables.items() if other.name == variable.name]
    return [position for position, name in enumerate(header.names) if fold(split_note(name).name) == folded]


def _judged_by_bare_flags(flags: list[int], header: Header) -> dict[int, int]:
    """Columns that are only called 'flag' each judge the one before. A single one judges its row's pollutants."""
    if len(flags) != 1:
        return {flag - 1: flag for flag in flags if flag - 1 not in flags}
    [flag] = flags
    if header.layout is not Layout.WIDE:
        return {}
    pollutants = [position for position, variable in header.variables.items() if variable.name in POLLUTANTS]
    judged = pollutants or list(header.variables)
    stands_among_them = flag - 1 in header.variables and flag < max(judged)
    if stands_among_them:
        return {flag - 1: flag}
    return dict.fromkeys(judged, flag)


def without_missing(flags: pl.Series) -> pl.Series:
    """For flags of a whole row: 'missing' says that some value is absent, and nothing against the others."""
    return flags.set(pl.Series(matches(flags, "^missing$")), None)


def says_invalid(flags: pl.Series, provider: Provider) -> np.ndarray:
    """`flags` are named as their column is in the file."""
    invalid = matches(flags, provider.invalid)
    if re.search(_ASKS_IF_INVALID, fold(flags.name)):
        invalid |= matches(flags, _YES)
    elif re.search(_ASKS_IF_VALID, fold(flags.name)):
        invalid |= matches(flags, _NO)
    return invalid


def report_unknown_flags(flags: pl.Series, provider: Provider, context: FileContext) -> None:
    """Codes such as 0 and 9 mean what each network likes, so an ordinary table's cannot be followed."""
    if provider.name != ORDINARY or flags.dtype.is_nested():
        return
    kinds = tidy(flags.unique()).unique()
    if not 1 < len(kinds) <= _MAX_KINDS:
        return
    known = [provider.invalid, provider.doubtful, _GOOD]
    if re.search(f"{_ASKS_IF_VALID}|{_ASKS_IF_INVALID}", fold(flags.name)):
        known += [_YES, _NO]
    unknown = [kind for kind in kinds.drop_nulls().sort() if all(search(pattern, kind) is None for pattern in known)]
    if unknown:
        context.warn_of_header(
            f"the flags {listing(map(repr, unknown))} in '{flags.name}' are not known, so their values were kept; "
            "if some mean invalid, list them under `invalid` in a description (docs/your-data.md)"
        )
