"""The logger and progress reports. Library code never prints; the front end decides how these are shown."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from pmtools.errors import printable

T = TypeVar("T")
# Takes the arguments of `track`, and yields the items while it draws their progress.
Tracker = Callable[[Iterable[Any], str, int], Iterable[Any]]

# `info` is for summaries (shown on a terminal or with -v), `warning` for what a person should act on.
log = logging.getLogger("pmtools")
tracker: ContextVar[Tracker | None] = ContextVar("tracker", default=None)


def track(items: Iterable[T], description: str, total: int) -> Iterable[T]:
    """The same items, with a progress bar if the front end has set a `tracker`."""
    draw = tracker.get()
    if draw is None:
        return items
    return draw(items, printable(description), total)


@contextmanager
def warnings_as_summaries() -> Iterator[None]:
    """For a step whose warnings call for no action in the job that it is part of. Cron then mails none of them."""

    def demote(record: logging.LogRecord) -> bool:
        if record.levelno < logging.WARNING:
            return True
        log.info(record.getMessage())
        return False

    log.addFilter(demote)
    try:
        yield
    finally:
        log.removeFilter(demote)


def _make_printable(record: logging.LogRecord) -> bool:
    """A logging filter. Messages quote names from the user's files, which may hold a terminal's escape codes."""
    record.msg = printable(str(record.msg))
    return True


log.addFilter(_make_printable)
