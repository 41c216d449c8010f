"""Train the ensemble's networks side by side, under one progress bar."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from pmtools.models.panels.network import Network
from pmtools.models.panels.training.effort import Effort
from pmtools.models.panels.training.training_set import TrainingSet
from pmtools.parallel import single_threaded, threads
from pmtools.progress import track

POLL_SECONDS = 0.1


def train_members(
    members: list[tuple[TrainingSet, np.ndarray]],
    effort: Effort,
    seed: int,
    device_name: str,
    starts: Sequence[Network[np.ndarray]] = (),
) -> list[Network[np.ndarray]]:
    """A network for each of `members`, which has its examples and the rows of them that it learns from.

    With `starts`, each takes its hidden layers from the network at its own position there.
    """
    # These load torch, which is slow.
    from pmtools.models.neural.training import torch_device
    from pmtools.models.panels.training.descent import train_network

    device = torch_device(device_name)
    progress = _Progress()
    percent_in_all = 100 * len(members)
    # Both are taken now: inside `single_threaded` there is no progress bar, and `threads` gives 1.
    progress_bar = track(range(percent_in_all), "training", percent_in_all)
    workers = threads()

    # Small matrices gain more from a thread for each member than from threads within each product.
    with single_threaded(), ThreadPoolExecutor(workers) as pool:
        futures = []
        for member, (examples, rows) in enumerate(members):
            rng = np.random.default_rng([seed, member])
            start = starts[member] if starts else None
            futures.append(pool.submit(train_network, examples, rows, effort, rng, device, progress.add_percent, start))
        try:
            for _ in progress_bar:
                progress.wait_for_percent(futures)
            return [future.result() for future in futures]
        finally:
            # After Ctrl-C or an error, the pool would otherwise wait for every member to finish.
            progress.stop()


class _Progress:
    """Carries progress from the training threads to the main one, and an order to stop the other way."""

    def __init__(self) -> None:
        self._percent_not_shown = threading.Semaphore(0)
        self._stopped = threading.Event()

    def add_percent(self) -> None:
        self._percent_not_shown.release()
        if self._stopped.is_set():
            raise InterruptedError

    def wait_for_percent(self, futures: Sequence[Future[Network[np.ndarray]]]) -> None:
        while not self._percent_not_shown.acquire(timeout=POLL_SECONDS):
            # A member that has failed reports no more.
            if all(future.done() for future in futures):
                return

    def stop(self) -> None:
        self._stopped.set()
