"""What the user asked of `etl`."""

import codecs
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any

from pmtools.errors import UsageError
from pmtools.ingest.accounting.ledger import Ledger
from pmtools.ingest.providers.checks import check_description
from pmtools.table.time.steps import DAY

STUCK_READINGS = 48
INVERTIBLE_STANDARDS = ("us-2012", "us-2024")


@dataclass(frozen=True)
class Options:
    """The flags of `pmtools etl`, checked."""

    source: str | None = None
    # Flags that are also keys of a provider's description, such as `zone`. They win over the provider's own.
    overrides: dict[str, Any] = field(default_factory=dict)
    encoding: str | None = None
    every: timedelta | None = None
    strict: bool = False
    invert: str | None = None
    stuck: int = STUCK_READINGS
    weather: Sequence[Path] = ()
    stations: Path | None = None
    # The input is a feed for an archive: it may be cut short, and one bad row must not hold up the others.
    feed: bool = False
    # The feed's last line is whole even if it has no line end.
    complete: bool = False
    # In a feed, a code for missing withdraws the archive's value, as an invalid flag does.
    withdraw: bool = False
    # Correct the archive's uncorrected PM2.5, at the stations whose feed is corrected.
    upgrade: bool = False
    # The rows come from `pmtools fetch`, which knows their units, dates and step, so none of those is guessed.
    is_download: bool = False
    # Tells derived columns, which are dropped. It is passed in because their grammar lies in a higher layer.
    is_derived: Callable[[str], bool] = lambda name: False
    # Every stage writes here what it did. It travels with the options because they reach every stage.
    ledger: Ledger = field(default_factory=Ledger, compare=False)

    def __post_init__(self) -> None:
        check_description(self.overrides)
        if self.every is not None and (self.every <= timedelta(0) or DAY % self.every):
            raise UsageError("--every must divide a day, as 15min, 1h, 8h and 1d do")
        if self.encoding:
            _check_encoding(self.encoding)
        if (self.withdraw or self.upgrade) and not self.feed:
            raise UsageError("--withdraw and --upgrade change an archive; add --update ARCHIVE")
        if self.stuck < 0:
            raise UsageError("--stuck must be 0 or more")
        if self.invert and self.invert not in INVERTIBLE_STANDARDS:
            raise UsageError(f"--invert takes {' or '.join(INVERTIBLE_STANDARDS)}, not '{self.invert}'")

    @property
    def is_instalment(self) -> bool:
        """Whether the rows are one of many deliveries, which overlap, correct each other and must be read alike."""
        return self.feed or self.is_download

    def advice(self, text: str) -> str:
        """The end of a message that names a flag of `etl`. It is empty for `fetch`, which lacks those flags."""
        return "" if self.is_download else text


def _check_encoding(encoding: str) -> None:
    try:
        codecs.lookup(encoding)
    except LookupError:
        raise UsageError(f"'{encoding}' is not an encoding; write it like utf-8, cp1252 or cp874") from None
