"""The file that is being parsed, and the one way to tell the user what became of its cells."""

from dataclasses import dataclass, field

from pmtools.errors import DataError
from pmtools.ingest.accounting.ledger import Ledger
from pmtools.ingest.options import Options
from pmtools.progress import log

# The order of day and month, such as 'dmy', for each header that has been met. A header is its folded names.
DateOrders = dict[tuple[str, ...], str]


@dataclass(frozen=True)
class FileContext:
    name: str
    options: Options
    # Shared by all files, so that one file can settle another's dates.
    date_orders: DateOrders
    # The columns or variables of those tables in which none is a known measurement, in their order.
    unknown_names: dict[str, None] = field(default_factory=dict)
    # A large file comes in batches, which would each say the same.
    _already_said: set[str] = field(default_factory=set)

    @property
    def ledger(self) -> Ledger:
        return self.options.ledger

    def explain(self, text: str, topic: str = "") -> None:
        """Say, under -v, what was guessed or done. Texts on one topic share a line."""
        self.ledger.note(topic, text, self.name)

    def recognised(self, text: str, variable: str) -> None:
        self.explain(f"'{text.strip()}' is {variable}", "measurements")

    def left_out(self, text: str, cell_count: int) -> None:
        """Account for a column, or for a long table's variable, that is not read."""
        if text.strip():
            self.explain(f"'{text.strip()}'", "left out")
        self.ledger.drop(cell_count, "cells of the columns and variables that were left out")

    def warn(self, text: str) -> None:
        if text not in self._already_said:
            self._already_said.add(text)
            log.warning(f"{self.name}: {text}")

    def warn_of_header(self, text: str) -> None:
        """Warn once in a run of what holds for every file of a kind."""
        if self.ledger.is_new_warning(text):
            log.warning(f"{self.name}: {text}")

    def reject(self, problem: str, fix: str) -> None:
        """Stop at a faulty row. In a feed, only warn: the caller then leaves the row out and goes on."""
        if not self.options.feed:
            raise DataError(f"{problem}; {fix}")
        self.warn(f"{problem}, so it was left out; {fix}")
