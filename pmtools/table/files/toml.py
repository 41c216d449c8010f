"""Read a TOML file that a user may have written."""

import tomllib
from pathlib import Path
from typing import Any

from pmtools.errors import DataError


def is_toml_name(text: str) -> bool:
    """Whether a flag's value names the user's own file, and not something that is built in."""
    return text.lower().endswith(".toml")


def read_toml(path: str | Path) -> dict[str, Any]:
    try:
        # Windows editors start a file with a byte order mark.
        return tomllib.loads(Path(path).read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise DataError(f"{path} is not TOML in UTF-8: {error}") from None
