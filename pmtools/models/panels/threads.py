"""Share the work on a large panel among threads, which numpy lets run at once. No result depends on their number."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from pmtools.parallel import single_threaded, threads

Item = TypeVar("Item")
Result = TypeVar("Result")

# On a smaller panel, the threads would mostly wait for Python's lock.
MIN_CELLS = 100_000

# The pool's own threads do not see it, so a job never waits for another.
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@contextmanager
def threads_for(cell_count: int) -> Iterator[None]:
    """Let `side_by_side` use every thread, if a panel of this size is worth it."""
    workers = threads()
    if workers == 1 or cell_count < MIN_CELLS:
        yield
        return
    pool = ThreadPoolExecutor(workers)
    token = _pool.set(pool)
    with single_threaded():
        try:
            yield
        finally:
            _pool.reset(token)
            pool.shutdown(cancel_futures=True)


def side_by_side(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`. Inside `threads_for`, the jobs start at once and run on its threads."""
    pool = _pool.get()
    return pool.map(function, items) if pool else map(function, items)


def for_each(function: Callable[[Item], object], items: Iterable[Item]) -> None:
    """The same, for jobs that each fill their own part of an array."""
    for _ in side_by_side(function, items):
        pass
