"""A `tabular` that any LaTeX engine compiles. Its rules and alignment need no package."""

import re
import textwrap
import unicodedata

from pmtools.errors import listing
from pmtools.progress import log
from pmtools.report.documents.columns import Column

# A heading is wrapped to the width of its cells, but to no fewer characters than this.
MIN_HEADING_WIDTH = 8

_COMMANDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    # After a row's \\ these would be read as its options.
    "[": "{[}",
    "*": "{*}",
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: rf"\textsubscript{{{digit}}}" for digit, character in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{character: rf"\textsuperscript{{{digit}}}" for digit, character in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    # The micro sign, and the Greek letter that often stands for it.
    **dict.fromkeys("µμ", r"\textmu{}"),
    "°": r"\textdegree{}",
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "≈": r"$\approx$",
}
_ESCAPES = str.maketrans(_COMMANDS)
# pdflatex knows European Latin letters, less a few, and some punctuation. It stops at any other character.
_KNOWN_TO_PDFLATEX = re.compile(r"(?![ĦħĸĿŀŉŦŧ])[ -~\xa0-\u017eȘșȚț–—‘’“”…€]")
# A bare \hline would touch the letters.
_RULE = r"\noalign{\smallskip}\hline\noalign{\smallskip}"
# Only XeTeX and LuaTeX define \Umathcode.
_EITHER_TEXT = r"\providecommand{\unicodeor}[2]{\ifdefined\Umathcode#1\else#2\fi}%"


def latex(columns: list[Column], notes: list[str]) -> str:
    headings = [_heading_lines(column) for column in columns]
    depth = max(map(len, headings))
    # Headings end on the same line, with their units below it.
    heading_cells = [[""] * (depth - len(lines)) + lines for lines in headings]
    if any(column.heading.unit for column in columns):
        for lines, column in zip(heading_cells, columns, strict=True):
            lines.append(f"({column.heading.unit})" if column.heading.unit else "")
    body = [[*map(_number if column.is_numeric else _text, column.cells)] for column in columns]

    alignments = "".join("r" if column.is_numeric else "l" for column in columns)
    lines = [
        r"\begin{tabular}{" + alignments + "}",
        _RULE,
        *_rows([[*map(_text, lines)] for lines in heading_cells]),
        _RULE,
        *_rows(body),
        _RULE,
        *(rf"\multicolumn{{{len(columns)}}}{{l}}{{\footnotesize {_text(note)}}} \\" for note in notes),
        r"\end{tabular}",
    ]
    texts = {text for column in columns if not column.is_numeric for text in column.cells}
    texts.update(notes, (column.heading.text for column in columns))
    if foreign := sorted(text for text in texts if _has_unknown_letters(text)):
        log.warning(
            f"pdflatex lacks letters of {listing(foreign, 3)}, and will print stand-ins; to see them, use lualatex or "
            "xelatex, with the package fontspec and a font that has them"
        )
        lines.insert(0, _EITHER_TEXT)
    return "\n".join(lines) + "\n"


def _rows(columns: list[list[str]]) -> list[str]:
    return [" & ".join(row) + r" \\" for row in zip(*columns, strict=True)]


def _heading_lines(column: Column) -> list[str]:
    width = max(MIN_HEADING_WIDTH, *map(len, column.cells), len(column.heading.text) // 3)
    return textwrap.wrap(column.heading.text, width, break_long_words=False, break_on_hyphens=False) or [""]


def _number(text: str) -> str:
    digits, has_exponent, exponent = text.partition("e")
    if has_exponent:
        return rf"${digits} \times 10^{{{int(exponent)}}}$"
    return text.replace("-", "$-$").replace("<", "$<$")


def _text(text: str) -> str:
    text = unicodedata.normalize("NFC", text)
    if not _has_unknown_letters(text):
        return _escaped(text)
    return rf"\unicodeor{{{_escaped(text)}}}{{{_escaped(''.join(map(_stand_in, text)))}}}"


def _escaped(text: str) -> str:
    # Two hyphens would be set as a dash.
    text = re.sub(r"-(?=-)", "-{}", text.translate(_ESCAPES))
    return re.sub(r"\bPM(2\.5|10|1)\b", r"PM\\textsubscript{\1}", text)


def _is_known(character: str) -> bool:
    return character in _COMMANDS or bool(_KNOWN_TO_PDFLATEX.fullmatch(character))


def _has_unknown_letters(text: str) -> bool:
    return not text.isascii() and not all(map(_is_known, unicodedata.normalize("NFC", text)))


def _stand_in(character: str) -> str:
    """The letter without its accents, as 'o' for 'ộ', or else a question mark."""
    if _is_known(character):
        return character
    bare = unicodedata.normalize("NFKD", character)[0]
    if unicodedata.category(bare) == "Mn":
        return ""
    return bare if _is_known(bare) else "?"
